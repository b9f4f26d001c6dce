// SPDX-License-Identifier: GPL-2.0
/*
 * Which of a run's tasks may record in it, and which still do.
 *
 * The right goes with the program: a fork keeps it, whatever then becomes of its
 * credentials. After an exec under another uid than the owner's, a task can neither
 * join nor write through a descriptor that another process bound.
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

/* Before any probe can find @t. This and the next two need the run's lock. */
void khprof_member_add(struct khprof_task *t, struct task_struct *task,
		       const struct khprof_task *parent)
{
	t->barred = parent ? parent->barred : !is_owners(task, t->run);
	t->recording = parent ? parent->recording : true;
	t->refused = parent && parent->refused && same_thread_group(task, current);
	t->other_root = false;
}

void khprof_member_exec(struct khprof_task *t)
{
	const struct path *root = &t->run->root;

	t->recording = false;
	t->barred |= !is_owners(current, t->run);
	/* There the program may find no device, and so no way to tell of itself. */
	t->other_root = root->mnt && (READ_ONCE(current->fs->root.mnt) != root->mnt ||
				      READ_ONCE(current->fs->root.dentry) != root->dentry);
	if (t->barred)
		count_refusal(t);
}

void khprof_member_remove(struct khprof_task *t)
{
	if (t->other_root)
		count_refusal(t);
}

/* Returns a reference on the caller's run, or -ENOENT or -EPERM. */
struct khprof_run *khprof_member_join(void)
{
	struct khprof_run *run = ERR_PTR(-ENOENT);
	struct khprof_task *t;

	/* The run cannot end without interrupting this CPU. */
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

/* Whether @task is counted in @run, but no longer records. */
bool khprof_member_has_stopped(struct khprof_run *run, const struct task_struct *task)
{
	const struct khprof_task *t;
	bool stopped;

	raw_spin_lock_irq(&run->lock);
	t = khprof_lookup(task);
	stopped = t && t->run == run && !t->recording;
	raw_spin_unlock_irq(&run->lock);
	return stopped;
}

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

/* For the calling process, which has joined or is finishing. Call with the run's mutex held. */
void khprof_members_set_recording(struct khprof_run *run, bool recording)
{
	unsigned int i;

	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = &run->tasks[i];

		raw_spin_lock_irq(&run->lock);
		if (t->listed && t->ids.level[0].pid == current->tgid) {
			t->recording = recording;
			t->other_root = false;
		}
		raw_spin_unlock_irq(&run->lock);
	}
}

/*
 * Returns a reference on a thread of the oldest recording process, other than the
 * registered one, or NULL. Call with the run's mutex held.
 */
struct task_struct *khprof_members_get_heir(struct khprof_run *run)
{
	struct task_struct *heir = NULL;
	u64 oldest_ns = U64_MAX;
	unsigned int i;

	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = &run->tasks[i];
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
