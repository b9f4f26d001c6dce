// SPDX-License-Identifier: GPL-2.0
/*
 * A sleeper's notes are *open*, with no cause, until it is woken. Two kinds of wake-up do not pass
 * on the waker's whole past, and only *lend* its notes for the length of the wait:
 *
 *  - A lock orders no work. What its holder did earlier did not hold the waiter up.
 *  - A *tie*, where the sleeper and the waker went their own ways and then arrived nearly together.
 *    That is seldom chance: it is how joining a thread looks that was just told to stop. The
 *    waker's past may then be reported as a rival.
 */
#include <linux/sched/signal.h>

#include "clock.h"
#include "lookup.h"
#include "note.h"
#include "pasts.h"
#include "process_table.h"
#include "sleeps.h"
#include "waits.h"

/* In a tie, the waits are under one part in so many of the time since the pasts parted. */
#define TIE_PARTS 10

static unsigned int newest_moment(const struct khprof_path *path)
{
	/* Pairs with add_moment(). */
	return smp_load_acquire(&path->newest);
}

/* Walks from the newest moment to the oldest. The timer may be moving one, so it counts too. */
#define for_each_moment_back(index, left, path)                  \
	for (left = KHPROF_MOMENTS, index = newest_moment(path); \
	     left && index != KHPROF_NO_MOMENT;                  \
	     left--, index = READ_ONCE((path)->moments[index].older))

static u64 time_of(const struct khprof_path *path, unsigned int index)
{
	return READ_ONCE(path->moments[index].time_ns);
}

/* Takes the past that has been free for longest, more or less. Returns its number, or 0. */
static unsigned int take_past(struct khprof_run *run)
{
	struct khprof_path *path = &run->path;
	/* Only so many have notes; see khprof_path_provide(). */
	const unsigned int count = min(path->past_count, run->provided + 1);
	unsigned int index;

	if (!path->free)
		return 0;
	index = find_next_zero_bit(path->taken, count, path->next);
	if (index >= count)
		index = find_first_zero_bit(path->taken, count);
	if (index >= count)
		return 0;
	__set_bit(index, path->taken);
	WRITE_ONCE(path->free, path->free - 1);
	path->next = index + 1;
	return index + 1;
}

/*
 * Gives the task a past if one is free. It starts as a copy of that of @from, which is the current
 * task or NULL. Call with the task's and the run's locks held.
 */
void khprof_past_take(struct khprof_task *t, const struct khprof_task *from)
{
	struct khprof_path *path = &t->run->path;
	const struct khprof_past *earlier = from ? khprof_past_of(from) : NULL;
	const unsigned int number = t->task == path->first_thread ? 1 : take_past(t->run);
	struct khprof_past *past;
	unsigned int i;

	if (number == 1)
		path->first_thread = NULL;
	WRITE_ONCE(t->origin, number && earlier ? READ_ONCE(from->origin) : number);
	if (!number)
		return;
	past = &path->pasts[number - 1];
	for (i = 0; i < KHPROF_MOMENTS; i++)
		WRITE_ONCE(past->notes[i], earlier ? READ_ONCE(earlier->notes[i]) : 0);
	WRITE_ONCE(past->until_ns, U64_MAX);
	WRITE_ONCE(past->quiet_ns, U64_MAX);
	past->slack_ns = 0;
	past->waits = 0;
	WRITE_ONCE(past->wake_ups, 0);
	/* Pairs with trace(), which must not read a past that was never filled. */
	smp_store_release(&path->used, max_t(unsigned int, path->used, number));
	/* Pairs with khprof_past_of(): the task may be waking another just now. */
	smp_store_release(&t->past, number);
}

/* Call with the task's and the run's locks held. */
void khprof_past_give_up(struct khprof_task *t)
{
	struct khprof_path *path = &t->run->path;
	struct khprof_past *past = khprof_past_of(t);
	const u64 now = khprof_now(t->run);

	if (!past)
		return;
	WRITE_ONCE(past->until_ns, now);
	if ((READ_ONCE(t->task->flags) & (PF_EXITING | PF_SIGNALED)) == PF_EXITING)
		WRITE_ONCE(past->quiet_ns, now);
	if (t->past != 1 && t->past != path->last) {
		__clear_bit(t->past - 1, path->taken);
		WRITE_ONCE(path->free, path->free + 1);
	}
	WRITE_ONCE(t->past, 0);
	t->past_is_open = false;
	WRITE_ONCE(t->origin, 0);
}

