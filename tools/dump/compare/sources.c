// SPDX-License-Identifier: MIT
#include "compare/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/timestamp.h"
#include "compare/traits.h"

struct start start_of(const struct record *record, size_t number)
{
	return (struct start){ number, parse_time_us(record->started_at), (double)record->wall_ns,
			       by_keyhog(record), or_zero(record->experiment_ns) };
}

static int by_age(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return (a->record > b->record) - (a->record < b->record);
}

/* Whether each side's nth run began before either side's next. */
static bool took_turns(const struct design *design, const struct start *a, const struct start *b)
{
	const size_t count = design->count[SIDE_A];

	if (count < 2 || count != design->count[SIDE_B])
		return false;
	for (size_t i = 1; i < count; i++) {
		if (a[i - 1].time_us >= b[i].time_us || b[i - 1].time_us >= a[i].time_us)
			return false;
	}
	return true;
}

/* Turns that were cut short, or that have lost a record, still spread the load over both sides. */
static bool mostly_took_turns(const struct design *design)
{
	const size_t size = design_size(design), first_b = design->count[SIDE_A];
	size_t handovers = 0;

	for (size_t i = 0; i < size; i++) {
		const bool ends_side = i + 1 == first_b || i + 1 == size;

		handovers += ends_side ? design->order[i] + 1 < size :
					 design->order[i] + 1 != design->order[i + 1];
	}
	return handovers > 2 && handovers + 2 >= size / 2;
}

void sources_order(struct design *design, struct start *starts, struct record *memory)
{
	const size_t size = design_size(design), first_b = design->count[SIDE_A];
	size_t *order = record_alloc(memory, size, sizeof(*order));

	qsort(starts, first_b, sizeof(*starts), by_age);
	qsort(starts + first_b, size - first_b, sizeof(*starts), by_age);
	for (size_t a = 0, b = first_b, next = 0; next < size; next++) {
		if (b == size || (a < first_b && by_age(&starts[a], &starts[b]) < 0))
			order[a++] = next;
		else
			order[b++] = next;
	}
	design->order = order;
	design->paired = took_turns(design, starts, starts + first_b);
	design->interleaved = design->paired || mostly_took_turns(design);
}

/* A run keeps its start and its length under any name, and in any format. */
static int by_run(const struct start *a, const struct start *b)
{
	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return (a->wall_ns > b->wall_ns) - (a->wall_ns < b->wall_ns);
}

static int by_run_and_worth(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	return by_run(a, b) ?: a->by_keyhog - b->by_keyhog ?: by_age(a, b);
}

static int by_run_alone(const void *left, const void *right)
{
	return by_run(left, right);
}

/* Moves the best record of each run but the experiments to the front, and returns their number. */
static size_t keep_distinct(struct start *starts, size_t count)
{
	size_t kept = 0;

	qsort(starts, count, sizeof(*starts), by_run_and_worth);
	for (size_t i = 0; i < count; i++) {
		if (!starts[i].experiment && (!kept || by_run(&starts[i], &starts[kept - 1])))
			starts[kept++] = starts[i];
	}
	return kept;
}

static size_t count_experiments(const struct start *starts, size_t count)
{
	size_t experiments = 0;

	for (size_t i = 0; i < count; i++)
		experiments += starts[i].experiment;
	return experiments;
}

/* @first is the number of the side's first record. */
static void keep_paths(struct sources *sources, const bool *wanted, size_t first)
{
	size_t kept = 0;

	for (size_t i = 0; i < sources->paths.count; i++) {
		if (wanted[first + i])
			sources->paths.row[kept++] = sources->paths.row[i];
	}
	sources->paths.count = kept;
}

/* A run that both sides have is evidence for neither. Only a side that has no other keeps it. */
struct copies sources_drop_copies(struct sources sources[SIDES], struct start *starts)
{
	const size_t first_b = sources[SIDE_A].paths.count;
	const size_t size = first_b + sources[SIDE_B].paths.count;
	struct start *const runs[SIDES] = { starts, starts + first_b };
	const size_t experiments = count_experiments(starts, size);
	const size_t count[SIDES] = { keep_distinct(runs[SIDE_A], first_b),
				      keep_distinct(runs[SIDE_B], size - first_b) };
	struct copies copies = { .within = size - experiments - count[SIDE_A] - count[SIDE_B],
				 .experiments = experiments };
	bool *wanted = allocated(calloc(size, sizeof(*wanted)));

	for (int side = 0; side < SIDES; side++) {
		size_t own = 0;

		for (const struct start *run = runs[side]; run < runs[side] + count[side]; run++) {
			wanted[run->record] = !bsearch(run, runs[!side], count[!side], sizeof(*run),
						       by_run_alone);
			own += wanted[run->record];
		}
		for (size_t i = 0; i < count[side] && !own; i++)
			wanted[runs[side][i].record] = true;
		copies.across += own ? count[side] - own : 0;
		copies.same_runs = !own && count[SIDE_A] == count[SIDE_B];
	}
	keep_paths(&sources[SIDE_A], wanted, 0);
	keep_paths(&sources[SIDE_B], wanted, first_b);
	free(wanted);
	return copies;
}
