/* SPDX-License-Identifier: MIT */
/*
 * A decoded snapshot: tables of plain rows. Not installed; khprof-dump and the
 * tests link the static library and read the tables directly.
 *
 * Every row is some strings followed by 64-bit words, and is stored in that
 * order by khprof_save(). So add members, and tables, only at the end.
 *
 * Strings are never NULL, but may hold any bytes. Points in time count from
 * the run's start. A figure may be KHPROF_UNKNOWN, and a gap then says why.
 * Members that hold an index or an enum are in range in every snapshot.
 */
#ifndef KHPROF_SNAPSHOT_H
#define KHPROF_SNAPSHOT_H

#include <stdbool.h>

#include "khprof.h"
#include "khprof_uapi.h"

/* How many words struct khprof_kernel has, and how many of them are figures and not reserved. */
#define KHPROF_KERNEL_WORDS (sizeof(struct khprof_kernel) / sizeof(uint64_t))
#define KHPROF_KERNEL_FIELDS (offsetof(struct khprof_kernel, reserved) / sizeof(uint64_t))
/* The first release had this many figures. Any record or module may lack the later ones. */
#define KHPROF_FIRST_KERNEL_FIELDS 16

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
	/* The rows kept of each of these, and its gap's count, add up to it. */
	uint64_t events_emitted; /* annotations included */
	uint64_t routes_emitted;
	uint64_t spans_emitted; /* KHPROF_UNKNOWN without a timeline, like the next */
	uint64_t links_emitted;
	uint64_t switches_emitted; /* also unknown without the module */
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
	/* Of its outermost spans and contexts that have ended. Unknown if folded. */
	uint64_t span_calls;
	uint64_t busy_ns;
	uint64_t blocked_ns; /* in blocked spans at any depth, and so not in busy_ns */
};

/* One task's spans are adjacent, outermost first. */
struct khprof_open_span_row {
	const char *stage;
	uint64_t task; /* index */
	uint64_t start_ns;
};

/* A process at one moment. */
struct khprof_resources {
	uint64_t resident_bytes;
	uint64_t virtual_bytes;
	uint64_t resident_high_water_bytes;
	uint64_t swap_bytes;
	uint64_t thread_count;
};

/* In order of start. */
struct khprof_state_row {
	uint64_t state;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
	struct khprof_resources at_start;
	struct khprof_resources at_end;
};

