/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each process's row up to date, from its birth to its exit. */
#ifndef KHPROF_PROCESSES_H
#define KHPROF_PROCESSES_H

#include <linux/sched/signal.h>

#include "process_table.h"
#include "task.h"

void khprof_processes_begin(struct khprof_run *run, struct task_struct *process);
void khprof_processes_add(struct khprof_task *t, const struct khprof_task *parent);
void khprof_processes_settle(const struct khprof_task *t);
void khprof_processes_exec(const struct khprof_task *t, bool secure);
void khprof_processes_exit(const struct khprof_task *t);
void khprof_processes_remove(const struct khprof_task *t);

/* Call with the run's lock held. */
static inline struct khprof_life *khprof_life_of(const struct khprof_task *t)
{
	return khprof_life_at(t->run->processes, t->process);
}

/* Raises the process's peak to that of the task's address space. Hold the run's lock. */
static inline void khprof_processes_note_peak(const struct khprof_task *t)
{
	struct khprof_usage *usage = &khprof_life_of(t)->usage;

	if (t->space > KHPROF_SPACE_NO_ROOM)
		usage->peak = max(usage->peak, READ_ONCE(khprof_space_of(t)->peak));
}

/* How the process of @task, whose last thread is exiting, has ended, as wait() gives it. */
static inline int khprof_wait_status(const struct task_struct *task)
{
	const struct signal_struct *signal = task->signal;

	return signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code;
}

#endif /* KHPROF_PROCESSES_H */
