// SPDX-License-Identifier: GPL-2.0
/* Everything here happens at a birth, an exec, an exit or a report, and nothing at a switch. */
#include <linux/sched/signal.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "clock.h"
#include "commands.h"
#include "lookup.h"
#include "note.h"
#include "process_table.h"
#include "processes.h"
#include "run.h"
#include "slots.h"
#include "task.h"

/* Fills the first row. Call before any task is counted. */
void khprof_processes_begin(struct khprof_run *run, struct task_struct *process)
{
	struct khprof_life *life = khprof_life_at(run->processes, KHPROF_FIRST_ROW);

	life->number = ++run->processes->born;
	life->start_ns = run->start_ns;
	life->end_ns = run->start_ns;
	memcpy(life->usage.name, run->name, sizeof(life->usage.name));
	rcu_read_lock();
	khprof_ids_get(&life->ids, process);
	if (pid_alive(process))
		khprof_ids_get(&life->parent_ids, rcu_dereference(process->real_parent));
	rcu_read_unlock();
}

/* The CPU time that a task has used. It may be switching meanwhile, so this is only an estimate. */
static u64 cpu_time(const struct khprof_task *t, u64 now)
{
	const u64 since = READ_ONCE(t->since_ns);

	return t->sum[KHPROF_FIELD_CPU_NS] + READ_ONCE(t->pending[KHPROF_FIELD_CPU_NS]) +
	       (READ_ONCE(t->doing) == KHPROF_FIELD_CPU_NS ? max(now, since) - since : 0);
}

static void begin_child(struct khprof_task *t, const struct khprof_task *parent)
{
	struct khprof_process_table *table = t->run->processes;
	const struct khprof_life *parents = khprof_life_of(parent);
	struct khprof_life *life;

	table->born++;
	t->process = khprof_process_table_take(table);
	if (t->process == KHPROF_NO_ROW)
		return;
	life = khprof_life_of(t);
	*life = (struct khprof_life){
		.number = table->born,
		.parent_number = parents->number,
		.ids = t->ids,
		.is_fork = true,
		.parent_cpu_ns = cpu_time(parent, t->start_ns),
		.start_ns = t->start_ns,
	};
	khprof_ids_get(&life->parent_ids, current);
	strscpy_pad(life->usage.name, parents->number ? parents->usage.name : current->comm,
		    TASK_COMM_LEN);
	khprof_commands_fork(t->run, t->process, life->number, parent->process);
}

/*
 * Adds a new task to its process. Call with the task's and the run's locks held. @parent is NULL
 * during registration, and otherwise the current task.
 */
void khprof_processes_add(struct khprof_task *t, const struct khprof_task *parent)
{
	if (parent && same_thread_group(t->task, current))
		t->process = parent->process;
	else if (parent)
		begin_child(t, parent);
	khprof_life_of(t)->threads++;
}

/* Adds the task's pending figures to its process. Call with the task's and the run's locks held. */
void khprof_processes_settle(const struct khprof_task *t)
{
	khprof_add_fields(khprof_life_of(t)->usage.sum, t->pending);
	khprof_processes_note_peak(t);
}

/* The current task has a new program. Call with the task's and the run's locks held. */
void khprof_processes_exec(const struct khprof_task *t, bool secure)
{
	struct khprof_life *life = khprof_life_of(t);

	if (!life->number)
		return;
	strscpy_pad(life->usage.name, current->comm, TASK_COMM_LEN);
	/* The memory that a fork has before its exec is its parent's. */
	if (life->is_fork)
		life->usage.peak = 0;
	life->is_fork = false;
	khprof_commands_exec(t->run, t->process, secure ? 0 : life->number);
}

/*
 * Whether the parent seems to have been waiting for the current process. It may have done so in a
 * read or a poll as well as in wait(), which shows only in that it left the CPU alone.
 */
static bool is_awaited(const struct khprof_run *run, const struct khprof_life *life)
{
	struct task_struct *thread = rcu_dereference(current->real_parent);
	const struct khprof_task *parent = khprof_lookup(thread);

	if (!parent || parent->run != run || khprof_life_of(parent)->number != life->parent_number)
		return false;
	/* No wake-up depends on this test, so it needs no barrier. */
	return waitqueue_active(&thread->signal->wait_chldexit) ||
	       (s64)(cpu_time(parent, life->exit_ns) - life->parent_cpu_ns) <=
		       (s64)(life->exit_ns - life->start_ns) / 2;
}

static void note_waker(const struct khprof_task *t, struct khprof_life *life)
{
	const struct khprof_task *waker;

	if (khprof_note_get(CAUSE, READ_ONCE(t->sleep.waker)) != KHPROF_CAUSE_TASK)
		return;
	waker = khprof_task_at(t->run, READ_ONCE(t->waker_slot));
	if (waker->process != t->process)
		life->waker_number = khprof_life_of(waker)->number;
}

/* The current task is exiting, and its parent does not know yet. Call with t->lock held. */
void khprof_processes_exit(const struct khprof_task *t)
{
	struct khprof_run *run = t->run;
	struct khprof_life *life;

	raw_spin_lock(&run->lock);
	life = khprof_life_of(t);
	note_waker(t, life);
	if (!atomic_read(&current->signal->live)) {
		life->exit_ns = max(khprof_now(run), life->start_ns);
		life->wait_status = khprof_wait_status(current);
		rcu_read_lock();
		life->flags = KHPROF_LIFE_EXITED |
			      (is_awaited(run, life) ? KHPROF_LIFE_AWAITED : 0);
		rcu_read_unlock();
	}
	raw_spin_unlock(&run->lock);
}

/* Call with the task's and the run's locks held, as the task is let go. */
void khprof_processes_remove(const struct khprof_task *t)
{
	struct khprof_life *life = khprof_life_of(t);

	life->threads--;
	life->end_ns = max3(life->end_ns, life->start_ns, t->since_ns);
}
