// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

#include "account.h"
#include "fields.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "lookup.h"
#include "members.h"
#include "memory.h"
#include "names.h"
#include "pasts.h"
#include "processes.h"
#include "profiles.h"
#include "region.h"
#include "run.h"
#include "slots.h"
#include "states.h"
#include "syscalls.h"
#include "targets.h"
#include "task.h"
#include "tasks.h"

/*
 * The limit on passes over a process's threads at registration. If the process is still making new
 * ones after that many, one task is counted as dropped.
 */
#define MAX_PASSES 100

static_assert(CONFIG_NR_CPUS <= U16_MAX);

static void copy_name(char *name, const struct task_struct *task)
{
	/* task_lock() cannot be taken here. A rename may tear the copy, but no worse. */
	strscpy_pad(name, task->comm, TASK_COMM_LEN);
}

/* The task is called @name, or is about to be. Call with the task's and the run's locks held. */
static void find_actor(struct khprof_task *t, const char *name)
{
	const struct task_struct *leader = READ_ONCE(t->task->group_leader);

	/* The leader of a task that has been reaped may be gone. */
	if (leader == t->task || !pid_alive(t->task))
		leader = NULL;
	WRITE_ONCE(t->actor, khprof_names_actor(t->run->names, leader ? leader->comm : name, name));
}

/* Call with t->lock held. */
void khprof_task_rename(struct khprof_task *t, const char *name)
{
	raw_spin_lock(&t->run->lock);
	if (t->run->wrapped && t->task->in_execve && t->run->task_count == 1)
		khprof_names_forget_wrapper(t->run->names, name);
	find_actor(t, name);
	raw_spin_unlock(&t->run->lock);
}

/* Adds an exited task's figures to the folded row of its name, before its slot is reused. */
static void fold(struct khprof_run *run, const struct khprof_task *t)
{
	struct khprof_fold *row = run->folds, *last = &run->folds[KHPROF_FOLDS - 1];

	while (row < last && (!t->name[0] || (row->count && strcmp(row->name, t->name))))
		row++;
	if (row < last)
		memcpy(row->name, t->name, sizeof(row->name));
	row->count++;
	khprof_add_fields(row->sum, t->sum);
}

/*
 * Returns a slot, or NULL. Unused slots go first, so that exited tasks keep their own rows for as
 * long as possible. Call with the run's lock held.
 */
static struct khprof_task *claim_slot(struct khprof_run *run)
{
	struct khprof_task *t;

	if (run->used < run->provided) {
		t = khprof_task_at(run, run->used);
		memset(t, 0, sizeof(*t));
		raw_spin_lock_init(&t->lock);
		t->run = run;
		t->number = run->used;
		t->slot = khprof_region_slot(run, run->used);
		run->used++;
	} else {
		if (!run->reusable)
			return NULL;
		t = khprof_task_at(run, run->first_reusable);
		run->first_reusable = t->next_reusable;
		run->reusable--;
		if (t->listed)
			fold(run, t);
		t->listed = false;
		t->process = KHPROF_FIRST_ROW;
	}
	/* Pairs with the barrier in khprof_tasks_visit(). */
	smp_mb__before_atomic();
	set_bit(t->number, run->live);
	return t;
}

static void release_slot(struct khprof_task *t)
{
	struct khprof_run *run = t->run;
	const unsigned int slot = t->number;

	if (run->reusable++)
		khprof_task_at(run, run->last_reusable)->next_reusable = slot;
	else
		run->first_reusable = slot;
	run->last_reusable = slot;
	clear_bit(slot, run->live);
}

/*
 * Starts counting @task. With a @parent it is a new child; without one, it is being registered and
 * may be doing anything. Call with interrupts off. Returns -ENOSPC if there is no slot, -EEXIST if
 * the task is counted already, and -ESRCH if the task or the run is ending.
 */
