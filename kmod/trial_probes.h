/* SPDX-License-Identifier: GPL-2.0 */
/* The probes and ticks of trials. They exist only while an experiment is going. */
#ifndef KHPROF_TRIAL_PROBES_H
#define KHPROF_TRIAL_PROBES_H

#include "compat.h"
#include "trial.h"

void khprof_trial_on_switch(void *data, bool preempt, KHPROF_SWITCH_PROTO(prev, next));
void khprof_trial_on_waking(void *data, struct task_struct *task);
void khprof_trial_on_new_task(void *data, struct task_struct *child,
			      khprof_clone_flags_t clone_flags);
void khprof_trial_on_exit(void *data, KHPROF_EXIT_PROTO(task));
void khprof_trial_on_syscall_exit(void *data, struct pt_regs *regs, long result);

void khprof_trial_init_ticks(struct khprof_trial *trial);
void khprof_trial_tick(void *unused);
void khprof_trial_stop_ticks(struct khprof_trial *trial);

#endif /* KHPROF_TRIAL_PROBES_H */
