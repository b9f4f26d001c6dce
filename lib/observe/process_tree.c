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

static struct khprof_process *find(const struct khprof_kin *kin, pid_t pid)
{
	const struct khprof_process key = { .pid = pid };

	return kin->count ? bsearch(&key, kin->row, kin->count, sizeof(key), by_pid) : NULL;
}

struct khprof_member *khprof_kin_member(const struct khprof_kin *kin, pid_t pid)
{
	const struct khprof_process *process = find(kin, pid);

	return process ? process->member : NULL;
}

bool khprof_kin_is_stranger(const struct khprof_kin *kin, pid_t pid)
{
	const struct khprof_process *process = find(kin, pid);

	return process && process->judged && !process->member;
}

/* The wrapper also adopts what its earlier runs, and children from before them, leave behind. */
bool khprof_kin_has_orphan(const struct khprof_kin *kin, pid_t pid)
{
	struct khprof_trail trail;

	if (khprof_kin_is_stranger(kin, pid))
		return false;
	if (kin->blind || khprof_kin_member(kin, pid))
		return true;
	if (khprof_glimpse_trail(pid, &trail) && trail.wrapper == kin->trail.wrapper)
		return trail.id == kin->trail.id;
	return !kin->had_children;
}

static bool make_room(struct khprof_kin *kin)
{
	const size_t room = kin->room * 2 + 256;
	struct khprof_process *grown = reallocarray(kin->row, room, sizeof(*grown));

	if (grown) {
		kin->row = grown;
		kin->room = room;
	}
	return grown;
}

static void note_entry(const char *name, void *arg)
{
	struct khprof_kin *kin = arg;
	const pid_t pid = (pid_t)strtol(name, NULL, 10);
	struct khprof_process *known = find(kin, pid);

	if (known)
		known->listed = true;
	if (known || !pid)
		return;
	if (kin->count + kin->added < kin->room || make_room(kin))
		kin->row[kin->count + kin->added++] = (struct khprof_process){ pid,
									       .listed = true };
	else
		kin->incomplete = true;
}

/* Adds the new processes, and drops those that have gone. */
static void list_processes(struct khprof_kin *kin)
{
	const bool whole = !kin->blind && !khprof_each_entry("/proc", note_entry, kin);
	size_t i, kept = 0;

	for (i = 0; i < kin->count + kin->added; i++) {
		struct khprof_process process = kin->row[i];
		const bool keep = process.member ? !process.member->gone : process.listed || !whole;

		process.listed = false;
		if (keep)
			kin->row[kept++] = process;
		else
			free(process.member);
	}
	if (kin->added)
		qsort(kin->row, kept, sizeof(*kin->row), by_pid);
	kin->count = kept;
	kin->added = 0;
	kin->incomplete |= !whole;
}

static void admit(struct khprof_kin *kin, struct khprof_process *process)
{
	process->member = calloc(1, sizeof(*process->member));
	kin->incomplete |= !process->member;
}

/* Returns whether it could tell. It cannot before it knows the parent. */
static bool judge(struct khprof_kin *kin, struct khprof_process *process)
{
	const struct khprof_process *parent;
	struct khprof_glimpse glimpse;

	if (process->judged || !khprof_glimpse_take(process->pid, &glimpse))
		return false;
	parent = find(kin, glimpse.parent);
	if (glimpse.parent && !(parent && parent->judged))
		return false;
	if (glimpse.parent == kin->trail.wrapper ? khprof_kin_has_orphan(kin, process->pid) :
						   parent && parent->member)
		admit(kin, process);
	process->judged = true;
	return true;
}

void khprof_kin_update(struct khprof_kin *kin)
{
	bool progress = true;
	size_t i;

	list_processes(kin);
	/* A parent nearly always has the lower pid, so one round seldom leaves work for the next. */
	while (progress) {
		progress = false;
		for (i = 0; i < kin->count; i++)
			progress |= judge(kin, &kin->row[i]);
	}
}

/* One that was mounted in another pid namespace has other numbers. */
static bool procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

void khprof_kin_begin(struct khprof_kin *kin, const struct khprof_trail *trail, pid_t command,
		      bool had_children)
{
	size_t i;

	*kin = (struct khprof_kin){ .trail = *trail,
				    .blind = !procfs_is_ours(),
				    .had_children = had_children };
	list_processes(kin);
	for (i = 0; i < kin->count; i++) {
		kin->row[i].judged = true;
		if (kin->row[i].pid == command)
			admit(kin, &kin->row[i]);
	}
}

void khprof_kin_free(struct khprof_kin *kin)
{
	size_t i;

	for (i = 0; i < kin->count; i++)
		free(kin->row[i].member);
	free(kin->row);
}
