/* SPDX-License-Identifier: MIT */
/*
 * What a process's children have used, without the module. The kernel adds a child's
 * whole life to its parent when that waits for it, even a life that began before the run.
 */
#ifndef KHPROF_BACKEND_CHILDREN_H
#define KHPROF_BACKEND_CHILDREN_H

#include <stdbool.h>
#include <sys/resource.h>

#include "base/files.h"

struct khprof_children {
	pid_t earlier[32]; /* those that are older than the run */
	size_t earlier_count; /* more than fit if they could not all be listed */
	bool mixed; /* one of those may have been waited for, so @usage has stopped */
	struct rusage first_usage;
	struct rusage usage;
};

/* Whether the process has any now, running or not yet waited for. */
bool khprof_has_children(void);

/* Zeroed, the struct suits a process that is no older than the run. Adds its reads to @reads. */
void khprof_children_begin(struct khprof_children *children, struct khprof_reads *reads);
void khprof_children_update(struct khprof_children *children);

/* Whether the process has started any during the run, or may have. */
bool khprof_children_exist(const struct khprof_children *children);

#endif /* KHPROF_BACKEND_CHILDREN_H */
