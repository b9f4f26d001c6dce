/* SPDX-License-Identifier: MIT */
/*
 * The memory that khprof-dump shares with the preload library, in every process
 * of a run. Both are of one version. Any process may be stopped or killed at
 * any point, so nothing here has a lock, and whoever reads an index checks it.
 */
#ifndef KHPROF_HEAP_CHANNEL_H
#define KHPROF_HEAP_CHANNEL_H

#include <fcntl.h>
#include <limits.h>

#include "rows.h"

/* "The inherited descriptor:khprof-dump's pid:its descriptor:the run's id". */
#define HEAP_VARIABLE "KHPROF_HEAP_CHANNEL"
#define HEAP_FILE_NAME "khprof-heap"
#define HEAP_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define HEAP_VERSION 1

#define HEAP_MAX_DEPTH 128
#define HEAP_MODULES 512
#define HEAP_SITES 32768
#define HEAP_FRAMES (HEAP_SITES * 24)
#define HEAP_BIRTHS 1024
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

/* An executable segment. */
struct heap_module {
	struct heap_key key;
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;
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
	uint32_t place;
	uint32_t tid;
	uint32_t label_set;
};

struct heap_channel {
	/* Set by khprof-dump. */
	uint64_t version;
	uint64_t run_id;
	uint64_t module_mode;
	uint64_t pid_namespace;
	uint64_t sample_bytes;
	uint64_t max_closed_spans;

	uint64_t loaded; /* processes */
	uint64_t unconnected; /* those of them that could not reach the run */
	uint64_t untracked; /* blocks that there was no memory to note */
	uint64_t samples;
	uint64_t evicted_spans;
	uint64_t most_table_bytes; /* that one process spent on its notes */
	uint64_t most_anonymous_bytes; /* resident in one process */
	uint64_t next_span;
	uint64_t modules_used;
	uint64_t sites_used;
	uint64_t frames_used;
	uint64_t next_birth;
	uint32_t births[HEAP_BIRTHS]; /* pids, which khprof-dump takes out */

	/* Hash tables of row numbers plus 1. */
	uint16_t module_index[2 * HEAP_MODULES];
	uint16_t site_index[2 * HEAP_SITES];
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

/* Also true if its thread exited in it, until the slot has another. */
static inline bool heap_span_is_open(const struct khprof_region *region,
				     const struct heap_span_row *span)
{
	const uint32_t number = khprof_load(&span->slot), place = khprof_load(&span->place);
	struct khprof_slot *slot;

	if (number >= region->layout.slots.count ||
	    place >= khprof_rows(region, KHPROF_TABLE_FRAMES))
		return false;
	slot = khprof_slot(region, number);
	return place < khprof_acquire(&slot->depth) &&
	       khprof_load(khprof_slot_part(region, slot, KHPROF_TABLE_FRAMES, place)) ==
		       khprof_load(&span->frame);
}

/*
 * The most anonymous memory that the blocks seen can account for. An allocator
 * has overheads and holes, and stacks and static data are anonymous too.
 */
static inline uint64_t heap_explained_bytes(const struct khprof_region *region,
					    const struct heap_channel *channel)
{
	const struct khprof_run_heap *whole = khprof_shared(region, KHPROF_TABLE_HEAP, 0);

	return 2 * (khprof_load(&whole->peak_live_bytes) +
		    khprof_load(&channel->most_table_bytes)) +
	       (32 << 20);
}

#endif /* KHPROF_HEAP_CHANNEL_H */
