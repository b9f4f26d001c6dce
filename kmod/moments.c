// SPDX-License-Identifier: GPL-2.0
/*
 * The timer's period grows with the run, and old moments are dropped where they are densest, so a
 * run of any length has KHPROF_MOMENTS of them. The newest stay close together, for those who look
 * at an interval of a long run.
 */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/random.h>

#include "clock.h"
#include "compat.h"
#include "moments.h"
#include "note.h"
#include "pasts.h"
#include "sleeps.h"
#include "slots.h"
#include "waits.h"

#define MIN_PERIOD_NS NSEC_PER_MSEC
#define PERIODS_PER_AGE 128
#define MAX_PERIOD_NS (100 * NSEC_PER_MSEC)
/* Noting one task takes about a hundredth of this. */
#define MIN_PERIOD_PER_TASK_NS (10 * NSEC_PER_USEC)
#define TIMER_PREEMPTION_NS (100 * NSEC_PER_USEC)
/* The newest moments are never dropped. */
#define RECENT (KHPROF_MOMENTS / 4)
/* Sleepers give up their pasts when fewer than one part in so many are free. */
#define SPARE_PARTS 8

/*
 * Whether the task lost its CPU just now to the kernel thread that is making this moment. That
 * happens where soft timers run in a thread, and the task should count as running.
 */
static bool preempted_by_timer(const struct khprof_task *t)
{
	return t->doing == KHPROF_FIELD_RUNQUEUE_NS && t->cpu == raw_smp_processor_id() &&
	       current->flags & PF_KTHREAD && !is_idle_task(current) && !t->slept &&
	       khprof_now(t->run) - t->left_ns < TIMER_PREEMPTION_NS;
}

/* Returns a note of what the task is doing now. Call with t->lock held. */
static u64 observe(struct khprof_task *t)
{
	const u64 place = khprof_place_note(t, t->context);

	if (t->doing == KHPROF_FIELD_CPU_NS)
		return khprof_running_note(t);
	if (preempted_by_timer(t))
		return place | khprof_note(CAUSE, KHPROF_CAUSE_CPU);
	if (t->doing == KHPROF_DOING_UNKNOWN)
		return place;
	/* A wait for a lock that has timed out goes on as soon as the task has looked. */
	if (t->doing == KHPROF_FIELD_SLEEP_NS && khprof_woken_ns(t) &&
	    t->sleep.note & KHPROF_NOTE_LOCK &&
	    khprof_note_get(CAUSE, khprof_wait_note(t, true)) == KHPROF_CAUSE_TIMER)
		return place | t->sleep.note;
	if (t->doing == KHPROF_FIELD_RUNQUEUE_NS || khprof_woken_ns(t))
		return place | khprof_note(CAUSE, t->throttled ? KHPROF_CAUSE_THROTTLED :
								 KHPROF_CAUSE_RUNQUEUE);
	khprof_sleep_look_for_server(t);
	return place | t->sleep.note;
}

static u16 *at_work_in(struct khprof_run *run, u64 note)
{
	const unsigned int row = khprof_home_of(run, khprof_note_get(ROW, note));

	if (row != KHPROF_ROW_OUTSIDE)
		return &run->path.at_work[row];
	return &run->path.at_work[KHPROF_WORD_ROW_MASK + 1 +
				  run->names->programs[khprof_note_get(ACTOR, note)]];
}

static void count_task(struct khprof_run *run, struct khprof_moment *moment, u64 note)
{
	const enum khprof_cause cause = khprof_note_get(CAUSE, note);
	u16 *at_work = at_work_in(run, note);

	if (!khprof_note_is_work(note)) {
		moment->sleeping++;
		moment->lock_waiting += !!(note & KHPROF_NOTE_LOCK);
		return;
	}
	moment->running += cause == KHPROF_CAUSE_CPU;
	moment->runnable += cause == KHPROF_CAUSE_RUNQUEUE || cause == KHPROF_CAUSE_THROTTLED;
	moment->io_waiting += cause == KHPROF_CAUSE_STORAGE;
	moment->sleeping += cause == KHPROF_CAUSE_MEMORY;
	if (*at_work < U16_MAX && ++*at_work > moment->busiest_tasks) {
		moment->busiest_tasks = *at_work;
		moment->busiest = note;
	}
}

/* Whether the task is in a wait that need not ever end. */
static bool is_parked(u64 note)
{
	return !khprof_note_is_work(note) && khprof_note_get(OBJECT, note) != KHPROF_OBJECT_TIMER;
}

/*
 * Where there are more tasks than pasts, those at work get them. A task that is waiting for another
 * has least to lose, since it will take over that one's past. Call with t->lock held.
 */
static void share_out_pasts(struct khprof_task *t, u64 note)
{
	struct khprof_run *run = t->run;

	if (!t->past && khprof_note_is_work(note)) {
		raw_spin_lock(&run->lock);
		khprof_past_take(t, NULL);
		run->path.unfollowed_tasks += !t->past && !t->unfollowed;
		t->unfollowed |= !t->past;
		raw_spin_unlock(&run->lock);
	} else if (t->past > 1 && t->past_is_open && is_parked(note) &&
		   READ_ONCE(run->path.free) < run->path.past_count / SPARE_PARTS) {
		raw_spin_lock(&run->lock);
		khprof_past_give_up(t);
		raw_spin_unlock(&run->lock);
	}
}

