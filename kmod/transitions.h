/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a process to another run state, settling its tasks so that each state gets its figures. */
#ifndef KHPROF_TRANSITIONS_H
#define KHPROF_TRANSITIONS_H

#include <linux/types.h>

struct khprof_run;
struct task_struct;

bool khprof_transition_enter(struct khprof_run *run, u32 state);
void khprof_transition_leave(struct khprof_run *run, u32 state);
void khprof_transition_pass_on(struct khprof_run *run, struct task_struct *heir);

#endif /* KHPROF_TRANSITIONS_H */
