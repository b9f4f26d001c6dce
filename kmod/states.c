// SPDX-License-Identifier: GPL-2.0
#include <linux/spinlock.h>

#include "clock.h"
#include "fields.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "process.h"
#include "run.h"
#include "states.h"
#include "task.h"

/* Begins a stay in @state. Call with the run's lock held, or before the run is live. */
void khprof_state_open_row(struct khprof_process_state *entry, u32 state, u64 now,
			   const struct khprof_process *process)
{
	entry->row.at_start = *process;
	entry->open = true;
	entry->row.state = state;
	entry->row.start_ns = now;
	memset(entry->row.sum, 0, sizeof(entry->row.sum));
}

/* Ends a stay, and adds it to the log and to its state's totals. Call with the run's lock held. */
void khprof_state_close_row(struct khprof_run *run, struct khprof_process_state *entry, u64 now,
			    const struct khprof_process *process)
{
	struct khprof_fold *total = &run->state_totals[entry->row.state];

	entry->open = false;
	entry->row.at_end = *process;
	entry->row.end_ns = max(now, entry->row.start_ns);
	run->log[run->logged++ % KHPROF_STATE_RING] = entry->row;
	total->count++;
	total->wall_ns += entry->row.end_ns - entry->row.start_ns;
	khprof_add_fields(total->sum, entry->row.sum);
}

void khprof_states_begin(struct khprof_run *run, struct task_struct *process)
{
	rcu_read_lock();
	khprof_ids_get(&run->process_states[0].row.ids, process);
	rcu_read_unlock();
	khprof_state_open_row(&run->process_states[0], KHPROF_RUN_CREATED, run->start_ns,
			      &khprof_process_unknown);
}

/* Measures the registered process for its first row. Call once its threads are counted. */
void khprof_states_measure_start(struct khprof_run *run)
{
	const struct khprof_process process = khprof_process_measure(run, run->process);

	raw_spin_lock_irq(&run->lock);
	run->process_states[0].row.at_start = process;
	raw_spin_unlock_irq(&run->lock);
}

/* The process state that a task's figures are settled into. Call with the run's lock held. */
struct khprof_process_state *khprof_process_state_of(const struct khprof_task *t)
{
	struct khprof_process_state *entry = &t->run->process_states[t->process_state];

	return entry->open ? entry : &t->run->process_states[0];
}

/*
 * Gives a new task its process state. Call with the run's lock held, once t->ids is set.
 *
 * A task normally takes its parent's. But while a process's threads are being moved to a new entry,
 * a new thread goes straight there, since the walk may have yet to reach its parent. So one walk
 * moves all threads, however fast they multiply.
 */
void khprof_process_state_join(struct khprof_task *t, const struct khprof_task *parent)
{
	struct khprof_run *run = t->run;
	struct khprof_process_state *entry = run->entered_state;

	if (!entry || entry->row.ids.level[0].pid != t->ids.level[0].pid)
		entry = parent ? khprof_process_state_of(parent) : run->process_states;
	t->process_state = entry - run->process_states;
	entry->tasks++;
}

/* Drops a hold on a process state. Any but entry 0 closes after the last. Hold the run's lock. */
void khprof_process_state_put(struct khprof_run *run, u8 index, u64 now)
{
	struct khprof_process_state *entry = &run->process_states[index];

	if (!--entry->tasks && index && entry->open)
		khprof_state_close_row(run, entry, now, &khprof_process_unknown);
}

/* Closes entry 0 at the run's end. Letting every task go has already closed the others. */
void khprof_states_end(struct khprof_run *run, const struct khprof_process *process)
{
	raw_spin_lock_irq(&run->lock);
	if (!run->exited)
		run->last_ns = max(run->last_ns, khprof_now(run));
	khprof_state_close_row(run, &run->process_states[0], run->last_ns, process);
	run->last_ns = run->process_states[0].row.end_ns;
	raw_spin_unlock_irq(&run->lock);
}