int khprof_tasks_add(struct khprof_run *run, struct task_struct *task,
		     const struct khprof_task *parent)
{
	struct khprof_task *t = NULL;
	int err = -ESRCH;

	raw_spin_lock(&run->lock);
	khprof_slots_make_room(run);
	if (!run->closing) {
		t = claim_slot(run);
		err = t ? 0 : -ENOSPC;
		if (t)
			khprof_member_add(t, task, parent);
		else if (parent)
			run->dropped_tasks++;
	}
	raw_spin_unlock(&run->lock);
	if (err)
		return err;

	raw_spin_lock(&t->lock);
	khprof_account_begin(t, task, parent ? KHPROF_FIELD_RUNQUEUE_NS : KHPROF_DOING_UNKNOWN);
	if (run->layout.flags & KHPROF_RUN_SYSCALLS)
		khprof_syscalls_begin(t, parent);
	if (run->layout.flags & KHPROF_RUN_TARGETS)
		khprof_targets_begin(t);
	if (!khprof_lookup_insert(t, task)) {
		err = -EEXIST;
	} else if (!parent) {
		/*
		 * Pairs with the barriers that follow exit_signals(): either
		 * the task's last switch finds the slot, or we see it exiting.
		 */
		smp_mb();
		if (READ_ONCE(task->flags) & PF_EXITING) {
			khprof_lookup_remove(t);
			err = -ESRCH;
		}
	}

	raw_spin_lock(&run->lock);
	if (err == -EEXIST) {
		release_slot(t);
	} else if (err) {
		/* The task's own probes may be using the slot, so it is not reused. */
		WRITE_ONCE(t->task, NULL);
		clear_bit(t->number, run->live);
	} else {
		t->listed = true;
		t->start_ns = t->since_ns;
		copy_name(t->name, task);
		khprof_ids_get(&t->ids, task);
		memset(t->sum, 0, sizeof(t->sum));
		t->unfollowed = false;
		find_actor(t, task->comm);
		khprof_past_take(t, parent);
		khprof_process_state_join(t, parent);
		khprof_processes_add(t, parent);
		khprof_memory_add(t, parent);
		run->task_count++;
		run->born_tasks += !!parent;
	}
	raw_spin_unlock(&run->lock);
	raw_spin_unlock(&t->lock);
	khprof_process_table_check(run->processes);
	return err;
}

/*
 * Starts counting all threads of @process, in passes. A new thread is on its process's list before
 * the probe that would add it fires. So a thread whose parent was not yet counted then is found by
 * a later pass, and a pass that adds nothing has missed nothing.
 */
void khprof_tasks_register(struct khprof_run *run, struct task_struct *process)
{
	unsigned int passes = 0, added, dropped;
	struct task_struct *thread;

	khprof_memory_begin_registering(run, process);
	do {
		khprof_slots_expect(run, get_nr_threads(process));
		added = 0;
		dropped = 0;
		rcu_read_lock();
		for_each_thread(process, thread) {
			int err;

			if (khprof_lookup(thread) || (READ_ONCE(thread->flags) & PF_EXITING))
				continue;
			local_irq_disable();
			err = khprof_tasks_add(run, thread, NULL);
			local_irq_enable();
			/*
			 * -ESRCH also forces another pass: the thread began to exit, and may have
			 * left a child.
			 */
			if (err == -ENOSPC)
				dropped++;
			else
				added++;
		}
		rcu_read_unlock();
		cond_resched();
	} while (added && !dropped && ++passes < MAX_PASSES);

	raw_spin_lock_irq(&run->lock);
	run->dropped_tasks += dropped ?: passes == MAX_PASSES;
	raw_spin_unlock_irq(&run->lock);
	khprof_memory_end_registering(run);
	/* Visiting the tasks finds out what each is doing. */
	khprof_tasks_settle(run);
}

static void settle_locked(struct khprof_task *t)
{
	struct khprof_run *run = t->run;

	khprof_add_fields(t->sum, t->pending);
	khprof_add_fields(run->sum, t->pending);
	khprof_add_fields(khprof_process_state_of(t)->row.sum, t->pending);
	khprof_processes_settle(t);
	memset(t->pending, 0, sizeof(t->pending));
	copy_name(t->name, t->task);
}

