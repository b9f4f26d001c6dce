// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/user_namespace.h>

#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "path.h"
#include "process.h"
#include "quota.h"
#include "reader.h"
#include "region.h"
#include "report.h"
#include "run.h"
#include "slots.h"
#include "states.h"
#include "task.h"
#include "tasks.h"
#include "waits.h"

static u64 since_start(const struct khprof_run *run, u64 time)
{
	return max(time, run->start_ns) - run->start_ns;
}

/* Fills @report's flags and its members from name on, except owner. Hold the run's mutex. */
void khprof_report_summary(struct khprof_run *run, const struct khprof_reader *reader,
			   struct khprof_report *report)
{
	const bool ended = run->phase == KHPROF_ENDED;
	u64 cpu_ns;

	if (!ended)
		khprof_run_check_clock(run);
	raw_spin_lock_irq(&run->lock);
	cpu_ns = run->sum[KHPROF_FIELD_CPU_NS];
	/* The end will be no earlier than anything that was reported. */
	if (!ended)
		run->last_ns = max(run->last_ns, khprof_now(run));
	report->flags = run->error_flags | (run->attached ? KHPROF_REPORT_ATTACHED : 0);
	if (run->region && READ_ONCE(run->region->starved))
		report->flags |= KHPROF_REPORT_STARVED;
	if (ended)
		report->flags |= KHPROF_REPORT_ENDED;
	if (ended && run->exited) {
		report->flags |= KHPROF_REPORT_EXITED;
		report->wait_status = run->wait_status;
	}
	memcpy(report->name, run->name, sizeof(report->name));
	khprof_ids_translate(&run->process_states[0].row.ids, reader, NULL, &report->pid);
	report->state = ended ? run->status : run->process_states[0].row.state;
	report->realtime_ns = run->realtime_ns;
	report->start_ns = run->start_ns;
	report->wall_ns = since_start(run, run->last_ns);
	report->task_count = run->task_count;
	report->switch_count = atomic64_read(&run->switch_count);
	report->unfollowed_tasks = run->path.unfollowed_tasks;
	report->born_tasks = run->born_tasks;
	report->exited_tasks = run->exited_tasks;
	report->peak_resident_bytes = (u64)READ_ONCE(run->memory.peak) << PAGE_SHIFT;
	report->peak_total_resident_bytes = max(
		report->peak_resident_bytes, (u64)READ_ONCE(run->memory.peak_total) << PAGE_SHIFT);
	report->suspended_ns = run->machine.suspended_ns;
	/*
	 * A whole tick's share goes to the task that the tick finds, so it can exceed the CPU time.
	 */
	report->steal_ns = min_t(u64, atomic64_read(&run->machine.steal_ns), cpu_ns);
	report->interrupt_ns = min_t(u64, atomic64_read(&run->machine.interrupt_ns), cpu_ns);
	report->unmeasured_processes = run->memory.unmeasured;
	/* An experiment can end after the last exit, and yet before the run is ended. */
	report->experiment_ns = min(khprof_run_experiment_time(run, run->last_ns), report->wall_ns);
	report->refused_processes = run->refused_processes;
	report->dropped_tasks = run->dropped_tasks;
	report->outliving_tasks = run->outliving_tasks;
	report->secure_execs = run->secure_execs;
	report->dropped_transitions = run->dropped_transitions;
	memcpy(report->field, run->sum, sizeof(run->sum));
	raw_spin_unlock_irq(&run->lock);
}

static bool describe_fold(const struct khprof_fold *fold, struct khprof_task_report *row)
{
	memcpy(row->name, fold->name, sizeof(row->name));
	row->flags = KHPROF_TASK_FOLDED;
	row->count = fold->count;
	memcpy(row->field, fold->sum, sizeof(fold->sum));
	return fold->count;
}

static bool describe_task(const struct khprof_run *run, unsigned int slot,
			  const struct khprof_reader *reader, struct khprof_task_report *row)
{
	const struct khprof_task *t = khprof_task_at(run, slot);

	if (!t->listed)
		return false;
	memcpy(row->name, t->name, sizeof(row->name));
	khprof_ids_translate(&t->ids, reader, &row->tid, &row->pid);
	row->slot = slot;
	row->flags = test_bit(slot, run->live) ? KHPROF_TASK_ALIVE : 0;
	row->count = 1;
	row->start_ns = since_start(run, t->start_ns);
	memcpy(row->field, t->sum, sizeof(t->sum));
	return true;
}

/*
 * Gives the next row of tasks at or after *@cursor, which starts at 0, and moves the cursor past
 * it. Folded rows come first, so that a task which is folded meanwhile is missed once and never
 * counted twice. Call with the run's mutex held.
 */
