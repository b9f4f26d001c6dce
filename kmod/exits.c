// SPDX-License-Identifier: GPL-2.0
/*
 * A run ends when its registered process does. There is one exception, for daemons: that process
 * started the run for itself and exits with 0, and another of the run's processes is still
 * recording. The other process, the *heir*, then becomes the registered one.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "clock.h"
#include "exits.h"
#include "members.h"
#include "processes.h"
#include "run.h"
#include "transitions.h"

/*
 * The live runs, by registered process. The lookup table would not do, since the process may no
 * longer be counted when it exits.
 */
static DEFINE_HASHTABLE(watched, 8);
static DEFINE_SPINLOCK(watched_lock);

/* Keeps the module loaded while the run is live. The caller has a reference on the module. */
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

/* Starts watching for the registered process's exit. khprof_exit_check() must follow. */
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

/*
 * Records the registered process's exit, and fixes the run's end at this moment even if the exit's
 * status is not known (@exited is false). Call with the run's lock held.
 *
 * @wait_status is as wait() gives it, with C set after a core dump:
 *
 *    15          8  7  6           0
 *   +-------------+---+-------------+
 *   |  exit code  | C |   signal    |
 *   +-------------+---+-------------+
 */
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

/* Queues the work that ends the run or passes it on. For @replaced, see struct khprof_run. */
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
	note_end(run, khprof_wait_status(task), false);
}

/*
 * @task has run a new program. A child that is about to exec looks like a daemon, so it may have
 * inherited the run by mistake. Its exec then counts as an exit with 0, which gives the outcome
 * that the run would have had without it. Call with interrupts off.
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

/* Catches an exit that came before the run was in the table of watched processes. */
void khprof_exit_check(struct khprof_run *run, const struct task_struct *process)
{
	/* Pairs with do_exit()'s decrement of live: its probe finds the run, or we see the 0. */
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

/*
 * Makes @heir's process the registered one. If it has been reaped meanwhile it has no pid, and
 * khprof_exit_check() finds its exit at once.
 */
static void register_heir(struct khprof_run *run, struct task_struct *heir)
{
	struct pid *process = get_task_pid(heir, PIDTYPE_TGID);

	khprof_exit_unwatch(run);
	/*
	 * A probe that followed run->watch into its new hash chain would miss runs in the old one.
	 */
	synchronize_rcu();
	/* Pin first: once registered, the heir can exec or exit, which unpins the module. */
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
	/* An exec since the heir was chosen came too early for khprof_exit_note_exec(). */
	if (!khprof_members_are_recording(run, heir))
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
