/* SPDX-License-Identifier: MIT */
/*
 * The memory that khprof-dump shares with the preload library, in every process
 * of a run. Both are of one version. Any process may be stopped or killed at
 * any point, so nothing here has a lock, and whoever reads an index checks it.
 */
#ifndef KHPROF_OBSERVE_HEAP_CHANNEL_H
#define KHPROF_OBSERVE_HEAP_CHANNEL_H

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>

#include "base/compiler.h"
#include "base/limits.h"

/* "The inherited descriptor:khprof-dump's pid:its descriptor:the run's id". */
#define HEAP_VARIABLE "KHPROF_HEAP_CHANNEL"
#define HEAP_LIBRARY_NAME "libkhprof-heap.so"
#define HEAP_FILE_NAME "khprof-heap"
#define HEAP_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define HEAP_VERSION 2

#define HEAP_MAX_DEPTH 128
#define HEAP_MODULES 512
#define HEAP_SITES 32768
#define HEAP_FRAMES (HEAP_SITES * 24)
#define HEAP_ACCOUNTS 2048
#define HEAP_PROGRAMS 1024
#define HEAP_STAGES 256
#define HEAP_SPAN_BITS 22

/*
 * A frame is its module's number, from 1, above the address in that module's
 * file. So it means the same in every process, and after dlclose().
 */
#define HEAP_MODULE_SHIFT 48

/* Estimated numbers of allocations are in fixed point. */
#define HEAP_ONE 4096

/* The start of a row that is found by its hash. */
struct heap_key {
	uint64_t hash;
	uint64_t ready;
};

struct heap_inode {
	uint64_t device;
	uint64_t number;
};

/* An executable segment. */
struct heap_module {
	struct heap_key key;
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	struct heap_inode inode; /* only if it has no build id */
	uint32_t build_id_size;
	uint8_t build_id[20];
	char path[PATH_MAX];
};

struct heap_weights {
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t live_allocations;
	uint64_t live_bytes;
};

struct heap_site {
	struct heap_key key;
	struct heap_weights weights;
	uint32_t row;
	uint32_t label_set;
	uint32_t first_frame;
	uint16_t depth;
	uint16_t truncated;
};

/* A span's state is a generation, then these, then its live bytes. */
#define HEAP_GENERATION_SHIFT 44
#define HEAP_SPAN_TAKEN (1ULL << 43)
#define HEAP_SPAN_READY (1ULL << 42)
#define HEAP_SPAN_CLOSED (1ULL << 41)
#define HEAP_SPAN_LIVE (HEAP_SPAN_CLOSED - 1)

struct heap_span_row {
	uint64_t state;
	uint64_t allocated_bytes;
	uint64_t frame; /* as in the slot, which tells whether the span is still open */
	uint32_t slot;
	uint32_t level;
	uint32_t tid;
	uint32_t label_set;
};

/* What the processes of one program did, that bears on how much of the heap was seen. */
enum heap_event {
	HEAP_STARTED, /* by a process that has the library, and so should load it too */
	HEAP_LOADED,
	HEAP_STARTED_BARE, /* with an environment that does not load it */
	HEAP_UNCONNECTED, /* loaded it, but could not reach the run */
	HEAP_OWN_MALLOC,
	HEAP_OWN_NEW,
	HEAP_GO,
	HEAP_PRIVATE_LOOKUP, /* loaded a library that finds libc's malloc() first */
	HEAP_MISSED_FREE,
	HEAP_UNKNOWN_FREE, /* of a block that was not seen to be allocated */
	HEAP_EVENTS
};

struct heap_program {
	struct heap_key key;
	char name[16];
	uint64_t events[HEAP_EVENTS];
	uint64_t unexplained_bytes; /* the most anonymous memory in a process that had too much */
	uint64_t seen_bytes; /* that process's peak */
};

/*
 * What one process holds, from its fork or exec until its exit or next exec.
 * However that comes, the kernel marks the robust mutex before anyone hears of it.
 */
struct heap_account {
	pthread_mutex_t life;
	uint64_t serial; /* 0 unless it is open */
	uint32_t pid; /* 0 if khprof-dump knows it by another */
	uint32_t program;
	uint64_t vanished; /* the serial, if it ended while no thread held the mutex */
	uint64_t donor; /* the serial of the ancestor that it has the most blocks of */
	uint64_t inherited_bytes; /* from that one */
	uint64_t inherited_peak_bytes;
	uint64_t peak_bytes; /* roughly */
	uint64_t table_bytes; /* that it spent on its notes */
};

struct heap_channel {
	/* Set by khprof-dump. */
	uint64_t version;
	uint64_t run_id;
	uint64_t module_mode;
	uint64_t pid_namespace;
	uint64_t command_pid;
	uint64_t sample_bytes;
	uint64_t max_closed_spans;

	uint64_t loaded; /* processes */
	uint64_t command_loaded;
	uint64_t command_serial; /* its account stays open after it, to show what it leaked */
	uint64_t last_serial;
	uint64_t open_accounts;
	uint64_t taken_accounts[HEAP_ACCOUNTS / 64]; /* a bit for each */
	uint64_t unaccounted; /* processes that found all taken, or lost theirs */
	uint64_t late_accounts; /* that were closed as vanished */
	uint64_t late_bytes;
	uint64_t orphans; /* forked processes that outlived their donors */
	uint64_t orphaned_bytes; /* the most that one had inherited */
	uint64_t left_bytes[HEAP_STAGES]; /* in the accounts that were closed */

	uint64_t untracked; /* blocks that there was no memory to note */
	uint64_t samples;
	uint64_t evicted_spans;
	uint64_t most_table_bytes; /* that one process spent on its notes */
	uint64_t most_resident_bytes; /* in a process that was measured */
	uint64_t next_span;
	uint64_t modules_used;
	uint64_t sites_used;
	uint64_t frames_used;
	uint64_t programs_used;

	/* Hash tables of row numbers plus 1. */
	uint16_t module_index[2 * HEAP_MODULES];
	uint16_t site_index[2 * HEAP_SITES];
	uint16_t program_index[2 * HEAP_PROGRAMS];
	struct heap_program programs[1 + HEAP_PROGRAMS]; /* the first is for those without a row */
	struct heap_account accounts[HEAP_ACCOUNTS];
	_Alignas(64) uint64_t held_bytes[HEAP_ACCOUNTS][HEAP_STAGES];
	struct heap_module modules[HEAP_MODULES];
	struct heap_site sites[HEAP_SITES];
	struct heap_weights overflow[KHPROF_MAX_ROWS]; /* by stage */
	uint64_t frames[HEAP_FRAMES];
	struct heap_span_row spans[];
};

/* Room for open spans, and for enough closed ones to pay for each sweep. */
static inline uint64_t heap_span_room(uint64_t max_closed_spans)
{
	return 2 * max_closed_spans + 8192;
}

static inline size_t heap_channel_size(uint64_t max_closed_spans)
{
	return sizeof(struct heap_channel) +
	       heap_span_room(max_closed_spans) * sizeof(struct heap_span_row);
}

#endif /* KHPROF_OBSERVE_HEAP_CHANNEL_H */
