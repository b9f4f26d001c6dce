// SPDX-License-Identifier: MIT
/*
 * Shares the wall time out among the parts and their needs. The samples of the critical path say
 * where the time went, and the exact accounts say how much of it can have gone there.
 */
#include <stdlib.h>

#include "findings/analysis.h"

bool ended_by_itself(const struct record *record)
{
	return record->status != STATUS_RUNNING && !or_zero(record->exit.signal);
}

static enum need need_at(const struct record *record, const struct khprof_sample_row *sample)
{
	const enum need need = need_of(sample->cause, sample->object);

	if (sample->cause == KHPROF_CAUSE_UNKNOWN && (sample->lock || !sample->program))
		return NEED_PEER;
	/* Sleeps that nobody has named, and that decide nothing, only pass the time. */
	if (need == NEED_TIMER && !sample->stage && (sample->unawaited || !ended_by_itself(record)))
		return NEED_REQUEST;
	return need;
}

static struct moment moment_of(struct analysis *analysis, const struct khprof_sample_row *sample)
{
	const bool is_busiest = same_name(sample->stage, sample->busiest_stage);
	struct moment moment = {
		.sample = sample,
		.time_ns = amount(sample->time_ns),
		.part = part_of(analysis, sample->stage, sample->program, sample->thread),
		.program = sample->program,
		.thread = sample->thread,
		.need = need_at(analysis->record, sample),
		.lock = sample->lock,
		.peers = amount(sample->peers),
	};

	/* The first release's samples have no peers, and can end where a thread was never woken. */
	if (!or_zero(sample->peers) && is_busiest)
		moment.peers = amount(sample->busiest_tasks);
	if (!sample->program && moment.need == NEED_PEER && or_zero(sample->busiest_tasks)) {
		moment.part = part_of(analysis, sample->busiest_stage, NULL, NULL);
		moment.need = need_of(sample->busiest_cause, NULL);
		moment.peers = amount(sample->busiest_tasks);
	}
	return moment;
}

/* Each sample stands for the time that is nearer to it than to its neighbours. */
static void weigh_moments(struct analysis *analysis)
{
	const struct critical_path *path = &analysis->record->critical_path;
	double from = amount(analysis->record->interval_start_ns);
	const double end = from + analysis->wall_ns;

	analysis->moments.row = allocated(calloc(path->samples.count, sizeof(struct moment)));
	for_each_row(sample, path->samples) {
		struct moment *moment = &analysis->moments.row[analysis->moments.count++];
		double until = end;

		*moment = moment_of(analysis, sample);
		if (analysis->moments.count < path->samples.count)
			until = fmin(fmax((moment->time_ns + amount(sample[1].time_ns)) / 2, from),
				     end);
		moment->weight_ns = until - from;
		from = until;
	}
}

static void add_up(struct analysis *analysis)
{
	for_each_mutable(part, analysis->parts) {
		part->path_ns = part->locked_ns = 0;
		memset(part->held_ns, 0, sizeof(part->held_ns));
	}
	for_each_row(moment, analysis->moments) {
		if (!moment->part)
			continue;
		moment->part->path_ns += moment->weight_ns;
		moment->part->held_ns[moment->need] += moment->weight_ns;
		if (moment->lock && moment->need < NEED_REQUEST)
			moment->part->locked_ns += moment->weight_ns;
	}
}

/* The most that the part's threads can have spent on @need, by the table of waits. */
static double limit_by_waits(const struct analysis *analysis, const struct part *part,
			     enum need need)
{
	const double asleep = amount(part->kernel.sleep_ns);
	double unfinished = asleep + amount(part->kernel.io_wait_ns);

	if (need == NEED_WAKE_UP)
		return part->spent_ns[NEED_FREE_CPU] + part->spent_ns[NEED_PEER];
	if (need >= NEED_REQUEST)
		return asleep;
	if (need != NEED_TIMER || analysis->record->status != STATUS_RUNNING)
		return part->spent_ns[need];
	/* A sleep that is still going on is not in the table of waits. */
	for (enum need other = NEED_STORAGE; other < NEEDS; other++)
		unfinished -= part->spent_ns[other];
	return part->spent_ns[need] + fmax(unfinished, 0);
}

/* That table has all of a wait that ended in an interval, even if it began long before. */
static double limit_of(const struct analysis *analysis, const struct part *part, enum need need)
{
	const double asleep = amount(part->kernel.sleep_ns), io = amount(part->kernel.io_wait_ns);
	const double limit = limit_by_waits(analysis, part, need);

	if (need < NEED_STORAGE)
		return limit;
	if (need <= NEED_MEMORY)
		return fmin(limit, io + (need == NEED_MEMORY ? asleep : 0));
	return fmin(limit, asleep + (need == NEED_WAKE_UP ? amount(part->kernel.runqueue_ns) : 0));
}

