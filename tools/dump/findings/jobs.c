// SPDX-License-Identifier: MIT
/*
 * The length of a run that mostly waits for requests is nobody's concern, but the latency of its
 * jobs is. Few samples fall in those jobs, so their time is shared out by the exact accounts.
 */
#include "findings/analysis.h"

static bool is_mostly_idle(const struct analysis *analysis)
{
	double idle = 0;

	for_each_row(moment, analysis->moments) {
		const struct khprof_sample_row *sample = moment->sample;

		/* The first release's samples have no program, and do not tell of jobs. */
		if (sample->program && !sample->in_job && !or_zero(sample->busiest_tasks))
			idle += moment->weight_ns;
	}
	return idle > analysis->wall_ns / 2;
}

/* The mean self time of @stage in the @count slowest jobs that have ended. */
static double in_slowest(const struct record *record, const char *stage, double count)
{
	double sum = 0, jobs = 0;

	for_each_row(job, record->jobs) {
		if (job->open || jobs >= count)
			continue;
		jobs++;
		for_each_row(row, job->stages)
			sum += strcmp(row->name, stage) ? 0 : amount(row->self_ns);
	}
	return ratio(sum, jobs);
}

/* Only the module's ticks tell how much of a part's CPU time was in jobs. */
static double share_in_jobs(const struct record *record, const struct part *part)
{
	if (all_ticks(part) > 0 && record->mode == KHPROF_MODE_MODULE)
		return fmin(ratio(part->ticks.in_jobs, all_ticks(part)), 1);
	return part->name && in_slowest(record, part->name, INFINITY) > 0;
}

/* Returns how long the part's threads waited in jobs for other threads, but not for a lock. */
static double share_by_accounts(struct analysis *analysis, struct part *part)
{
	double *held = part->held_ns, for_peers;

	take_accounts(analysis, part);
	memcpy(held, part->spent_ns, sizeof(part->held_ns));
	held[NEED_CPU] *= share_in_jobs(analysis->record, part);
	held[NEED_FREE_CPU] *= share_in_jobs(analysis->record, part);
	part->locked_ns = 0;
	for_each_row(wait, analysis->record->waits) {
		if (wait->lock && wait->waker == KHPROF_CAUSE_TASK &&
		    is_of_part(part, wait->stage, wait->program, wait->thread))
			part->locked_ns += wait_time(analysis, wait);
	}
	for_peers = fmax(held[NEED_PEER] - part->locked_ns, 0);
	held[NEED_PEER] = 0;
	part->path_ns = part->locked_ns;
	for (enum need need = 0; need < NEEDS; need++)
		part->path_ns += held[need];
	return for_peers;
}

/* A thread can work for a job without being in it. Then only the samples lead there. */
static void share_by_samples(const struct analysis *analysis, struct part *part)
{
	struct analysis whole = *analysis;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && moment->sample->in_job && moment->need < NEED_WAKE_UP) {
			part->held_ns[moment->need] += moment->weight_ns;
			part->path_ns += moment->weight_ns;
		}
	}
	if (part->path_ns <= 0)
		return;
	whole.for_jobs = false;
	take_accounts(&whole, part);
	limit_by_accounts(&whole, part);
}

static void scale_part(struct part *part, double factor)
{
	for (enum need need = 0; need < NEEDS; need++)
		part->held_ns[need] *= factor;
	part->path_ns *= factor;
	part->locked_ns *= factor;
}

void follow_jobs(struct analysis *analysis)
{
	const struct record *record = analysis->record;
	struct part *waiter = analysis->parts.row;
	double total = 0, longest = 0;

	if (!or_zero(record->job_count) || !is_mostly_idle(analysis))
		return;
	analysis->for_jobs = true;
	for_each_row(wait, record->waits) {
		if (or_zero(wait->job_wait_ns))
			part_of(analysis, wait->stage, wait->program, wait->thread);
	}
	for_each_row(ticks, record->cpu_ticks) {
		if (or_zero(ticks->in_jobs))
			part_of(analysis, ticks->stage, ticks->program, ticks->thread);
	}
	for_each_mutable(part, analysis->parts) {
		const double for_peers = share_by_accounts(analysis, part);

		part->rival_count = 0;
		/* The parts of the programs hold the same time again. */
		if (part == analysis->parts.row) {
			scale_part(part, 0);
			continue;
		}
		if (part->path_ns <= 0)
			share_by_samples(analysis, part);
		if (for_peers > longest) {
			longest = for_peers;
			waiter = part;
		}
		total += part->path_ns;
	}
	waiter->held_ns[NEED_PEER] = fmax(longest - total, 0);
	total += waiter->held_ns[NEED_PEER];
	/* Jobs that overlap can add up to more than the run. */
	analysis->goal_ns = fmin(total, analysis->wall_ns);
	for_each_mutable(part, analysis->parts)
		scale_part(part, ratio(analysis->goal_ns, total));
}

/* The self time of a stage in the median job: the usual number of its median span. */
static double in_typical_job(const struct record *record, const struct stage *stage)
{
	return round(ratio(amount(stage->calls), amount(record->job_count))) *
	       amount(stage->duration_ns.p50) *
	       ratio(amount(stage->self_ns), amount(stage->total_ns));
}

struct tail find_tail(struct analysis *analysis)
{
	const struct record *record = analysis->record;
	struct tail tail = { NULL };

	for_each_row(job, record->jobs) {
		if (job->open || tail.jobs >= ceil(SLOWEST_JOBS * amount(record->job_count)))
			continue;
		tail.jobs++;
		tail.wall_ns += amount(job->wall_ns);
	}
	tail.wall_ns = ratio(tail.wall_ns, tail.jobs);
	for_each_row(part, analysis->parts) {
		double slow, typical;

		if (!part->name || part->path_ns <= 0)
			continue;
		slow = in_slowest(record, part->name, tail.jobs);
		typical = in_typical_job(record, part->stage);
		if (slow > 2 * typical && slow - typical > TOGETHER * tail.wall_ns &&
		    slow - typical > tail.in_part_ns - tail.typical_ns) {
			tail.part = part;
			tail.in_part_ns = slow;
			tail.typical_ns = typical;
		}
	}
	return tail;
}
