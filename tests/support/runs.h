/* SPDX-License-Identifier: GPL-2.0 */
/* Starting and ending runs, and finding rows in their snapshots. */
#ifndef KHPROF_TESTS_RUNS_H
#define KHPROF_TESTS_RUNS_H

#include <sys/types.h>

#include "lib/observe/observer.h"
#include "lib/snapshot/snapshot.h"
#include "tasks.h"

/* These start a run with the module in the guest, and in userspace mode anywhere else. */
struct khprof_run *run_start(void);
struct khprof_run *run_start_at(enum khprof_detail detail);
struct khprof_run *run_start_with(uint32_t flags, enum khprof_detail detail);

/* A test is a process of its own, so it need not free the snapshots that it gets here. */
struct khprof_snapshot *run_snapshot(struct khprof_run *run);
uint64_t run_id(struct khprof_run *run);
/* Completes the run, and returns what the module retained or KHPROF_OUTPUT received. */
struct khprof_snapshot *run_finish(struct khprof_run *run);
/* Starts and completes a run of the module, and returns its id. */
uint64_t run_briefly(void);

struct child_run {
	pid_t pid;
	uint64_t id;
	struct gate *gate;
};

/*
 * Forks a child that starts a run as @uid, calls @body and exits 0 without
 * finishing. Returns once the run has started.
 */
struct child_run child_run_start(uid_t uid, void (*body)(struct khprof_run *, struct gate *));
/* A @body that counts 5 "input-units" in the stage "waiting", and stops at the gate there. */
void wait_in_stage(struct khprof_run *run, struct gate *gate);
/* Opens the child's gate. The child must then exit 0. */
void child_run_release(const struct child_run *child);
/* Releases the child and waits for its run's end, which comes some time after the exit. */
void child_run_end(const struct child_run *child);

/* Takes a snapshot of a live or retained run of the module. @id 0 is the caller's latest. */
struct khprof_snapshot *run_read(uint64_t id);
/* Returns the result of khprof_observer_open() for the run @id: 0 or -errno. */
int run_open_error(uint64_t id);
struct khprof_snapshot *snapshot_load(const char *path);

/* How a run that userspace mode keeps begins its name in /proc/self/maps. */
#define KEPT_MAPPING "/SYSVe"

/* Returns the mapped region of the run that the process records into. */
void *run_region(size_t *size);
/* How much of that region has memory. */
size_t run_resident_bytes(void);
/* Fills the current run's region, less its later job rows, with random words ANDed with @mask. */
void run_scribble(uint64_t seed, uint64_t mask);

/* These find a row by name. The row must be there, and be the only one of its name. */
const struct khprof_stage_stats *stage_of(const struct khprof_snapshot *snapshot, const char *name);
const struct khprof_metric_stats *metric_of(const struct khprof_snapshot *snapshot,
					    const char *name);
const struct khprof_task_row *task_of(const struct khprof_snapshot *snapshot, const char *name);
const struct khprof_gap_row *gap_of(const struct khprof_snapshot *snapshot, const char *what);

const struct khprof_kernel *kernel_of(const struct khprof_snapshot *snapshot, const char *stage);
uint64_t value_of(const struct khprof_snapshot *snapshot, const char *metric);
bool has_gap(const struct khprof_snapshot *snapshot, const char *what);
/* The sum over all gaps that count something. */
uint64_t dropped_in(const struct khprof_snapshot *snapshot);

#endif /* KHPROF_TESTS_RUNS_H */
