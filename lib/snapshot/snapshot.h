/* SPDX-License-Identifier: MIT */
/*
 * A snapshot holds a run's figures at one moment, as tables of flat rows. This header is not
 * installed: khprof-dump and the tests link the static library and read the tables directly, and
 * khprof-dump's record uses many of the row types as its own.
 *
 * Every row is some strings followed by 64-bit words, and khprof_save() stores it in that order.
 * So add members, and tables, only at the end.
 *
 * Strings are never NULL, but may hold any bytes. Points in time count from the run's start. A
 * figure may be KHPROF_UNKNOWN, and a gap then says why. Members that hold an index or an enum are
 * in range in every snapshot; is_coherent() in file.c checks that for a saved one.
 */
#ifndef KHPROF_SNAPSHOT_H
#define KHPROF_SNAPSHOT_H

#include <stdbool.h>

#include "khprof.h"
#include "khprof_uapi.h"

/* How many words struct khprof_kernel has, and how many of them are figures and not reserved. */
#define KHPROF_KERNEL_WORDS (sizeof(struct khprof_kernel) / sizeof(uint64_t))
#define KHPROF_KERNEL_FIELDS (offsetof(struct khprof_kernel, reserved) / sizeof(uint64_t))
/* The reserved words end here, where the figures of KHPROF_STOCK_FIGURES begin. */
#define KHPROF_FIRST_STOCK_WORD (offsetof(struct khprof_kernel, preempted_ns) / sizeof(uint64_t))
/* The first release had this many figures. Any record or module may lack the later ones. */
#define KHPROF_FIRST_KERNEL_FIELDS 16

/* Where the kernel figures of a run without the module come from. Each has more than the last. */
enum khprof_stock_source {
	KHPROF_SOURCE_PROCFS,
	KHPROF_SOURCE_PERF,
	KHPROF_SOURCE_TRACEPOINTS,
	KHPROF_SOURCES
};

/* What is known of the whole run, beyond the public struct khprof_run_stats. */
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
	uint64_t source; /* enum khprof_stock_source; with the module, any other value */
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

