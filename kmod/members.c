// SPDX-License-Identifier: GPL-2.0
/*
 * The right to record goes with the program: a fork keeps it, whatever then becomes of its
 * credentials. A task that execs under another uid than the owner's is *barred*: it can neither
 * join the run nor write through a descriptor that another process bound.
 */
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/kref.h>
#include <linux/path.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>

#include "lookup.h"
#include "members.h"
#include "run.h"
#include "slots.h"
#include "task.h"

static bool is_owners(struct task_struct *task, const struct khprof_run *run)
{
	return uid_eq(task_cred_xxx(task, euid), run->owner);
}

static void count_refusal(struct khprof_task *t)
{
	t->run->refused_processes += !t->refused;
	t->refused = true;
}

/* Call with the run's lock held, before any probe can find @t. */
void khprof_member_add(struct khprof_task *t, struct task_struct *task,
		       const struct khprof_task *parent)
{
	t->barred = parent ? parent->barred : !is_owners(task, t->run);
	t->recording = parent ? parent->recording : true;
	t->refused = parent && parent->refused && same_thread_group(task, current);
	t->other_root = false;
}

/* The current task has a new program, which has yet to join. Call with the run's lock held. */
void khprof_member_exec(struct khprof_task *t)
{
	const struct path *root = &t->run->root;

	t->recording = false;
	t->barred |= !is_owners(current, t->run);
	/*
	 * Under another root the program may find no /dev/khprof, and so cannot even try to join.
	 */
	t->other_root = root->mnt && (READ_ONCE(current->fs->root.mnt) != root->mnt ||
				      READ_ONCE(current->fs->root.dentry) != root->dentry);
	if (t->barred)
		count_refusal(t);
}

/* Call with the run's lock held, as the task is let go. */
void khprof_member_remove(struct khprof_task *t)
{
	if (t->other_root)
		count_refusal(t);
}

/* Returns a reference on the caller's run, or ERR_PTR() of -ENOENT or -EPERM. */
struct khprof_run *khprof_member_join(void)
{
	struct khprof_run *run = ERR_PTR(-ENOENT);
	struct khprof_task *t;

	/* With interrupts off the run cannot end, since letting this task go interrupts its CPU. */
	local_irq_disable();
	t = khprof_lookup(current);
	if (t) {
		raw_spin_lock(&t->run->lock);
		run = t->barred ? ERR_PTR(-EPERM) : t->run;
		if (t->barred)
			count_refusal(t);
		else
			kref_get(&run->ref);
		raw_spin_unlock(&t->run->lock);
	}
	local_irq_enable();
	return run;
}

/*
 * Whether any counted thread of @task's process is recording. None is after an exec, whether that
 * kept the task counted or let it go. Call with the run's mutex held.
 */
bool khprof_members_are_recording(struct khprof_run *run, const struct task_struct *task)
{
	bool recording = false;
	unsigned int i;

	for_each_set_bit(i, run->live, run->layout.slots.count) {
		const struct khprof_task *t = khprof_task_at(run, i);

		raw_spin_lock_irq(&run->lock);
		recording |= t->listed && t->recording && t->ids.level[0].pid == task->tgid;
		raw_spin_unlock_irq(&run->lock);
	}
	return recording;
}

/* Whether the current task is counted in @run, and is not barred. */
bool khprof_member_may_write(const struct khprof_run *run)
{
	const struct khprof_task *t;
	bool allowed = false;

	local_irq_disable();
	t = khprof_lookup(current);
	if (t && t->run == run) {
		raw_spin_lock(&t->run->lock);
		allowed = !t->barred;
		raw_spin_unlock(&t->run->lock);
	}
	local_irq_enable();
	return allowed;
}

/*
 * Marks all threads of the calling process, which has joined the run or is finishing. Call with the
 * run's mutex held.
 */
void khprof_members_set_recording(struct khprof_run *run, bool recording)
{
	unsigned int i;

	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = khprof_task_at(run, i);

		raw_spin_lock_irq(&run->lock);
		if (t->listed && t->ids.level[0].pid == current->tgid) {
			t->recording = recording;
			t->other_root = false;
		}
		raw_spin_unlock_irq(&run->lock);
	}
}

/*
 * Finds the process that the run would pass to: the oldest that is recording, other than the
 * registered one. Returns a reference on one of its threads, or NULL. Hold the run's mutex.
 */
struct task_struct *khprof_members_get_heir(struct khprof_run *run)
{
	struct task_struct *heir = NULL;
	u64 oldest_ns = U64_MAX;
	unsigned int i;

	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = khprof_task_at(run, i);
		struct task_struct *older = NULL;

		/* Pairs with claim_slot(): a live slot's lock has been initialised. */
		smp_rmb();
		raw_spin_lock_irq(&t->lock);
		raw_spin_lock(&run->lock);
		if (t->task && t->recording && t->start_ns < oldest_ns &&
		    t->ids.level[0].pid != pid_nr(run->process) &&
		    !(READ_ONCE(t->task->flags) & PF_EXITING) && !t->task->in_execve) {
			older = get_task_struct(t->task);
			oldest_ns = t->start_ns;
		}
		raw_spin_unlock(&run->lock);
		raw_spin_unlock_irq(&t->lock);
		if (older && heir)
			put_task_struct(heir);
		heir = older ?: heir;
	}
	return heir;
}
