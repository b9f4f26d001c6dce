// SPDX-License-Identifier: GPL-2.0
/*
 * At each moment a timer writes a note (note.h) of what every task is doing, in one column of the
 * task's row. A sleeper's note is left *open*, since what it waits for is not yet known. The task
 * that wakes it fills its open notes from the same columns of its own row, which was filled in the
 * same way. So a chain of waits leads to whatever was at its end, and the first thread's row is the
 * critical path.
 *
 * As the run grows, so does the timer's period, and columns are used again where their moments are
 * densest.
 */
#include <asm/irq_regs.h>
#include <asm/syscall.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/sched/task_stack.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>

#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "khprof_uapi.h"
#include "note.h"
#include "path.h"
#include "quota.h"
#include "region.h"
#include "run.h"
#include "task.h"

#define MIN_PERIOD_NS NSEC_PER_MSEC
/* Noting one task takes about a hundredth of this. */
#define MIN_PERIOD_PER_TASK_NS (10 * NSEC_PER_USEC)
#define TIMER_PREEMPTION_NS (100 * NSEC_PER_USEC)
#define MIN_ROWS 128
#define ROWS_PER_CPU 4
/* The cause of an open note, and the flag of a note that came through a wait for a lock. */
#define OPEN 15
#define THROUGH_LOCK BIT(15)

static_assert(OPEN >= __KHPROF_CAUSE_COUNT);
static_assert(KHPROF_SAMPLES <= U8_MAX);

static u16 *row_of(const struct khprof_task *t)
{
	return t->path_row ? t->run->path.notes[t->path_row - 1] : NULL;
}

static unsigned int count_rows(const struct khprof_layout *layout)
{
	return min(clamp(ROWS_PER_CPU * nr_cpu_ids, MIN_ROWS + 0U, KHPROF_PATH_ROWS + 0U),
		   layout->slots.count);
}

static size_t notes_size(const struct khprof_layout *layout)
{
	return count_rows(layout) * sizeof(u16[KHPROF_SAMPLES]);
}

size_t khprof_path_cost(const struct khprof_layout *layout)
{
	return notes_size(layout);
}

/*
 * Gives a new task a row, which starts as a copy of its parent's. Call with the task's and the
 * run's locks held.
 */
void khprof_path_add(struct khprof_task *t, const struct khprof_task *parent)
{
	struct khprof_path *path = &t->run->path;
	const u16 *past = parent ? row_of(parent) : NULL;
	unsigned int row = 0;

	/* Row 0 is kept for the first thread, even after that thread has exited. */
	if (parent || t->task != path->first_thread)
		row = find_next_zero_bit(path->taken, path->row_count, 1);
	if (row >= path->row_count) {
		path->rowless_tasks++;
		return;
	}
	__set_bit(row, path->taken);
	t->path_row = row + 1;
	if (past)
		memcpy(row_of(t), past, sizeof(*path->notes));
	else
		memset(row_of(t), 0, sizeof(*path->notes));
}

/* Call with the task's and the run's locks held. */
void khprof_path_remove(struct khprof_task *t)
{
	if (t->path_row > 1)
		__clear_bit(t->path_row - 1, t->run->path.taken);
	t->path_row = 0;
	WRITE_ONCE(t->path_is_open, false);
}

static bool is_known(u16 note)
{
	return khprof_note_cause(note) != OPEN && khprof_note_cause(note) != KHPROF_CAUSE_UNKNOWN;
}

/*
 * Fills each of the task's open notes from the same column of @waker's row. Where there is no
 * waker, or its note tells nothing, @note is used. Call with t->lock held.
 */
static void fill_open_notes(struct khprof_task *t, const struct khprof_task *waker, u16 note)
{
	const u16 *from = waker ? row_of(waker) : NULL;
	u16 *row = row_of(t);
	unsigned int i;

	for (i = 0; row && i < KHPROF_SAMPLES; i++) {
		const u16 open = READ_ONCE(row[i]);
		u16 filled = from ? READ_ONCE(from[i]) : 0;

		if (khprof_note_cause(open) != OPEN)
			continue;
		if (!is_known(filled))
			filled = waker ? note : note | khprof_note_row(open);
		WRITE_ONCE(row[i], filled | (open & THROUGH_LOCK));
	}
	WRITE_ONCE(t->path_is_open, false);
}

/*
 * @t is being woken by @waker, which is the current task, or if that is NULL by the cause in @note.
 * Call with interrupts off.
 */
void khprof_path_follow(struct khprof_task *t, const struct khprof_task *waker, u16 note)
{
	raw_spin_lock(&t->lock);
	fill_open_notes(t, waker, note);
	raw_spin_unlock(&t->lock);
}

