/* SPDX-License-Identifier: GPL-2.0 */
/* Passes a task's past on at births and wake-ups. path.h explains what a past is. */
#ifndef KHPROF_PASTS_H
#define KHPROF_PASTS_H

#include "task.h"

static inline struct khprof_past *khprof_past_of(const struct khprof_task *t)
{
	/* Pairs with khprof_past_take(). */
	const unsigned int number = smp_load_acquire(&t->past);

	return number ? &t->run->path.pasts[number - 1] : NULL;
}

void khprof_past_take(struct khprof_task *t, const struct khprof_task *from);
void khprof_past_give_up(struct khprof_task *t);
void khprof_past_end_process(struct khprof_task *t);
void khprof_past_end_run(struct khprof_run *run);
void khprof_past_follow(struct khprof_task *t, const struct khprof_task *waker);
void khprof_past_close(struct khprof_task *t);

#endif /* KHPROF_PASTS_H */
