// SPDX-License-Identifier: MIT
/*
 * Works out the changes of every part from the samples, then the verdict, and then which parts
 * moved. A part is the whole run, a stage, or the time outside any span.
 */
#include "compare/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/change.h"
#include "compare/functions.h"
#include "compare/wording.h"

/* A part is named only if it moved by this much of what it takes to change the verdict. */
#define MOVER_SHARE_OF_MARGIN 0.25
/* Judging by CPU time is a second chance of a false alarm, so it gets only this share of the risk. */
#define CPU_RISK_SHARE 0.2

/* A stage or the time outside, while they are being ranked. */
struct entry {
	struct part part;
	const struct series *series;
	double size; /* the size of the part's change in time */
	bool follows; /* most of that change is in waiting for other tasks */
	bool explains; /* the change went the way of the verdict */
	bool idles; /* it only slept for longer, while the run was kept by more work */
	bool sums; /* it is the time outside, which the programs or threads divide among them */
};

/* How far down a part goes in the list of what moved. Those of tier 0 are the likeliest causes. */
#define TIERS 4

/* Whether the runs left their CPUs more often by being preempted than by blocking. */
static bool were_crowded(const struct part *totals)
{
	const struct change *sleeps = &totals->changes[MEASURE_SLEEPS];
	const struct change *preemptions = &totals->changes[MEASURE_PREEMPTIONS];

	return !isnan(preemptions->percent.low) &&
	       preemptions->median[SIDE_A] > sleeps->median[SIDE_A] &&
	       preemptions->median[SIDE_B] > sleeps->median[SIDE_B];
}

/* Waiting for a CPU makes wall time noisy, and leaves CPU time nearly alone. */
static enum direction direction_by_cpu(const struct comparison *comparison,
				       const struct samples *samples)
{
	const struct change *wall = &comparison->totals.changes[MEASURE_WALL_NS];
	const double margin = comparison->margin_percent;
	const struct change cpu = change_of(samples, &samples->totals, MEASURE_CPU_NS, margin,
					    CPU_RISK_SHARE);

	if (has_moved(&cpu) && fabs(cpu.delta.value) > wall->median[SIDE_A] * margin / 100 &&
	    overlap(&cpu, wall))
		return cpu.direction;
	return DIRECTION_INCONCLUSIVE;
}

/* The verdict follows wall time, unless that is unclear and other programs competed for the CPUs. */
static enum verdict verdict_of(const struct comparison *comparison, const struct samples *samples)
{
	static const enum verdict verdicts[] = {
		[DIRECTION_UNMEASURED] = VERDICT_INCONCLUSIVE,
		[DIRECTION_SAME] = VERDICT_SAME,
		[DIRECTION_LOWER] = VERDICT_FASTER,
		[DIRECTION_HIGHER] = VERDICT_SLOWER,
		[DIRECTION_INCONCLUSIVE] = VERDICT_INCONCLUSIVE,
	};
	const struct part *totals = &comparison->totals;
	const struct change *wall = &totals->changes[MEASURE_WALL_NS];

	if (wall->direction == DIRECTION_INCONCLUSIVE && were_crowded(totals))
		return verdicts[direction_by_cpu(comparison, samples)];
	return verdicts[wall->direction];
}

static bool is_complete(const struct design *design, const double *values)
{
	for (size_t i = 0; i < design_size(design); i++) {
		if (isnan(values[i]))
			return false;
	}
	return true;
}

static bool varies(const struct design *design, const double *values)
{
	for (size_t i = 1; i < design_size(design); i++) {
		if (values[i] != values[0])
			return is_complete(design, values);
	}
	return false;
}

static enum measure time_measure(const struct design *design, const struct series *series)
{
	return !series->name || is_complete(design, series->column[MEASURE_SELF_NS]) ?
		       MEASURE_SELF_NS :
		       MEASURE_TOTAL_NS;
}

/*
 * The part's median time over both sides together, so that it does not depend on which is slower.
 */
static double usual_time(const struct design *design, const struct series *series)
{
	const double *values = series->column[time_measure(design, series)];

	return is_complete(design, values) ? median_of(values, design_size(design)) : 0;
}

/*
 * The part's time is judged with @share of the risk. Its other measures divide an equal share among
 * them.
 */
static struct part compare_part(const struct comparison *comparison, const struct samples *samples,
				const struct series *series, enum measure time, double share)
{
	const struct design *design = &samples->design;
	struct part part = { .name = series->name, .stage = series->stage, .time = time };
	double others = 0;

	for (size_t i = 0; i < design_size(design); i++)
		part.records[side_of(design, i)] += series->present[i];
	for (enum measure measure = 0; measure < MEASURES; measure++)
		others += measure != time && varies(design, series->column[measure]);
	for (enum measure measure = 0; measure < MEASURES; measure++)
		part.changes[measure] =
			change_of(samples, series, measure, comparison->margin_percent,
				  measure == time ? share : share / fmax(others, 1));
	return part;
}