/* What the samples gave to one need in excess goes to the part's other needs that they saw. */
void limit_by_accounts(const struct analysis *analysis, struct part *part)
{
	double room[NEEDS], excess = 0, all_room = 0;

	for (enum need need = 0; need < NEEDS; need++) {
		const double limit = limit_of(analysis, part, need), held = part->held_ns[need];

		excess += fmax(held - limit, 0);
		/* No need grows to more than twice what was seen of it. */
		room[need] = need < NEED_WAKE_UP ? fmin(fmax(limit - held, 0), held) : 0;
		all_room += room[need];
		part->held_ns[need] = fmin(held, limit);
	}
	part->path_ns = 0;
	for (enum need need = 0; need < NEEDS; need++) {
		part->held_ns[need] += room[need] * fmin(ratio(excess, all_room), 1);
		part->path_ns += part->held_ns[need];
	}
}

/* The longest wait that the run did not end itself. */
static const struct khprof_wait_row *longest_own_wait(const struct record *record)
{
	const struct khprof_wait_row *longest = NULL;

	for_each_row(wait, record->waits) {
		const enum need need = need_of(wait->waker, wait->object);

		if (need >= NEED_MEMORY && need < NEED_WAKE_UP &&
		    or_zero(wait->wait_ns) > (longest ? longest->wait_ns : 0))
			longest = wait;
	}
	return longest;
}

/*
 * Shares the wall time out by the exact figures, when the samples are too few. Each part gets the
 * time of its work, and the longest wait gets at most what is left.
 */
static void share_by_accounts(struct analysis *analysis)
{
	const struct record *record = analysis->record;
	const struct khprof_wait_row *wait = longest_own_wait(record);
	struct part *sleeper;
	double work = 0;

	if (record->programs.count == 1)
		analysis->parts.row->program = record->programs.row->name;
	for_each_mutable(part, analysis->parts) {
		const uint64_t times[] = { [NEED_CPU] = part->kernel.cpu_ns,
					   [NEED_FREE_CPU] = part->kernel.runqueue_ns,
					   [NEED_STORAGE] = part->kernel.io_wait_ns };

		for (enum need need = 0; need <= NEED_STORAGE; need++) {
			part->held_ns[need] = wall_time_of(analysis, part, amount(times[need]));
			work += part->held_ns[need];
		}
	}
	for_each_mutable(part, analysis->parts) {
		for (enum need need = 0; need <= NEED_STORAGE; need++) {
			part->held_ns[need] *= fmin(ratio(analysis->wall_ns, work), 1);
			part->path_ns += part->held_ns[need];
		}
	}
	sleeper = wait ? part_of(analysis, wait->stage, NULL, NULL) : NULL;
	if (sleeper && work < analysis->wall_ns) {
		sleeper->held_ns[need_of(wait->waker, wait->object)] = analysis->wall_ns - work;
		sleeper->path_ns += analysis->wall_ns - work;
	}
}

void follow_path(struct analysis *analysis)
{
	if (analysis->record->critical_path.samples.count < FEWEST_SAMPLES) {
		share_by_accounts(analysis);
	} else {
		weigh_moments(analysis);
		add_up(analysis);
		for_each_mutable(part, analysis->parts) {
			if (part->path_ns > NOTABLE * analysis->wall_ns)
				weigh_rivals(analysis, part);
		}
		add_up(analysis);
		if (is_from(analysis->record, KHPROF_SOURCE_PROCFS))
			add_close_rivals(analysis);
	}
	for_each_mutable(part, analysis->parts) {
		if (part->path_ns > NEGLIGIBLE * analysis->wall_ns)
			take_accounts(analysis, part);
		limit_by_accounts(analysis, part);
	}
}

/* The cause that stands for each need in a root. */
static enum khprof_cause cause_of(const struct analysis *analysis, const struct part *part,
				  enum need need)
{
	const struct khprof_wait_row *wait = longest_wait(analysis, part, need);
	static const enum khprof_cause causes[NEEDS] = {
		[NEED_CPU] = KHPROF_CAUSE_CPU,	       [NEED_FREE_CPU] = KHPROF_CAUSE_RUNQUEUE,
		[NEED_STORAGE] = KHPROF_CAUSE_STORAGE, [NEED_TIMER] = KHPROF_CAUSE_TIMER,
		[NEED_WAKE_UP] = KHPROF_CAUSE_TASK,    [NEED_PEER] = KHPROF_CAUSE_TASK,
	};

	return wait ? wait->waker : causes[need];
}

struct roots find_roots(const struct record *record)
{
	struct roots roots = { 0 };
	struct analysis analysis;

	if (module_lacks_a_time(record) || record->critical_path.samples.count < FEWEST_SAMPLES)
		return roots;
	gather_parts(&analysis, record);
	follow_path(&analysis);
	roots.row = allocated(calloc(analysis.parts.count * NEEDS, sizeof(*roots.row)));
	for_each_mutable(part, analysis.parts) {
		part->held_ns[NEED_CPU] *= 1 - taken_share(record);
		for (enum need need = 0; need < NEEDS; need++) {
			if (part->held_ns[need] >= 1 &&
			    part->path_ns > NEGLIGIBLE * analysis.wall_ns)
				roots.row[roots.count++] =
					(struct root){ part->name, part->program, part->role,
						       cause_of(&analysis, part, need),
						       as_figure(part->held_ns[need]) };
		}
	}
	analysis_free(&analysis);
	return roots;
}
