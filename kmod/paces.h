/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each task's virtual time in a trial (trial.h). Call everything with interrupts off. */
#ifndef KHPROF_PACES_H
#define KHPROF_PACES_H

#include "task.h"
#include "trial.h"

/* The trial that @t is in, or NULL. @t may be NULL. */
static inline struct khprof_trial *khprof_trial_of(const struct khprof_task *t)
{
	return t ? rcu_dereference_sched(t->run->trial) : NULL;
}

static inline struct khprof_pacing *khprof_pacing_of(const struct khprof_task *t)
{
	return (void *)t->slot + t->run->layout.pacing.offset;
}

u64 khprof_paces_due(struct khprof_trial *trial, u64 now);
struct khprof_pace *khprof_pace_update(struct khprof_trial *trial, const struct khprof_task *t);
struct khprof_pace *khprof_pace_interrupt(struct khprof_trial *trial, struct khprof_task *t);
u64 khprof_pace_owed(const struct khprof_pace *pace);
bool khprof_pace_is_pausing(const struct khprof_pace *pace, const struct khprof_task *t);
void khprof_pace_switch_out(struct khprof_trial *trial, struct khprof_task *t);
void khprof_pace_switch_in(struct khprof_trial *trial, const struct khprof_task *t);
void khprof_pace_wake(struct khprof_trial *trial, const struct khprof_task *t,
		      const struct khprof_task *waker);
void khprof_pace_inherit(struct khprof_trial *trial, const struct khprof_task *t,
			 const struct khprof_task *parent);
void khprof_pace_exit(struct khprof_trial *trial, const struct khprof_task *t);

#endif /* KHPROF_PACES_H */