static int by_size(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;
	return strcmp(a->part.name ?: "", b->part.name ?: "");
}

/*
 * A thread that sleeps on a timer for as long as its process lives grows with any change. It is
 * not the cause if the run's time at work changed by enough to be that.
 */
static bool only_idles(const struct comparison *comparison, const struct part *part)
{
	const struct change *totals = comparison->totals.changes;
	const double work = totals[MEASURE_CPU_NS].delta.value +
			    totals[MEASURE_IO_WAIT_NS].delta.value;

	return comparison->kind != PART_STAGE &&
	       part->changes[MEASURE_SLEEP_NS].delta.value / part->changes[part->time].delta.value >
		       0.5 &&
	       work / totals[MEASURE_WALL_NS].delta.value > 0.5;
}

static int tier_of(const struct entry *entry)
{
	return entry->sums ? TIERS : 2 * !entry->explains + (entry->follows || entry->idles);
}

/*
 * Among many parts, some would pass for changed by chance, so the parts share the risk. Half of it
 * is shared by their time, so that a crowd of small stages cannot hide a large one.
 */
static struct entry *compare_parts(const struct comparison *comparison,
				   const struct samples *samples, size_t count)
{
	const struct design *design = &samples->design;
	struct entry *entries = allocated(calloc(count, sizeof(*entries)));
	double all_time = 0;

	for (size_t i = 0; i < count; i++) {
		entries[i].series = i ? &samples->stages.row[i - 1] : &samples->outside;
		all_time += usual_time(design, entries[i].series);
	}
	for (struct entry *entry = entries; entry < entries + count; entry++) {
		const struct series *series = entry->series;
		const double share = usual_time(design, series) / fmax(all_time, 1);
		double delta;

		entry->part = compare_part(comparison, samples, series,
					   time_measure(design, series),
					   (share + 1.0 / (double)count) / 2);
		entry->sums = comparison->kind != PART_STAGE && !series->name;
		delta = entry->part.changes[entry->part.time].delta.value;
		if (isnan(delta) || delta == 0)
			continue;
		entry->size = fabs(delta);
		entry->follows = median_change(design, series->column[COLUMN_WAITED]) / delta > 0.5;
		entry->idles = only_idles(comparison, &entry->part);
		entry->explains = delta * verdict_sign(comparison->verdict) >= 0;
	}
	qsort(entries, count, sizeof(*entries), by_size);
	return entries;
}

static bool matters(const struct comparison *comparison, const struct entry *entry)
{
	const double wall_ns = comparison->totals.changes[MEASURE_WALL_NS].median[SIDE_A];

	return isnan(wall_ns) ||
	       entry->size >= wall_ns * comparison->margin_percent / 100 * MOVER_SHARE_OF_MARGIN;
}

/*
 * Once the run is known to have changed, its likeliest part is tested again with the whole risk,
 * not a share.
 */
static void retest_likeliest(const struct comparison *comparison, const struct samples *samples,
			     struct entry *entries, size_t count)
{
	if (!verdict_sign(comparison->verdict))
		return;
	for (struct entry *entry = entries; entry < entries + count; entry++) {
		const enum measure time = entry->part.time;

		if (!tier_of(entry)) {
			entry->part.changes[time] = change_of(samples, entry->series, time,
							      comparison->margin_percent, 1);
			return;
		}
	}
}

/*
 * On a crowded machine self times are mostly noise. Returns the index of the
 * part that ran for most of the change in the run's CPU time, or @count.
 */
static size_t find_busier(const struct comparison *comparison, const struct samples *samples,
			  const struct entry *entries, size_t count, struct change *best)
{
	const struct change *cpu = &comparison->totals.changes[MEASURE_CPU_NS];
	const int sign = verdict_sign(comparison->verdict);
	double most = cpu->delta.value * sign / 2;
	size_t found = count;

	/* Unless CPU time grew about as much as wall time did, the cause is off the CPU. */
	if (!were_crowded(&comparison->totals) || !(most > 0) ||
	    !overlap(cpu, &comparison->totals.changes[MEASURE_WALL_NS]))
		return count;
	for (size_t i = 0; i < count; i++) {
		const struct change change = change_of(samples, entries[i].series,
						       COLUMN_UNDISTURBED,
						       comparison->margin_percent, 1);

		if (has_moved(&change) && !entries[i].follows && !entries[i].sums &&
		    change.delta.value * sign > most) {
			most = change.delta.value * sign;
			*best = change;
			found = i;
		}
	}
	return found;
}

