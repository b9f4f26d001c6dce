/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a task's thread and process ids, which outlasts the task. */
#ifndef KHPROF_IDS_H
#define KHPROF_IDS_H

#include <linux/types.h>

#define KHPROF_ID_LEVELS 3

struct khprof_reader;
struct task_struct;

/*
 * Level 0 is the initial pid namespace, 1 the task's own and 2 the parent of its own. The numbers
 * are copied because slots are reused in probes, which must not drop a reference on a struct pid.
 */
struct khprof_ids {
	struct {
		unsigned int ns;
		pid_t tid;
		pid_t pid;
	} level[KHPROF_ID_LEVELS];
};

void khprof_ids_get(struct khprof_ids *ids, struct task_struct *task);
void khprof_ids_translate(const struct khprof_ids *ids, const struct khprof_reader *reader,
			  s32 *tid, s32 *pid);

#endif /* KHPROF_IDS_H */
