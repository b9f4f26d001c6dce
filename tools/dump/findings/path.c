// SPDX-License-Identifier: MIT
/*
 * Shares the wall time out among the parts that held the run up.
 *
 * The module follows the first thread's waits to their end. That misleads where
 * the first thread was never woken, where it polled, and where it waited for one
 * thread while a slower one was already at work. This file corrects those three.
 */
#include <stdlib.h>
#include <string.h>

#include "findings/analysis.h"

#define FEWEST_SAMPLES 8
/* This share of a length of time counts as the whole of it. */
#define NEARLY_ALL 0.85
/* A stage is blamed for its whole window only if it already has this share of it on the path. */
#define FOOTHOLD 0.15
/* Starting and ending a process takes up to this long under emulation. */
#define LONGEST_EDGES_NS 600e6

double active_tasks(const struct moment *moment)
{
	const struct khprof_sample_row *sample = moment->sample;

	return amount(sample->running) + amount(sample->runnable) + amount(sample->io_waiting);
}

/* Each sample stands for the time that is nearer to it than to its neighbours. */
static void weigh_moments(struct analysis *analysis)
{
	const struct critical_path *path = &analysis->record->critical_path;
	double from = amount(analysis->record->interval_start_ns);
	const double end = from + analysis->wall_ns;

	analysis->moments.row = allocated(calloc(path->samples.count, sizeof(struct moment)));
	analysis->moments.count = 0;
	for_each_row(sample, path->samples) {
		const bool last = analysis->moments.count + 1 == path->samples.count;
		const double time = amount(sample->time_ns);
		const double until =
			last ? end : fmin(fmax((time + amount(sample[1].time_ns)) / 2, from), end);

		analysis->moments.row[analysis->moments.count++] = (struct moment){
			.sample = sample,
			.time_ns = time,
			.weight_ns = until - from,
			.part = part_named(analysis, sample->stage),
			.cause = sample->cause,
		};
		from = until;
	}
}

/* How many of a stage's threads are at work, on average, between its start and its end. */
static double density(const struct analysis *analysis, const struct part *part)
{
	return part->name ? ratio(sum_where(part->spent_ns, is_work), window(analysis, part)) : 0;
}

static bool spans(const struct analysis *analysis, const struct part *part, double time_ns)
{
	return window_start(analysis, part) <= time_ns && time_ns <= window_end(analysis, part);
}

static void blame_busiest(const struct analysis *analysis, struct moment *moment)
{
	double densest = 0.5;

	moment->part = part_named(analysis, moment->sample->busiest_stage);
	moment->cause = moment->sample->busiest_cause;
	if (amount(moment->sample->busiest_tasks) > 1 || active_tasks(moment) < 2 ||
	    (moment->part && density(analysis, moment->part) > densest))
		return;
	/*
	 * No stage had more than one active task, so the sample names whichever came first, often a
	 * heartbeat or a poller. Prefer the stage that has the most threads at work on average.
	 */
	for_each_mutable(part, analysis->parts) {
		if (density(analysis, part) > densest && spans(analysis, part, moment->time_ns)) {
			densest = density(analysis, part);
			moment->part = part;
			moment->cause = KHPROF_CAUSE_UNKNOWN;
		}
	}
}

static bool mostly_sleeps(const struct part *part)
{
	return part->name && sum_where(part->spent_ns, is_idle) > own_time(part) / 2;
}

/* The stage whose threads sleep most, or if several come close, whose sleeps are shortest. */
static struct part *likeliest_sleeper(const struct analysis *analysis)
{
	struct part *best = NULL;
	double longest = 0;

	for_each_row(part, analysis->parts)
		longest = fmax(longest,
			       wall_time_of(analysis, part, sum_where(part->spent_ns, is_idle)));
	for_each_mutable(part, analysis->parts) {
		const double idle = sum_where(part->spent_ns, is_idle);

		if (idle > 0 && wall_time_of(analysis, part, idle) >= longest / 2 &&
		    (!best || sum_where(part->sleeps, is_idle) > sum_where(best->sleeps, is_idle)))
			best = part;
	}
	return best;
}

static void resolve_dead_ends(struct analysis *analysis)
{
	struct part *sleeper = likeliest_sleeper(analysis);

	for_each_mutable(moment, analysis->moments) {
		if (is_work(moment->cause) || is_idle(moment->cause))
			continue;
		if (or_zero(moment->sample->busiest_tasks)) {
			blame_busiest(analysis, moment);
		} else {
			moment->part = sleeper;
			moment->cause = KHPROF_CAUSE_UNKNOWN;
		}
	}
}

/* The time of the tasks that hardly ever waited for a wake-up. */
static double saturated_time(const struct record *record)
{
	double sum = 0;

	for_each_row(task, record->tasks) {
		const double life = amount(kernel_time(&task->kernel));

		if (amount(task->kernel.sleep_ns) <= (1 - NEARLY_ALL) * life)
			sum += life;
	}
	return sum;
}

