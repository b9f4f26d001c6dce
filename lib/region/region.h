/* SPDX-License-Identifier: MIT */
/*
 * The layout of the tables that the library keeps in a region.
 *
 * The module, or the library in userspace mode, divides a region into parts (see khprof_uapi.h).
 * There is one shared part, a counter page and a stage table for each CPU, a row for each job, and
 * a slot for each thread. Each part has room for the application, which the library divides into
 * the tables of enum khprof_table_id.
 *
 * A run's creator chooses every offset, stride and count. Other processes, of any version, read
 * them from the layout, so rows may only grow at their ends and tables may only be added. A writer
 * may have put anything in any row.
 */
#ifndef KHPROF_REGION_H
#define KHPROF_REGION_H

#include <stdbool.h>

#include "khprof.h"
#include "khprof_uapi.h"
#include "base/compiler.h"
#include "base/limits.h"
#include "base/option_flags.h"

#define KHPROF_RETRY_CAUSES (KHPROF_RETRY_PACK_REWRITTEN + 1)

enum khprof_table_id {
	/* In the shared part. A name has the same row number as the cells that count under it. */
	KHPROF_TABLE_CONTROL,
	KHPROF_TABLE_NAMES, /* one for each kind */
	KHPROF_TABLE_IDENTITY = KHPROF_TABLE_NAMES + KHPROF_KINDS,
	KHPROF_TABLE_GAUGES,
	KHPROF_TABLE_COUNTER_STRIPES, /* copies of a counter page's part, added to atomically */
	KHPROF_TABLE_STRIPES, /* copies of a stage table's part, added to atomically */
	KHPROF_TABLE_POOL,
	KHPROF_TABLE_SLOWEST_JOBS,
	KHPROF_TABLE_COLLECTORS,
	KHPROF_TABLE_UNBUCKETED,
	KHPROF_TABLE_STAGE_EXTRAS,
	KHPROF_TABLE_HEAP,
	KHPROF_TABLE_QUEUES,
	KHPROF_TABLE_OPEN_LINKS,
	KHPROF_TABLE_RETRIES,
	KHPROF_TABLE_EVENTS,
	KHPROF_TABLE_ANNOTATIONS,
	KHPROF_TABLE_BACKENDS,
	KHPROF_TABLE_RING_HEADS,
	KHPROF_TABLE_RINGS, /* one for each of enum khprof_ring */
	/* In the shared part of a run that has a stage log; see stage_log.h. */
	KHPROF_TABLE_LOG_SUMMARY = KHPROF_TABLE_RINGS + 4,
	KHPROF_TABLE_LOG_HEADS,
	KHPROF_TABLE_LOG_INTERVALS,
	/* In the shared part of a run that has room for labels; see labels.h. */
	KHPROF_TABLE_LABEL_KEYS,
	KHPROF_TABLE_LABEL_VALUES,
	KHPROF_TABLE_LABEL_SETS,
	KHPROF_TABLE_LABELLED,
	/* In a counter page's part, and in a counter stripe. */
	KHPROF_TABLE_COUNTERS,
	KHPROF_TABLE_CACHES,
	/* In a stage table's part, and in a stripe. */
	KHPROF_TABLE_STAGES,
	KHPROF_TABLE_DISTRIBUTIONS,
	KHPROF_TABLE_STAGE_AMOUNTS,
	KHPROF_TABLE_INDEXED,
	KHPROF_TABLE_SUSPENDED, /* suspensions less resumptions */
	/* In a job's part. */
	KHPROF_TABLE_JOB_HEAD,
	KHPROF_TABLE_JOB_COUNTERS,
	KHPROF_TABLE_JOB_STAGES,
	/* In a slot. */
	KHPROF_TABLE_EDGE,
	KHPROF_TABLE_OCCUPANCY,
	KHPROF_TABLE_FRAMES,
	/* In a slot of a run that has a stage log or room for labels. */
	KHPROF_TABLE_POSITION,
	/* In the shared part, in userspace mode only; see userspace_state.h. */
	KHPROF_TABLE_USERSPACE_STATE,
	KHPROF_TABLE_THREADS,
	KHPROF_TABLE_FOLDS,
	KHPROF_TABLE_PROCESS_STATES,
	KHPROF_TABLE_STATE_LOG,
	KHPROF_TABLE_STATE_TOTALS,
	/* In the shared part, and in a job's part, of a run that allows experiments. */
	KHPROF_TABLE_EXPERIMENTS,
	KHPROF_TABLE_JOB_PACE,
	/* One in each part but the counter page, in a run that may use perf; see perf_rows.h. */
	KHPROF_TABLE_PERF_SUMMARY,
	KHPROF_TABLE_PERF_STAGES,
	KHPROF_TABLE_PERF_JOB,
	KHPROF_TABLE_PERF_THREAD,
	/* In a job's part, unless an earlier version created the run. */
	KHPROF_TABLE_JOB_NAME,
	/* In the shared part of a run that has a call tree; see paths.h. */
	KHPROF_TABLE_PATHS,
	KHPROF_TABLE_PATH_INDEX,
	KHPROF_TABLES
};

