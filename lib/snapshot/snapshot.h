/* SPDX-License-Identifier: MIT */
/*
 * A snapshot holds a run's figures at one moment, as tables of flat rows. This header is not
 * installed: khprof-dump and the tests link the static library and read the tables directly, and
 * khprof-dump's record uses many of the row types as its own. khprof_rows.h has the public ones.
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

/* One task's spans are adjacent, outermost first. */
struct khprof_open_span_row {
	const char *stage;
	uint64_t task; /* index */
	uint64_t start_ns;
};

/* Only the CPUs that the run used have a row. */
struct khprof_cpu_row {
	uint64_t cpu;
	struct khprof_kernel kernel;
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

/* No run has more rows in its call tree. */
#define KHPROF_MAX_PATHS (KHPROF_WORD_ROW_MASK + 1)
/* Between the stages of a path that is given as one text. */
#define KHPROF_PATH_SEPARATOR " > "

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
	const char *path; /* the stage's, if it has several; see KHPROF_PATH_SEPARATOR */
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
	X(samples, struct khprof_sample_row, 10, KHPROF_OWN_CODE)          \
	X(ticks, struct khprof_tick_row, 4, 0)                             \
	X(switches, struct khprof_switch_row, 2, KHPROF_OWN_CODE)          \
	X(labelled, struct khprof_labelled_row, 1, KHPROF_OWN_CODE)        \
	X(labels, struct khprof_label_row, 2, KHPROF_OWN_CODE)             \
	X(processes, struct khprof_process_row, 2, KHPROF_OWN_CODE)        \
	X(programs, struct khprof_program_row, 1, KHPROF_OWN_CODE)         \
	X(targets, struct khprof_target_row, 4, 1)                         \
	X(paths, struct khprof_path_row, 1, KHPROF_OWN_CODE)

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
