/* SPDX-License-Identifier: MIT */
/*
 * The layout of the heap channel: the memory that khprof-dump shares with the preload library
 * (lib/heap) in every process of a run. The library writes sampled stacks, spans and each process's
 * live bytes there, and khprof-dump (capture/heap) makes the heap profile of them.
 *
 * Both ends are of one version. Any process may be stopped or killed at any point, so nothing here
 * has a lock, and whoever reads an index checks it.
 */
#ifndef KHPROF_OBSERVE_HEAP_CHANNEL_H
#define KHPROF_OBSERVE_HEAP_CHANNEL_H

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>

#include "base/compiler.h"
#include "base/limits.h"

/* Its value is "INHERITED_FD:TOOL_PID:TOOL_FD:RUN_ID". Both descriptors are the channel's. */
#define HEAP_VARIABLE "KHPROF_HEAP_CHANNEL"
#define HEAP_LIBRARY_NAME "libkhprof-heap.so"
#define HEAP_FILE_NAME "khprof-heap"
#define HEAP_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define HEAP_VERSION 3

#define HEAP_MAX_DEPTH 128
#define HEAP_MODULES 512
#define HEAP_SITES 32768
#define HEAP_FRAMES (HEAP_SITES * 24)
#define HEAP_ACCOUNTS 2048
#define HEAP_PROGRAMS 1024
#define HEAP_STAGES KHPROF_MAX_ROWS
#define HEAP_SPAN_BITS 22

/*
 * One frame of a sampled stack. It means the same in every process, and after dlclose(). Modules
 * are numbered from 1. With module 0, the address is a bare one in the process.
 *
 *    63          48 47                             0
 *   +--------------+--------------------------------+
 *   |    module    |  address in the module's file  |
 *   +--------------+--------------------------------+
 */
#define HEAP_MODULE_SHIFT 48

/* Estimated numbers of allocations are in fixed point, and this stands for 1. */
#define HEAP_ONE 4096

/* The first member of each row that is found by its hash. @ready is set once the row is whole. */
struct heap_key {
	uint64_t hash;
	uint64_t ready;
};

struct heap_inode {
	uint64_t device;
	uint64_t number;
};

/* An executable segment of a file that some stack runs through. */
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

/* Estimates for all allocations, from those that were sampled. */
struct heap_weights {
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t live_allocations;
	uint64_t live_bytes;
};

/* The samples of one stack, stage row and label set. The stack is in heap_channel.frames. */
struct heap_site {
	struct heap_key key;
	struct heap_weights weights;
	uint32_t row;
	uint32_t label_set;
	uint32_t first_frame;
	uint16_t depth;
	uint16_t truncated;
};

/*
 * The state of a span's row. T: a thread has taken the row. R: the row is filled in. C: the span
 * has closed. The generation goes up each time that the row is freed.
 *
 *    63        44 43  42  41 40                    0
 *   +------------+---+---+---+----------------------+
 *   | generation | T | R | C |      live bytes      |
 *   +------------+---+---+---+----------------------+
 */
#define HEAP_GENERATION_SHIFT 44
#define HEAP_SPAN_TAKEN (1ULL << 43)
#define HEAP_SPAN_READY (1ULL << 42)
#define HEAP_SPAN_CLOSED (1ULL << 41)
#define HEAP_SPAN_LIVE (HEAP_SPAN_CLOSED - 1)

struct heap_span_row {
	uint64_t state;
	uint64_t allocated_bytes;
	uint64_t frame; /* the span is open for as long as the slot has this frame at @level */
	uint32_t slot;
	uint32_t level;
	uint32_t tid;
	uint32_t label_set;
};

/* Events that are counted for each program, because they bear on how much of its heap was seen. */
enum heap_event {
	HEAP_STARTED, /* by a process that has the library, so it should load the library too */
	HEAP_LOADED, /* it loaded the library */
	HEAP_STARTED_BARE, /* it was started with an environment that does not load the library */
	HEAP_UNCONNECTED, /* it loaded the library, but could not reach the run */
	HEAP_OWN_MALLOC,
	HEAP_OWN_NEW,
	HEAP_GO,
	HEAP_PRIVATE_LOOKUP, /* loaded a library that finds libc's malloc() first */
	HEAP_MISSED_FREE, /* a block's address was allocated again before any free was seen */
	HEAP_UNKNOWN_FREE, /* of a block that was not seen to be allocated */
	HEAP_EVENTS
};

struct heap_program {
	struct heap_key key;
	char name[16];
	uint64_t events[HEAP_EVENTS];
	/* The most anonymous memory in a process with more than was seen. */
	uint64_t unexplained_bytes;
	uint64_t seen_bytes; /* the peak of the heap that was seen in that process */
};

/*
 * The account of the heap that one process holds, from its fork or exec until its exit or next
 * exec. One of its threads holds the robust mutex @life. However the process ends, the kernel marks
 * that mutex before any other process hears of the end.
 */
struct heap_account {
	pthread_mutex_t life;
	uint64_t serial; /* unique in the run; 0 unless the account is open */
	uint32_t pid; /* 0 if the process is in another pid namespace than khprof-dump */
	uint32_t program;
	uint64_t vanished; /* set to @serial if the process ended while no thread held @life */
	uint64_t donor; /* the serial of the ancestor from which it inherited the most blocks */
	uint64_t inherited_bytes; /* from the donor */
	uint64_t inherited_peak_bytes;
	uint64_t peak_bytes; /* roughly */
	uint64_t table_bytes; /* spent on the process's table of blocks */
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

	uint64_t loaded; /* how many processes have loaded the library */
	uint64_t command_loaded;
	uint64_t command_serial; /* this account stays open after exit, to show the leaks */
	uint64_t last_serial;
	uint64_t open_accounts;
	uint64_t taken_accounts[HEAP_ACCOUNTS / 64]; /* a bit for each */
	uint64_t unaccounted; /* processes that found every account taken, or lost their own */
	uint64_t late_accounts; /* accounts that were closed without the kernel's mark */
	uint64_t late_bytes;
	uint64_t orphans; /* forked processes that outlived their donors */
	uint64_t orphaned_bytes; /* the most that one had inherited */
	uint64_t left_bytes[HEAP_STAGES]; /* by stage row, what closed accounts still held */

	uint64_t untracked; /* blocks that there was no memory to note */
	uint64_t samples;
	uint64_t evicted_spans;
	uint64_t most_table_bytes; /* that one process spent on its table of blocks */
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
	/* The first is for all the programs that found no row. */
	struct heap_program programs[1 + HEAP_PROGRAMS];
	struct heap_account accounts[HEAP_ACCOUNTS];
	/* The live bytes of each account, by stage row. */
	_Alignas(64) uint64_t held_bytes[HEAP_ACCOUNTS][HEAP_STAGES];
	struct heap_module modules[HEAP_MODULES];
	struct heap_site sites[HEAP_SITES];
	/* By stage row, samples that found no site. */
	struct heap_weights overflow[KHPROF_MAX_ROWS];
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