/* Call with t->lock held. */
static void note_task(struct khprof_task *t, unsigned int index)
{
	const u64 note = observe(t);
	struct khprof_past *past;

	count_task(t->run, &t->run->path.moments[index], note);
	share_out_pasts(t, note);
	past = khprof_past_of(t);
	if (!past)
		return;
	WRITE_ONCE(past->notes[index], note | khprof_note(ORIGIN, t->past));
	WRITE_ONCE(past->quiet_ns, is_parked(note) ? t->left_ns : U64_MAX);
	WRITE_ONCE(t->origin, t->past);
	if (t->doing == KHPROF_FIELD_SLEEP_NS || t->doing == KHPROF_FIELD_IO_WAIT_NS)
		t->past_is_open = true;
}

static u64 with_peers(struct khprof_run *run, u64 note)
{
	return (note & ~KHPROF_NOTE_PEERS) |
	       khprof_note(PEERS, min_t(u32, *at_work_in(run, note), khprof_note_max(PEERS)));
}

static void note_tasks(struct khprof_run *run, unsigned int index)
{
	struct khprof_path *path = &run->path;
	struct khprof_moment *moment = &path->moments[index];
	unsigned int i, used;

	memset(path->at_work, 0, run->layout.stage_rows.count * sizeof(*path->at_work));
	memset(&path->at_work[KHPROF_WORD_ROW_MASK + 1], 0, KHPROF_ACTORS * sizeof(*path->at_work));
	for_each_set_bit(i, run->live, run->layout.slots.count) {
		struct khprof_task *t = khprof_task_at(run, i);
		unsigned long flags;

		/* Pairs with claim_slot(): a live slot's lock has been initialised. */
		smp_rmb();
		raw_spin_lock_irqsave(&t->lock, flags);
		if (t->task)
			note_task(t, index);
		raw_spin_unlock_irqrestore(&t->lock, flags);
	}
	/* Pairs with the release in khprof_past_take(). */
	used = smp_load_acquire(&path->used);
	for (i = 0; i < used; i++) {
		u64 note = READ_ONCE(path->pasts[i].notes[index]);

		/* If a wake-up has just replaced the note, it does without its peers. */
		if (note)
			cmpxchg(&path->pasts[i].notes[index], note, with_peers(run, note));
	}
	if (moment->busiest)
		moment->busiest = with_peers(run, moment->busiest);
}

/*
 * Takes an old moment out of the list, and returns it. The search goes round, and stops at the first
 * whose neighbours are no further apart than on average. Moment 0 is the oldest, and stays.
 */
static unsigned int drop_moment(struct khprof_path *path)
{
	struct khprof_moment *moments = path->moments;
	unsigned int index = path->thinned, left;
	u64 most_ns;

	most_ns = 2 * (moments[path->recent].time_ns - moments[0].time_ns) /
		  (KHPROF_MOMENTS - RECENT - 1);
	for (left = KHPROF_MOMENTS;; left--, index = moments[index].newer) {
		if (!index || index == path->recent)
			index = moments[0].newer;
		if (!left ||
		    moments[moments[index].newer].time_ns - moments[moments[index].older].time_ns <=
			    most_ns)
			break;
	}
	WRITE_ONCE(moments[moments[index].newer].older, moments[index].older);
	moments[moments[index].older].newer = moments[index].newer;
	path->thinned = moments[index].newer;
	return index;
}

/* Adds a moment that has no notes yet, and returns it. */
static unsigned int add_moment(struct khprof_run *run)
{
	struct khprof_path *path = &run->path;
	const unsigned int index = path->count < KHPROF_MOMENTS ? path->count : drop_moment(path);
	/* Pairs with the release in khprof_past_take(). */
	const unsigned int used = smp_load_acquire(&path->used);
	u64 now = khprof_now(run);
	unsigned int i;

	for (i = 0; i < used; i++)
		WRITE_ONCE(path->pasts[i].notes[index], 0);
	if (path->count) {
		/* The clocks of different CPUs may disagree a little. */
		now = max(now, path->moments[path->newest].time_ns);
		path->moments[path->newest].newer = index;
	}
	path->moments[index] = (struct khprof_moment){ .time_ns = now, .older = path->newest };
	if (path->count >= RECENT)
		path->recent = path->moments[path->recent].newer;
	WRITE_ONCE(path->count, min(path->count + 1, KHPROF_MOMENTS + 0U));
	/* Pairs with newest_moment(), in pasts.c. */
	smp_store_release(&path->newest, index);
	return index;
}

/* The next moment is one period away on average, but random, so as not to keep step with a loop. */
static ktime_t choose_time(const struct khprof_run *run)
{
	const u64 now = ktime_get_ns();
	const u64 tasks = bitmap_weight(run->live, run->layout.slots.count);
	const u64 period = max(tasks * MIN_PERIOD_PER_TASK_NS,
			       clamp_t(u64, (now - run->monotonic_ns) / PERIODS_PER_AGE,
				       MIN_PERIOD_NS, MAX_PERIOD_NS));

	return now + period / 2 + mul_u64_u32_shr(period, get_random_u32(), 32);
}

static enum hrtimer_restart on_moment(struct hrtimer *timer)
{
	struct khprof_run *run = container_of(timer, struct khprof_run, path.timer);

	spin_lock(&run->path.lock);
	note_tasks(run, add_moment(run));
	spin_unlock(&run->path.lock);
	hrtimer_set_expires(timer, choose_time(run));
	return HRTIMER_RESTART;
}

void khprof_moments_start(struct khprof_run *run)
{
	/* Soft, since a walk over many tasks is too long to keep interrupts off for. */
	hrtimer_setup(&run->path.timer, on_moment, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	hrtimer_start(&run->path.timer, choose_time(run), HRTIMER_MODE_ABS_SOFT);
}

void khprof_moments_stop(struct khprof_run *run)
{
	hrtimer_cancel(&run->path.timer);
}
