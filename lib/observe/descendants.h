/* SPDX-License-Identifier: MIT */
/*
 * What a wrapper learns of its command's processes in userspace mode. It adopts the orphans and
 * reaps them, which gives their exact figures. For the rest it looks at procfs now and then.
 */
#ifndef KHPROF_OBSERVE_DESCENDANTS_H
#define KHPROF_OBSERVE_DESCENDANTS_H

#include "backend/run_marker.h"
#include "backend/userspace.h"

struct khprof_descendants;

/*
 * Call after the command is forked and before it starts any process. Every other process that
 * exists now stays out of the run. Returns NULL without memory.
 */
struct khprof_descendants *khprof_descendants_follow(const struct khprof_region *region,
						     const struct khprof_run_marker *marker,
						     pid_t command, bool had_children);
/* Accepts NULL. */
void khprof_descendants_free(struct khprof_descendants *all);

/*
 * Reaps orphans, and reads procfs if that is due. Call it at each SIGCHLD, and at the
 * CLOCK_MONOTONIC time that it returns.
 */
uint64_t khprof_descendants_tend(struct khprof_descendants *all);

/* Visits each process of the run that procfs lists now, in order of pid. */
void khprof_descendants_each(struct khprof_descendants *all, void (*visit)(pid_t pid, void *arg),
			     void *arg);

/* Call this just before the command is reaped. */
void khprof_descendants_stop(struct khprof_descendants *all);
/* Call this just after the command is reaped. It adds the descendants' figures to @account. */
void khprof_descendants_settle(struct khprof_descendants *all, struct khprof_account *account);
/* Adds a gap for each kind of process that could not be counted in full. */
void khprof_descendants_add_gaps(const struct khprof_descendants *all,
				 struct khprof_snapshot *snapshot);

/* Reaps a child that has exited, and gives its figures with those of all that it waited for. */
int khprof_reap(pid_t child, int *wait_status, struct khprof_kernel *usage, uint64_t *peak_bytes);

#endif /* KHPROF_OBSERVE_DESCENDANTS_H */
