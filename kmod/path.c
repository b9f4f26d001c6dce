// SPDX-License-Identifier: GPL-2.0
/* Reads the critical path out of the tasks' pasts. path.h explains those. */
#include <linux/slab.h>
#include <linux/unistd.h>
#include <linux/vmalloc.h>

#include "note.h"
#include "path.h"
#include "quota.h"
#include "region.h"
#include "run.h"

#define MIN_PASTS 128
#define PASTS_PER_CPU 4
#define NOTES_SIZE (KHPROF_MOMENTS * sizeof(u64))

/* How much a note says about what the run was waiting for. */
enum interest {
	NOTHING,
	DEAD_END, /* a wait that never ended, or that only a person or a signal could end */
	OWN_TIMER,
	SERVING, /* a wait for a request */
	OUTSIDE_WORLD,
	WORK,
};

static enum interest interest_of(u64 note)
{
	const enum khprof_object object = khprof_note_get(OBJECT, note);
	const enum khprof_cause cause = khprof_note_get(CAUSE, note);

	if (!note)
		return NOTHING;
	if (khprof_note_is_work(note) || cause == KHPROF_CAUSE_TASK)
		return WORK;
	if (object == KHPROF_OBJECT_LISTENER || object == KHPROF_OBJECT_SERVER_LOOP)
		return SERVING;
	if (cause == KHPROF_CAUSE_UNKNOWN || object == KHPROF_OBJECT_SIGNAL ||
	    object == KHPROF_OBJECT_TERMINAL)
		return DEAD_END;
	return cause == KHPROF_CAUSE_TIMER ? OWN_TIMER : OUTSIDE_WORLD;
}

static bool holds_up(u64 note)
{
	return interest_of(note) >= OWN_TIMER && interest_of(note) != SERVING;
}

static u64 note_in(const struct khprof_path *path, unsigned int past, unsigned int moment)
{
	if (path->moments[moment].time_ns > READ_ONCE(path->pasts[past].until_ns))
		return 0;
	return READ_ONCE(path->pasts[past].notes[moment]);
}

/* The past that a note was first written in, if that is among the first @used. */
static struct khprof_past *origin_of(const struct khprof_path *path, unsigned int used, u64 note)
{
	const unsigned int index = khprof_note_get(ORIGIN, note) - 1;

	return index < used ? &path->pasts[index] : NULL;
}

/* What several tasks depended on comes first, and then what is of most interest. */
static u64 score(u64 note, u32 votes)
{
	return (u64)(holds_up(note) && votes > 1) << 48 | (u64)interest_of(note) << 32 | votes;
}

/* Returns the note that says most of what the other tasks were doing, or else @best. */
static u64 elect(const struct khprof_path *path, unsigned int used, unsigned int moment, u64 best)
{
	u64 note, highest = score(best, 1);
	struct khprof_past *origin;
	unsigned int i;

	for (i = 0; i < used; i++)
		path->pasts[i].votes = 0;
	for (i = 0; i < used; i++) {
		note = note_in(path, i, moment);
		origin = origin_of(path, used, note);
		if (origin && score(note, ++origin->votes) > highest) {
			highest = score(note, origin->votes);
			best = note;
		}
	}
	/* The tasks of this moment may all have exited, and their pasts been reused. */
	note = path->moments[moment].busiest;
	return score(note, 1) > highest ? note : best;
}

/*
 * Adds to @holdup what the other tasks that depended on it know. It was for a job if one of them was
 * in a job, and under a lock if several had waited for one.
 */
static u64 add_waiters(const struct khprof_path *path, unsigned int used, unsigned int moment,
		       u64 holdup)
{
	unsigned int i, locked = 0;

	for (i = 0; i < used; i++) {
		const u64 note = note_in(path, i, moment);

		if ((note ^ holdup) & KHPROF_NOTE_ORIGIN)
			continue;
		holdup |= note & KHPROF_NOTE_JOB;
		locked += !!(note & KHPROF_NOTE_LOCK);
	}
	return holdup | (locked > 1 ? KHPROF_NOTE_LOCK : 0);
}

static bool is_elsewhere(const struct khprof_run *run, u64 note, u64 holdup)
{
	if (khprof_home_of(run, khprof_note_get(ROW, note)) !=
	    khprof_home_of(run, khprof_note_get(ROW, holdup)))
		return true;
	if (khprof_note_get(ROW, note) != KHPROF_ROW_OUTSIDE)
		return false;
	return (note ^ holdup) & KHPROF_NOTE_ACTOR ||
	       (interest_of(holdup) == OWN_TIMER && interest_of(note) == WORK);
}

