/* SPDX-License-Identifier: MIT */
/*
 * Tells which of the machine's processes descend from a wrapper's command, by reading procfs. Those
 * are the members of the run, and every other process is a stranger.
 */
#ifndef KHPROF_OBSERVE_PROCESS_TREE_H
#define KHPROF_OBSERVE_PROCESS_TREE_H

#include "observe/process_status.h"

/* One of the run's processes. */
struct khprof_member {
	struct khprof_process_status last;
	uint64_t siblings_faults; /* the parent's children_faults when this one was last seen */
	bool reaped; /* by the wrapper, so that @last is final */
	bool gone; /* the next update drops it */
	bool user_judged; /* it has been found to run under another user */
};

/* Strangers are kept too, so that an update has to read only the processes that are new. */
struct khprof_process {
	pid_t pid;
	bool listed; /* the listing of /proc that is under way has it */
	bool judged; /* it is known to be a member or a stranger */
	struct khprof_member *member; /* NULL unless it is a member */
};

struct khprof_process_tree {
	struct khprof_run_marker marker;
	struct khprof_process *row; /* in order of pid */
	size_t count;
	size_t added; /* rows that an update has put after @count, not yet sorted */
	size_t room;
	bool blind; /* there is no procfs to look at */
	bool had_children; /* the wrapper had children before it started the command */
	bool incomplete; /* some members may be missing */
};

/* Starts the tree with @command as its only member. Every other present process is a stranger. */
void khprof_tree_begin(struct khprof_process_tree *tree, const struct khprof_run_marker *marker,
		       pid_t command, bool had_children);
void khprof_tree_update(struct khprof_process_tree *tree);
void khprof_tree_free(struct khprof_process_tree *tree);

/* These two go by the last update. khprof_tree_member() returns NULL for any other process. */
struct khprof_member *khprof_tree_member(const struct khprof_process_tree *tree, pid_t pid);
bool khprof_tree_is_stranger(const struct khprof_process_tree *tree, pid_t pid);
/* Whether a child of the wrapper belongs to the run. It may be newer than the last update. */
bool khprof_tree_has_orphan(const struct khprof_process_tree *tree, pid_t pid);

#endif /* KHPROF_OBSERVE_PROCESS_TREE_H */