/* The current task is ending @run, or its registered process. It need not be in the run. */
void khprof_past_end_run(struct khprof_run *run)
{
	const struct khprof_task *t;
	unsigned long flags;

	raw_spin_lock_irqsave(&run->lock, flags);
	t = khprof_lookup(current);
	if (t && t->run == run && t->past)
		WRITE_ONCE(run->path.last, t->past);
	raw_spin_unlock_irqrestore(&run->lock, flags);
}

/* The current task, @t, ends its process. The other threads are killed, and may exit after it. */
void khprof_past_end_process(struct khprof_task *t)
{
	struct khprof_run *run = t->run;

	raw_spin_lock(&run->lock);
	if (t->process != KHPROF_NO_ROW)
		khprof_life_at(run->processes, t->process)->last_past = t->past;
	raw_spin_unlock(&run->lock);
	if (task_tgid(current) == READ_ONCE(run->process))
		khprof_past_end_run(run);
}

/*
 * The past that @waker, the current task, passes on. Any thread can be the last of its process and
 * tell the parent, but the parent was waiting for the one that ended the process.
 */
static const struct khprof_past *past_offered(const struct khprof_task *waker)
{
	struct khprof_run *run = waker->run;
	unsigned int number = 0;

	if ((current->flags & (PF_EXITING | PF_SIGNALED)) == (PF_EXITING | PF_SIGNALED)) {
		raw_spin_lock(&run->lock);
		number = khprof_life_at(run->processes, waker->process)->last_past;
		raw_spin_unlock(&run->lock);
	}
	return number ? &run->path.pasts[number - 1] : khprof_past_of(waker);
}

/* Whether two pasts are one from this note back. */
static bool are_one(u64 a, u64 b)
{
	return a && !((a ^ b) & (KHPROF_NOTE_ORIGIN | KHPROF_NOTE_BORROWED));
}

static bool is_tie(const struct khprof_path *path, const struct khprof_past *own,
		   const struct khprof_past *other, u64 now)
{
	unsigned int i, left;

	if (own->waits >= KHPROF_FEW_WAITS || READ_ONCE(other->wake_ups) >= KHPROF_FEW_WAITS)
		return false;
	for_each_moment_back(i, left, path) {
		if (are_one(own->notes[i], READ_ONCE(other->notes[i])))
			break;
		if (time_of(path, i) + TIE_PARTS * own->slack_ns < now)
			return true;
	}
	return false;
}

static void take_over(const struct khprof_path *path, struct khprof_past *own,
		      const struct khprof_past *other)
{
	unsigned int i, left;

	for_each_moment_back(i, left, path) {
		const u64 mine = READ_ONCE(own->notes[i]), theirs = READ_ONCE(other->notes[i]);

		if (are_one(mine, theirs))
			break;
		if (khprof_note_get(CAUSE, theirs))
			WRITE_ONCE(own->notes[i], theirs | (mine & KHPROF_NOTE_JOB));
	}
	own->slack_ns = 0;
	own->waits = 0;
}

/* Whether a note is of the task's present wait, which began at @began_ns. */
static bool is_of_wait(const struct khprof_task *t, u64 note, u64 time_ns, u64 began_ns)
{
	if (note & KHPROF_NOTE_BORROWED || khprof_note_get(ORIGIN, note) != t->past ||
	    (note ^ t->sleep.note) & KHPROF_NOTE_CALL)
		return false;
	if (khprof_note_get(CAUSE, note) == KHPROF_CAUSE_TIMER)
		return time_ns >= began_ns;
	return khprof_note_get(CAUSE, note) == KHPROF_CAUSE_UNKNOWN;
}

/* Lends @other, which may be NULL, for the wait. Where that has no note, the path has a dead end. */
static void borrow(const struct khprof_task *t, const struct khprof_past *other, u64 began_ns)
{
	const struct khprof_path *path = &t->run->path;
	struct khprof_past *own = khprof_past_of(t);
	unsigned int i, left;

	for_each_moment_back(i, left, path) {
		const u64 mine = READ_ONCE(own->notes[i]);
		const u64 theirs = (other ? READ_ONCE(other->notes[i]) : 0) ?: mine;

		if (is_of_wait(t, mine, time_of(path, i), began_ns))
			WRITE_ONCE(own->notes[i], theirs | KHPROF_NOTE_BORROWED |
							  (mine & KHPROF_NOTE_JOB) |
							  (t->sleep.note & KHPROF_NOTE_LOCK));
		/* A moment takes time to make, so the first one before the wait may be of it. */
		if (time_of(path, i) < began_ns)
			break;
	}
}