/* A task that only waits for a CPU has often just woken from a nap, as the moment's timer did. */
static unsigned int rank_as_rival(u64 note)
{
	if (interest_of(note) != WORK)
		return 0;
	return khprof_note_get(CAUSE, note) == KHPROF_CAUSE_RUNQUEUE ? 1 : 2;
}

static bool is_likelier(u64 note, u64 end_ns, const struct khprof_moment *moment)
{
	const unsigned int rank = rank_as_rival(note), best = rank_as_rival(moment->rival);

	if (!moment->rival || rank != best)
		return rank >= best;
	return rank ? end_ns > moment->rival_end_ns : end_ns < moment->rival_end_ns;
}

/*
 * Work is a likelier rival than a sleep, and the likeliest work is that which ended last. Of the
 * sleeps it is that which ended first, since heartbeats are stopped only when the rest is done.
 */
static void find_rival(const struct khprof_run *run, unsigned int used, unsigned int index)
{
	const struct khprof_path *path = &run->path;
	struct khprof_moment *moment = &path->moments[index];
	const struct khprof_past *origin = origin_of(path, used, moment->holdup);
	unsigned int i;

	moment->rival = 0;
	/* A task that others keep waking has no need to poll or spin. */
	if (origin && READ_ONCE(origin->wake_ups) >= KHPROF_FEW_WAITS)
		return;
	for (i = 0; i < used; i++) {
		const u64 note = note_in(path, i, index);
		const bool works = interest_of(note) == WORK;
		u64 end_ns = READ_ONCE(path->pasts[i].quiet_ns);

		/* A task that sleeps over and over is done only when it has exited. */
		if (!works && end_ns != READ_ONCE(path->pasts[i].until_ns))
			end_ns = U64_MAX;
		if (!holds_up(note) || !is_elsewhere(run, note, moment->holdup) ||
		    khprof_note_get(OBJECT, note) == KHPROF_OBJECT_WAKE_UP)
			continue;
		if (is_likelier(note, end_ns, moment)) {
			moment->rival = note;
			moment->rival_end_ns = end_ns;
		}
	}
}

/* A task that times out can then find the lock free, so that no wake-up names the holder. */
static bool timed_out_on_lock(u64 note)
{
	return note & KHPROF_NOTE_LOCK && khprof_note_get(CAUSE, note) == KHPROF_CAUSE_TIMER &&
	       khprof_note_get(CALL, note) == __NR_futex + 1;
}

/* Call with the run's mutex and the path's lock held. */
static void trace(struct khprof_run *run, unsigned int index)
{
	struct khprof_path *path = &run->path;
	/* Pairs with the release in khprof_past_take(). */
	const unsigned int used = smp_load_acquire(&path->used);
	const unsigned int last = READ_ONCE(path->last);
	struct khprof_moment *moment = &path->moments[index];

	moment->holdup = last <= used ? note_in(path, last - 1, index) : 0;
	moment->unawaited = !holds_up(moment->holdup);
	if (moment->unawaited)
		moment->holdup = elect(path, used, index, moment->holdup);
	else if (timed_out_on_lock(moment->holdup))
		moment->holdup = elect(path, used, index, moment->holdup) | KHPROF_NOTE_LOCK;
	moment->holdup = add_waiters(path, used, index, moment->holdup);
	find_rival(run, used, index);
}

/*
 * Brings the first @count moments up to date, and copies them to @moments unless that is NULL. Call
 * with the run's mutex held.
 */
void khprof_path_copy(struct khprof_run *run, struct khprof_moment *moments, unsigned int count)
{
	struct khprof_path *path = &run->path;
	unsigned int i;

	for (i = 0; i < count; i++) {
		spin_lock_bh(&path->lock);
		if (path->pasts)
			trace(run, i);
		if (moments)
			moments[i] = path->moments[i];
		spin_unlock_bh(&path->lock);
		cond_resched();
	}
}

static u64 since_start(const struct khprof_run *run, u64 time_ns)
{
	return time_ns == U64_MAX ? time_ns : max(time_ns, run->start_ns) - run->start_ns;
}

