// SPDX-License-Identifier: MIT
/*
 * With wake-ups, the path is the past of the thread that ended the run, as in the module. Where
 * that leads nowhere, and always without wake-ups, a note is elected. The thread that holds a run
 * up seldom waits for another, so without wake-ups it is the one that was least often found waiting.
 */
#include "capture/stock/path.h"

#include <stdio.h>
#include <string.h>

#include "lib/snapshot/builder.h"

/* A sleep in a stage beats work only if its thread waits for others this much less often. */
#define SLEEP_WEIGHT 0.75

/* How much a note says about what the run was waiting for. */
enum interest {
	NOTHING,
	DEAD_END, /* a wait whose end is not known, or that only a person or a signal could end */
	OWN_TIMER,
	SERVING, /* a wait for a request */
	OUTSIDE_WORLD,
	WORK,
};

/* A note, with what is known of it by the run's end. */
struct verdict {
	const struct note *note; /* or NULL */
	const struct stay *stay;
	const struct sight *sight;
	enum khprof_cause cause;
	enum interest interest;
};

static bool is_work(enum khprof_cause cause)
{
	return cause == KHPROF_CAUSE_CPU || cause == KHPROF_CAUSE_RUNQUEUE ||
	       cause == KHPROF_CAUSE_STORAGE || cause == KHPROF_CAUSE_MEMORY;
}

static enum interest interest_of(enum khprof_cause cause, const struct sight *sight)
{
	if (is_work(cause) || cause == KHPROF_CAUSE_TASK)
		return WORK;
	if (sight_is_of(sight, "listener") || sight_is_of(sight, "server-loop"))
		return SERVING;
	if (cause == KHPROF_CAUSE_UNKNOWN || sight_is_of(sight, "signal") ||
	    sight_is_of(sight, "terminal"))
		return DEAD_END;
	return cause == KHPROF_CAUSE_TIMER ? OWN_TIMER : OUTSIDE_WORLD;
}

static struct verdict judge_note(const struct note *note)
{
	static const struct sight awake;
	const struct stay *stay = note ? note->stay : NULL;
	struct verdict verdict = { note, stay, &awake };

	if (!stay || stay->spot->row == KHPROF_ROW_UNATTRIBUTED)
		return (struct verdict){ .sight = &awake };
	verdict.cause = stay->cause;
	if (!verdict.cause) {
		verdict.sight = spot_presume(stay->spot, &stay->sight,
					     stay->waker.cause == KHPROF_CAUSE_TASK);
		verdict.cause = cause_of_sleep(&stay->waker, verdict.sight);
	}
	verdict.interest = interest_of(verdict.cause, verdict.sight);
	/* Another note has what such a sleep was waiting for. */
	if (verdict.cause == KHPROF_CAUSE_TASK)
		verdict.interest = DEAD_END;
	return verdict;
}

static bool holds_up(const struct verdict *verdict)
{
	return verdict->interest >= OWN_TIMER && verdict->interest != SERVING;
}

/* Counts, for each thread, the moments at which it was not waiting for another. */
static void count_engagements(const struct moments *moments)
{
	for_each_row(instant, *moments) {
		for_each_row(note, instant->notes) {
			const struct verdict verdict = judge_note(note);
			struct past *past = note->stay->thread->past;

			past->noted++;
			past->engaged += holds_up(&verdict);
			if (holds_up(&verdict))
				past->engaged_until_ns = instant->time_ns;
		}
	}
}

static double score_without_wakers(const struct verdict *verdict)
{
	const struct member_thread *thread = verdict->stay->thread;
	const struct past *past = thread->past;
	const double engaged = (double)past->engaged / past->noted;

	if (verdict->interest == WORK)
		return WORK + engaged;
	/* Sleeps outside any span are mostly those of a runtime's own threads. */
	if (verdict->interest == OWN_TIMER && verdict->stay->spot->row != KHPROF_ROW_OUTSIDE)
		return WORK + SLEEP_WEIGHT * engaged;
	/* Of the threads that wait, a parent says least, and a process's first thread most. */
	if (sight_is_of(verdict->sight, "child") || sight_is_of(verdict->sight, "signal"))
		return verdict->interest;
	return verdict->interest + (thread == thread->process->first_thread ? 0.5 : 0.25);
}

