// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "observe/process_tree.h"

static int by_pid(const void *a, const void *b)
{
	const struct khprof_process *left = a, *right = b;

	return khprof_compare((uint64_t)left->pid, (uint64_t)right->pid);
}

static struct khprof_process *find(const struct khprof_process_tree *tree, pid_t pid)
{
	const struct khprof_process key = { .pid = pid };

	return tree->count ? bsearch(&key, tree->row, tree->count, sizeof(key), by_pid) : NULL;
}

struct khprof_member *khprof_tree_member(const struct khprof_process_tree *tree, pid_t pid)
{
	const struct khprof_process *process = find(tree, pid);

	return process ? process->member : NULL;
}

bool khprof_tree_is_stranger(const struct khprof_process_tree *tree, pid_t pid)
{
	const struct khprof_process *process = find(tree, pid);

	return process && process->judged && !process->member;
}

/* The wrapper also adopts what its earlier runs, and children from before them, leave behind. */
bool khprof_tree_has_orphan(const struct khprof_process_tree *tree, pid_t pid)
{
	struct khprof_run_marker marker;

	if (khprof_tree_is_stranger(tree, pid))
		return false;
	if (tree->blind || khprof_tree_member(tree, pid))
		return true;
	if (khprof_process_marker(pid, &marker) && marker.wrapper == tree->marker.wrapper)
		return marker.id == tree->marker.id;
	return !tree->had_children;
}

static bool make_room(struct khprof_process_tree *tree)
{
	const size_t room = tree->room * 2 + 256;
	struct khprof_process *grown = reallocarray(tree->row, room, sizeof(*grown));

	if (grown) {
		tree->row = grown;
		tree->room = room;
	}
	return grown;
}

static void note_entry(const char *name, void *arg)
{
	struct khprof_process_tree *tree = arg;
	const pid_t pid = (pid_t)strtol(name, NULL, 10);
	struct khprof_process *known = find(tree, pid);

	if (known)
		known->listed = true;
	if (known || !pid)
		return;
	if (tree->count + tree->added < tree->room || make_room(tree))
		tree->row[tree->count + tree->added++] = (struct khprof_process){ pid,
										  .listed = true };
	else
		tree->incomplete = true;
}

/* Adds the new processes, and drops those that have gone. */
static void list_processes(struct khprof_process_tree *tree)
{
	const bool whole = !tree->blind && !khprof_each_entry("/proc", note_entry, tree);
	size_t i, kept = 0;

	for (i = 0; i < tree->count + tree->added; i++) {
		struct khprof_process process = tree->row[i];
		const bool keep = process.member ? !process.member->gone : process.listed || !whole;

		process.listed = false;
		if (keep)
			tree->row[kept++] = process;
		else
			free(process.member);
	}
	if (tree->added)
		qsort(tree->row, kept, sizeof(*tree->row), by_pid);
	tree->count = kept;
	tree->added = 0;
	tree->incomplete |= !whole;
}

static void admit(struct khprof_process_tree *tree, struct khprof_process *process)
{
	process->member = calloc(1, sizeof(*process->member));
	tree->incomplete |= !process->member;
}

/* Decides whether a new process is a member. Returns false until its parent has been judged. */
static bool judge(struct khprof_process_tree *tree, struct khprof_process *process)
{
	const struct khprof_process *parent;
	struct khprof_process_status status;

	if (process->judged || !khprof_status_read(process->pid, &status))
		return false;
	parent = find(tree, status.parent);
	if (status.parent && !(parent && parent->judged))
		return false;
	if (status.parent == tree->marker.wrapper ? khprof_tree_has_orphan(tree, process->pid) :
						    parent && parent->member)
		admit(tree, process);
	process->judged = true;
	return true;
}

void khprof_tree_update(struct khprof_process_tree *tree)
{
	bool progress = true;
	size_t i;

	list_processes(tree);
	/* A parent nearly always has the lower pid, so one round is seldom too few. */
	while (progress) {
		progress = false;
		for (i = 0; i < tree->count; i++)
			progress |= judge(tree, &tree->row[i]);
	}
}

/* A procfs that was mounted in another pid namespace numbers the processes differently. */
static bool procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

void khprof_tree_begin(struct khprof_process_tree *tree, const struct khprof_run_marker *marker,
		       pid_t command, bool had_children)
{
	size_t i;

	*tree = (struct khprof_process_tree){ .marker = *marker,
					      .blind = !procfs_is_ours(),
					      .had_children = had_children };
	list_processes(tree);
	for (i = 0; i < tree->count; i++) {
		tree->row[i].judged = true;
		if (tree->row[i].pid == command)
			admit(tree, &tree->row[i]);
	}
}

void khprof_tree_free(struct khprof_process_tree *tree)
{
	size_t i;

	for (i = 0; i < tree->count; i++)
		free(tree->row[i].member);
	free(tree->row);
}
