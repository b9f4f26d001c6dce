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
 * The command must have been forked, and have started nothing yet. Every other process that is
 * there now stays out of the run. Returns NULL without memory.
 */
struct khprof_descendants *khprof_descendants_follow(const struct khprof_region *region,
						     const struct khprof_run_marker *marker,
						     pid_t command, bool had_children);
/* Accepts NULL. */
void khprof_descendants_free(struct khprof_descendants *all);

/* Call at each SIGCHLD, and at the time of CLOCK_MONOTONIC that it returns. */
uint64_t khprof_descendants_tend(struct khprof_descendants *all);

/* The two come just before and after the command is reaped. The second adds to @account. */
void khprof_descendants_stop(struct khprof_descendants *all);
void khprof_descendants_settle(struct khprof_descendants *all, struct khprof_account *account);
void khprof_descendants_add_gaps(const struct khprof_descendants *all,
				 struct khprof_snapshot *snapshot);

/* Reaps a child that has exited, and gives its figures with those of all that it waited for. */
int khprof_reap(pid_t child, int *wait_status, struct khprof_kernel *usage, uint64_t *peak_bytes);

#endif /* KHPROF_OBSERVE_DESCENDANTS_H */
