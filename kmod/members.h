/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which of a run's tasks may record in the run, and tracks which still do. */
#ifndef KHPROF_MEMBERS_H
#define KHPROF_MEMBERS_H

#include <linux/types.h>

struct khprof_run;
struct khprof_task;
struct task_struct;

void khprof_member_add(struct khprof_task *t, struct task_struct *task,
		       const struct khprof_task *parent);
void khprof_member_exec(struct khprof_task *t);
void khprof_member_remove(struct khprof_task *t);
struct khprof_run *khprof_member_join(void);
bool khprof_members_are_recording(struct khprof_run *run, const struct task_struct *task);
bool khprof_member_may_write(const struct khprof_run *run);
void khprof_members_set_recording(struct khprof_run *run, bool recording);
struct task_struct *khprof_members_get_heir(struct khprof_run *run);

#endif /* KHPROF_MEMBERS_H */