/* One task's spans are adjacent, outermost first. */
struct khprof_open_span_row {
	const char *stage;
	uint64_t task; /* index */
	uint64_t start_ns;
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

/* Only the CPUs that the run used have a row. */
struct khprof_cpu_row {
	uint64_t cpu;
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

enum khprof_availability {
	KHPROF_AVAILABLE,
	KHPROF_DISABLED,
	KHPROF_PERMISSION_DENIED,
	KHPROF_UNAVAILABLE,
	KHPROF_UNSUPPORTED,
	KHPROF_AVAILABILITIES
};

/* A run's snapshot has all eight collectors, in the order of readings.h, and a job's has none. */
struct khprof_collector_row {
	const char *name;
	const char *detail; /* may be empty only if the collector is available */
	uint64_t availability;
};

/* One collector's readings are adjacent. */
struct khprof_reading_row {
	const char *key;
	uint64_t collector; /* index */
	uint64_t value;
};

/*
 * Waits, samples, ticks and switches come from the module alone. In them an empty stage is the
 * time outside any span, and a cause is an enum khprof_cause. Any other empty string does not
 * apply, or is not known. A call is KHPROF_CALL_PREFIX and the system call's number, and an
 * object is one of the names in decode/waits.c.
 */
struct khprof_wait_row {
	const char *stage;
	const char *waker_stage; /* only if the waker is KHPROF_CAUSE_TASK */
	const char *program;
	const char *thread;
	const char *waker_program;
	const char *waker_thread;
	const char *call;
	const char *object;
	const char *filesystem;
	uint64_t waker; /* a cause */
	uint64_t lock; /* 0 or 1 */
	uint64_t count;
	uint64_t wait_ns;
	uint64_t job_count; /* the part of count, and of wait_ns, that was in jobs */
	uint64_t job_wait_ns;
};

/* The numbers of the system calls differ between processors. */
#if defined(__x86_64__)
#define KHPROF_CALL_PREFIX "x86_64:"
#elif defined(__aarch64__)
#define KHPROF_CALL_PREFIX "arm64:"
#else
#define KHPROF_CALL_PREFIX "number:"
#endif

/* The samples of the critical path, in order of time. See struct khprof_sample_report. */
struct khprof_sample_row {
	const char *stage;
	const char *busiest_stage;
	const char *program;
	const char *thread;
	const char *call;
	const char *object;
	const char *rival_stage;
	const char *rival_program;
	const char *rival_thread;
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
	uint64_t peers;
	uint64_t in_job; /* 0 or 1 */
	uint64_t unawaited; /* 0 or 1 */
	uint64_t rival_cause; /* KHPROF_CAUSE_UNKNOWN if there is no rival */
	uint64_t rival_lock; /* 0 or 1 */
	uint64_t rival_end_ns;
};

/* Only the places and calls that a timer tick found have a row. */
struct khprof_tick_row {
	const char *stage;
	const char *program;
	const char *thread;
	const char *call;
	uint64_t user;
	uint64_t syscall;
	uint64_t fault;
	uint64_t reclaim;
	uint64_t in_jobs;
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

/* The labels of one labelled row are adjacent, in order of key. */
struct khprof_label_row {
	const char *key;
	const char *value;
	uint64_t owner; /* index of the labelled row */
};

/* Both members are unknown for a process that has not exited. */
struct khprof_ending {
	uint64_t code;
	uint64_t signal;
};

/* In order of number. Pids can repeat within a run, so rows name each other by number. */
struct khprof_process_row {
	const char *name;
	const char *command; /* empty unless it was revealed */
	uint64_t number; /* from 1, in order of birth */
	uint64_t parent_number; /* KHPROF_UNKNOWN for the run's first process */
	uint64_t waker_number; /* of the process that ended its last sleep, or KHPROF_UNKNOWN */
	uint64_t pid; /* 0 outside the reader's namespace */
	uint64_t parent_pid;
	uint64_t alive;
	uint64_t awaited; /* 0 or 1 */
	uint64_t start_ns;
	uint64_t wall_ns;
	uint64_t exit_ns;
	struct khprof_ending exit;
	uint64_t peak_resident_bytes;
	struct khprof_kernel kernel;
};

/* All processes of one name, with or without a row. The empty name has those that did not fit. */
struct khprof_program_row {
	const char *name;
	uint64_t count;
	uint64_t wall_ns;
	uint64_t peak_resident_bytes;
	struct khprof_kernel kernel;
};

/* The system calls that slept on one file or peer. Stage and call are as in a wait's row. */
struct khprof_target_row {
	const char *stage;
	const char *program;
	const char *call;
	const char *name;
	uint64_t peer; /* 1 if the name is a peer's address, and 0 if it is a path */
	uint64_t count;
	uint64_t wait_ns;
};

#define KHPROF_OWN_CODE (-1)

/*
 * The tables, as X(member, row type, strings, key words). The snapshot's members, its saved form
 * and the subtraction of simple tables follow from this list.
 *
 * @strings is how many strings a row begins with. In a table of counts, those strings and the next
 * @key_words words say what a row is about, and all further words are counts that only grow. Any
 * other table has KHPROF_OWN_CODE there, and a function in subtract*.c.
 */
#define KHPROF_SNAPSHOT_TABLES(X)                                          \
	X(run, struct khprof_run_stats, 0, KHPROF_OWN_CODE)                \
	X(summary, struct khprof_summary_row, 0, KHPROF_OWN_CODE)          \
	X(identity, struct khprof_identity_row, 2, KHPROF_OWN_CODE)        \
	X(stages, struct khprof_stage_stats, 1, KHPROF_OWN_CODE)           \
	X(stage_buckets, struct khprof_bucket_row, 0, KHPROF_OWN_CODE)     \
	X(metrics, struct khprof_metric_stats, 1, KHPROF_OWN_CODE)         \
	X(metric_buckets, struct khprof_bucket_row, 0, KHPROF_OWN_CODE)    \
	X(tasks, struct khprof_task_row, 1, KHPROF_OWN_CODE)               \
	X(open_spans, struct khprof_open_span_row, 1, KHPROF_OWN_CODE)     \
	X(states, struct khprof_state_row, 0, KHPROF_OWN_CODE)             \
	X(state_totals, struct khprof_state_total_row, 0, KHPROF_OWN_CODE) \
	X(cpus, struct khprof_cpu_row, 0, 1)                               \
	X(jobs, struct khprof_job_row, 1, KHPROF_OWN_CODE)                 \
	X(job_stages, struct khprof_job_stage_row, 1, KHPROF_OWN_CODE)     \
	X(job_counters, struct khprof_job_counter_row, 1, KHPROF_OWN_CODE) \
	X(gaps, struct khprof_gap_row, 2, KHPROF_OWN_CODE)                 \
	X(queues, struct khprof_queue_row, 1, KHPROF_OWN_CODE)             \
	X(queue_buckets, struct khprof_bucket_row, 0, KHPROF_OWN_CODE)     \
	X(caches, struct khprof_cache_row, 1, 0)                           \
	X(retries, struct khprof_retry_row, 1, 0)                          \
	X(indexed, struct khprof_indexed_row, 1, KHPROF_OWN_CODE)          \
	X(event_totals, struct khprof_event_total_row, 1, 1)               \
	X(events, struct khprof_event_row, 1, KHPROF_OWN_CODE)             \
	X(routes, struct khprof_route_row, 5, KHPROF_OWN_CODE)             \
	X(backends, struct khprof_backend_row, 1, 0)                       \
	X(spans, struct khprof_span_row, 1, KHPROF_OWN_CODE)               \
	X(links, struct khprof_link_row, 1, KHPROF_OWN_CODE)               \
	X(collectors, struct khprof_collector_row, 2, KHPROF_OWN_CODE)     \
	X(readings, struct khprof_reading_row, 1, KHPROF_OWN_CODE)         \
	X(waits, struct khprof_wait_row, 9, 2)                             \
	X(samples, struct khprof_sample_row, 9, KHPROF_OWN_CODE)           \
	X(ticks, struct khprof_tick_row, 4, 0)                             \
	X(switches, struct khprof_switch_row, 2, KHPROF_OWN_CODE)          \
	X(labelled, struct khprof_labelled_row, 1, KHPROF_OWN_CODE)        \
	X(labels, struct khprof_label_row, 2, KHPROF_OWN_CODE)             \
	X(processes, struct khprof_process_row, 2, KHPROF_OWN_CODE)        \
	X(programs, struct khprof_program_row, 1, KHPROF_OWN_CODE)         \
	X(targets, struct khprof_target_row, 4, 1)

#define KHPROF_SNAPSHOT_MEMBER(member, type, ...) \
	struct {                                  \
		type *row;                        \
		size_t count;                     \
		size_t room;                      \
	} member;

/* run and summary have exactly one row. Metric names are distinct, as are stage names. */
struct khprof_snapshot {
	KHPROF_SNAPSHOT_TABLES(KHPROF_SNAPSHOT_MEMBER)
	struct khprof_text *texts; /* the memory of all the rows' strings */
	bool out_of_memory; /* an allocation failed while the snapshot was being built */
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