/* Covers all rows of a state, those that have left the log too. */
struct khprof_state_total_row {
	uint64_t state;
	uint64_t count;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

/* Only CPUs that the run used. */
struct khprof_cpu_row {
	uint64_t cpu;
	struct khprof_kernel kernel;
};

/* The slowest ended jobs and all open ones, longest first. */
struct khprof_job_row {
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
	uint64_t count; /* of things dropped, or KHPROF_UNKNOWN if it is no such gap */
};

/* Like the next four, it is left out if it is predefined and was not used. */
struct khprof_queue_row {
	const char *name;
	uint64_t depth;
	uint64_t high_water;
	uint64_t enqueues;
	uint64_t dequeues;
	uint64_t links; /* dequeues that found their item's enqueue */
	uint64_t unmatched; /* those that named an item and did not */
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
	uint64_t out_of_range; /* calls */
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

/* Of all batches that completed on it, kept or not. */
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
	uint64_t tid; /* that it ended on */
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

enum khprof_availability {
	KHPROF_AVAILABLE,
	KHPROF_DISABLED,
	KHPROF_PERMISSION_DENIED,
	KHPROF_UNAVAILABLE,
	KHPROF_UNSUPPORTED,
	KHPROF_AVAILABILITIES
};

/* All eight, in the order of readings.h; a job's snapshot has none. */
struct khprof_collector_row {
	const char *name;
	const char *detail; /* may be empty only if it is available */
	uint64_t availability;
};

/* One collector's are adjacent. */
struct khprof_reading_row {
	const char *key;
	uint64_t collector; /* index */
	uint64_t value;
};

/*
 * The next four come from the module alone. In them an empty stage is the time
 * outside any span, and a cause is an enum khprof_cause.
 */
struct khprof_wait_row {
	const char *stage;
	const char *waker_stage; /* with KHPROF_CAUSE_TASK */
	uint64_t cause;
	uint64_t lock; /* 0 or 1 */
	uint64_t count;
	uint64_t wait_ns;
};

/* In order of time. See struct khprof_sample_report. */
struct khprof_sample_row {
	const char *stage;
	const char *busiest_stage;
	uint64_t time_ns;
	uint64_t cause;
	uint64_t lock;
	uint64_t busiest_cause;
	uint64_t busiest_tasks;
	uint64_t running;
	uint64_t runnable;
	uint64_t io_waiting;
	uint64_t sleeping;
	uint64_t lock_waiting;
};

/* Only stages that have any. See struct khprof_tick_report. */
struct khprof_tick_row {
	const char *stage;
	uint64_t user;
	uint64_t syscall;
	uint64_t fault;
};

/* In order of back_ns. See struct khprof_switch. The tids are those of the tasks' rows. */
struct khprof_switch_row {
	const char *stage;
	const char *waker_stage;
	uint64_t tid;
	uint64_t pid;
	uint64_t waker_tid; /* KHPROF_UNKNOWN unless a task that has a row woke it */
	uint64_t cpu;
	uint64_t left_ns;
	uint64_t woken_ns;
	uint64_t back_ns;
	uint64_t cause;
	uint64_t flags; /* KHPROF_WAIT_* */
};

/* The spans of one stage that ended under one set of labels. */
struct khprof_labelled_row {
	const char *stage;
	uint64_t calls;
	uint64_t total_ns;
};

/* One owner's are adjacent, in order of key. */
struct khprof_label_row {
	const char *key;
	const char *value;
	uint64_t owner; /* index of the labelled row */
};

/* X(member, row type, how many strings the row begins with) */
#define KHPROF_SNAPSHOT_TABLES(X)                         \
	X(run, struct khprof_run_stats, 0)                \
	X(summary, struct khprof_summary_row, 0)          \
	X(identity, struct khprof_identity_row, 2)        \
	X(stages, struct khprof_stage_stats, 1)           \
	X(stage_buckets, struct khprof_bucket_row, 0)     \
	X(metrics, struct khprof_metric_stats, 1)         \
	X(metric_buckets, struct khprof_bucket_row, 0)    \
	X(tasks, struct khprof_task_row, 1)               \
	X(open_spans, struct khprof_open_span_row, 1)     \
	X(states, struct khprof_state_row, 0)             \
	X(state_totals, struct khprof_state_total_row, 0) \
	X(cpus, struct khprof_cpu_row, 0)                 \
	X(jobs, struct khprof_job_row, 0)                 \
	X(job_stages, struct khprof_job_stage_row, 1)     \
	X(job_counters, struct khprof_job_counter_row, 1) \
	X(gaps, struct khprof_gap_row, 2)                 \
	X(queues, struct khprof_queue_row, 1)             \
	X(queue_buckets, struct khprof_bucket_row, 0)     \
	X(caches, struct khprof_cache_row, 1)             \
	X(retries, struct khprof_retry_row, 1)            \
	X(indexed, struct khprof_indexed_row, 1)          \
	X(event_totals, struct khprof_event_total_row, 1) \
	X(events, struct khprof_event_row, 1)             \
	X(routes, struct khprof_route_row, 5)             \
	X(backends, struct khprof_backend_row, 1)         \
	X(spans, struct khprof_span_row, 1)               \
	X(links, struct khprof_link_row, 1)               \
	X(collectors, struct khprof_collector_row, 2)     \
	X(readings, struct khprof_reading_row, 1)         \
	X(waits, struct khprof_wait_row, 2)               \
	X(samples, struct khprof_sample_row, 2)           \
	X(ticks, struct khprof_tick_row, 1)               \
	X(switches, struct khprof_switch_row, 2)          \
	X(labelled, struct khprof_labelled_row, 1)        \
	X(labels, struct khprof_label_row, 2)

#define KHPROF_SNAPSHOT_MEMBER(member, type, strings) \
	struct {                                      \
		type *row;                            \
		size_t count;                         \
		size_t room;                          \
	} member;

/* run and summary have exactly one row. Metric names are distinct, as are stage names. */
struct khprof_snapshot {
	KHPROF_SNAPSHOT_TABLES(KHPROF_SNAPSHOT_MEMBER)
	struct khprof_text *texts;
	bool out_of_memory; /* while it is being built */
};

/* The first bytes of a saved snapshot. */
#define KHPROF_FILE_MAGIC "\x89khprof\n"
#define KHPROF_FILE_MAGIC_SIZE 8

/* Gives the contents of a saved file. The caller frees *@data, also after -ENOMEM. */
int khprof_snapshot_encode(const struct khprof_snapshot *snapshot, char **data, size_t *size);

/*
 * Decodes the contents of a saved file. On failure other than ENOMEM, *@cause
 * is a constant phrase such as "the file is cut short".
 */
int khprof_snapshot_parse(const void *data, size_t size, struct khprof_snapshot **snapshot,
			  const char **cause);

#endif /* KHPROF_SNAPSHOT_H */
