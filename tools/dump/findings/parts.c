// SPDX-License-Identifier: MIT
/* Divides a run into parts, and says where in the run a part lies. */
#include <stdlib.h>

#include "findings/analysis.h"

#define DIGITS "0123456789"
#define STATES (KHPROF_STATE_FAILED + 1)
/* As many as the module has names for. Any more in a file count as one. */
#define MOST_THREAD_PARTS 512

static const struct stage no_stage;

static int by_name(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static struct part *add_part(struct analysis *analysis, const struct stage *stage,
			     const struct khprof_kernel *kernel, uint64_t self_ns)
{
	struct part *part = &analysis->parts.row[analysis->parts.count++];

	*part = (struct part){ stage->name, .stage = stage, .kernel = *kernel,
			       .self_ns = amount(self_ns), .threads = amount(stage->thread_count) };
	return part;
}

void gather_parts(struct analysis *analysis, const struct record *record)
{
	const bool is_sampled = record->source &&
				record->critical_path.samples.count >= FEWEST_SAMPLES;
	struct record *estimate = is_sampled ? estimate_new(record) : NULL;

	*analysis = (struct analysis){ estimate ?: record, estimate, amount(record->wall_ns),
				       .goal_ns = amount(record->wall_ns) };
	analysis->parts.row = allocated(
		calloc(1 + record->stages.count + MOST_THREAD_PARTS, sizeof(struct part)));
	add_part(analysis, &no_stage, &record->outside, kernel_time(&record->outside));
	/* KeyHog's first format has only total times. */
	for_each_row(stage, record->stages)
		add_part(analysis, stage, &stage->kernel,
			 known(stage->self_ns) ? stage->self_ns : stage->total_ns);
	qsort(analysis->parts.row + 1, record->stages.count, sizeof(struct part), by_name);
}

void analysis_free(struct analysis *analysis)
{
	free(analysis->parts.row);
	free(analysis->moments.row);
	estimate_free(analysis->estimate);
}

bool same_role(const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

bool is_of_part(const struct part *part, const char *stage, const char *program, const char *thread)
{
	return same_name(part->name, stage) &&
	       (!part->program || same_name(part->program, program)) &&
	       (!part->role || same_role(part->role, thread));
}

struct part *part_of(struct analysis *analysis, const char *stage, const char *program,
		     const char *thread)
{
	const struct record *record = analysis->record;
	const size_t first = 1 + record->stages.count;
	struct part *parts = analysis->parts.row, *added;

	if (stage)
		return bsearch(&(struct part){ stage }, parts + 1, first - 1, sizeof(*parts),
			       by_name);
	for (size_t i = first; program && i < analysis->parts.count; i++) {
		if (!strcmp(parts[i].program, program) && same_role(parts[i].role, thread))
			return &parts[i];
	}
	if (!program || analysis->parts.count == first + MOST_THREAD_PARTS)
		return parts;
	added = add_part(analysis, &no_stage, &record->outside, kernel_time(&record->outside));
	added->program = program;
	added->role = thread;
	return added;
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
	const double window = fmax(window_end(analysis, part) - window_start(analysis, part), 0);
	const int steps = 32;
	double ns[STATES] = { 0 };

	for_each_row(moment, analysis->moments) {
		if (moment->part == part)
			add_time(record, moment->time_ns, moment->weight_ns, ns);
	}
	for (int i = 0; !analysis->moments.count && i < steps; i++)
		add_time(record, window_start(analysis, part) + window * (i + 0.5) / steps, 1, ns);
	if (longest_state(ns))
		return longest_state(ns);
	/*
	 * The record no longer has rows of states for that time, so go by the totals of the states.
	 */
	for_each_row(total, record->state_totals)
		ns[total->state] += amount(total->wall_ns);
	return longest_state(ns);
}
