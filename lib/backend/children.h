/* SPDX-License-Identifier: MIT */
/*
 * Measures what a process's children have used, in userspace mode. When a parent waits for a child,
 * the kernel adds the child's whole life to the parent, even a life that began before the run.
 */
#ifndef KHPROF_BACKEND_CHILDREN_H
#define KHPROF_BACKEND_CHILDREN_H

#include <stdbool.h>
#include <sys/resource.h>

#include "base/files.h"

struct khprof_children {
	pid_t earlier[32]; /* the children that are older than the run */
	size_t earlier_count; /* SIZE_MAX if they could not all be listed */
	bool mixed; /* an earlier child may have been waited for, so @usage has stopped growing */
	struct rusage first_usage;
	struct rusage usage;
};

/* Whether the process has children now, running or not yet waited for. */
bool khprof_has_children(void);

/*
 * Notes the children that exist at the run's start, and adds its reads of procfs to @reads. A
 * process that is no older than the run needs only a zeroed struct.
 */
void khprof_children_begin(struct khprof_children *children, struct khprof_reads *reads);
void khprof_children_update(struct khprof_children *children);

/* Whether the process has started children during the run, or may have. */
bool khprof_children_exist(const struct khprof_children *children);

#endif /* KHPROF_BACKEND_CHILDREN_H */