/* Moves a flushed task's charges into the private totals. Call with t->lock held. */
void khprof_task_settle(struct khprof_task *t)
{
	raw_spin_lock(&t->run->lock);
	settle_locked(t);
	raw_spin_unlock(&t->run->lock);
}

/* Stops counting a flushed task, which stays in reports. Call with t->lock held. */
void khprof_task_let_go(struct khprof_task *t)
{
	struct khprof_run *run = t->run;

	/* Nothing would ever take NOTIFY out again, and a pause lasts for as long as it is set. */
	t->unprobed = false;
	khprof_account_close_word(t);
	khprof_lookup_remove(t);
	raw_spin_lock(&run->lock);
	settle_locked(t);
	run->exited_tasks += !!(READ_ONCE(t->task->flags) & PF_EXITING);
	khprof_past_give_up(t);
	WRITE_ONCE(t->task, NULL);
	run->last_ns = max(run->last_ns, t->since_ns);
	khprof_memory_remove(t);
	khprof_member_remove(t);
	khprof_processes_remove(t);
	khprof_process_state_put(run, t->process_state, t->since_ns);
	release_slot(t);
	raw_spin_unlock(&run->lock);
}

/* The current task has a new program. Call with t->lock held. */
void khprof_task_exec(struct khprof_task *t, bool secure)
{
	struct khprof_run *run = t->run;

	/* The run learns nothing of a privileged program's memory. */
	if (secure)
		khprof_memory_exit(t);
	else
		khprof_memory_exec(t);
	t->own_tid = task_pid_vnr(current);
	khprof_account_flush(t, false);
	khprof_account_close_word(t);
	WRITE_ONCE(t->slot->depth, 0);
	t->own_reads = false;
	t->sleep = (struct khprof_sleep){};
	if (run->layout.flags & KHPROF_RUN_SYSCALLS)
		khprof_syscalls_exec(run);

	raw_spin_lock(&run->lock);
	khprof_ids_get(&t->ids, current);
	if (task_tgid(current) == run->process && !run->inherited)
		copy_name(run->name, current);
	khprof_processes_exec(t, secure);
	run->secure_execs += secure;
	if (!secure)
		khprof_member_exec(t);
	raw_spin_unlock(&run->lock);
	if (secure)
		khprof_task_let_go(t);
}

struct visit {
	struct khprof_task *t;
	bool (*wanted)(const struct khprof_task *t, const void *arg);
	void (*visit)(struct khprof_task *t, void *arg);
	void *arg;
	struct task_struct *caller;
	unsigned int cpu;
	bool done;
};

/* Visits the task and sets v->done if this CPU can. Otherwise sets v->cpu to the one that can. */
static void try_visit(void *data)
{
	struct visit *v = data;
	struct khprof_task *t = v->t;

	raw_spin_lock(&t->lock);
	v->done = true;
	if (!t->task || (v->wanted && !v->wanted(t, v->arg)))
		goto out;
	if (t->task != current && t->doing == KHPROF_DOING_UNKNOWN) {
		/* Only from the task's own CPU is it certain that no switch is under way. */
		v->cpu = task_cpu(t->task);
		if (v->cpu == smp_processor_id() || !cpu_online(v->cpu))
			khprof_account_found_waiting(t);
		else
			v->done = false;
	} else if (t->task != current && t->doing == KHPROF_FIELD_CPU_NS) {
		v->cpu = t->cpu;
		v->done = false;
	}
	if (v->done) {
		khprof_account_flush(t, current != v->caller);
		v->visit(t, v->arg);
	}
out:
	raw_spin_unlock(&t->lock);
}

static void visit_slot(struct visit *v, struct khprof_task *t)
{
	v->t = t;
	for (;;) {
		local_irq_disable();
		try_visit(v);
		local_irq_enable();
		if (!v->done)
			smp_call_function_single(v->cpu, try_visit, v, 1);
		if (v->done)
			return;
		cond_resched();
	}
}