struct khprof_sample_report khprof_path_describe(const struct khprof_run *run,
						 const struct khprof_moment *moment)
{
	const struct khprof_actor *actors = run->names->actors;
	const u64 holdup = moment->holdup, rival = moment->rival;

	return (struct khprof_sample_report){
		.time_ns = since_start(run, moment->time_ns),
		.row = khprof_note_get(ROW, holdup),
		.cause = khprof_note_get(CAUSE, holdup),
		.flags = (holdup & KHPROF_NOTE_LOCK ? KHPROF_WAIT_LOCK : 0) |
			 (holdup & KHPROF_NOTE_JOB ? KHPROF_WAIT_IN_JOB : 0) |
			 (moment->unawaited ? KHPROF_SAMPLE_UNAWAITED : 0),
		.busiest_row = khprof_note_get(ROW, moment->busiest),
		.busiest_cause = khprof_note_get(CAUSE, moment->busiest),
		.busiest_tasks = moment->busiest_tasks,
		.running = moment->running,
		.runnable = moment->runnable,
		.io_waiting = moment->io_waiting,
		.sleeping = moment->sleeping,
		.lock_waiting = moment->lock_waiting,
		.actor = actors[khprof_note_get(ACTOR, holdup)],
		.awaited = khprof_names_awaited(run->names, holdup),
		.peers = khprof_note_get(PEERS, holdup),
		.rival_row = khprof_note_get(ROW, rival),
		.rival_cause = khprof_note_get(CAUSE, rival),
		.rival_flags = rival & KHPROF_NOTE_LOCK ? KHPROF_WAIT_LOCK : 0,
		.rival_end_ns = rival ? since_start(run, moment->rival_end_ns) : U64_MAX,
		.rival_actor = actors[khprof_note_get(ACTOR, rival)],
	};
}

static unsigned int count_pasts(const struct khprof_layout *layout)
{
	return min(clamp(PASTS_PER_CPU * nr_cpu_ids, MIN_PASTS + 0U, KHPROF_MAX_PASTS + 0U),
		   layout->slots.count);
}

static size_t pasts_size(const struct khprof_layout *layout)
{
	return count_pasts(layout) * (sizeof(struct khprof_past) + NOTES_SIZE);
}

static bool provide_notes(struct khprof_past *past, gfp_t flags)
{
	u64 *notes = READ_ONCE(past->notes) ? NULL : kzalloc(NOTES_SIZE, flags);

	if (notes && cmpxchg(&past->notes, NULL, notes))
		kfree(notes);
	return READ_ONCE(past->notes);
}

/*
 * Gives notes to the past that the task of a new @slot may take, and returns false if memory is
 * lacking. The first past is kept for the first thread, which need not have the first slot.
 */
bool khprof_path_provide(struct khprof_path *path, unsigned int slot, gfp_t flags)
{
	return slot + 1 >= path->past_count || provide_notes(&path->pasts[slot + 1], flags);
}

size_t khprof_path_cost(const struct khprof_layout *layout)
{
	return pasts_size(layout) + KHPROF_MOMENTS * sizeof(struct khprof_moment);
}

int khprof_path_create(struct khprof_run *run)
{
	struct khprof_path *path = &run->path;

	spin_lock_init(&path->lock);
	path->past_count = count_pasts(&run->layout);
	path->free = path->past_count;
	path->last = 1;
	path->newest = KHPROF_NO_MOMENT;
	path->moments = __vmalloc(KHPROF_MOMENTS * sizeof(*path->moments), KHPROF_GFP);
	path->pasts = kvcalloc(path->past_count, sizeof(*path->pasts), KHPROF_GFP);
	if (!path->moments || !path->pasts || !provide_notes(path->pasts, KHPROF_GFP))
		return -ENOMEM;
	__set_bit(0, path->taken);
	path->free--;
	path->used = 1;
	return 0;
}

static void free_pasts(struct khprof_path *path)
{
	unsigned int i;

	for (i = 0; path->pasts && i < path->past_count; i++)
		kfree(path->pasts[i].notes);
	kvfree(path->pasts);
	path->pasts = NULL;
}

/*
 * Frees the pasts, and returns the bytes freed. Call with the run's mutex held, once no probe can
 * see the run's tasks.
 */
size_t khprof_path_shrink(struct khprof_run *run)
{
	khprof_path_copy(run, NULL, READ_ONCE(run->path.count));
	free_pasts(&run->path);
	return pasts_size(&run->layout);
}

void khprof_path_free(struct khprof_run *run)
{
	free_pasts(&run->path);
	vfree(run->path.moments);
}
