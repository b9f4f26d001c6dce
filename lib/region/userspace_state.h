/* SPDX-License-Identifier: MIT */
/* The rows in which userspace mode keeps what the module would. See region.h. */
#ifndef KHPROF_REGION_USERSPACE_STATE_H
#define KHPROF_REGION_USERSPACE_STATE_H

#include "region/region.h"

struct khprof_userspace_state {
	uint64_t start_ns;
	uint64_t realtime_ns;
	uint64_t ended;
	uint64_t pid; /* of the creator, or of a wrapper's command */
	uint64_t given_status; /* the status that this process gave, or 0 */
	uint64_t member_failed;
	uint64_t slots_used;
	uint64_t states_logged;
	uint64_t own_reads; /* the library's, of /proc, which are not the program's */
	uint64_t own_chars;
	/* Sums over the threads that procfs showed; see userspace_threads.c. */
	uint64_t threads_seen;
	uint64_t threads_joined;
	uint64_t threads_exited;
	uint64_t threads_overflowed;
	uint64_t threads_late; /* were older than the run, and first measured by a census */
	uint64_t timeslices;
	uint64_t delay_ns;
	uint64_t migrations;
	uint64_t has_migrations;
};

/* Of a thread's row and of a lane. Whoever moves one to BUSY may write it. */
enum {
	KHPROF_ROW_FREE,
	KHPROF_ROW_BUSY,
	KHPROF_ROW_ALIVE,
	KHPROF_ROW_EXITED
};

/* One for each slot. */
struct khprof_thread_row {
	uint32_t status;
	int32_t tid;
	int32_t pid;
	uint32_t reserved;
	char name[16];
	uint64_t start_ns;
	uint64_t end_ns;
	struct khprof_kernel usage; /* the thread's own at start_ns; once exited, the growth */
};

/* Adds up rows in which some figures may be unknown. */
struct khprof_usage_sum {
	uint64_t count;
	uint64_t unknown; /* a bit for each word of kernel, and then one for wall_ns */
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

struct khprof_fold_row {
	struct khprof_name name;
	struct khprof_usage_sum sum;
};

/* A process's current state. */
struct khprof_process_state {
	uint32_t status;
	int32_t pid;
	uint64_t state;
	uint64_t start_ns;
	struct khprof_process_report at_start;
};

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