/* The bits of khprof_app_layout.flags, which also has the KHPROF_BAD_VARIABLES. */
#define KHPROF_APP_WANTED_IO (1U << 0)
#define KHPROF_APP_CPU_CLOCK (1U << 1)
#define KHPROF_APP_HARDWARE (1U << 2)
#define KHPROF_APP_NO_WALL_TIME (1U << 3)
#define KHPROF_APP_NO_CPU_TIME (1U << 4)
#define KHPROF_APP_NO_ALLOCATIONS (1U << 5)
#define KHPROF_APP_NO_HEAP (1U << 6)
#define KHPROF_APP_BAD_MEASURE (1U << 7) /* KHPROF_MEASURE was not understood */

/* The size of the collectors' one row, a struct khprof_collected. */
#define KHPROF_COLLECTORS_SIZE 3072

/* Where the library's tables are. The region keeps this in khprof_layout.app. */
struct khprof_app_layout {
	uint32_t version; /* changes only if older libraries must stay out */
	uint32_t flags;
	uint32_t module_error; /* the errno that led to userspace mode, or 0 */
	uint32_t reserved;
	struct khprof_table table[KHPROF_TABLES];
};

/* What a run could not record. Each count becomes a gap, whose reason is in decode/summary.c. */
enum khprof_drop {
	KHPROF_DROP_NAMES,
	KHPROF_DROP_NAMELESS, /* spans and values on handles without a row */
	KHPROF_DROP_DEEP_SPANS,
	KHPROF_DROP_INTERRUPTING, /* spans of a signal handler that interrupted the library */
	KHPROF_DROP_UNBALANCED,
	KHPROF_DROP_UNRECORDED, /* calls on threads that could not record */
	KHPROF_DROP_JOBS,
	KHPROF_DROP_JOB_VISITS,
	KHPROF_DROP_BUSY_JOBS,
	KHPROF_DROP_TASKS,
	KHPROF_DROP_TRANSITIONS,
	KHPROF_DROP_LINKS,
	KHPROF_DROP_ROUTES,
	KHPROF_DROP_LABEL_KEYS,
	KHPROF_DROP_LABEL_VALUES,
	KHPROF_DROP_LABEL_SETS,
	KHPROF_DROP_LOST_SLOTS,
	KHPROF_DROP_JOB_NAMES,
	KHPROF_DROPS
};

/* What userspace mode knows of the machine's suspends; see suspend.h. */
struct khprof_pause {
	uint64_t first_asleep_ns; /* asleep_ns at the run's start, plus 1; 0 before the start */
	uint64_t first_lead_ns; /* the run's clock less CLOCK_MONOTONIC, at the start */
	uint64_t asleep_ns; /* CLOCK_BOOTTIME less CLOCK_MONOTONIC, after the last suspend */
	uint64_t paused_ns; /* how much to take off the run's clock */
	uint64_t checked_ns; /* when asleep_ns and paused_ns were last found right */
};