bool khprof_report_task(struct khprof_run *run, const struct khprof_reader *reader,
			unsigned int *cursor, struct khprof_task_report *row)
{
	bool found = false;

	raw_spin_lock_irq(&run->lock);
	while (!found && *cursor < KHPROF_FOLDS + run->used) {
		memset(row, 0, sizeof(*row));
		if (*cursor < KHPROF_FOLDS)
			found = describe_fold(&run->folds[*cursor], row);
		else
			found = describe_task(run, *cursor - KHPROF_FOLDS, reader, row);
		++*cursor;
	}
	raw_spin_unlock_irq(&run->lock);
	return found;
}

static struct khprof_process_report describe_process(const struct khprof_process *process)
{
	return (struct khprof_process_report){
		.resident_bytes = (u64)process->resident_pages << PAGE_SHIFT,
		.virtual_bytes = process->virtual_pages << PAGE_SHIFT,
		.resident_high_water_bytes = (u64)process->peak_pages << PAGE_SHIFT,
		.swap_bytes = (u64)process->swap_pages << PAGE_SHIFT,
		.thread_count = process->threads,
	};
}

static void describe_state(const struct khprof_run *run, const struct khprof_state_row *from,
			   u64 end_ns, const struct khprof_reader *reader,
			   struct khprof_state_report *row)
{
	row->state = from->state;
	khprof_ids_translate(&from->ids, reader, NULL, &row->pid);
	row->count = 1;
	row->start_ns = since_start(run, from->start_ns);
	row->wall_ns = max(end_ns, from->start_ns) - from->start_ns;
	memcpy(row->field, from->sum, sizeof(from->sum));
	row->at_start = describe_process(&from->at_start);
}

/* While the caller holds the run's mutex, rows can close but none can open. */
static unsigned int most_state_rows(struct khprof_run *run)
{
	unsigned int count, i;

	raw_spin_lock_irq(&run->lock);
	count = min_t(u64, run->logged, KHPROF_STATE_LOG);
	for (i = 0; i < KHPROF_PROCESS_STATES; i++)
		count += run->process_states[i].open;
	raw_spin_unlock_irq(&run->lock);
	return count + KHPROF_RUN_STATES;
}

/*
 * Fills @rows with the closed state rows, the open ones and the totals, and returns their count. A
 * row that closes meanwhile is seen exactly once. Call with the run's mutex held.
 */
static unsigned int describe_states(struct khprof_run *run, const struct khprof_reader *reader,
				    u64 now, struct khprof_state_report *rows)
{
	const struct khprof_process registered = khprof_process_measure(run, run->process);
	const struct khprof_process caller = khprof_process_measure(run, task_tgid(current));
	struct khprof_state_report *row;
	u64 i, logged, closed;

	raw_spin_lock_irq(&run->lock);
	logged = run->logged;
	closed = min_t(u64, logged, KHPROF_STATE_LOG);
	row = rows + closed;
	for (i = 0; i < KHPROF_PROCESS_STATES; i++) {
		if (!run->process_states[i].open)
			continue;
		row->flags = KHPROF_STATE_ROW_OPEN;
		if (!i)
			row->at_end = describe_process(&registered);
		else if (run->process_states[i].row.ids.level[0].pid == current->tgid)
			row->at_end = describe_process(&caller);
		describe_state(run, &run->process_states[i].row, now, reader, row++);
	}
	for (i = 0; i < KHPROF_RUN_STATES; i++) {
		const struct khprof_fold *total = &run->state_totals[i];

		if (!total->count)
			continue;
		row->state = i;
		row->flags = KHPROF_STATE_ROW_TOTAL;
		row->count = total->count;
		row->wall_ns = total->wall_ns;
		memcpy(row->field, total->sum, sizeof(total->sum));
		row++;
	}
	raw_spin_unlock_irq(&run->lock);

	/*
	 * The run's lock is not needed here. No process state opens while we hold the mutex, and
	 * the ring has spare room for all those that can close.
	 */
	for (i = 0; i < closed; i++) {
		const struct khprof_state_row *from =
			&run->log[(logged - closed + i) % KHPROF_STATE_RING];

		describe_state(run, from, from->end_ns, reader, &rows[i]);
		rows[i].at_end = describe_process(&from->at_end);
	}
	return row - rows;
}

/* Stores the first @stored of @count rows. */
static int copy_rows(struct khprof_buffer *buffer, const void *rows, size_t size,
		     unsigned int stored, unsigned int count)
{
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < stored; i++)
		err = khprof_copy_row(buffer, i, rows + i * size, size);
	buffer->count = count;
	return err;
}

