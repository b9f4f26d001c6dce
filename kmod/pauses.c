// SPDX-License-Identifier: GPL-2.0
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "lookup.h"
#include "paces.h"
#include "pauses.h"

/* A pause looks this often whether its trial is still going. */
#define LONGEST_NAP_NS (10 * NSEC_PER_MSEC)

static bool ever_paused;

/* Returns how much longer the current task is to pause. A signal does not have to wait for that. */
static u64 go_on_pausing(struct khprof_pace *pace)
{
	const struct khprof_task *t;
	u64 owed_ns = 0;

	local_irq_disable();
	t = khprof_lookup(current);
	if (khprof_trial_of(t) == pace->trial && khprof_pace_update(pace->trial, t) == pace &&
	    !signal_pending(current) && !(current->flags & PF_EXITING))
		owed_ns = khprof_pace_owed(pace);
	pace->pausing = owed_ns;
	pace->queued = owed_ns;
	local_irq_enable();
	return owed_ns;
}

static void pause(struct callback_head *work)
{
	struct khprof_pace *pace = container_of(work, struct khprof_pace, pause);
	ktime_t nap;

	while ((nap = min_t(u64, go_on_pausing(pace), LONGEST_NAP_NS))) {
		set_current_state(TASK_INTERRUPTIBLE);
		schedule_hrtimeout(&nap, HRTIMER_MODE_REL);
	}
	khprof_trial_put(pace->trial);
}

/*
 * Call with interrupts off, for the current task as it is about to return to user space. Its pace
 * must be up to date.
 */
void khprof_pause_if_behind(struct khprof_pace *pace, const struct khprof_task *t)
{
	if (pace->queued || !khprof_pace_owed(pace) || khprof_pace_is_pausing(pace, t))
		return;
	init_task_work(&pace->pause, pause);
	if (!khprof_add_task_work(&pace->pause))
		return;
	pace->queued = true;
	kref_get(&pace->trial->ref);
	WRITE_ONCE(ever_paused, true);
}

/* Waits for a task whose pause dropped the last reference on the module to leave its code. */
void khprof_pauses_uninit(void)
{
	if (ever_paused)
		synchronize_rcu_tasks();
}
