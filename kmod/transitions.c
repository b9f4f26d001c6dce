// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/spinlock.h>

#include "account.h"
#include "clock.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "process.h"
#include "run.h"
#include "states.h"
#include "task.h"
#include "tasks.h"
#include "transitions.h"

/* A change of state by the process @pid, whose process state is @entry. */
struct change {
	struct khprof_process_state *entry;
	struct khprof_process process;
	u64 settled_ns; /* the latest time up to which a task was charged */
	pid_t pid;
	bool leaving;
};

/* Whether the task is of the changing process, or has its figures settled into the same entry. */
static bool is_affected(const struct khprof_task *t, const void *arg)
{
	const struct change *change = arg;
	bool affected;

	raw_spin_lock(&t->run->lock);
	affected = t->ids.level[0].pid == change->pid ||
		   khprof_process_state_of(t) == change->entry;
	raw_spin_unlock(&t->run->lock);
	return affected;
}

/* Settles a task. A thread of the changing process also moves to its entry, or leaves its stage. */
static void settle_for_change(struct khprof_task *t, void *arg)
{
	struct change *change = arg;
	struct khprof_run *run = t->run;

	khprof_task_settle(t);
	change->settled_ns = max(change->settled_ns, t->since_ns);
	if (t->ids.level[0].pid != change->pid)
		return;
	if (change->leaving) {
		khprof_account_close_word(t);
	} else if (&run->process_states[t->process_state] != change->entry) {
		raw_spin_lock(&run->lock);
		khprof_process_state_put(run, t->process_state, t->since_ns);
		t->process_state = change->entry - run->process_states;
		change->entry->tasks++;
		raw_spin_unlock(&run->lock);
	}
}

static struct khprof_process_state *find_process_state(struct khprof_run *run, pid_t pid)
{
	int i;

	for (i = 0; i < KHPROF_PROCESS_STATES; i++) {
		if (run->process_states[i].open &&
		    run->process_states[i].row.ids.level[0].pid == pid)
			return &run->process_states[i];
	}
	return NULL;
}

static struct khprof_process_state *new_process_state(struct khprof_run *run, u32 state,
						      const struct khprof_process *process)
{
	int i;

	for (i = 1; i < KHPROF_PROCESS_STATES; i++) {
		struct khprof_process_state *entry = &run->process_states[i];

		if (!entry->open && !entry->tasks) {
			khprof_ids_get(&entry->row.ids, current);
			khprof_state_open_row(entry, state, max(khprof_now(run), run->start_ns),
					      process);
			return entry;
		}
	}
	run->dropped_transitions++;
	return NULL;
}

/*
 * Closes the entry's row, with @reopen starts one for @state, and drops the caller's hold. The row
 * ends where the settled charges did, so a lone thread's CPU time never exceeds its length.
 */
static void end_change(struct khprof_run *run, const struct change *change, bool reopen, u32 state)
{
	struct khprof_process_state *entry = change->entry;

	raw_spin_lock_irq(&run->lock);
	khprof_state_close_row(run, entry, change->settled_ns ?: khprof_now(run), &change->process);
	if (reopen)
		khprof_state_open_row(entry, state, entry->row.end_ns, &change->process);
	khprof_process_state_put(run, entry - run->process_states, entry->row.end_ns);
	raw_spin_unlock_irq(&run->lock);
}

/* The calling process enters @state. Returns whether it got a new row. Hold the run's mutex. */
bool khprof_transition_enter(struct khprof_run *run, u32 state)
{
	struct change change = { .pid = current->tgid };
	bool fresh;

	change.process = khprof_process_measure(run, task_tgid(current));
	raw_spin_lock_irq(&run->lock);
	change.entry = find_process_state(run, change.pid);
	fresh = !change.entry;
	if (fresh)
		change.entry = new_process_state(run, state, &change.process);
	else if (state == KHPROF_RUN_CREATED && change.entry->row.state == state)
		change.entry = NULL; /* a wrapped program joining the run made for it */
	if (change.entry)
		change.entry->tasks++;
	if (fresh)
		run->entered_state = change.entry;
	raw_spin_unlock_irq(&run->lock);
	if (!change.entry)
		return false;

	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	if (fresh) {
		raw_spin_lock_irq(&run->lock);
		run->entered_state = NULL;
		khprof_process_state_put(run, change.entry - run->process_states, khprof_now(run));
		raw_spin_unlock_irq(&run->lock);
	} else {
		end_change(run, &change, true, state);
	}
	return true;
}

/* The calling process stops recording, but stays counted. Call with the run's mutex held. */
void khprof_transition_leave(struct khprof_run *run, u32 state)
{
	struct change change = { .pid = current->tgid, .leaving = true };

	change.process = khprof_process_measure(run, task_tgid(current));
	raw_spin_lock_irq(&run->lock);
	change.entry = find_process_state(run, change.pid);
	if (change.entry)
		change.entry->tasks++;
	raw_spin_unlock_irq(&run->lock);

	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	if (change.entry)
		end_change(run, &change, change.entry == run->process_states, state);
}

/* Gives entry 0 to @heir's process, which has inherited the run. Call with the run's mutex held. */
void khprof_transition_pass_on(struct khprof_run *run, struct task_struct *heir)
{
	struct change change = { .entry = run->process_states, .pid = heir->tgid };
	struct khprof_process_state *own;
	struct khprof_process process;
	u32 state;

	process = khprof_process_measure(run, run->process);
	raw_spin_lock_irq(&run->lock);
	own = find_process_state(run, change.pid);
	state = (own ?: change.entry)->row.state;
	raw_spin_unlock_irq(&run->lock);

	khprof_tasks_settle(run);
	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	raw_spin_lock_irq(&run->lock);
	khprof_state_close_row(run, change.entry, change.settled_ns ?: khprof_now(run),
			       &khprof_process_unknown);
	/* The heir's children may have kept its old entry open. They now fall back to entry 0. */
	if (own && own->open)
		khprof_state_close_row(run, own, change.entry->row.end_ns, &process);
	/* An heir that has been reaped has no ids. */
	if (pid_alive(heir))
		khprof_ids_get(&change.entry->row.ids, heir);
	khprof_state_open_row(change.entry, state, change.entry->row.end_ns, &process);
	raw_spin_unlock_irq(&run->lock);
}