/* A sleeper that feeds other threads wakes one about as often as it wakes itself. */
static bool could_feed(const struct analysis *analysis, const struct part *sleeper)
{
	double handovers = 0;

	for_each_row(part, analysis->parts)
		handovers += part->sleeps[KHPROF_CAUSE_TASK] - part->lock_waits;
	return handovers >= sum_where(sleeper->sleeps, is_idle) / 2;
}

/*
 * Whether @moment finds @part asleep. Timers that are due together fire together, so a sample often
 * finds a sleeper just woken. A part that mostly sleeps therefore counts whatever the cause.
 */
static bool sleeps_in(const struct moment *moment, const struct part *part)
{
	return moment->part == part && !moment->sample->lock &&
	       (is_idle(moment->cause) || mostly_sleeps(part));
}

static struct part *most_lock_waits(const struct analysis *analysis)
{
	struct part *most = analysis->parts.row;

	for_each_mutable(part, analysis->parts) {
		if (part->lock_wait_ns > most->lock_wait_ns)
			most = part;
	}
	return most;
}

static bool was_left_open(const struct record *record, const struct part *part)
{
	for_each_row(task, record->tasks) {
		for_each_row(span, task->open_spans) {
			if (!strcmp(span->stage, part->name))
				return true;
		}
	}
	return false;
}

/*
 * Finds a pool of threads that @sleeper was polling for: one that was never short of work, and
 * whose end the sleeper noticed within two sleeps. An idle pool is stopped after the sleeper is
 * done, or never.
 */
static struct part *awaited_pool(const struct analysis *analysis, const struct part *sleeper,
				 double asleep_ns, double last_ns)
{
	const double end = sleeper->name ? window_end(analysis, sleeper) : last_ns;
	const double lag = NOTABLE * analysis->wall_ns +
			   2 * ratio(own_time(sleeper), sum_where(sleeper->sleeps, is_idle));

	for_each_mutable(pool, analysis->parts) {
		const double early = end - window_end(analysis, pool);

		if (amount(pool->stage->thread_count) >= 2 && early > 0 && early < lag &&
		    own_time(pool) + pool->lock_wait_ns + pool->peer_wait_ns >= 1.5 * asleep_ns &&
		    (!could_feed(analysis, sleeper) || pool->peer_wait_ns > pool->self_ns / 3) &&
		    !was_left_open(analysis->record, pool))
			return pool;
	}
	return NULL;
}

/*
 * If a single thread sleeps in @part while other work never pauses, the thread is taken to be
 * polling for that work, which gets the blame.
 */
static void see_through_polling(struct analysis *analysis, const struct part *part)
{
	double asleep = 0, beside_work = 0, beside_lock = 0, last = 0;
	struct part *awaited, *contended = most_lock_waits(analysis);
	bool for_work;

	if (amount(part->stage->thread_count) > 1)
		return;
	for_each_row(moment, analysis->moments) {
		if (!sleeps_in(moment, part))
			continue;
		asleep += moment->weight_ns;
		beside_work += active_tasks(moment) > is_work(moment->cause) ? moment->weight_ns :
									       0;
		beside_lock += or_zero(moment->sample->lock_waiting) ? moment->weight_ns : 0;
		last = moment->time_ns;
	}
	if (asleep <= NOTABLE * analysis->wall_ns)
		return;
	awaited = awaited_pool(analysis, part, asleep, last);
	if (!awaited && !part->name && contended->name && beside_lock >= asleep * 2 / 3)
		awaited = contended;
	for_work = beside_work >= NEARLY_ALL * asleep &&
		   (saturated_time(analysis->record) >= asleep * 2 / 3 ||
		    beside_lock >= asleep / 2 || !could_feed(analysis, part));
	for_each_mutable(moment, analysis->moments) {
		if (!sleeps_in(moment, part))
			continue;
		if (for_work && active_tasks(moment) > 0)
			blame_busiest(analysis, moment);
		if (awaited && spans(analysis, awaited, moment->time_ns) &&
		    (!for_work || !moment->part || density(analysis, moment->part) < 0.5)) {
			moment->part = awaited;
			moment->cause = KHPROF_CAUSE_UNKNOWN;
		}
	}
}

static void add_up(struct analysis *analysis)
{
	for_each_mutable(part, analysis->parts)
		part->path_ns = 0;
	for_each_row(moment, analysis->moments) {
		if (moment->part)
			moment->part->path_ns += moment->weight_ns;
	}
}

/* Whether a thread was in the stage from its start to its end without waiting for another. */
static bool is_unbroken(const struct analysis *analysis, const struct part *part)
{
	const double length = window(analysis, part);
	const double own = ratio(own_time(part), amount(part->stage->total_ns));
	const double idle = sum_where(part->spent_ns, is_idle);

	/* Stopping a heartbeat takes one of its sleeps, and does not make it the bottleneck. */
	if (mostly_sleeps(part) &&
	    part->path_ns < 4 * ratio(idle, sum_where(part->sleeps, is_idle)))
		return false;
	return part->name && part->path_ns >= FOOTHOLD * length &&
	       own * amount(part->stage->busiest_thread_ns) >= NEARLY_ALL * length;
}