static void list_parts(struct comparison *comparison, const struct samples *samples,
		       const struct entry *entries, size_t count)
{
	struct change running;
	const size_t busier = find_busier(comparison, samples, entries, count, &running);
	const struct part **homes = allocated(calloc(count, sizeof(const struct part *)));

	comparison->stages.row = record_alloc(comparison->memory, count, sizeof(struct part));
	comparison->movers.row = record_alloc(comparison->memory, count, sizeof(struct mover));
	for (size_t i = 0; i < count; i++) {
		struct part *home = entries[i].part.name ?
					    &comparison->stages.row[comparison->stages.count++] :
					    &comparison->outside;

		*home = entries[i].part;
		homes[i] = home;
	}
	/* If the busier part's self time moved the same way, that is the plainer evidence. */
	if (busier < count && has_moved(&homes[busier]->changes[homes[busier]->time]) &&
	    entries[busier].explains)
		add_mover(comparison, homes[busier], false);
	else if (busier < count)
		add_busier_mover(comparison, homes[busier], &running);
	/*
	 * Parts that explain the verdict come first. Among those, parts that only wait come last: a
	 * stage that waits for a slower one grows with it, and by more if it has more threads.
	 * The sum of the programs or threads is named only if none of them is.
	 */
	for (int tier = 0; tier < TIERS + !comparison->movers.count; tier++) {
		for (size_t i = 0; i < count; i++) {
			const struct entry *entry = &entries[i];

			if (i != busier && tier_of(entry) == tier &&
			    has_moved(&entry->part.changes[entry->part.time]) &&
			    matters(comparison, entry))
				add_mover(comparison, homes[i], entry->follows);
		}
	}
	free(homes);
}

static double size_of(const struct part *part)
{
	return fmax(fabs(part->changes[part->time].delta.value), 0);
}

static int largest_path_first(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return (size_of(a) < size_of(b)) - (size_of(a) > size_of(b)) ?: strcmp(a->name, b->name);
}

/* The paths share a risk of their own. They bear on no verdict, and only say where a stage moved. */
static void compare_paths_of(struct comparison *comparison, const struct samples *samples)
{
	const size_t count = samples->paths.count;

	comparison->paths.row = record_alloc(comparison->memory, count + 1, sizeof(struct part));
	for_each_row(series, samples->paths)
		comparison->paths.row[comparison->paths.count++] =
			compare_part(comparison, samples, series,
				     time_measure(&samples->design, series), 1.0 / (double)count);
	qsort(comparison->paths.row, count, sizeof(struct part), largest_path_first);
}

static void compare_samples(struct comparison *comparison, const struct samples *samples)
{
	const size_t count = samples->stages.count + 1;
	struct entry *entries;

	comparison->kind = samples->kind;
	comparison->totals = compare_part(comparison, samples, &samples->totals, MEASURE_WALL_NS,
					  1);
	comparison->verdict = verdict_of(comparison, samples);
	entries = compare_parts(comparison, samples, count);
	retest_likeliest(comparison, samples, entries, count);
	compare_paths_of(comparison, samples);
	list_parts(comparison, samples, entries, count);
	free(entries);
	compare_functions(comparison);
}

static void conclude(struct comparison *comparison, const struct samples *samples)
{
	double *wall_ns = samples->totals.column[MEASURE_WALL_NS];

	for (int side = 0; side < SIDES; side++) {
		comparison->sides[side] = (struct side){ samples->names[side],
							 { wall_ns, samples->design.count[side] },
							 samples->sides[side].crowded };
		wall_ns += samples->design.count[side];
	}
	comparison->interleaved = samples->design.interleaved;
	traits_compare(&samples->traits, comparison);
	if (samples->traits.mixture ||
	    (comparison->differences.count && comparison->differences.row->blocking))
		comparison->verdict = VERDICT_NOT_COMPARABLE;
	else
		compare_samples(comparison, samples);
	add_summary_and_notes(comparison, samples);
}

struct comparison *comparison_make(char *const paths[SIDES], double margin_percent)
{
	struct record *memory = record_new();
	struct comparison *comparison = NULL;
	struct samples samples;

	if (samples_read(&samples, paths, memory)) {
		comparison = record_alloc(memory, 1, sizeof(*comparison));
		comparison->memory = memory;
		comparison->margin_percent = margin_percent;
		comparison->trees = samples.trees;
		samples.trees = NULL;
		conclude(comparison, &samples);
	} else {
		record_free(memory);
	}
	samples_free(&samples);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	call_trees_free(comparison->trees);
	record_free(comparison->memory);
}