/*
 * Flushes each counted task that is @wanted (all, if that is NULL) and calls @visit, both with the
 * task's lock held. A running task is interrupted for that. The caller's own task comes last, so
 * that its figures include the time of the walk. Call with the run's mutex held.
 */
void khprof_tasks_visit(struct khprof_run *run,
			bool (*wanted)(const struct khprof_task *t, const void *arg),
			void (*visit)(struct khprof_task *t, void *arg), void *arg)
{
	struct visit v = { .wanted = wanted, .visit = visit, .arg = arg, .caller = current };
	struct khprof_task *own = NULL;
	unsigned int i;

	lockdep_assert_held(&run->mutex);
	for_each_set_bit(i, run->live, run->layout.slots.count) {
		/* Pairs with claim_slot(): a live slot's lock has been initialised. */
		smp_rmb();
		if (!own && READ_ONCE(khprof_task_at(run, i)->task) == current)
			own = khprof_task_at(run, i);
		else
			visit_slot(&v, khprof_task_at(run, i));
	}
	if (own)
		visit_slot(&v, own);
}

static void settle_one(struct khprof_task *t, void *unused)
{
	khprof_task_settle(t);
}

static bool needs_no_interrupt(const struct khprof_task *t, const void *unused)
{
	return t->task == current || t->doing != KHPROF_FIELD_CPU_NS;
}

/* Brings all of the run's totals up to now. Call with the run's mutex held. */
void khprof_tasks_settle(struct khprof_run *run)
{
	khprof_tasks_visit(run, NULL, settle_one, NULL);
	/*
	 * Interrupting CPUs can take long. A second pass brings the other tasks to nearly one time.
	 */
	khprof_tasks_visit(run, needs_no_interrupt, settle_one, NULL);
}

static bool is_registered(const struct khprof_task *t)
{
	return READ_ONCE(t->ids.level[0].pid) == pid_nr(t->run->process);
}

static bool outlives_run(const struct khprof_task *t)
{
	if (is_registered(t) && t->run->exit_announced)
		return false;
	/*
	 * An exiting task does not outlive the run. The exception is a thread of the registered
	 * process that is still there after the end has waited for it: its exit is cut short.
	 */
	return !(READ_ONCE(t->task->flags) & PF_EXITING) ||
	       (READ_ONCE(t->run->exited) && is_registered(t));
}

struct outliving {
	const struct task_struct *finisher;
	u64 count;
};

static void let_one_go(struct khprof_task *t, void *arg)
{
	struct outliving *outliving = arg;

	outliving->count += t->task != outliving->finisher && outlives_run(t);
	khprof_task_let_go(t);
}

/* Lets every task go, for good. Returns how many, the caller apart, were not about to exit. */
u64 khprof_tasks_let_go(struct khprof_run *run)
{
	struct outliving outliving = { .finisher = current };
	bool empty;

	/*
	 * Repeat, since a child that got its slot before closing was set may appear behind a walk.
	 */
	for (;;) {
		raw_spin_lock_irq(&run->lock);
		run->closing = true;
		empty = bitmap_empty(run->live, run->layout.slots.count);
		raw_spin_unlock_irq(&run->lock);
		if (empty)
			return outliving.count;
		khprof_tasks_visit(run, NULL, let_one_go, &outliving);
	}
}

/* Whether a thread of the registered process has yet to make its last switch. */
bool khprof_tasks_exiting(struct khprof_run *run)
{
	unsigned int i;

	lockdep_assert_held(&run->mutex);
	/* A slot caught being filled can only make the caller wait a little longer. */
	for_each_set_bit(i, run->live, run->layout.slots.count) {
		/* Pairs with claim_slot(). */
		smp_rmb();
		if (is_registered(khprof_task_at(run, i)))
			return true;
	}
	return false;
}
