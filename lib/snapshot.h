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

/* The members of struct khprof_kernel that have a name, and all of them. */
#define KHPROF_KERNEL_FIELDS 16
#define KHPROF_KERNEL_WORDS (sizeof(struct khprof_kernel) / sizeof(uint64_t))

struct khprof_summary_row {
	uint64_t realtime_ns; /* the run's start, since the epoch */
	uint64_t start_ns; /* 0, or where a difference of two snapshots begins */
	uint64_t ended;
	uint64_t state; /* enum khprof_state; the status once ended */
	uint64_t exit_code; /* KHPROF_UNKNOWN unless the process exited */
	uint64_t exit_signal; /* KHPROF_UNKNOWN unless a signal killed it */
	uint64_t pid;
	uint64_t job_count; /* jobs that have ended */
};

struct khprof_identity_row {
	const char *key;
	const char *value;
};

/* One histogram's buckets are adjacent and rising; empty ones are left out. */
struct khprof_bucket_row {
	uint64_t owner; /* index of the stage or metric */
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
};

/* One task's spans are adjacent, outermost first. */
struct khprof_open_span_row {
	const char *stage;
	uint64_t task; /* index */
	uint64_t start_ns;
};

/* In order of start. */
struct khprof_state_row {
	uint64_t state;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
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
	X(gaps, struct khprof_gap_row, 2)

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

/*
 * Decodes the contents of a saved file. On failure other than ENOMEM, *@cause
 * is a constant phrase such as "the file is cut short".
 */
int khprof_snapshot_parse(const void *data, size_t size, struct khprof_snapshot **snapshot,
			  const char **cause);

#endif /* KHPROF_SNAPSHOT_H */