/* What several threads depended on comes first, and then what is of most interest. */
static double score(const struct family *family, const struct verdict *verdict)
{
	if (!verdict->note)
		return 0;
	if (family->source != KHPROF_SOURCE_TRACEPOINTS)
		return score_without_wakers(verdict);
	return (holds_up(verdict) && verdict->note->waiters ? WORK + 1 : 0) + verdict->interest +
	       verdict->note->waiters / (UINT16_MAX + 1.0);
}

static struct verdict elect(const struct family *family, const struct instant *instant,
			    struct verdict best)
{
	for_each_row(note, instant->notes) {
		const struct verdict verdict = judge_note(note);

		if (score(family, &verdict) > score(family, &best))
			best = verdict;
	}
	return best;
}

/* Whether two threads are at work in one stage, or outside any span in one program. */
static bool is_same_place(const struct spot *a, const struct spot *b)
{
	return a->row == b->row &&
	       (a->row != KHPROF_ROW_OUTSIDE || !strcmp(a->program, b->program));
}

static uint64_t at_work_in(const struct instant *instant, const struct spot *spot)
{
	uint64_t count = 0;

	for_each_row(note, instant->notes)
		count += is_same_place(note->stay->spot, spot) && is_work(judge_note(note).cause);
	return count;
}

static const char *stage_at(const struct filling *filling, const struct spot *spot)
{
	return filling->stages[spot->row] ?: "";
}

static void count_threads(const struct filling *filling, const struct instant *instant,
			  struct khprof_sample_row *sample)
{
	const struct spot *counted = NULL;

	for_each_row(note, instant->notes) {
		const struct verdict verdict = judge_note(note);
		const struct spot *spot = note->stay->spot;
		uint64_t peers;

		sample->running += verdict.cause == KHPROF_CAUSE_CPU;
		sample->runnable += verdict.cause == KHPROF_CAUSE_RUNQUEUE;
		sample->io_waiting += verdict.cause == KHPROF_CAUSE_STORAGE;
		sample->sleeping += !is_work(verdict.cause) || verdict.cause == KHPROF_CAUSE_MEMORY;
		sample->lock_waiting += verdict.sight->lock;
		if (!is_work(verdict.cause) || (counted && is_same_place(counted, spot)))
			continue;
		counted = spot;
		peers = at_work_in(instant, spot);
		if (peers > sample->busiest_tasks) {
			sample->busiest_tasks = peers;
			sample->busiest_stage = stage_at(filling, spot);
			sample->busiest_cause = verdict.cause;
		}
	}
}

static bool is_elsewhere(const struct verdict *rival, const struct verdict *holdup)
{
	const struct spot *a = rival->stay->spot, *b = holdup->stay->spot;

	if (a->row != KHPROF_ROW_OUTSIDE || b->row != KHPROF_ROW_OUTSIDE)
		return a->row != b->row;
	return a != b || (holdup->interest == OWN_TIMER && rival->interest == WORK);
}

/* When the thread had last had anything to do, or NEVER if it still had at the run's end. */
static uint64_t end_of(const struct verdict *verdict)
{
	const struct member_thread *thread = verdict->stay->thread;

	if (!thread->process->row.alive && thread->end_ns < thread->process->row.exit_ns)
		return thread->end_ns;
	if (verdict->interest == WORK && thread->past->engaged_until_ns < thread->left_ns)
		return thread->left_ns;
	return thread->process->row.alive || thread != thread->process->first_thread ?
		       NEVER :
		       thread->end_ns;
}

static unsigned int rank_as_rival(const struct verdict *verdict)
{
	if (verdict->interest != WORK)
		return 0;
	return verdict->cause == KHPROF_CAUSE_RUNQUEUE ? 1 : 2;
}

/* Work is a likelier rival than a sleep. Of work it is what ended last, and of sleeps the first. */
static bool is_likelier(const struct verdict *rival, const struct verdict *best)
{
	if (!best->note || rank_as_rival(rival) != rank_as_rival(best))
		return !best->note || rank_as_rival(rival) > rank_as_rival(best);
	return rank_as_rival(rival) ? end_of(rival) > end_of(best) : end_of(rival) < end_of(best);
}