/*
 * Blames an unbroken stage for its whole window: whatever else the first thread waited for
 * meanwhile, the stage could not end sooner.
 */
static void extend_unbroken_stages(struct analysis *analysis)
{
	struct part *holder = NULL;

	add_up(analysis);
	for (size_t i = analysis->moments.count; i--;) {
		struct moment *moment = &analysis->moments.row[i];

		if (holder && moment->time_ns < window_start(analysis, holder))
			holder = NULL;
		if (!holder && moment->part && is_unbroken(analysis, moment->part))
			holder = moment->part;
		if (holder && moment->part != holder && spans(analysis, holder, moment->time_ns)) {
			moment->part = holder;
			moment->cause = KHPROF_CAUSE_UNKNOWN;
		}
	}
}

/*
 * Where a stage that needs little CPU time waits for a CPU, blames the stage that crowds the CPUs.
 */
static void blame_crowds(struct analysis *analysis)
{
	for_each_mutable(moment, analysis->moments) {
		const struct part *crowd = part_named(analysis, moment->sample->busiest_stage);

		if ((moment->cause == KHPROF_CAUSE_RUNQUEUE ||
		     moment->cause == KHPROF_CAUSE_THROTTLED) &&
		    moment->part && crowd && amount(moment->sample->busiest_tasks) >= 2 &&
		    crowd->spent_ns[KHPROF_CAUSE_CPU] >
			    2 * moment->part->spent_ns[KHPROF_CAUSE_CPU])
			blame_busiest(analysis, moment);
	}
}

static bool is_at_edge(const struct moment *moment, double first_ns, double last_ns)
{
	return moment->part && !moment->part->name && is_work(moment->cause) &&
	       (moment->time_ns < first_ns || moment->time_ns > last_ns);
}

/*
 * Blames no part for the work before the first span and after the last, if that work is brief and
 * much of it is in the kernel. It is taken to be the start and exit of the process.
 */
static void set_edges_aside(struct analysis *analysis)
{
	const struct part *outside = analysis->parts.row;
	double first = INFINITY, last = 0, in_stages = 0, edges = 0;

	for_each_row(part, analysis->parts) {
		if (part->name) {
			first = fmin(first, window_start(analysis, part));
			last = fmax(last, window_end(analysis, part));
			in_stages += part->path_ns;
		}
	}
	for_each_row(moment, analysis->moments)
		edges += is_at_edge(moment, first, last) ? moment->weight_ns : 0;
	if (analysis->record->interval_start_ns || edges > LONGEST_EDGES_NS ||
	    in_stages < edges / 3 || amount(outside->ticks.user) >= 0.7 * all_ticks(outside))
		return;
	analysis->edges_ns = edges;
	for_each_mutable(moment, analysis->moments) {
		if (is_at_edge(moment, first, last))
			moment->part = NULL;
	}
}

/*
 * Shares the wall time out by the exact figures, when the samples are too few. Each part gets the
 * time of its work, and the likeliest sleeper gets at most what is left.
 */
static void share_by_accounts(struct analysis *analysis)
{
	struct part *sleeper = likeliest_sleeper(analysis);
	double work = 0;

	for_each_mutable(part, analysis->parts) {
		part->path_ns = wall_time_of(analysis, part, sum_where(part->spent_ns, is_work));
		work += part->path_ns;
	}
	for_each_mutable(part, analysis->parts)
		part->path_ns *= fmin(ratio(analysis->wall_ns, work), 1);
	if (sleeper)
		sleeper->path_ns +=
			fmin(wall_time_of(analysis, sleeper, sum_where(sleeper->spent_ns, is_idle)),
			     fmax(analysis->wall_ns - work, 0));
}

void follow_path(struct analysis *analysis)
{
	if (analysis->record->critical_path.samples.count < FEWEST_SAMPLES) {
		share_by_accounts(analysis);
		return;
	}
	weigh_moments(analysis);
	resolve_dead_ends(analysis);
	add_up(analysis);
	for_each_row(part, analysis->parts) {
		if (part->path_ns > NOTABLE * analysis->wall_ns)
			see_through_polling(analysis, part);
	}
	blame_crowds(analysis);
	extend_unbroken_stages(analysis);
	add_up(analysis);
	set_edges_aside(analysis);
	add_up(analysis);
	for_each_row(moment, analysis->moments) {
		if (moment->part && (is_work(moment->cause) || is_idle(moment->cause))) {
			moment->part->sampled_ns[moment->cause] += moment->weight_ns;
			moment->part->samples++;
		}
	}
}
