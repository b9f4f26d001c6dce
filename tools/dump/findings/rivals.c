// SPDX-License-Identifier: MIT
/*
 * A thread that polls or spins depends on another without a wake-up, so the kernel cannot see it.
 * What shows is a *rival*: a second chain of work beside the path, which ends when the path's part
 * does. Both are then candidates. A sleep that ends just after its rival was probably polling.
 */
#include "findings/analysis.h"

enum relation {
	UNRELATED,
	POSSIBLE,
	LIKELIER,
};

/* What is known of the part that the path was in. */
struct suspect {
	const struct part *part;
	bool declared; /* its spans say that they wait for another thread */
	bool dozes; /* it is a stage that mostly sleeps, so its work is a part of the polling */
	double end_ns;
	double last_sleep_ns;
	double lag_ns; /* how long it may take to notice that its rival is done */
};

static struct part *rival_at(struct analysis *analysis, const struct moment *moment)
{
	const struct khprof_sample_row *sample = moment->sample;

	if (sample->rival_cause == KHPROF_CAUSE_UNKNOWN)
		return NULL;
	return part_of(analysis, sample->rival_stage, sample->rival_program, sample->rival_thread);
}

/* Whether the part mostly sleeps on a timer. Samples cannot tell: they come when timers do. */
static bool dozes(const struct analysis *analysis, struct part *part)
{
	const double *spent = part->spent_ns;

	if (!part->has_accounts)
		take_accounts(analysis, part);
	return spent[NEED_TIMER] > spent[NEED_CPU] + spent[NEED_FREE_CPU] + spent[NEED_STORAGE];
}

static enum relation relate(struct analysis *analysis, const struct suspect *suspect,
			    const struct moment *moment)
{
	struct part *rival = moment->part == suspect->part ? rival_at(analysis, moment) : NULL;
	const struct khprof_sample_row *sample = moment->sample;
	const bool works = rival && need_of(sample->rival_cause, NULL) <= NEED_MEMORY &&
			   (rival == suspect->part || !dozes(analysis, rival));
	const bool sleeps = suspect->dozes || sample->cause == KHPROF_CAUSE_TIMER ||
			    moment->need == NEED_TIMER;
	const bool waits = sleeps || suspect->declared;
	double early;

	/* Only a CPU can spin, and only a timer can poll. */
	if (!rival || moment->lock || (!waits && moment->need > NEED_FREE_CPU) ||
	    (rival == suspect->part && !(sleeps && works)))
		return UNRELATED;
	/* Two stages of several threads that both held the run up are the steps of one pool. */
	if (rival != suspect->part && rival->threads > 1 && suspect->part->threads > 1 && !waits &&
	    rival->path_ns > NEGLIGIBLE * analysis->wall_ns)
		return UNRELATED;
	if (!known(sample->rival_end_ns)) {
		if (!waits || !works)
			return UNRELATED;
		return ended_by_itself(analysis->record) && !sample->unawaited ? POSSIBLE :
										 LIKELIER;
	}
	early = (sleeps && !suspect->part->name ? suspect->last_sleep_ns : suspect->end_ns) -
		(rival->name ? window_end(analysis, rival) : amount(sample->rival_end_ns));
	if (early < 0)
		return works && -early < TOGETHER * analysis->wall_ns ? POSSIBLE : UNRELATED;
	/* Without spans the order of two ends is too rough to tell a heartbeat from a slow sleeper. */
	if (early > suspect->lag_ns || (!works && !(rival->name && suspect->part->name)))
		return UNRELATED;
	/* A sleeper beside a pool is more likely one of the pool, in its next stage. */
	if (!works && suspect->part->threads > 1)
		return UNRELATED;
	return waits ? LIKELIER : POSSIBLE;
}

static struct suspect suspect_of(const struct analysis *analysis, struct part *part)
{
	struct suspect suspect = { part };

	take_accounts(analysis, part);
	suspect.declared = amount(part->stage->blocked_ns) > amount(part->stage->total_ns) / 2;
	suspect.dozes = part->name && dozes(analysis, part);
	/* A poller may have just looked when its rival ends, and a sleep may be twice the mean. */
	suspect.lag_ns = NOTABLE * analysis->wall_ns +
			 2 * ratio(part->spent_ns[NEED_TIMER], part->sleeps[NEED_TIMER]);
	for_each_row(moment, analysis->moments) {
		if (moment->part != part)
			continue;
		suspect.end_ns = moment->time_ns + moment->weight_ns;
		if (moment->sample->cause == KHPROF_CAUSE_TIMER)
			suspect.last_sleep_ns = suspect.end_ns;
	}
	if (part->name)
		suspect.end_ns = window_end(analysis, part);
	return suspect;
}

static bool has_rival(const struct part *part, const struct part *rival)
{
	for (size_t i = 0; i < part->rival_count; i++) {
		if (part->rivals[i] == rival)
			return true;
	}
	return false;
}

static void add_rival(struct part *part, const struct part *rival)
{
	if (!has_rival(part, rival) && part->rival_count < MOST_CANDIDATES)
		part->rivals[part->rival_count++] = rival;
}

static void blame_rival(struct moment *moment, struct part *rival)
{
	const struct khprof_sample_row *sample = moment->sample;

	moment->part = rival;
	moment->program = sample->rival_program;
	moment->thread = sample->rival_thread;
	moment->need = need_of(sample->rival_cause, NULL);
	moment->lock = sample->rival_lock;
	moment->peers = same_name(rival->name, sample->busiest_stage) ?
				amount(sample->busiest_tasks) :
				1;
}

static double time_beside(struct analysis *analysis, const struct suspect *suspect,
			  const struct part *rival)
{
	double sum = 0;

	for_each_row(moment, analysis->moments) {
		if (relate(analysis, suspect, moment) &&
		    (!rival || rival_at(analysis, moment) == rival))
			sum += moment->weight_ns;
	}
	return sum;
}

void weigh_rivals(struct analysis *analysis, struct part *part)
{
	const struct suspect suspect = suspect_of(analysis, part);
	double looked_at = 0;

	if (time_beside(analysis, &suspect, NULL) <= part->path_ns / 2)
		return;
	/* Looking at the rival of one moment in each negligible stretch misses no notable one. */
	for_each_row(moment, analysis->moments) {
		looked_at += moment->weight_ns;
		if (looked_at < NEGLIGIBLE * analysis->wall_ns ||
		    !relate(analysis, &suspect, moment))
			continue;
		looked_at = 0;
		if (time_beside(analysis, &suspect, rival_at(analysis, moment)) >
		    NOTABLE * analysis->wall_ns)
			add_rival(part, rival_at(analysis, moment));
	}
	for_each_mutable(moment, analysis->moments) {
		struct part *rival = rival_at(analysis, moment);

		if (relate(analysis, &suspect, moment) != LIKELIER)
			continue;
		/* Doubt about a small share of what the rival is blamed for is not worth telling. */
		if (!suspect.declared && has_rival(part, rival) && rival->path_ns <= part->path_ns)
			add_rival(rival, part);
		blame_rival(moment, rival);
	}
}

void add_close_rivals(struct analysis *analysis)
{
	double close_ns = 0;

	for_each_row(part, analysis->parts)
		close_ns = fmax(close_ns, CLOSE_FROM * part->path_ns);
	for_each_mutable(part, analysis->parts) {
		if (!part->name || part->path_ns < close_ns)
			continue;
		for_each_row(other, analysis->parts) {
			if (other != part && other->name && other->path_ns >= close_ns)
				add_rival(part, other);
		}
	}
}
