// SPDX-License-Identifier: GPL-2.0
/* The registered process: noticing its end, and putting another in its place. */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "clock.h"
#include "exits.h"
#include "members.h"
#include "run.h"
#include "transitions.h"

/* Live runs by registered process, which need not be counted any more to be watched. */
static DEFINE_HASHTABLE(watched, 8);
static DEFINE_SPINLOCK(watched_lock);

/* The caller holds the module. */
static void pin_module(struct khprof_run *run)
{
	if (!atomic_xchg(&run->pins_module, 1))
		__module_get(THIS_MODULE);
}

static void add_watch(struct khprof_run *run)
{
	spin_lock(&watched_lock);
	hash_add_rcu(watched, &run->watch, (unsigned long)run->process);
	spin_unlock(&watched_lock);
}

/* Follow it with khprof_exit_check(). */
void khprof_exit_watch(struct khprof_run *run)
{
	pin_module(run);
	add_watch(run);
}

void khprof_exit_unwatch(struct khprof_run *run)
{
	spin_lock(&watched_lock);
	hash_del_rcu(&run->watch);
	spin_unlock(&watched_lock);
}

void khprof_exit_unpin(struct khprof_run *run)
{
	/* Unloading flushes the workqueue, so the rest of the ending needs no reference. */
	if (atomic_xchg(&run->pins_module, 0))
		module_put(THIS_MODULE);
}

/* Makes now the moment of the run's end. Call with the run's lock held. */
static void set_exit(struct khprof_run *run, bool exited, int wait_status)
{
	WRITE_ONCE(run->exited, exited);
	run->wait_status = wait_status;
	run->last_ns = max(run->last_ns, khprof_now(run));
}

/*
 * The registered process is about to exit with @code, which is -1 if it cannot tell. Call with the
 * mutex of a live run held, and then end the run.
 */
void khprof_exit_announce(struct khprof_run *run, int code)
{
	raw_spin_lock_irq(&run->lock);
	run->exit_announced = true;
	set_exit(run, code >= 0, max(code, 0) << 8);
	raw_spin_unlock_irq(&run->lock);
}

static void note_end(struct khprof_run *run, int wait_status, bool replaced)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&run->lock, flags);
	if (!run->closing && !run->exited) {
		set_exit(run, true, wait_status);
		run->replaced = replaced;
	}
	raw_spin_unlock_irqrestore(&run->lock, flags);
	queue_work(khprof_workqueue, &run->end_work);
	khprof_exit_unpin(run);
}

static void note_exit(struct khprof_run *run, const struct task_struct *task)
{
	const struct signal_struct *signal = task->signal;

	note_end(run, signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code,
		 false);
}

/*
 * A fork that is on its way to an exec looks like a daemon. If the run has passed
 * to it, it now goes as it would have gone without. Call with interrupts off.
 */
void khprof_exit_note_exec(struct khprof_run *run, struct task_struct *task)
{
	bool heir;

	raw_spin_lock(&run->lock);
	heir = run->inherited && task_tgid(task) == run->process;
	raw_spin_unlock(&run->lock);
	if (heir)
		note_end(run, 0, true);
}

/* Catches an exit that came before the watch. */
void khprof_exit_check(struct khprof_run *run, const struct task_struct *process)
{
	/* Pairs with the decrement in do_exit(): it sees the watch, or we see it. */
	smp_mb();
	if (!atomic_read(&process->signal->live))
		note_exit(run, process);
}

/* Called from a probe, before the parent can learn that @task's process is gone. */
void khprof_exit_note(struct task_struct *task)
{
	const struct pid *process = task_tgid(task);
	struct khprof_run *run;

	rcu_read_lock();
	hash_for_each_possible_rcu(watched, run, watch, (unsigned long)process) {
		if (run->process == process)
			note_exit(run, task);
	}
	rcu_read_unlock();
}

/* A process that has been reaped meanwhile has no pid, and its exit is found at once. */
static void register_heir(struct khprof_run *run, struct task_struct *heir)
{
	struct pid *process = get_task_pid(heir, PIDTYPE_TGID);

	khprof_exit_unwatch(run);
	/* A probe that followed the node into its next chain would miss runs in this one. */
	synchronize_rcu();
	/* First, so that no exec or exit of the heir's can unpin the module before it is pinned. */
	pin_module(run);
	raw_spin_lock_irq(&run->lock);
	if (process)
		process = xchg(&run->process, process);
	WRITE_ONCE(run->inherited, true);
	WRITE_ONCE(run->exited, false);
	raw_spin_unlock_irq(&run->lock);
	put_pid(process);
	khprof_transition_pass_on(run, heir);
	add_watch(run);
	khprof_exit_check(run, heir);
	if (khprof_member_has_stopped(run, heir))
		note_end(run, 0, true);
}

/* Returns whether the run goes on in another process. Call with the mutex of a live run held. */
bool khprof_exit_pass_on(struct khprof_run *run)
{
	struct task_struct *heir = khprof_members_get_heir(run);
	const bool passes = heir && try_module_get(THIS_MODULE);

	if (passes) {
		register_heir(run, heir);
		module_put(THIS_MODULE);
	}
	if (heir)
		put_task_struct(heir);
	return passes;
}