/* A thread that often waits for others neither polls nor spins, and nobody does so for it. */
static bool may_be_rival(const struct family *family, const struct verdict *rival,
			 const struct verdict *holdup)
{
	const struct past *its = rival->stay->thread->past, *path = holdup->stay->thread->past;

	if (family->source == KHPROF_SOURCE_TRACEPOINTS)
		return path->wake_ups < FEW_WAITS;
	return (double)its->engaged / its->noted >= SLEEP_WEIGHT * path->engaged / path->noted;
}

static void add_rival(const struct filling *filling, const struct instant *instant,
		      const struct verdict *holdup, struct khprof_sample_row *sample)
{
	struct verdict best = { NULL };

	for_each_row(note, instant->notes) {
		const struct verdict rival = judge_note(note);

		if (holds_up(&rival) && !rival.stay->is_wake_up && is_elsewhere(&rival, holdup) &&
		    may_be_rival(filling->family, &rival, holdup) && is_likelier(&rival, &best))
			best = rival;
	}
	if (!best.note)
		return;
	sample->rival_stage = stage_at(filling, best.stay->spot);
	sample->rival_program = best.stay->spot->program;
	sample->rival_thread = best.stay->spot->thread;
	sample->rival_cause = best.cause;
	sample->rival_end_ns = khprof_minus(end_of(&best), filling->start_ns);
}

const char *call_in_snapshot(struct khprof_snapshot *snapshot, const struct sight *sight)
{
	char name[sizeof(KHPROF_CALL_PREFIX) + 10];

	if (!sight->call)
		return "";
	snprintf(name, sizeof(name), KHPROF_CALL_PREFIX "%u", sight->call - 1);
	return khprof_keep_text(snapshot, name);
}

static void add_holdup(const struct filling *filling, const struct instant *instant, uint32_t link,
		       struct khprof_sample_row *sample)
{
	const bool has_wakers = filling->family->source == KHPROF_SOURCE_TRACEPOINTS;
	struct verdict holdup = judge_note(link ? &instant->notes.row[(link & LINK_NOTE) - 1] :
						  NULL);
	const struct member_thread *thread;

	/* A wait that a thread ended, and for which that one has no note, was the time of waking. */
	sample->unawaited = !holds_up(&holdup) && holdup.cause != KHPROF_CAUSE_TASK;
	if (!holds_up(&holdup))
		holdup = elect(filling->family, instant, holdup);
	if (!holdup.note)
		return;
	thread = holdup.stay->thread;
	if (!has_wakers)
		sample->unawaited = holdup.interest != WORK &&
				    thread != thread->process->first_thread &&
				    holdup.stay->spot->row == KHPROF_ROW_OUTSIDE;
	sample->stage = stage_at(filling, holdup.stay->spot);
	sample->program = holdup.stay->spot->program;
	sample->thread = holdup.stay->spot->thread;
	sample->call = call_in_snapshot(filling->snapshot, holdup.sight);
	sample->object = holdup.stay->is_wake_up ? "wake-up" : holdup.sight->object ?: "";
	sample->cause = holdup.cause;
	sample->peers = at_work_in(instant, holdup.stay->spot);
	sample->lock = link & LINK_LOCK || holdup.sight->lock || holdup.note->lock_waiters > 1 ||
		       (!has_wakers && sample->lock_waiting > sample->running + sample->runnable);
	add_rival(filling, instant, &holdup, sample);
}

void path_add_samples(const struct filling *filling, const struct moments *moments,
		      const struct member_thread *last)
{
	const bool has_wakers = filling->family->source == KHPROF_SOURCE_TRACEPOINTS;
	struct khprof_snapshot *snapshot = filling->snapshot;

	count_engagements(moments);
	for (size_t i = 0; i < moments->count; i++) {
		const struct instant *instant = &moments->row[i];
		struct khprof_sample_row sample = {
			"",
			"",
			"",
			"",
			"",
			"",
			"",
			"",
			"",
			"",
			.time_ns = khprof_minus(instant->time_ns, filling->start_ns),
			.peers = KHPROF_UNKNOWN,
			.rival_end_ns = KHPROF_UNKNOWN,
		};

		if (sample.time_ns > snapshot->run.row->wall_ns)
			break;
		count_threads(filling, instant, &sample);
		add_holdup(filling, instant, has_wakers && last ? last->past->links[i] : 0,
			   &sample);
		khprof_append_copy(snapshot, samples, sample);
	}
}