/* The one row of KHPROF_TABLE_CONTROL: what the run counts as a whole. */
struct khprof_control {
	uint64_t pool_used;
	uint64_t threads; /* how many have recorded; a thread's number picks its stripe */
	uint64_t cpu_clock_threads;
	uint64_t jobs_ended;
	uint64_t verbosity;
	uint64_t drop[21];
	/*
	 * How many processes use the allocation hooks without the preload library. Nobody takes
	 * back the live bytes of such a process when it ends.
	 */
	uint64_t hooked_processes;
	struct khprof_pause pause;
};

#define KHPROF_NAME_READY (1U << 0)
#define KHPROF_NAME_PREDEFINED (1U << 1)

/* A row is claimed by its hash, so no process ever waits for another's text. */
struct khprof_name {
	uint64_t hash;
	uint32_t unit;
	uint32_t flags;
	char text[112];
};

struct khprof_identity {
	struct khprof_name key;
	char value[256];
};

struct khprof_gauge {
	uint64_t value;
	uint64_t max;
	uint64_t is_set;
	uint64_t padding[5];
};

/* A histogram's buckets come in chunks, which it takes from the run's pool as it needs them. */
#define KHPROF_CHUNKS 8
#define KHPROF_CHUNK_BUCKETS 64

/*
 * The cells of a stage, a distribution or a queue's latency. The number of values is not stored: it
 * is the sum of the buckets, plus the values that found no bucket.
 */
struct khprof_cells {
	uint64_t self_ns; /* a stage's CPU time with the module or perf, else its wall time */
	union {
		uint64_t sum;
		uint64_t calls; /* for a stage in an untimed run, which has no buckets */
	};
	uint64_t inverted_min; /* ~minimum, so that zero means that there is no value yet */
	uint64_t max;
	uint16_t chunk[KHPROF_CHUNKS]; /* each chunk's row in the pool plus 1, or 0 for none */
	uint64_t last_end_ns;
	uint64_t busiest_ns; /* the most that any one thread has spent in the stage */
};

/*
 * A job's state word. The generation rises each time the row is freed. KEPT means that the job has
 * been put among the slowest.
 *
 *   63        32   31     30   29         0
 *  +------------+------+------+------------+
 *  | generation | OPEN | KEPT | references |
 *  +------------+------+------+------------+
 */
#define KHPROF_JOB_OPEN (1ULL << 31)
#define KHPROF_JOB_KEPT (1ULL << 30)
#define KHPROF_JOB_REFERENCES (KHPROF_JOB_KEPT - 1)

struct khprof_job_head {
	uint64_t state;
	uint64_t id;
	uint64_t start_ns;
	uint64_t wall_ns;
};

struct khprof_job_name {
	uint64_t version; /* odd while the text is being written */
	char text[KHPROF_JOB_NAME_MAX + 1];
};

struct khprof_job_stage {
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
};

/* A region and a validated, private copy of its layout. */
struct khprof_region {
	char *base;
	bool module;
	bool without_rings; /* a reader that wants only the totals */
	struct khprof_layout layout;
	struct khprof_app_layout app;
};

/* Fills in a request for a new run. @module_error is why the module is not used, or 0. */
void khprof_region_plan(struct khprof_create *request, const struct khprof_options *options,
			int module_error);

/* Does the module's part of laying a run out, for userspace mode. */
int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request);

/* Checks region->layout, and fills in all of @region but its base. Returns 0 or -EPROTO. */
int khprof_region_accept(struct khprof_region *region, bool module);

static inline uint32_t khprof_rows(const struct khprof_region *region, int table)
{
	return region->app.table[table].count;
}

