// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "ids.h"
#include "reader.h"

/* Call under RCU or with interrupts off. A task that has been reaped has no ids. */
void khprof_ids_get(struct khprof_ids *ids, struct task_struct *task)
{
	const struct pid *tid = READ_ONCE(task->thread_pid);
	const struct pid *pid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	unsigned int i;

	memset(ids, 0, sizeof(*ids));
	if (!tid || !pid)
		return;
	for (i = 0; i < KHPROF_ID_LEVELS && i <= tid->level; i++) {
		const unsigned int level = i ? tid->level + 1 - i : 0;

		ids->level[i].ns = tid->numbers[level].ns->ns.inum;
		ids->level[i].tid = tid->numbers[level].nr;
		ids->level[i].pid = pid->numbers[level].nr;
	}
}

/* Gives the ids as @reader sees them, or stores nothing if it cannot see them. @tid may be NULL. */
void khprof_ids_translate(const struct khprof_ids *ids, const struct khprof_reader *reader,
			  s32 *tid, s32 *pid)
{
	int i;

	for (i = 0; i < KHPROF_ID_LEVELS; i++) {
		if (ids->level[i].ns != reader->pid_ns)
			continue;
		*pid = ids->level[i].pid;
		if (tid)
			*tid = ids->level[i].tid;
	}
}