static int copy_samples(const struct khprof_run *run, const struct khprof_moment *moments,
			unsigned int count, struct khprof_buffer *buffer)
{
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < min(count, buffer->count); i++) {
		const struct khprof_sample_report row = khprof_path_describe(run, &moments[i]);

		err = khprof_copy_row(buffer, i, &row, sizeof(row));
	}
	buffer->count = count;
	return err;
}

/*
 * Handles KHPROF_IOC_REPORT. The rows are gathered in kernel memory first, since a fault on the
 * caller's memory must not hold up the run.
 */
int khprof_report(struct khprof_run *run, struct khprof_report *report)
{
	const unsigned int room = min(report->tasks.count, KHPROF_FOLDS + run->layout.slots.count);
	unsigned int cursor = 0, task_count = 0, state_count, moment_count;
	struct khprof_state_report *states = NULL;
	struct khprof_moment *moments = NULL;
	struct khprof_task_report *tasks;
	struct khprof_cpu_counts *sum;
	struct khprof_reader reader;
	int err = -ENOMEM;

	if (report->tasks.stride > PAGE_SIZE || report->states.stride > PAGE_SIZE ||
	    report->waits.stride > PAGE_SIZE || report->samples.stride > PAGE_SIZE ||
	    report->ticks.stride > PAGE_SIZE)
		return -EINVAL;
	/* One spare row receives the tasks that the caller has no room for, to count them. */
	tasks = kvmalloc_array(room + 1, sizeof(*tasks), KHPROF_GFP);
	sum = kvzalloc(sizeof(*sum), KHPROF_GFP);
	if (!tasks || !sum)
		goto out;
	khprof_reader_init(&reader);
	khprof_run_await_end(run);

	mutex_lock(&run->mutex);
	if (run->phase == KHPROF_NEW) {
		mutex_unlock(&run->mutex);
		err = -ESRCH;
		goto out;
	}
	moment_count = READ_ONCE(run->path.count);
	moments = kvmalloc_array(moment_count, sizeof(*moments), KHPROF_GFP);
	states = kvcalloc(most_state_rows(run), sizeof(*states), KHPROF_GFP);
	if (!moments || !states) {
		mutex_unlock(&run->mutex);
		goto out;
	}
	khprof_tasks_settle(run);
	khprof_report_summary(run, &reader, report);
	while (khprof_report_task(run, &reader, &cursor, &tasks[min(task_count, room)]))
		task_count++;
	state_count = describe_states(run, &reader, run->start_ns + report->wall_ns, states);
	khprof_counts_sum(run, sum);
	khprof_path_copy(run, moments, moment_count);
	mutex_unlock(&run->mutex);

	if (!KHPROF_SEES_KERNEL_LOCKS)
		report->flags |= KHPROF_REPORT_NO_KERNEL_LOCKS;
	report->owner = from_kuid_munged(current_user_ns(), run->owner);
	err = copy_rows(&report->tasks, tasks, sizeof(*tasks), min(task_count, room), task_count) ?:
		      copy_rows(&report->states, states, sizeof(*states), state_count, state_count);
	if (!err)
		err = khprof_waits_report(run, sum, report) ?:
			      copy_samples(run, moments, moment_count, &report->samples);
	if (!err && report->frozen && (report->flags & KHPROF_REPORT_ENDED))
		err = khprof_region_copy_frozen(run->frozen, u64_to_user_ptr(report->frozen));
out:
	kvfree(sum);
	kvfree(moments);
	kvfree(states);
	kvfree(tasks);
	return err;
}

/* Checks a request for the profile that @run_flag switches on, and fills in all but its rows. */
int khprof_profile_begin(struct khprof_run *run, u32 run_flag, struct khprof_profile *profile)
{
	enum khprof_phase phase;

	if (!(run->layout.flags & run_flag))
		return -ENODATA;
	if (profile->rows.stride > PAGE_SIZE)
		return -EINVAL;
	khprof_run_await_end(run);

	mutex_lock(&run->mutex);
	phase = run->phase;
	raw_spin_lock_irq(&run->lock);
	/* The end will be no earlier than anything that was reported. */
	if (phase == KHPROF_LIVE && !run->exited)
		run->last_ns = max(run->last_ns, khprof_now(run));
	profile->until_ns = run->last_ns;
	raw_spin_unlock_irq(&run->lock);
	mutex_unlock(&run->mutex);

	profile->flags = phase == KHPROF_ENDED ? KHPROF_REPORT_ENDED : 0;
	profile->lost_count = 0;
	profile->lost_ns = 0;
	return phase == KHPROF_NEW ? -ESRCH : 0;
}
