/* SPDX-License-Identifier: MIT */
/*
 * The tables in which userspace mode keeps what the module would: the run's summary, its threads,
 * and its processes' states. backend/userspace_state.c writes them.
 */
#ifndef KHPROF_REGION_USERSPACE_STATE_H
#define KHPROF_REGION_USERSPACE_STATE_H

#include "region/region.h"

/* The one row of KHPROF_TABLE_USERSPACE_STATE. */
struct khprof_userspace_state {
	uint64_t start_ns;
	uint64_t realtime_ns;
	uint64_t ended;
	uint64_t pid; /* the registered process: the creator, or a wrapper's command */
	uint64_t given_status; /* the status that the registered process finished with, or 0 */
	/* Whether some other process finished with KHPROF_STATE_FAILED. */
	uint64_t member_failed;
	uint64_t slots_used;
	uint64_t states_logged;
	uint64_t own_reads; /* the library's reads of /proc, to take off the program's I/O */
	uint64_t own_chars;
	/* Sums over the threads that procfs showed; see backend/userspace_threads.c. */
	uint64_t threads_seen;
	uint64_t threads_joined;
	uint64_t threads_exited;
	uint64_t threads_overflowed;
	uint64_t threads_late; /* threads older than the run that only a later scan measured */
	uint64_t timeslices;
	uint64_t delay_ns;
	uint64_t migrations;
	uint64_t has_migrations;
};

/*
 * The status of a thread's row or of a process state. Whoever swaps it to BUSY may write the row.
 */
enum {
	KHPROF_ROW_FREE,
	KHPROF_ROW_BUSY,
	KHPROF_ROW_ALIVE,
	KHPROF_ROW_EXITED
};

/* The thread that has, or last had, the slot of the same number. */
struct khprof_thread_row {
	uint32_t status;
	int32_t tid;
	int32_t pid;
	uint32_t reserved;
	char name[16];
	uint64_t start_ns;
	uint64_t end_ns;
	/* The thread's usage at start_ns; once it has exited, the growth since. */
	struct khprof_kernel usage;
};

/* A sum of rows in which some figures may be unknown. */
struct khprof_usage_sum {
	uint64_t count;
	/* Bit n is set if word n of kernel is unknown; the next bit is for wall_ns. */
	uint64_t unknown;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

/* The sum of the exited threads of one name whose slots have been reused. */
struct khprof_fold_row {
	struct khprof_name name;
	struct khprof_usage_sum sum;
};

/* The state that a process is in now, as khprof_transition() set it. */
struct khprof_process_state {
	uint32_t status;
	int32_t pid;
	uint64_t state;
	uint64_t start_ns;
	struct khprof_process_report at_start;
};

/* A state that a process has left. The table is a ring of the newest. */
struct khprof_state_log_row {
	uint64_t number; /* from 1; 0 while it is being written */
	uint64_t state;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
	struct khprof_process_report at_start;
	struct khprof_process_report at_end;
};

static inline struct khprof_userspace_state *
khprof_userspace_state(const struct khprof_region *region)
{
	return khprof_shared(region, KHPROF_TABLE_USERSPACE_STATE, 0);
}

#endif /* KHPROF_REGION_USERSPACE_STATE_H */
