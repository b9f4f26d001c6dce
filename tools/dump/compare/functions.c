// SPDX-License-Identifier: MIT
#include "compare/functions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "compare/wording.h"
#include "formats/text/report.h"

#define FUNCTIONS_KEPT 50
#define FUNCTIONS_SHOWN 10

_Static_assert(SIDES == CALL_SIDES, "a tree has a comparison's sides");

struct sums {
	uint64_t self[SIDES];
	uint64_t total[SIDES];
	size_t open; /* how often the function is on the stack, so that recursion counts once */
};

/* Returns the sums of each function, indexed by its name's number. The caller frees the result. */
static struct sums *sum_by_name(const struct call_trees *trees, const struct call_tree *tree)
{
	struct sums *sums = allocated(calloc(trees->names->count + 1, sizeof(*sums)));

	for (struct call_walk walk = { 0 }; call_tree_step(tree, &walk);) {
		const struct call *call = &tree->calls.row[walk.at];
		struct sums *sum = &sums[call->name];

		if (!call->parent)
			continue;
		if (walk.leaving) {
			sum->open--;
			continue;
		}
		for (int side = 0; side < SIDES; side++) {
			sum->self[side] = figure_add(sum->self[side], call->own[side]);
			if (!sum->open)
				sum->total[side] = figure_add(sum->total[side], call->total[side]);
		}
		sum->open++;
	}
	return sums;
}

static double delta_of(const double means[SIDES])
{
	return means[SIDE_B] - means[SIDE_A];
}

static int by_change(const void *left, const void *right)
{
	const struct function_change *a = left, *b = right;
	const double one = fabs(delta_of(a->self)), other = fabs(delta_of(b->self));

	return one == other ? strcmp(a->name, b->name) : one > other ? -1 : 1;
}

static void list_functions(struct comparison *comparison, struct profile_change *profile)
{
	const struct call_trees *trees = comparison->trees;
	struct function_change *changes =
		allocated(calloc(trees->names->count + 1, sizeof(*changes)));
	struct sums *sums = sum_by_name(trees, profile->tree);
	size_t count = 0;

	for (size_t i = 0; i < trees->names->count; i++) {
		changes[count].name = trees->names->strings[i];
		for (int side = 0; side < SIDES; side++) {
			changes[count].self[side] = per_run(profile->tree, sums[i].self, side);
			changes[count].total[side] = per_run(profile->tree, sums[i].total, side);
		}
		count += delta_of(changes[count].self) != 0;
	}
	qsort(changes, count, sizeof(*changes), by_change);
	count = MIN(count, FUNCTIONS_KEPT);
	profile->functions.row = record_alloc(comparison->memory, count, sizeof(*changes));
	profile->functions.count = count;
	memcpy(profile->functions.row, changes, count * sizeof(*changes));
	free(sums);
	free(changes);
}

void compare_functions(struct comparison *comparison)
{
	comparison->profiles.row = record_alloc(comparison->memory, VIEW_KINDS,
						sizeof(struct profile_change));
	for (enum view_kind kind = 0; kind < VIEW_KINDS; kind++) {
		const struct call_tree *tree = &comparison->trees->view[kind];
		struct profile_change *profile;

		if (!tree->runs[SIDE_A] || !tree->runs[SIDE_B])
			continue;
		profile = &comparison->profiles.row[comparison->profiles.count++];
		*profile = (struct profile_change){ .kind = kind, .tree = tree };
		list_functions(comparison, profile);
	}
}

static void print_profile(const struct printer *printer, const struct comparison *comparison,
			  const struct profile_change *profile, size_t most)
{
	static const char *const headings[] = { "~function", ">self in A",    ">self in B",
						">change",   ">with callees", NULL };
	/*
	 * Any measure with the profile's unit will do: it only decides how the figures are spelled.
	 */
	const enum measure like = profile->tree->unit == KHPROF_UNIT_BYTES ?
					  MEASURE_PEAK_RESIDENT_BYTES :
					  MEASURE_SELF_NS;
	struct table table = { headings };

	for (size_t i = 0; i < MIN(profile->functions.count, most); i++) {
		const struct function_change *function = &profile->functions.row[i];

		table_function(&table, "", function->name);
		for (int side = 0; side < SIDES; side++)
			table_figure(&table, as_median(function->self[side], like));
		table_figure(&table, as_delta(delta_of(function->self), like));
		table_figure(&table, as_delta(delta_of(function->total), like));
	}
	print_table(printer, &table,
		    record_printf(comparison->memory,
				  "%s: the functions that changed most, per run",
				  profile->tree->title));
}

void print_functions(const struct printer *printer, const struct comparison *comparison,
		     size_t most)
{
	for_each_row(profile, comparison->profiles) {
		/* The wall view would repeat the cpu and offcpu views, which it joins. */
		if (profile->kind != VIEW_WALL)
			print_profile(printer, comparison, profile, MIN(most, FUNCTIONS_SHOWN));
	}
}
