/* SPDX-License-Identifier: MIT */
/* The rows of a region's tables, beyond the basic ones in region.h, and the rings' entries. */
#ifndef KHPROF_REGION_ROWS_H
#define KHPROF_REGION_ROWS_H

#include "region/region.h"

/* The sums of a stage that change often, and so are kept for each CPU. */
struct khprof_stage_amounts {
	uint64_t bytes;
	uint64_t derived_ns;
	uint64_t suspended_ns;
};

/*
 * The figures of a stage that change seldom or need a single copy, and so are in the shared part.
 * The padding gives the heap's figures a cache line of their own.
 */
struct khprof_stage_extras {
	struct khprof_heap heap;
	uint64_t padding[2];
	uint64_t blocked_calls;
	uint64_t blocked_ns;
	uint64_t serial_calls;
	uint64_t serial_ns;
	uint64_t inverted_first_start_ns;
	uint64_t thread_count;
	uint64_t cpu_clock_ns;
	uint64_t reserved;
};

/*
 * The whole run's heap. A free without a tag can be of a block from before the run, so live_bytes
 * is read as signed.
 */
struct khprof_run_heap {
	uint64_t live_bytes;
	uint64_t peak_live_bytes;
	uint64_t untagged_frees;
	uint64_t untagged_bytes;
};

/*
 * How much of its time a thread spent in spans. It is in the slot, and only the thread writes it.
 */
struct khprof_occupancy {
	uint64_t joined_ns; /* tells this thread's figures from those that an earlier task left */
	uint64_t calls;
	uint64_t busy_ns;
	uint64_t blocked_ns;
};

/* How many frames a slot has, and so how deep the fast path can nest spans. */
#define KHPROF_FAST_DEPTH 16

/*
 * A slot as this version lays it out, which the fast path relies on. Each of its frames is an open
 * span or context:
 *
 *   63                        10 9         0
 *  +----------------------------+-----------+
 *  | low bits of the start time | stage row |
 *  +----------------------------+-----------+
 */
struct khprof_fast_slot {
	struct khprof_slot head;
	uint64_t edge_ns;
	struct khprof_occupancy occupancy;
	uint64_t frames[KHPROF_FAST_DEPTH];
};

/*
 * A thread's open interval (see stage_log.h) and its labels. It is in the slot, and only the thread
 * writes it.
 */
struct khprof_position {
	uint64_t joined_ns; /* 0 while the slot is passing to another thread */
	uint64_t interval;
	uint32_t tid;
	uint32_t label_set;
};

/* The set of labels that a slot's thread is under now, or 0. */
static inline uint32_t khprof_slot_label_set(const struct khprof_region *region,
					     struct khprof_slot *slot)
{
	const struct khprof_position *position = (void *)khprof_slot_part(region, slot,
									  KHPROF_TABLE_POSITION, 0);

	if (!khprof_rows(region, KHPROF_TABLE_POSITION) ||
	    !(khprof_load(&slot->word) & KHPROF_WORD_ACTIVE))
		return 0;
	return khprof_load(&position->label_set);
}

/* The one row of KHPROF_TABLE_EXPERIMENTS. */
struct khprof_experiment_sums {
	uint64_t threads; /* those of khprof_control.threads whose library can take part */
	uint64_t jobs; /* that began and ended within one experiment */
	uint64_t job_ns; /* their length in virtual time */
};

/* The experiment in which a job began, or 0, and the virtual time at which it did. */
struct khprof_job_pace {
	uint64_t experiment;
	uint64_t start_ns;
};

struct khprof_cache_cells {
	uint64_t hits;
	uint64_t misses;
};

struct khprof_indexed_cells {
	uint64_t slot[KHPROF_INDEXED_SLOTS];
	uint64_t out_of_range;
};

struct khprof_queue_cells {
	uint64_t depth;
	uint64_t high_water;
	uint64_t enqueues;
	uint64_t dequeues;
	uint64_t unmatched;
	uint64_t unbucketed;
	uint64_t padding[2];
	struct khprof_cells latency;
};

