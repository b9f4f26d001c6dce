/* SPDX-License-Identifier: GPL-2.0 */
/* Notices the end of a run's registered process, and passes the run on to another process. */
#ifndef KHPROF_EXITS_H
#define KHPROF_EXITS_H

#include <linux/types.h>

struct khprof_run;
struct task_struct;

void khprof_exit_watch(struct khprof_run *run);
void khprof_exit_unwatch(struct khprof_run *run);
void khprof_exit_unpin(struct khprof_run *run);
void khprof_exit_announce(struct khprof_run *run, int code);
void khprof_exit_note_exec(struct khprof_run *run, struct task_struct *task);
void khprof_exit_check(struct khprof_run *run, const struct task_struct *process);
void khprof_exit_note(struct task_struct *task);
bool khprof_exit_pass_on(struct khprof_run *run);

#endif /* KHPROF_EXITS_H */