/*
 * The task is back on a CPU. Notes that are still open were taken while its wake-up was under way,
 * so they count as waiting for a CPU. Call with t->lock held.
 */
void khprof_path_close(struct khprof_task *t)
{
	fill_open_notes(t, NULL, khprof_note(KHPROF_CAUSE_RUNQUEUE, 0));
}

/*
 * Whether the task lost its CPU just now to the kernel thread that is taking this sample. That
 * happens where soft timers run in a thread, and the task should count as running.
 */
static bool preempted_by_timer(const struct khprof_task *t)
{
	return t->doing == KHPROF_FIELD_RUNQUEUE_NS && t->cpu == raw_smp_processor_id() &&
	       current->flags & PF_KTHREAD && !is_idle_task(current) && !t->slept &&
	       khprof_now(t->run) - t->left_ns < TIMER_PREEMPTION_NS;
}

/* Returns a note of what the task is doing now. Call with t->lock held. */
static u16 observe(const struct khprof_task *t)
{
	const u32 row = khprof_stage_row(t->run, t->context);

	if (t->doing == KHPROF_FIELD_CPU_NS)
		return khprof_note(KHPROF_CAUSE_CPU, khprof_account_stage(t));
	if (preempted_by_timer(t))
		return khprof_note(KHPROF_CAUSE_CPU, row);
	if (t->doing == KHPROF_DOING_UNKNOWN)
		return 0;
	if (t->doing == KHPROF_FIELD_RUNQUEUE_NS || READ_ONCE(t->woken_ns))
		return khprof_note(t->throttled ? KHPROF_CAUSE_THROTTLED : KHPROF_CAUSE_RUNQUEUE,
				   row);
	if (t->for_storage)
		return khprof_note(KHPROF_CAUSE_STORAGE, row);
	return khprof_note(OPEN, row) | (t->for_lock ? THROUGH_LOCK : 0);
}

static void count_task(struct khprof_path *path, struct khprof_sample_report *sample, u16 note)
{
	const unsigned int cause = khprof_note_cause(note), row = khprof_note_row(note);

	if (cause == OPEN || cause == KHPROF_CAUSE_UNKNOWN) {
		sample->sleeping++;
		sample->lock_waiting += !!(note & THROUGH_LOCK);
		return;
	}
	sample->running += cause == KHPROF_CAUSE_CPU;
	sample->runnable += cause == KHPROF_CAUSE_RUNQUEUE || cause == KHPROF_CAUSE_THROTTLED;
	sample->io_waiting += cause == KHPROF_CAUSE_STORAGE;
	if (path->active[row] < U16_MAX && ++path->active[row] > sample->busiest_tasks) {
		sample->busiest_tasks = path->active[row];
		sample->busiest_row = row;
		sample->busiest_cause = cause;
	}
}

static void take_sample(struct khprof_run *run, unsigned int column)
{
	struct khprof_path *path = &run->path;
	struct khprof_sample_report *sample = &path->samples[column];
	unsigned int i;

	*sample = (struct khprof_sample_report){ .time_ns = max(khprof_now(run), run->start_ns) -
							    run->start_ns };
	memset(path->active, 0, run->layout.stage_rows.count * sizeof(*path->active));
	/* Clear the column first, so that a wake-up during the walk finds no stale note in it. */
	for_each_set_bit(i, path->taken, path->row_count)
		WRITE_ONCE(path->notes[i][column], 0);
	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = &run->tasks[i];
		unsigned long flags;

		/* Pairs with claim_slot(): a live slot's lock has been initialised. */
		smp_rmb();
		raw_spin_lock_irqsave(&t->lock, flags);
		if (t->task) {
			const u16 note = observe(t);

			count_task(path, sample, note);
			if (row_of(t))
				WRITE_ONCE(row_of(t)[column], note);
			if (row_of(t) && khprof_note_cause(note) == OPEN)
				WRITE_ONCE(t->path_is_open, true);
		}
		raw_spin_unlock_irqrestore(&t->lock, flags);
	}
}

static u64 time_of(const struct khprof_path *path, unsigned int position)
{
	return path->samples[path->order[position]].time_ns;
}

/*
 * Returns the column for a new sample, and makes it the newest. That is an unused column, or else
 * the one whose loss leaves the shortest time between its neighbours.
 */
