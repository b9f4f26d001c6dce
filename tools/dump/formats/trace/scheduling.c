// SPDX-License-Identifier: MIT
/*
 * Draws each thread's scheduling states, and who woke it. The record has only the intervals off the
 * CPU, so a thread is drawn as running only where no such interval can be missing.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "formats/trace/parts.h"

#define CATEGORY "scheduling"

struct scheduling {
	struct trace *trace;
	uint64_t from_ns; /* the ring has every interval that ended since this time */
	bool complete; /* from from_ns on, each thread's state is known throughout */
	struct intervals running;
	struct intervals runnable;
};

/* One thread's row of scheduling states, as far as it has been drawn. */
struct lane {
	struct thread *thread;
	struct track track;
	uint64_t drawn_ns;
	bool on_cpu; /* the thread is known to be on a CPU at drawn_ns */
	uint64_t cpu;
};

static void count_slice(struct scheduling *scheduling, struct intervals *intervals,
			const struct slice *slice)
{
	add_interval(scheduling->trace, intervals,
		     (struct interval){ .start_ns = slice->start_ns, .end_ns = slice->end_ns });
}

static void run_until(struct scheduling *scheduling, const struct lane *lane, uint64_t end_ns)
{
	const struct slice slice = { lane->track, CATEGORY, "running", lane->drawn_ns, end_ns };

	if (!lane->on_cpu || lane->thread->shared || end_ns <= lane->drawn_ns)
		return;
	begin_slice(scheduling->trace, &slice);
	add_figure(scheduling->trace, "cpu", lane->cpu);
	end_slice(scheduling->trace, &slice);
	count_slice(scheduling, &scheduling->running, &slice);
}

static struct lane begin_lane(struct scheduling *scheduling, struct thread *thread)
{
	const uint64_t start_ns = thread->task ? thread->task->start_ns : KHPROF_UNKNOWN;

	thread->has_switches = true;
	return (struct lane){ thread, scheduling_track(scheduling->trace, thread),
			      MAX(or_zero(start_ns), scheduling->from_ns), known(start_ns),
			      KHPROF_UNKNOWN };
}

static void end_lane(struct scheduling *scheduling, const struct lane *lane)
{
	const struct record *record = scheduling->trace->record;
	const struct task *task = lane->thread->task;
	const uint64_t end_ns = task ? figure_add(task->start_ns, task->wall_ns) : KHPROF_UNKNOWN;

	/* An interval that is still going on is not in the ring yet. */
	if (end_ns > LATEST_NS || lane->thread->shared || record->interval_start_ns ||
	    (record->status == STATUS_RUNNING && task->alive))
		scheduling->complete = false;
	else
		run_until(scheduling, lane, end_ns);
}

static void write_sleep(struct trace *trace, struct slice slice, const struct task_switch *row)
{
	if (row->waker == KHPROF_CAUSE_STORAGE)
		slice.name = "waiting for storage";
	else
		slice.name = row->lock ? "waiting for a lock" : "sleeping";
	begin_slice(trace, &slice);
	add_text(trace, "stage", row->stage);
	add_text(trace, "waker", cause_names[row->waker]);
	add_text(trace, "waker_stage", row->waker_stage);
	if (row->waker == KHPROF_CAUSE_TASK && !row->waker_stage)
		add_text(trace, "waker_thread", thread_name(trace, row->waker_tid));
	add_figure(trace, "waker_tid", row->waker_tid);
	end_slice(trace, &slice);
}

/* Perfetto draws an arrow from the end of a slice, so the wake-up gets one of its own. */
static struct slice write_wake_up(struct trace *trace, const struct task_switch *row)
{
	struct thread *waker = thread_of(trace, row->waker_tid, row->pid);
	const struct slice slice = { scheduling_track(trace, waker), "wake-up", "wake-up",
				     row->woken_ns, row->woken_ns };

	begin_slice(trace, &slice);
	end_slice(trace, &slice);
	return slice;
}

static void write_runnable(struct scheduling *scheduling, const struct slice *slice,
			   const struct task_switch *row)
{
	struct trace *trace = scheduling->trace;
	struct slice wake_up;
	uint64_t arrow = 0;

	if (row->slept && row->waker == KHPROF_CAUSE_TASK && or_zero(row->waker_tid) &&
	    !slice->async) {
		wake_up = write_wake_up(trace, row);
		arrow = write_arrow_tail(trace, &wake_up);
	} else if (slice->start_ns == slice->end_ns) {
		return;
	}
	begin_slice(trace, slice);
	add_text(trace, "stage", row->stage);
	end_slice(trace, slice);
	if (arrow)
		write_arrow_head(trace, arrow, &wake_up, slice);
	count_slice(scheduling, &scheduling->runnable, slice);
}

