// SPDX-License-Identifier: MIT
/*
 * Gathers each part's exact figures from the record's tables, and answers questions about one part.
 */
#include <stdlib.h>
#include <string.h>

#include "findings/analysis.h"

#define STATES (KHPROF_STATE_FAILED + 1)

static int by_name(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return strcmp(a->name, b->name);
}

struct part *part_named(const struct analysis *analysis, const char *name)
{
	const struct part key = { name };

	if (!name)
		return analysis->parts.row;
	return bsearch(&key, analysis->parts.row + 1, analysis->parts.count - 1, sizeof(key),
		       by_name);
}

static void add_part(struct analysis *analysis, const struct stage *stage,
		     const struct khprof_kernel *kernel, uint64_t self_ns)
{
	analysis->parts.row[analysis->parts.count++] = (struct part){
		.name = stage->name,
		.stage = stage,
		.kernel = kernel,
		.self_ns = amount(self_ns),
		.spent_ns[KHPROF_CAUSE_CPU] = amount(kernel->cpu_ns),
		.spent_ns[KHPROF_CAUSE_RUNQUEUE] = amount(kernel->runqueue_ns),
		.spent_ns[KHPROF_CAUSE_STORAGE] = amount(kernel->io_wait_ns),
	};
}

static void add_wait(const struct analysis *analysis, const struct khprof_wait_row *wait)
{
	struct part *part = part_named(analysis, wait->stage);
	struct part *waker = part_named(analysis, wait->waker_stage);
	const double ns = amount(wait->wait_ns);

	if (!part)
		return;
	part->sleeps[wait->waker] += amount(wait->count);
	/* The wait in a call such as fsync() is for storage even where the kernel calls it sleep. */
	if (wait->waker == KHPROF_CAUSE_STORAGE)
		part->spent_ns[wait->waker] = fmax(part->spent_ns[wait->waker], ns);
	else if (!is_work(wait->waker))
		part->spent_ns[wait->waker] += ns;
	if (wait->waker != KHPROF_CAUSE_TASK && wait->waker != KHPROF_CAUSE_OTHER_TASK)
		return;
	if (wait->lock) {
		part->lock_wait_ns += ns;
		part->lock_waits += amount(wait->count);
	}
	if (wait->waker != KHPROF_CAUSE_TASK || !waker)
		return;
	if (wait->lock)
		waker->lock_release_ns += ns;
	else if (waker == part)
		part->peer_wait_ns += ns;
}

void gather_parts(struct analysis *analysis, const struct record *record)
{
	static const struct stage no_stage;

	*analysis = (struct analysis){ record, amount(record->wall_ns) };
	analysis->parts.row = allocated(calloc(record->stages.count + 1, sizeof(struct part)));
	add_part(analysis, &no_stage, &record->outside, kernel_time(&record->outside));
	/* KeyHog's records have only total times. */
	for_each_row(stage, record->stages)
		add_part(analysis, stage, &stage->kernel,
			 known(stage->self_ns) ? stage->self_ns : stage->total_ns);
	qsort(analysis->parts.row + 1, record->stages.count, sizeof(struct part), by_name);

	for_each_row(wait, record->waits)
		add_wait(analysis, wait);
	for_each_row(ticks, record->cpu_ticks) {
		struct part *part = part_named(analysis, ticks->stage);

		if (part)
			part->ticks = *ticks;
	}
}

void analysis_free(struct analysis *analysis)
{
	free(analysis->parts.row);
	free(analysis->moments.row);
}

bool is_work(enum khprof_cause cause)
{
	return cause == KHPROF_CAUSE_CPU || cause == KHPROF_CAUSE_RUNQUEUE ||
	       cause == KHPROF_CAUSE_THROTTLED || cause == KHPROF_CAUSE_STORAGE;
}

bool is_idle(enum khprof_cause cause)
{
	return !is_work(cause) && cause != KHPROF_CAUSE_TASK && cause != KHPROF_CAUSE_UNKNOWN;
}