static unsigned int take_column(struct khprof_path *path)
{
	unsigned int i, position = 1, column;

	if (path->sample_count < KHPROF_SAMPLES) {
		path->order[path->sample_count] = path->sample_count;
		return path->sample_count++;
	}
	for (i = 2; i < KHPROF_SAMPLES - 1; i++) {
		if (time_of(path, i + 1) - time_of(path, i - 1) <
		    time_of(path, position + 1) - time_of(path, position - 1))
			position = i;
	}
	column = path->order[position];
	memmove(&path->order[position], &path->order[position + 1], KHPROF_SAMPLES - 1 - position);
	path->order[KHPROF_SAMPLES - 1] = column;
	return column;
}

/* The next moment is one period away on average, but random, so as not to keep step with a loop. */
static ktime_t choose_moment(const struct khprof_run *run)
{
	const u64 now = ktime_get_ns();
	const u64 tasks = bitmap_weight(run->live, run->layout.slots.count);
	const u64 period = max3((u64)MIN_PERIOD_NS, tasks * MIN_PERIOD_PER_TASK_NS,
				(now - run->monotonic_ns) / KHPROF_SAMPLES);

	return now + period / 2 + mul_u64_u32_shr(period, get_random_u32(), 32);
}

static enum hrtimer_restart on_moment(struct hrtimer *timer)
{
	struct khprof_run *run = container_of(timer, struct khprof_run, path.timer);

	spin_lock(&run->path.lock);
	take_sample(run, take_column(&run->path));
	spin_unlock(&run->path.lock);
	hrtimer_set_expires(timer, choose_moment(run));
	return HRTIMER_RESTART;
}

/* Counts a timer interrupt of the current task, by where it found the task's CPU time going. */
void khprof_path_tick(const struct khprof_task *t)
{
	struct khprof_cpu_counts *own = khprof_counts_of(&t->run->counts, smp_processor_id());
	struct khprof_tick_report *ticks = &own->ticks[khprof_account_stage(t)];
	struct pt_regs *interrupted = get_irq_regs();

	if (!interrupted || in_serving_softirq())
		return;
	if (user_mode(interrupted))
		khprof_add_own(ticks->user, 1);
	else if (current->flags & PF_IO_WORKER ||
		 syscall_get_nr(current, task_pt_regs(current)) >= 0)
		khprof_add_own(ticks->syscall, 1);
	else
		khprof_add_own(ticks->fault, 1);
}

int khprof_path_create(struct khprof_run *run)
{
	struct khprof_path *path = &run->path;

	spin_lock_init(&path->lock);
	/* Soft, since a walk over many tasks is too long to keep interrupts off for. */
	hrtimer_setup(&path->timer, on_moment, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	path->row_count = count_rows(&run->layout);
	path->notes = __vmalloc(notes_size(&run->layout), KHPROF_GFP | __GFP_ZERO);
	return path->notes ? 0 : -ENOMEM;
}

void khprof_path_start(struct khprof_run *run)
{
	hrtimer_start(&run->path.timer, choose_moment(run), HRTIMER_MODE_ABS_SOFT);
}

void khprof_path_stop(struct khprof_run *run)
{
	hrtimer_cancel(&run->path.timer);
}

/* Copies the first thread's notes, which are the critical path, into the samples. */
static void copy_first_row(struct khprof_path *path)
{
	unsigned int i;

	for (i = 0; path->notes && i < path->sample_count; i++) {
		const u16 note = READ_ONCE(path->notes[0][i]);
		const unsigned int cause = khprof_note_cause(note);

		path->samples[i].row = khprof_note_row(note);
		path->samples[i].cause = cause == OPEN ? KHPROF_CAUSE_UNKNOWN : cause;
		path->samples[i].flags = note & THROUGH_LOCK ? KHPROF_WAIT_LOCK : 0;
	}
}

/*
 * Frees the notes, and returns the bytes freed. Call with the run's mutex held, once no probe can
 * see the run's tasks.
 */
size_t khprof_path_shrink(struct khprof_run *run)
{
	copy_first_row(&run->path);
	vfree(run->path.notes);
	run->path.notes = NULL;
	return notes_size(&run->layout);
}

void khprof_path_free(struct khprof_run *run)
{
	vfree(run->path.notes);
}

/*
 * Copies the samples to @rows, which has room for KHPROF_SAMPLES, and returns how many there are.
 * Call with the run's mutex held.
 */
unsigned int khprof_path_describe(struct khprof_run *run, struct khprof_sample_report *rows)
{
	struct khprof_path *path = &run->path;
	unsigned int count;

	spin_lock_bh(&path->lock);
	copy_first_row(path);
	count = path->sample_count;
	memcpy(rows, path->samples, count * sizeof(*rows));
	spin_unlock_bh(&path->lock);
	return count;
}