/* Marks what the task has got from other tasks since @since_ns as having come through a lock. */
static void mark_lock(const struct khprof_task *t, u64 since_ns)
{
	const struct khprof_path *path = &t->run->path;
	struct khprof_past *own = khprof_past_of(t);
	unsigned int i, left;

	for_each_moment_back(i, left, path) {
		const u64 note = READ_ONCE(own->notes[i]);

		if (time_of(path, i) < since_ns)
			break;
		if (note && khprof_note_get(ORIGIN, note) != t->past)
			WRITE_ONCE(own->notes[i], note | KHPROF_NOTE_LOCK);
	}
}

/* A signal that cuts a wait short is not what the wait was for, unless it tells of an exit. */
static bool is_interrupted(const struct khprof_task *t)
{
	return task_sigpending(t->task) && !(current->flags & PF_EXITING) &&
	       khprof_note_get(OBJECT, t->sleep.note) != KHPROF_OBJECT_SIGNAL;
}

static void follow(struct khprof_task *t, const struct khprof_task *waker)
{
	const struct khprof_past *other = past_offered(waker);
	const bool found_lock = khprof_sleep_finds_lock(t, waker);
	const u64 began_ns = khprof_sleep_began_ns(t), now = khprof_now(t->run);
	struct khprof_path *path = &t->run->path;
	struct khprof_past *own = khprof_past_of(t);

	if (!own) {
		if (!other || !READ_ONCE(path->free))
			return;
		raw_spin_lock(&t->run->lock);
		khprof_past_take(t, waker);
		raw_spin_unlock(&t->run->lock);
		if (t->past && t->sleep.note & KHPROF_NOTE_LOCK)
			mark_lock(t, began_ns);
		return;
	}
	if (other && !(t->sleep.note & KHPROF_NOTE_LOCK)) {
		own->slack_ns += now - min(now, khprof_sleep_kept_since(waker, began_ns));
		own->waits++;
		WRITE_ONCE(own->wake_ups, min(own->wake_ups + 1, KHPROF_FEW_WAITS));
		if (!is_tie(path, own, other, now))
			take_over(path, own, other);
	}
	borrow(t, other, began_ns);
	if (found_lock)
		mark_lock(t, t->sleep.word_ns);
	/* After a tie the next wake-up must come here again, to add to the slack. */
	if (!other || !own->waits || t->sleep.note & KHPROF_NOTE_LOCK)
		WRITE_ONCE(t->origin, READ_ONCE(waker->origin));
}

/* @waker, the current task, is waking @t, whose past is not the same. Call with interrupts off. */
void khprof_past_follow(struct khprof_task *t, const struct khprof_task *waker)
{
	/* A task that wakes itself may have interrupts on. */
	if (t == waker)
		return;
	raw_spin_lock(&t->lock);
	/* A wait for storage or memory is that, whoever ends it. */
	if (t->task && t->doing == KHPROF_FIELD_SLEEP_NS &&
	    !khprof_note_get(CAUSE, t->sleep.note)) {
		if (is_interrupted(t))
			t->past_is_open = false;
		else
			follow(t, waker);
	}
	raw_spin_unlock(&t->lock);
}

/*
 * The task is coming on to this CPU after a sleep, and its open notes get their cause. If a task
 * woke it, or the CPU was idle, they are only the time that waking takes. Call with t->lock held.
 */
void khprof_past_close(struct khprof_task *t)
{
	const enum khprof_cause cause = khprof_note_get(CAUSE, khprof_wait_note(t, true));
	const struct khprof_path *path = &t->run->path;
	struct khprof_past *own = khprof_past_of(t);
	unsigned int i, left;

	t->past_is_open = false;
	for_each_moment_back(i, left, path) {
		u64 note = READ_ONCE(own->notes[i]);
		const bool queued = khprof_note_get(CAUSE, note) == KHPROF_CAUSE_RUNQUEUE;

		if (khprof_note_get(ORIGIN, note) == t->past && !(note & KHPROF_NOTE_BORROWED)) {
			if (!khprof_note_get(CAUSE, note))
				note = khprof_note_with_cause(note, cause);
			if (khprof_note_get(CAUSE, note) == KHPROF_CAUSE_TASK ||
			    (queued && is_idle_task(current) && time_of(path, i) >= t->left_ns))
				note = khprof_note_with_object(note, KHPROF_OBJECT_WAKE_UP);
			WRITE_ONCE(own->notes[i], note);
		}
		if (time_of(path, i) < t->left_ns)
			break;
	}
}
