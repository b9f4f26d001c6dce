/* SPDX-License-Identifier: GPL-2.0 */
/* Who waited for whom, and where ticks found whom: the counts of both, and the ring of switches. */
#ifndef KHPROF_WAITS_H
#define KHPROF_WAITS_H

#include "compat.h"
#include "counts.h"
#include "note.h"
#include "task.h"

/* A note of who a task is, and of its place. @row is the checked stage row of @context. */
static __always_inline u64 khprof_row_note(const struct khprof_task *t, u32 context, u32 row)
{
	u64 note = row | khprof_note(ACTOR, READ_ONCE(t->actor));

	if (unlikely(context & KHPROF_WORD_ROW_MASK << KHPROF_WORD_JOB_SHIFT))
		note |= KHPROF_NOTE_JOB;
	return note;
}

static inline u64 khprof_place_note(const struct khprof_task *t, u32 context)
{
	return khprof_row_note(t, context, khprof_stage_row(t->run, context));
}

/* @note with its row's home in place of the row. */
static __always_inline u64 khprof_note_at_home(const struct khprof_run *run, u64 note)
{
	return (note & ~KHPROF_NOTE_ROW) | khprof_home_of(run, khprof_note_get(ROW, note));
}

/* The note of a task that is on a CPU. */
static inline u64 khprof_running_note(const struct khprof_task *t)
{
	return khprof_place_note(t, READ_ONCE(t->slot->word)) |
	       khprof_note(CAUSE, KHPROF_CAUSE_CPU);
}

/*
 * When the sleep of a task that is on no CPU ended, or 0 if it has not. Call with t->lock held.
 *
 * A wake-up can begin before the task has left its CPU, or before it is registered, and its time is
 * then lost. But the task's state shows it, and all of the wait is then for a CPU.
 */
static __always_inline u64 khprof_woken_ns(struct khprof_task *t)
{
	/* Pairs with the release in khprof_wakers_note(). */
	const u64 woken_ns = smp_load_acquire(&t->woken_ns);
	unsigned int state;

	if (likely(woken_ns))
		return woken_ns;
	state = khprof_task_state(t->task);
	if (state != TASK_RUNNING && state != TASK_WAKING)
		return 0;
	/* The wake-up may be a new one. Pairs with the barrier in khprof_wakers_note(). */
	smp_rmb();
	return cmpxchg(&t->woken_ns, 0, t->since_ns) ?: t->since_ns;
}

/* What the task's latest sleep was for, and what ended it. Call with t->lock held. */
static __always_inline u64 khprof_wait_note(const struct khprof_task *t, bool woken)
{
	const u64 note = t->sleep.note;

	return woken && !(note & KHPROF_NOTE_CAUSE) ? note | READ_ONCE(t->sleep.waker) : note;
}

/* Counts the task's sleep in @place, which ended at t->since_ns. Call with t->lock held. */
static __always_inline void khprof_waits_count(struct khprof_task *t, u64 place, bool woken)
{
	t->slept = true;
	khprof_counts_add(&t->run->counts,
			  khprof_note_at_home(t->run, place) | khprof_wait_note(t, woken),
			  t->since_ns - t->left_ns);
}

void khprof_waits_tick(const struct khprof_task *t);
void khprof_waits_log(const struct khprof_task *t, u32 flags);
int khprof_waits_report(const struct khprof_run *run, const struct khprof_cpu_counts *sum,
			struct khprof_report *report);

#endif /* KHPROF_WAITS_H */
