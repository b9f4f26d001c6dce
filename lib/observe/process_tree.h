/* SPDX-License-Identifier: MIT */
/* Which of the machine's processes descend from a wrapper's command. */
#ifndef KHPROF_OBSERVE_PROCESS_TREE_H
#define KHPROF_OBSERVE_PROCESS_TREE_H

#include "observe/process_status.h"

/* One of the run's processes. */
struct khprof_member {
	struct khprof_process_status last;
	uint64_t siblings_faults; /* its parent's children_faults when it was last seen */
	bool reaped; /* by the wrapper, so that @last is final */
	bool gone; /* the next update drops it */
	bool user_judged;
};

/* Strangers are kept too, so that only a new process has to be read to tell whose it is. */
struct khprof_process {
	pid_t pid;
	bool listed;
	bool judged;
	struct khprof_member *member; /* or NULL */
};

struct khprof_process_tree {
	struct khprof_run_marker marker;
	struct khprof_process *row; /* in order of pid */
	size_t count;
	size_t added; /* after @count, during an update */
	size_t room;
	bool blind; /* there is no procfs to look at */
	bool had_children; /* the wrapper did, before the command */
	bool incomplete;
};

/* Every process that is there now, but for @command, is a stranger. */
void khprof_tree_begin(struct khprof_process_tree *tree, const struct khprof_run_marker *marker,
		       pid_t command, bool had_children);
void khprof_tree_update(struct khprof_process_tree *tree);
void khprof_tree_free(struct khprof_process_tree *tree);

/* These go by the last update. The first returns NULL for any other process. */
struct khprof_member *khprof_tree_member(const struct khprof_process_tree *tree, pid_t pid);
bool khprof_tree_is_stranger(const struct khprof_process_tree *tree, pid_t pid);
/* For a child of the wrapper's, which may be newer than that. */
bool khprof_tree_has_orphan(const struct khprof_process_tree *tree, pid_t pid);

#endif /* KHPROF_OBSERVE_PROCESS_TREE_H */