double sum_where(const double by_cause[CAUSES], bool (*wanted)(enum khprof_cause))
{
	double sum = 0;

	for (enum khprof_cause cause = 0; cause < CAUSES; cause++)
		sum += wanted(cause) ? by_cause[cause] : 0;
	return sum;
}

double own_time(const struct part *part)
{
	return sum_where(part->spent_ns, is_work) + sum_where(part->spent_ns, is_idle);
}

bool is_uniform(const struct analysis *analysis, const struct part *part)
{
	return part->name || part->path_ns >= 0.8 * analysis->wall_ns;
}

double window_start(const struct analysis *analysis, const struct part *part)
{
	return fmax(amount(part->stage->first_start_ns),
		    amount(analysis->record->interval_start_ns));
}

double window_end(const struct analysis *analysis, const struct part *part)
{
	const double end = amount(analysis->record->interval_start_ns) + analysis->wall_ns;

	return or_zero(part->stage->last_end_ns) ? fmin(amount(part->stage->last_end_ns), end) :
						   end;
}

double window(const struct analysis *analysis, const struct part *part)
{
	return fmax(window_end(analysis, part) - window_start(analysis, part), 0);
}

double wall_time_of(const struct analysis *analysis, const struct part *part, double thread_ns)
{
	const double cpus = fmax(reading(analysis->record, "affinity_cpus"), 1);
	const double threads = fmax(amount(part->stage->thread_count), 1);
	const double busiest = ratio(amount(part->stage->busiest_thread_ns),
				     amount(part->stage->total_ns));
	/* Short-lived threads follow one another, so their number overstates the parallelism. */
	const double share = fmax(fmin(busiest, 1), 1 / fmin(threads, cpus));

	if (!part->name)
		return fmin(thread_ns, analysis->wall_ns);
	return thread_ns * fmin(share, ratio(analysis->wall_ns, part->self_ns));
}

double reading(const struct record *record, const char *key)
{
	for_each_row(collector, record->collectors) {
		for_each_row(row, collector->readings) {
			if (!strcmp(row->key, key))
				return amount(row->value);
		}
	}
	return 0;
}

static double row_end(const struct khprof_state_row *row)
{
	return amount(row->start_ns) + amount(row->wall_ns);
}

/*
 * The row of states at @time_ns. A launcher stays in the state "created" while its children do the
 * work, so any other state prevails.
 */
static const struct khprof_state_row *row_at(const struct record *record, double time_ns)
{
	const struct khprof_state_row *found = NULL;

	for_each_row(row, record->states) {
		if (amount(row->start_ns) <= time_ns && time_ns <= row_end(row) &&
		    (!found || row->state != KHPROF_STATE_CREATED))
			found = row;
	}
	return found;
}

static const char *longest_state(const double ns[STATES])
{
	enum khprof_state longest = KHPROF_STATE_CREATED;

	for (enum khprof_state state = 0; state < STATES; state++) {
		if (ns[state] > ns[longest])
			longest = state;
	}
	return ns[longest] > 0 ? state_names[longest] : NULL;
}

static void add_time(const struct record *record, double time_ns, double weight, double ns[STATES])
{
	const struct khprof_state_row *row = row_at(record, time_ns);

	if (row)
		ns[row->state] += weight;
}

const char *state_of(const struct analysis *analysis, const struct part *part)
{
	const struct record *record = analysis->record;
	const int steps = 32;
	double ns[STATES] = { 0 };

	for_each_row(moment, analysis->moments) {
		if (moment->part == part)
			add_time(record, moment->time_ns, moment->weight_ns, ns);
	}
	for (int i = 0; !analysis->moments.count && i < steps; i++)
		add_time(record,
			 window_start(analysis, part) + window(analysis, part) * (i + 0.5) / steps,
			 1, ns);
	if (longest_state(ns))
		return longest_state(ns);
	/*
	 * The record no longer has rows of states for that time, so go by the totals of the states.
	 */
	for_each_row(total, record->state_totals)
		ns[total->state] += amount(total->wall_ns);
	return longest_state(ns);
}
