/* SPDX-License-Identifier: MIT */
/*
 * The rows that khprof.h's accessors give of a snapshot. Do not include this file yourself.
 * docs/record.md defines the figures.
 *
 * The library allocates the rows, and may add to their ends. Strings are never NULL, but may hold
 * any bytes. Points in time count from the run's start. A figure may be KHPROF_UNKNOWN, and a gap
 * then says why.
 */
#ifndef KHPROF_ROWS_H
#define KHPROF_ROWS_H

/* What is known of the whole run, beyond struct khprof_run_stats. */
struct khprof_summary_row {
	uint64_t realtime_ns; /* the run's start, since the epoch */
	uint64_t start_ns; /* 0, or where a difference of two snapshots begins */
	uint64_t ended;
	uint64_t state; /* enum khprof_state; the status once ended */
	uint64_t exit_code; /* KHPROF_UNKNOWN unless the process exited */
	uint64_t exit_signal; /* KHPROF_UNKNOWN unless a signal killed it */
	uint64_t pid;
	uint64_t job_count; /* jobs that have ended */
	uint64_t verbosity;
	/*
	 * How many rows each ring was given: those that it still has, and those that its gap
	 * counts.
	 */
	uint64_t events_emitted; /* annotations included */
	uint64_t routes_emitted;
	uint64_t spans_emitted; /* KHPROF_UNKNOWN without a timeline */
	uint64_t links_emitted; /* KHPROF_UNKNOWN without a timeline */
	uint64_t switches_emitted; /* KHPROF_UNKNOWN without a timeline or the module */
	/* Whether the snapshot has what --reveal adds. Each is 1 if so, and 0 or unknown if not. */
	uint64_t reveals_commands;
	uint64_t reveals_files;
	uint64_t reveals_peers;
	uint64_t experiment_ns; /* how much of the wall time was under an experiment */
	uint64_t source; /* without the module: 0 for procfs, 1 for perf, 2 for tracepoints */
};

struct khprof_identity_row {
	const char *key;
	const char *value;
};

/* One histogram's buckets are adjacent and rising; empty ones are left out. */
struct khprof_bucket_row {
	uint64_t owner; /* index of the stage, metric or queue */
	uint64_t low;
	uint64_t high; /* inclusive */
	uint64_t count;
};

struct khprof_task_row {
	const char *name;
	uint64_t tid; /* 0 if folded, or outside the reader's namespace */
	uint64_t pid;
	uint64_t folded; /* 0, or how many exited tasks of this name the row sums */
	uint64_t alive;
	uint64_t start_ns; /* 0 if folded */
	uint64_t wall_ns; /* how long it was counted */
	struct khprof_kernel kernel;
	/*
	 * These count the task's outermost spans and contexts that have ended. Unknown if
	 * folded.
	 */
	uint64_t span_calls;
	uint64_t busy_ns;
	uint64_t blocked_ns; /* in blocked spans at any depth, and so not in busy_ns */
};

/* The size of a process at one moment. */
struct khprof_resources {
	uint64_t resident_bytes;
	uint64_t virtual_bytes;
	uint64_t resident_high_water_bytes;
	uint64_t swap_bytes;
	uint64_t thread_count;
};

/* One stay of a process in a state. The rows are in order of start. */
struct khprof_state_row {
	uint64_t state;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
	struct khprof_resources at_start;
	struct khprof_resources at_end;
};

/* The sum of all stays in a state, including those whose own rows are no longer kept. */
struct khprof_state_total_row {
	uint64_t state;
	uint64_t count;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

/* The call tree: a stage under one path of callers. A stage's figures are the sums of its rows. */
struct khprof_path_row {
	const char *stage;
	uint64_t number; /* the same in every snapshot of the run */
	uint64_t parent; /* index; KHPROF_UNKNOWN for no caller, and if merged */
	uint64_t merged; /* 1 if the row has the spans of several paths, for want of room */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
	struct khprof_kernel kernel;
};

/* The slowest ended jobs and all open ones, longest first. */
struct khprof_job_row {
	const char *name; /* empty if it has none */
	uint64_t id;
	uint64_t open;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

struct khprof_job_stage_row {
	const char *name;
	uint64_t job; /* index */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
};

struct khprof_job_counter_row {
	const char *name;
	uint64_t job; /* index */
	uint64_t value;
};

struct khprof_gap_row {
	const char *what;
	const char *reason;
	uint64_t count; /* how many things were dropped; KHPROF_UNKNOWN if the gap counts nothing */
};

/*
 * A predefined queue, cache, retry cause, indexed counter or event has a row only if it was
 * used.
 */
struct khprof_queue_row {
	const char *name;
	uint64_t depth;
	uint64_t high_water;
	uint64_t enqueues;
	uint64_t dequeues;
	uint64_t links; /* dequeues that found their item's enqueue */
	uint64_t unmatched; /* dequeues that named an item and found no enqueue */
	uint64_t wait_ns; /* the sum over the links */
	struct khprof_spread latency_ns;
};

struct khprof_cache_row {
	const char *name;
	uint64_t hits;
	uint64_t misses;
};

struct khprof_retry_row {
	const char *cause;
	uint64_t attempts;
};

struct khprof_indexed_row {
	const char *name;
	uint64_t unit; /* enum khprof_unit */
	uint64_t out_of_range; /* how many calls named a slot past the last */
	uint64_t slot[KHPROF_INDEXED_SLOTS];
};

struct khprof_event_total_row {
	const char *name;
	uint64_t annotation; /* 0 or 1 */
	uint64_t count; /* emitted, whether or not still kept */
	uint64_t sampled_out;
};

/*
 * Events, routes, spans and links are the newest that their rings hold. Their
 * tids and pids are as the program saw them. A job is its id, or KHPROF_UNKNOWN.
 */
struct khprof_event_row {
	const char *name;
	uint64_t annotation;
	uint64_t sequence; /* from 0, and rising */
	uint64_t time_ns;
	uint64_t value;
	uint64_t tid;
	uint64_t pid;
	uint64_t job;
};

struct khprof_route_row {
	const char *workload;
	const char *requested;
	const char *selected;
	const char *completed;
	const char *recovered_from; /* empty for none */
	uint64_t sequence; /* from 0, and rising */
};

/*
 * Counts all batches that completed on one of the program's backends, even if their routes are
 * gone.
 */
struct khprof_backend_row {
	const char *name;
	uint64_t batches;
	uint64_t recovered;
};

/* In order of start, parents first. */
struct khprof_span_row {
	const char *stage;
	uint64_t id; /* from 1, in that order */
	uint64_t parent; /* an id; KHPROF_UNKNOWN for none, or one that was not kept */
	uint64_t start_ns;
	uint64_t duration_ns; /* suspended_ns included */
	uint64_t suspended_ns;
	uint64_t tid; /* the thread that the span ended on */
	uint64_t pid;
	uint64_t job;
	uint64_t origin; /* enum khprof_origin */
	uint64_t flags; /* KHPROF_SPAN_* */
};

/* In order of dequeue. */
struct khprof_link_row {
	const char *queue;
	uint64_t item;
	uint64_t enqueue_ns;
	uint64_t dequeue_ns;
	uint64_t producer_tid;
	uint64_t consumer_tid;
};

#endif /* KHPROF_ROWS_H */
