/* SPDX-License-Identifier: GPL-2.0 */
/* A run's tasks: giving them slots, reaching them on whichever CPU, and letting them go. */
#ifndef KHPROF_TASKS_H
#define KHPROF_TASKS_H

#include <linux/types.h>

struct khprof_run;
struct khprof_task;
struct task_struct;

int khprof_tasks_add(struct khprof_run *run, struct task_struct *task,
		     const struct khprof_task *parent);
void khprof_tasks_register(struct khprof_run *run, struct task_struct *process);
void khprof_task_rename(struct khprof_task *t, const char *name);
void khprof_task_settle(struct khprof_task *t);
void khprof_task_let_go(struct khprof_task *t);
void khprof_task_exec(struct khprof_task *t, bool secure);
void khprof_tasks_visit(struct khprof_run *run,
			bool (*wanted)(const struct khprof_task *t, const void *arg),
			void (*visit)(struct khprof_task *t, void *arg), void *arg);
void khprof_tasks_settle(struct khprof_run *run);
u64 khprof_tasks_let_go(struct khprof_run *run);
bool khprof_tasks_exiting(struct khprof_run *run);

#endif /* KHPROF_TASKS_H */