/* An item that has been enqueued and not yet dequeued. record/queue.c draws the state word. */
struct khprof_open_link {
	uint64_t state;
	uint64_t item;
	uint64_t time_ns;
	uint64_t tid;
};

struct khprof_event_cells {
	uint64_t count;
	uint64_t sampled_calls;
	uint64_t sampled_out;
};

struct khprof_backend_cells {
	struct khprof_name name;
	uint64_t batches;
	uint64_t recovered;
};

/* The rings' entries. In its row, each follows the stamp that ring.h describes. */

/*
 * The first word of most entries: who wrote it, and the row of its name.
 *
 *   63   54 53        44 43  22 21  0
 *  +-------+------------+------+-----+
 *  | flags | name's row | pid  | tid |
 *  +-------+------------+------+-----+
 */
struct khprof_source {
	uint64_t tid : 22;
	uint64_t pid : 22;
	uint64_t row : KHPROF_ROW_BITS;
	uint64_t flags : 10;
};

struct khprof_event_entry {
	struct khprof_source source; /* its flags are 1 for an annotation and 0 for an event */
	uint64_t time_ns;
	uint64_t value;
	uint64_t job;
};

enum {
	KHPROF_ROUTE_REQUESTED,
	KHPROF_ROUTE_SELECTED,
	KHPROF_ROUTE_COMPLETED,
	KHPROF_ROUTE_RECOVERED_FROM,
	KHPROF_ROUTE_BACKENDS
};

struct khprof_route_entry {
	uint16_t backend[KHPROF_ROUTE_BACKENDS]; /* a row of KHPROF_TABLE_BACKENDS plus 1, or 0 */
	char workload[104];
} __attribute__((aligned(8)));

/*
 * In a span's entry, the source's flags hold the KHPROF_SPAN_* flags in bits 0 and 1, and the
 * origin in bits 2 and 3.
 */
#define KHPROF_SPAN_FLAGS (KHPROF_SPAN_BLOCKED | KHPROF_SPAN_SERIAL)
#define KHPROF_ORIGIN_SHIFT 2
#define KHPROF_ORIGIN_MASK 3U

struct khprof_span_entry {
	struct khprof_source source;
	uint64_t id; /* 0 if no span can name it as its parent */
	uint64_t parent;
	uint64_t start_ns;
	uint64_t duration_ns;
	uint64_t suspended_ns;
	uint64_t job;
};

struct khprof_link_entry {
	struct khprof_source consumer;
	uint64_t producer_tid;
	uint64_t item;
	uint64_t enqueue_ns;
	uint64_t dequeue_ns;
};

static inline struct khprof_stage_extras *khprof_stage_extras(const struct khprof_region *region,
							      size_t row)
{
	return khprof_shared(region, KHPROF_TABLE_STAGE_EXTRAS, row);
}

/*
 * The cell that counts the values for which the pool had no bucket, for the stage or distribution
 * whose cells are at @offset in a stage table.
 */
static inline uint64_t *khprof_unbucketed(const struct khprof_region *region, size_t offset)
{
	const struct khprof_table *stages = &region->app.table[KHPROF_TABLE_STAGES];
	const struct khprof_table *others = &region->app.table[KHPROF_TABLE_DISTRIBUTIONS];
	size_t row = (offset - stages->offset) / stages->stride;

	if (row >= stages->count)
		row = stages->count + (offset - others->offset) / others->stride;
	return khprof_shared(region, KHPROF_TABLE_UNBUCKETED,
			     row % khprof_rows(region, KHPROF_TABLE_UNBUCKETED));
}

/* Only a run whose layout has a pacing has these. */
static inline struct khprof_experiment_sums *
khprof_experiment_sums(const struct khprof_region *region)
{
	return khprof_shared(region, KHPROF_TABLE_EXPERIMENTS, 0);
}

static inline int khprof_event_table(bool annotation)
{
	return annotation ? KHPROF_TABLE_ANNOTATIONS : KHPROF_TABLE_EVENTS;
}

#endif /* KHPROF_REGION_ROWS_H */