/*
 * @first marks the thread's first switch, which may have begun before the ring's oldest row ended.
 */
static void write_switch(struct scheduling *scheduling, struct lane *lane,
			 const struct task_switch *row, bool first)
{
	struct slice slice = { .track = lane->track,
			       .category = CATEGORY,
			       .start_ns = row->left_ns,
			       .end_ns = row->woken_ns,
			       .async = !first && row->left_ns < lane->drawn_ns };

	run_until(scheduling, lane, row->left_ns);
	if (row->slept)
		write_sleep(scheduling->trace, slice, row);
	slice.name = "runnable";
	slice.start_ns = row->woken_ns;
	slice.end_ns = row->back_ns;
	write_runnable(scheduling, &slice, row);

	scheduling->complete &= !slice.async;
	lane->on_cpu = !row->unfinished && !slice.async;
	lane->drawn_ns = slice.async ? MAX(lane->drawn_ns, row->back_ns) : row->back_ns;
	lane->cpu = row->cpu;
}

static void write_lanes(struct scheduling *scheduling, const struct intervals *rows)
{
	struct trace *trace = scheduling->trace;
	struct lane lane = { 0 };

	for_each_row(interval, *rows) {
		const struct task_switch *row = interval->row;
		const bool first = !lane.thread || begins_group(rows, interval);

		if (first)
			lane = begin_lane(scheduling, thread_of(trace, row->tid, row->pid));
		write_switch(scheduling, &lane, row, first);
		if (interval + 1 == rows->row + rows->count || begins_group(rows, interval + 1))
			end_lane(scheduling, &lane);
	}
	/* A task that has no switch in the timeline never left its CPU. */
	for_each_row(task, trace->record->tasks) {
		struct thread *thread;

		if (or_zero(task->folded)) {
			scheduling->complete = false;
			continue;
		}
		thread = thread_of(trace, task->tid, task->pid);
		if (thread->has_switches)
			continue;
		lane = begin_lane(scheduling, thread);
		end_lane(scheduling, &lane);
	}
}

static void write_switches(struct trace *trace)
{
	const struct timeline *timeline = &trace->record->timeline;
	struct scheduling scheduling = { trace, timeline->switches.dropped ? LATEST_NS : 0, true };
	const uint64_t left_out = trace->left_out;
	struct intervals rows = { 0 };

	for_each_row(row, timeline->switches.kept) {
		const bool in_order = row->left_ns <= row->woken_ns &&
				      row->woken_ns <= row->back_ns;

		add_interval(trace, &rows,
			     (struct interval){ row->tid, row->left_ns,
						in_order ? row->back_ns : KHPROF_UNKNOWN, row });
		scheduling.from_ns = MIN(scheduling.from_ns, row->back_ns);
	}
	scheduling.complete = trace->left_out == left_out;
	sort_intervals(&rows);
	write_lanes(&scheduling, &rows);
	free(rows.row);

	if (scheduling.complete) {
		write_overlap(trace, &scheduling.running, scheduling.from_ns, CATEGORY, "running",
			      "threads");
		write_overlap(trace, &scheduling.runnable, scheduling.from_ns, CATEGORY, "runnable",
			      "threads");
	}
	free(scheduling.running.row);
	free(scheduling.runnable.row);
}

/* Without switches, a thread's totals are all that there is to show. */
static void write_lifetime(struct trace *trace, const struct task *task)
{
	struct thread *thread = thread_of(trace, task->tid, task->pid);
	const struct slice slice = { scheduling_track(trace, thread),
				     "thread",
				     "lifetime",
				     task->start_ns,
				     figure_add(task->start_ns, task->wall_ns),
				     thread->shared };

	if (!drawable(trace, slice.end_ns))
		return;
	begin_slice(trace, &slice);
	add_kernel(trace, &task->kernel);
	end_slice(trace, &slice);
}

void trace_scheduling(struct trace *trace)
{
	const struct record *record = trace->record;

	if (record->timeline.switches.kept.count) {
		write_switches(trace);
		return;
	}
	for_each_row(task, record->tasks) {
		if (!or_zero(task->folded) && known(task->start_ns) && known(task->wall_ns))
			write_lifetime(trace, task);
	}
}
