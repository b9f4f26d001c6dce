// SPDX-License-Identifier: GPL-2.0
/* Each of these is attached after the basic probe of its event, and so is called after it. */
#include <asm/irq_regs.h>
#include <linux/string.h>

#include "compat.h"
#include "lookup.h"
#include "note.h"
#include "paces.h"
#include "pauses.h"
#include "trial_probes.h"

#define TICK_NS NSEC_PER_MSEC
/* A task that spins is late by up to a tick each time that it is let through. */
#define SPINNERS_TICK_NS (250 * NSEC_PER_USEC)

static bool is_spinning(const struct khprof_trial *trial, const struct khprof_task *t)
{
	const u32 row = khprof_account_stage(t);

	return trial->request.spinning[row / 64] & BIT_ULL(row % 64);
}

static void keep_ticking(struct khprof_trial *trial)
{
	struct hrtimer *tick = &trial->cpus[smp_processor_id()].tick;

	if (!hrtimer_is_queued(tick))
		hrtimer_start(tick, trial->tick_ns, HRTIMER_MODE_REL_PINNED_HARD);
}

/* Looks at this CPU's task, and keeps doing so while it is in a trial. Call in a hard interrupt. */
void khprof_trial_tick(void *unused)
{
	struct khprof_task *t = khprof_lookup(current);
	struct khprof_trial *trial = khprof_trial_of(t);
	struct pt_regs *interrupted = in_hardirq() ? get_irq_regs() : NULL;
	struct khprof_pace *pace;

	if (!trial)
		return;
	khprof_task_lock(t);
	pace = t->task == current ? khprof_pace_interrupt(trial, t) : NULL;
	khprof_task_unlock(t);
	if (pace && interrupted && user_mode(interrupted) && is_spinning(trial, t))
		khprof_pause_if_behind(pace, t);
	keep_ticking(trial);
}

/* The timer is started anew, since it may have been moved here from a CPU that went off line. */
static enum hrtimer_restart on_tick(struct hrtimer *timer)
{
	khprof_trial_tick(NULL);
	return HRTIMER_NORESTART;
}

void khprof_trial_init_ticks(struct khprof_trial *trial)
{
	const struct khprof_experiment *request = &trial->request;
	unsigned int cpu;

	trial->tick_ns = memchr_inv(request->spinning, 0, sizeof(request->spinning)) ?
				 SPINNERS_TICK_NS :
				 TICK_NS;
	for_each_possible_cpu(cpu)
		hrtimer_setup(&trial->cpus[cpu].tick, on_tick, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
}

/* Call once no probe can see the trial. */
void khprof_trial_stop_ticks(struct khprof_trial *trial)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&trial->cpus[cpu].tick);
}

void khprof_trial_on_switch(void *data, bool preempt, KHPROF_SWITCH_PROTO(prev, next))
{
	struct khprof_task *t = khprof_lookup(prev);
	struct khprof_trial *trial = khprof_trial_of(t);

	if (trial) {
		khprof_task_lock(t);
		if (t->task == prev)
			khprof_pace_switch_out(trial, t);
		khprof_task_unlock(t);
	}
	t = khprof_lookup(next);
	trial = khprof_trial_of(t);
	if (trial) {
		khprof_task_lock(t);
		if (t->task == next)
			khprof_pace_switch_in(trial, t);
		khprof_task_unlock(t);
		keep_ticking(trial);
	}
}

void khprof_trial_on_waking(void *data, struct task_struct *task)
{
	const struct khprof_task *t, *waker;
	struct khprof_trial *trial;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(task);
	trial = khprof_trial_of(t);
	if (trial && khprof_note_get(CAUSE, READ_ONCE(t->sleep.waker)) == KHPROF_CAUSE_TASK) {
		waker = khprof_lookup(current);
		if (khprof_trial_of(waker) == trial)
			khprof_pace_wake(trial, t, waker);
	}
	local_irq_restore(flags);
}

void khprof_trial_on_new_task(void *data, struct task_struct *child,
			      khprof_clone_flags_t clone_flags)
{
	const struct khprof_task *t, *parent;
	struct khprof_trial *trial;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(child);
	parent = khprof_lookup(current);
	trial = khprof_trial_of(t);
	if (trial && khprof_trial_of(parent) == trial)
		khprof_pace_inherit(trial, t, parent);
	local_irq_restore(flags);
}

void khprof_trial_on_exit(void *data, KHPROF_EXIT_PROTO(task))
{
	const struct khprof_task *t;
	struct khprof_trial *trial;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(task);
	trial = khprof_trial_of(t);
	if (trial)
		khprof_pace_exit(trial, t);
	local_irq_restore(flags);
}

/*
 * In a span a task waits for its next change of stage, unless it has slept. Work that goes by the
 * clock, such as a time slice, would swallow a pause in its middle.
 */
void khprof_trial_on_syscall_exit(void *data, struct pt_regs *regs, long result)
{
	const struct khprof_task *t;
	struct khprof_trial *trial;
	struct khprof_pace *pace;
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	local_irq_save(flags);
	t = khprof_lookup(current);
	trial = khprof_trial_of(t);
	if (trial) {
		pace = khprof_pace_update(trial, t);
		if (pace->slept || khprof_account_stage(t) == KHPROF_ROW_OUTSIDE ||
		    is_spinning(trial, t))
			khprof_pause_if_behind(pace, t);
		pace->slept = false;
		keep_ticking(trial);
	}
	local_irq_restore(flags);
}
