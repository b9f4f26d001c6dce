/* SPDX-License-Identifier: MIT */
/* A process's part in a run, and the interface of the two backends that can keep a run. */
#ifndef KHPROF_BACKEND_RUN_H
#define KHPROF_BACKEND_RUN_H

#include <signal.h>

#include "backend/children.h"
#include "backend/segment.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/pages.h"
#include "collect/collect.h"
#include "region/names.h"
#include "region/suspend.h"
#include "region/userspace_state.h"

/* What procfs last said of one of the process's threads. */
struct khprof_seen_thread {
	pid_t tid;
	bool listed;
	bool exited;
	bool unmeasured;
	uint64_t delay_ns;
	uint64_t timeslices;
	uint64_t migrations;
};

/* The state of a run that a forked child must not inherit. It is in wipe-on-fork pages. */
struct khprof_local {
	/* The run's row for each handle's id, or 0 for none. */
	uint16_t row[KHPROF_KINDS][KHPROF_IDS];
	uint16_t home[KHPROF_STAGE_IDS]; /* the same for stages; see region/paths.h */
	bool connected;
	uint64_t started; /* a bit for each copy of the library whose khprof_start() was called */
	bool creator;
	bool counts_inline;
	bool is_hooked; /* the process is counted in khprof_control.hooked_processes */
	struct khprof_sampler *sampler; /* NULL unless the process created the run */

	/* The rest is for userspace mode. */
	struct khprof_process_state *process_state;
	struct khprof_kernel first_usage;
	struct khprof_kernel state_usage; /* at the last change of state */
	uint64_t state_ns;
	bool has_own_files; /* the run's two files are this process's, and not inherited */
	bool finished;
	bool crowded; /* its threads are too many to read procfs for each, just to keep the run */
	bool ends_run; /* the process is the creator, or a fork that has outlived the creator */
	bool exited; /* the process is exiting with @exit_code, and did not call khprof_finish() */
	int exit_code;
	uint64_t peak_bytes;
	uint64_t earlier_mark_bytes; /* the kernel's high-water mark at the start */
	/* The floors are the highest figures that a snapshot has given, since none may fall. */
	uint64_t steal_floor_ns;
	uint64_t interrupt_floor_ns;
	struct khprof_children children;
	uint64_t own_reads;
	uint64_t own_chars;
	uint64_t self_floor[KHPROF_MAX_ROWS];
	size_t seen_count;
	size_t seen_next;
	struct khprof_seen_thread seen[512];
};

/*
 * Other threads may still be inside a recording call when a run finishes. So this struct, @local
 * and the @arena that the region was mapped at are never freed, and are used again only once those
 * threads have moved on. The library's lock covers every member that recording calls do not read.
 */
struct khprof_run {
	struct khprof_local *local;
	const struct khprof_backend *backend;
	struct khprof_region region;
	struct khprof_clock clock;
	uint32_t epoch;
	uint32_t first_serial; /* a span handle with a lower thread serial is not from this run */
	bool cpu_clock;
	uint64_t holders; /* a bit for each copy of the library in the run; forks inherit it */
	bool holder_failed;
	bool unasked; /* the library joined a wrapper's run when it was loaded, and nobody has started */
	bool created; /* this process created the run, or was forked from one that did */
	struct khprof_file file; /* the device, or in userspace mode /proc/self/io */
	struct khprof_file status; /* in userspace mode, /proc/self/status */
	struct khprof_kept *kept; /* the end of the region, if userspace mode keeps the run */
	bool was_sandboxed; /* at the start of a run that is kept */
	void *arena;
	size_t arena_size;
	bool mapped; /* the arena holds the region, not private pages */
	unsigned int threads; /* how many threads' states point to this run */
	struct khprof_run *next;
	size_t details_size; /* of each mapping in @details, or 0 if there is none */
	struct khprof_job_details
		*details[KHPROF_MAX_ROWS]; /* by job row; see record/job_details.c */
};

/* Each operation is called with the library's lock held. Errors are returned as -errno. */
struct khprof_backend {
	/* Maps the run that the process is in; -ENOENT if there is none. */
	int (*join)(struct khprof_run *run);
	/* Maps a new run. @module_error is why the module is not used. */
	int (*create)(struct khprof_run *run, const struct khprof_options *options,
		      int module_error);
	/* Starts counting in a new run. It follows the library's own set-up, to leave that out. */
	int (*begin)(struct khprof_run *run);
	/* Gives a forked child access to its parent's run. */
	int (*inherit)(struct khprof_run *run);
	/* Returns the calling thread's slot, or -errno. */
	int (*enter_thread)(struct khprof_run *run);
	void (*exit_thread)(struct khprof_run *run, uint32_t slot);
	int (*transition)(struct khprof_run *run, enum khprof_state state);
	/* Ends the process's part in the run. @watched says that a snapshot will follow. */
	int (*finish)(struct khprof_run *run, enum khprof_state status, bool watched);
	/* The process is exiting with @code, or -1 if unknown. A snapshot will follow. */
	int (*exit_process)(struct khprof_run *run, int code);
	int (*snapshot)(struct khprof_run *run, struct khprof_snapshot **snapshot);
};

extern const struct khprof_backend khprof_module_backend;
extern const struct khprof_backend khprof_userspace_backend;

/*
 * Leaves the figures of a process that is exiting with @code in the run that it created and keeps.
 * Recording goes on, and a later destructor can still finish the run.
 */
void khprof_userspace_keep_exit(struct khprof_run *run, int code);

/* Maps @fd, writable, as the run's region. */
int khprof_run_map(struct khprof_run *run, int fd);

#endif /* KHPROF_BACKEND_RUN_H */
