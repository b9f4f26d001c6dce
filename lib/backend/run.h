/* SPDX-License-Identifier: MIT */
/* A process's part in a run, and the two backends that can stand behind it. */
#ifndef KHPROF_BACKEND_RUN_H
#define KHPROF_BACKEND_RUN_H

#include <signal.h>

#include "backend/children.h"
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

/* What a forked child must not inherit. It is in wipe-on-fork pages. */
struct khprof_local {
	uint16_t row[KHPROF_KINDS][KHPROF_IDS]; /* 0 for none */
	bool connected;
	uint64_t started; /* a bit for each copy whose khprof_start() this process has called */
	bool creator;
	bool counts_inline;
	bool is_hooked; /* see struct khprof_control */
	struct khprof_sampler *sampler; /* the creator's */

	/* Userspace mode. */
	struct khprof_process_state *process_state;
	struct khprof_kernel first_usage;
	struct khprof_kernel state_usage; /* at the last change of state */
	uint64_t state_ns;
	bool has_own_files; /* the run's are not its parent's */
	bool finished;
	bool ends_run; /* as its creator, or as a fork that has outlived that */
	bool exited; /* with @exit_code, and without finishing */
	int exit_code;
	uint64_t peak_bytes;
	uint64_t earlier_mark_bytes; /* the kernel's high-water mark at the start */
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
 * Other threads may still be inside a recording call when a run finishes. So
 * this struct, @local and the @arena that the region was mapped at are never
 * freed, and are used again only once those threads have moved on. The lock
 * covers all that recording does not read.
 */
struct khprof_run {
	struct khprof_local *local;
	const struct khprof_backend *backend;
	struct khprof_region region;
	struct khprof_clock clock;
	uint32_t epoch;
	uint32_t first_serial; /* spans from threads before this one are not its own */
	bool cpu_clock;
	uint64_t holders; /* as khprof_local's started, but a fork inherits them */
	bool holder_failed;
	bool created; /* by this process, or by one that it was forked from */
	struct khprof_file file; /* the device, or in userspace mode /proc/self/io */
	struct khprof_file status; /* in userspace mode, /proc/self/status */
	void *arena;
	size_t arena_size;
	bool mapped; /* the arena holds the region, not private pages */
	unsigned int threads; /* whose state points here */
	struct khprof_run *next;
};

/* All are called with the lock held. Those that return int give 0 or -errno. */
struct khprof_backend {
	/* Maps the run that the process is in; -ENOENT if there is none. */
	int (*join)(struct khprof_run *run);
	/* Maps a new run. @module_error is why the module is not used. */
	int (*create)(struct khprof_run *run, const struct khprof_options *options,
		      int module_error);
	/* Starts counting in a new run, once the library's own set-up is behind it. */
	int (*begin)(struct khprof_run *run);
	/* Gives a forked child access to its parent's run. */
	int (*inherit)(struct khprof_run *run);
	/* Returns the calling thread's slot, or -errno. */
	int (*enter_thread)(struct khprof_run *run);
	void (*exit_thread)(struct khprof_run *run, uint32_t slot);
	int (*transition)(struct khprof_run *run, enum khprof_state state);
	/* @watched: a snapshot will follow. */
	int (*finish)(struct khprof_run *run, enum khprof_state status, bool watched);
	/* The process is exiting with @code, or -1 if unknown. A snapshot will follow. */
	int (*exit_process)(struct khprof_run *run, int code);
	int (*snapshot)(struct khprof_run *run, struct khprof_snapshot **snapshot);
};

extern const struct khprof_backend khprof_module_backend;
extern const struct khprof_backend khprof_userspace_backend;

/* Maps @fd, writable, as the run's region. */
int khprof_run_map(struct khprof_run *run, int fd);

#endif /* KHPROF_BACKEND_RUN_H */