/* Whether the run is untimed: its spans are counted, but read no clock. */
static inline bool khprof_is_untimed(const struct khprof_region *region)
{
	return region->app.flags & KHPROF_APP_NO_WALL_TIME &&
	       region->app.flags & KHPROF_APP_NO_CPU_TIME;
}

/* The offset of a row within the part that its table is in. */
static inline size_t khprof_offset(const struct khprof_region *region, int table, size_t row)
{
	return region->app.table[table].offset + row * region->app.table[table].stride;
}

static inline void *khprof_shared(const struct khprof_region *region, int table, size_t row)
{
	return region->base + region->layout.shared.offset + khprof_offset(region, table, row);
}

static inline struct khprof_control *khprof_control(const struct khprof_region *region)
{
	return khprof_shared(region, KHPROF_TABLE_CONTROL, 0);
}

static inline void khprof_count_drop(const struct khprof_region *region, enum khprof_drop drop)
{
	khprof_fetch_add(&khprof_control(region)->drop[drop], 1);
}

static inline void *khprof_table_row(void *base, const struct khprof_table *table, size_t row)
{
	return (char *)base + table->offset + row * table->stride;
}

static inline char *khprof_cpu_page(const struct khprof_region *region, size_t cpu)
{
	return khprof_table_row(region->base, &region->layout.cpus, cpu);
}

static inline const struct khprof_running *khprof_running_on(const struct khprof_region *region,
							     size_t cpu)
{
	return khprof_table_row(khprof_cpu_page(region, cpu), &region->layout.running, 0);
}

static inline char *khprof_stage_table(const struct khprof_region *region, size_t cpu)
{
	return khprof_table_row(region->base, &region->layout.stage_tables, cpu);
}

static inline struct khprof_slot *khprof_slot(const struct khprof_region *region, size_t slot)
{
	return khprof_table_row(region->base, &region->layout.slots, slot);
}

static inline uint64_t *khprof_slot_part(const struct khprof_region *region,
					 struct khprof_slot *slot, int table, size_t row)
{
	return khprof_table_row(slot, &region->app.table[table], row);
}

/*
 * Whether @word, a slot's stage word, is active and has @edge_ns as its mark. If so, the thread has
 * been in the word's stage since that edge, and is not in the middle of another.
 */
static inline bool khprof_in_stage_since(uint64_t word, uint64_t edge_ns)
{
	return (word & KHPROF_WORD_ACTIVE) &&
	       (edge_ns << KHPROF_WORD_MARK_SHIFT) == (word & ~(uint64_t)KHPROF_WORD_CONTEXT_MASK);
}

/* A job's row, which begins with layout.field_count kernel figures. */
static inline uint64_t *khprof_job_row(const struct khprof_region *region, size_t job)
{
	return khprof_table_row(region->base, &region->layout.jobs, job);
}

static inline void *khprof_job_part(const struct khprof_region *region, size_t job, int table,
				    size_t row)
{
	return khprof_table_row((char *)khprof_job_row(region, job) + region->layout.job_app.offset,
				&region->app.table[table], row);
}

static inline struct khprof_job_head *khprof_job_head(const struct khprof_region *region,
						      size_t job)
{
	return khprof_job_part(region, job, KHPROF_TABLE_JOB_HEAD, 0);
}

/* How many of the pool's chunks it takes to hold every histogram whole, once. */
static inline uint64_t khprof_pool_reserve(const struct khprof_table table[KHPROF_TABLES])
{
	return (uint64_t)KHPROF_CHUNKS *
	       (table[KHPROF_TABLE_STAGES].count + table[KHPROF_TABLE_DISTRIBUTIONS].count +
		table[KHPROF_TABLE_QUEUES].count);
}

/*
 * The first row that can have a name. Row 0 takes what was recorded under a refused name; among
 * stages, the first two rows are outside and unattributed.
 */
static inline uint32_t khprof_first_row(int kind)
{
	return kind == KHPROF_KIND_STAGE ? KHPROF_ROW_UNATTRIBUTED + 1 : 1;
}

#endif /* KHPROF_REGION_H */
