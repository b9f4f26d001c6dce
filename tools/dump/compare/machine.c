// SPDX-License-Identifier: MIT
/*
 * Repeats in a row share the state of the machine, so their spread says nothing of how far that
 * state moved between the sides. What the records show of it is taken out here, and what they
 * cannot show gets an allowance. Of sides that took turns, only stolen time is taken out.
 */
#include "compare/machine.h"

#include <math.h>
#include <stdlib.h>

#include "base/errors.h"

/* The usual and the longest time slice on a contested CPU. */
#define SLICE_NS 4e6
#define LONGEST_SLICE_NS 16e6
/* The kernel's own threads preempt a task this often on an idle machine. */
#define STRAY_PREEMPTIONS 2
/* The most tasks that are assumed to share a CPU with one whose waits were not measured. */
#define MOST_RIVALS 32
/* By how much a wake-up can vary, with the depth of the CPU's sleep and the state of its caches. */
#define WAKE_UP_NS 250e3
/* A side is crowded if it waited for a CPU for this share of its wall time. */
#define CROWDED_SHARE 0.1
/* A spread of this share of the wall time doubles the allowance for unseen waits. */
#define HEAVY_LOAD_SPREAD 0.1
/*
 * This factor turns the median deviation of normally distributed values into their standard
 * deviation.
 */
#define DEVIATION_SCALE 1.4826

static double *new_column(const struct design *design)
{
	return allocated(calloc(design_size(design), sizeof(double)));
}

/* A figure of the whole run, or 0 for null. */
static double total(const struct samples *samples, enum measure measure, size_t i)
{
	return fmax(samples->totals.column[measure][i], 0);
}

static double share_of(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : 0;
}

static bool delay_is_exact(const struct samples *samples, size_t i)
{
	return !isnan(samples->totals.column[MEASURE_RUNQUEUE_NS][i]);
}

/* Without the module, waits for a CPU may show only in how often the run was preempted. */
static double estimate_delay(const struct samples *samples, size_t i)
{
	const double preemptions = total(samples, MEASURE_PREEMPTIONS, i);
	const double switches = preemptions + total(samples, MEASURE_SLEEPS, i);
	const double cpu = total(samples, MEASURE_CPU_NS, i), seen = samples->runs[i].seen_delay_ns;
	double delay = preemptions * SLICE_NS;

	if (delay_is_exact(samples, i))
		return seen;
	/* If a run blocked only at its exit, all its time off a CPU was spent waiting for one. */
	if (preemptions > STRAY_PREEMPTIONS && samples->totals.column[MEASURE_SLEEPS][i] <= 1)
		return INFINITY;
	/*
	 * Procfs misses one wait for a CPU: the one before the library starts, or the wrapper's at
	 * the end.
	 */
	if (!isnan(seen))
		return seen + seen / fmax(switches, 1);
	if (preemptions > STRAY_PREEMPTIONS && preemptions * LONGEST_SLICE_NS >= cpu)
		delay = fmax(delay,
			     MOST_RIVALS * cpu * (preemptions - STRAY_PREEMPTIONS) / switches);
	return delay + samples->runs[i].throttled_ns;
}

static void assess_runs(struct samples *samples)
{
	const size_t size = design_size(&samples->design);
	double threads = 1;

	for (size_t i = 0; i < size; i++)
		threads = fmax(threads, total(samples, MEASURE_CPU_NS, i) /
						fmax(total(samples, MEASURE_WALL_NS, i), 1));
	for (size_t i = 0; i < size; i++) {
		struct conditions *run = &samples->runs[i];
		const double wall = total(samples, MEASURE_WALL_NS, i);
		const double cpu = total(samples, MEASURE_CPU_NS, i);

		run->delay_ns = estimate_delay(samples, i);
		if (!delay_is_exact(samples, i))
			run->delay_ns = fmin(run->delay_ns, fmax(wall * threads - cpu, 0));
		/* Threads wait side by side, so their sum can be more than the run lost. */
		run->delayed_share = share_of(fmin(run->delay_ns, fmax(wall - cpu / threads, 0)),
					      wall);
	}
}

void machine_assess(struct samples *samples)
{
	const struct design *design = &samples->design;
	double *delayed = new_column(design), *stolen = new_column(design);

	assess_runs(samples);
	for (size_t i = 0; i < design_size(design); i++) {
		delayed[i] = samples->runs[i].delayed_share;
		stolen[i] = share_of(samples->runs[i].stolen_ns, total(samples, MEASURE_CPU_NS, i));
		samples->sides[side_of(design, i)].suspended += samples->runs[i].suspended;
	}
	for (int side = 0; side < SIDES; side++) {
		samples->sides[side].crowded = side_median(design, delayed, side) > CROWDED_SHARE;
		/* Stolen time is counted in ticks, which are too coarse for one short run. */
		samples->sides[side].stolen_share = side_median(design, stolen, side);
	}
	free(delayed);
	free(stolen);
}

static double limited(double delta, double limit)
{
	return copysign(fmin(fabs(delta), limit), delta);
}

/* What the larger side would lose if it were @factor times too large. */
static double excess(const struct design *design, const double *values, double factor)
{
	return fmax(side_median(design, values, SIDE_A), side_median(design, values, SIDE_B)) *
	       (1 - 1 / factor);
}

/* A time of one record, without the waits for a CPU. */
struct time_split {
	double own;
	double working; /* the part of @own on a CPU or a device, or waiting for a task that was */
};

static struct time_split split_run(const struct samples *samples, size_t i)
{
	const double own = total(samples, MEASURE_WALL_NS, i) *
			   (1 - samples->runs[i].delayed_share);
	const double cpu = samples->totals.column[MEASURE_CPU_NS][i];
	double device = samples->totals.column[MEASURE_IO_WAIT_NS][i];

	if (isnan(device))
		device = total(samples, MEASURE_READ_BYTES, i) +
						 total(samples, MEASURE_WRITE_BYTES, i) >
					 0 ?
				 own :
				 0;
	return (struct time_split){ own, fmin(own, cpu + device) };
}

/*
 * Splits the time of a part whose own waits for a CPU are unknown: it may have had any of the
 * run's.
 */
static struct time_split split_by_run(const struct samples *samples, double time, size_t i)
{
	const struct conditions *run = &samples->runs[i];
	const struct time_split whole = split_run(samples, i);
	const double cpu = total(samples, MEASURE_CPU_NS, i);
	const double lost = fmin(run->delay_ns,
				 time * share_of(run->delay_ns, cpu + run->delay_ns));
	const double own = time - fmax(lost, time * run->delayed_share);

	return (struct time_split){
		own, fmin(own, fmax(whole.working, own * share_of(whole.working, whole.own)))
	};
}

static struct time_split split_time(const struct samples *samples, const struct series *series,
				    int column, size_t i)
{
	const double time = series->column[column][i];
	const double delay = series->column[MEASURE_RUNQUEUE_NS][i];
	/* A wait for another task grows with that task's waits for a CPU. */
	const double waited = fmin(series->column[COLUMN_WAITED][i], time);
	const double lost = waited * samples->runs[i].delayed_share;
	double own, timed;

	if (column == MEASURE_WALL_NS)
		return split_run(samples, i);
	if (column != MEASURE_TOTAL_NS && column != MEASURE_SELF_NS && column != MEASURE_SLEEP_NS)
		return (struct time_split){ time, time };
	if (column == MEASURE_TOTAL_NS || isnan(delay + series->column[MEASURE_SLEEP_NS][i]))
		return split_by_run(samples, time, i);
	own = fmax(time - lost - (column == MEASURE_SELF_NS ? delay : 0), 0);
	timed = fmax(series->column[MEASURE_SLEEP_NS][i] - waited, 0);
	return (struct time_split){ own, fmax(own - timed, 0) };
}

/* The standard deviation of the time off the CPU that no measured wait accounts for. */
static double off_cpu_spread(const struct samples *samples, int side)
{
	const struct design *design = &samples->design;
	double *off_cpu = new_column(design), usual, spread;

	for (size_t i = 0; i < design_size(design); i++)
		off_cpu[i] = fmax(total(samples, MEASURE_WALL_NS, i) -
					  total(samples, MEASURE_CPU_NS, i) -
					  fmax(samples->runs[i].seen_delay_ns, 0),
				  0);
	usual = side_median(design, off_cpu, side);
	for (size_t i = 0; i < design_size(design); i++)
		off_cpu[i] = fabs(off_cpu[i] - usual);
	spread = side_median(design, off_cpu, side) * DEVIATION_SCALE;
	free(off_cpu);
	return spread;
}

/*
 * Waits for a CPU after a wake-up are random, so where they were not measured their spread betrays
 * them: a sum of n such waits is about the root of n times its spread. Behind many rivals the
 * waits are more regular, so a spread that is large for the run counts for more.
 */
static double unseen_delay(const struct samples *samples, int side, double switches)
{
	const struct design *design = &samples->design;
	const size_t first = side == SIDE_A ? 0 : design->count[SIDE_A];
	const bool mostly_seen = !isnan(samples->runs[first].seen_delay_ns);
	const double wall = side_median(design, samples->totals.column[MEASURE_WALL_NS], side);
	double spread;

	if (delay_is_exact(samples, first))
		return 0;
	if (design->count[side] < FEWEST_RANKED)
		return mostly_seen ? 0 : switches * SLICE_NS;
	spread = off_cpu_spread(samples, side);
	if (mostly_seen)
		return spread;
	return spread * sqrt(switches) * (1 + share_of(spread, wall) / HEAVY_LOAD_SPREAD);
}

/* The most that the slower side can have lost at its wake-ups. */
static double wake_up_allowance(const struct samples *samples, const struct series *series,
				int slower, double resting)
{
	const struct design *design = &samples->design;
	const double sleeps = side_median(design, series->column[MEASURE_SLEEPS], slower);
	const double wake_ups =
		1 + fmax(isnan(sleeps) ? side_median(design, samples->totals.column[MEASURE_SLEEPS],
						     slower) :
					 sleeps,
			 0);
	const double latency = fmin(wake_ups * WAKE_UP_NS, resting * (1 - 1 / SPEED_FACTOR));

	return fmin(latency + unseen_delay(samples, slower, wake_ups), resting);
}

static double explain_time(const struct samples *samples, const struct series *series,
			   const double *own, const double *working)
{
	const struct design *design = &samples->design;
	const double delta = median_change(design, own);
	const int slower = delta > 0 ? SIDE_B : SIDE_A;
	const double resting =
		fmax(side_median(design, own, slower) - side_median(design, working, slower), 0);
	/*
	 * For single records, assumed_range() in change.c already allows for the machine's speed.
	 */
	const double factor = design_size(design) == SIDES ? 1 : SPEED_FACTOR;
	const double by_speed = limited(median_change(design, working),
					excess(design, working, factor));
	const double explained =
		by_speed +
		limited(delta - by_speed,
			WAKE_UP_NS + wake_up_allowance(samples, series, slower, resting));

	return explained * delta > 0 ? limited(explained, fabs(delta)) : 0;
}

/* Freezing and thawing a task takes time that no clock sets apart, and timers may fire early. */
static bool mostly_suspended(const struct samples *samples, int side)
{
	return 2 * samples->sides[side].suspended >= samples->design.count[side];
}

/* A machine slows for a while and recovers, so a side's fastest work is its least disturbed. */
static void take_out_slow_spells(const struct design *design, double *own, double *working)
{
	double fastest[SIDES] = { INFINITY, INFINITY };

	for (size_t i = 0; i < design_size(design); i++)
		fastest[side_of(design, i)] = fmin(fastest[side_of(design, i)], working[i]);
	for (size_t i = 0; i < design_size(design); i++) {
		own[i] -= working[i] - fastest[side_of(design, i)];
		working[i] = fastest[side_of(design, i)];
	}
}

static void doubt_time(const struct samples *samples, const struct series *series, int column,
		       struct doubt *doubt)
{
	const struct design *design = &samples->design;
	double *own = doubt->undisturbed, *working = new_column(design);

	for (size_t i = 0; i < design_size(design); i++) {
		const struct time_split split = split_time(samples, series, column, i);
		const double stolen = split.working *
				      samples->sides[side_of(design, i)].stolen_share;

		own[i] = (design->interleaved ? own[i] : split.own) - stolen;
		working[i] = split.working - stolen;
	}
	if (!design->interleaved && series == &samples->totals)
		take_out_slow_spells(design, own, working);
	if (mostly_suspended(samples, SIDE_A) || mostly_suspended(samples, SIDE_B))
		doubt->explained = median_change(design, own);
	else if (!design->interleaved)
		doubt->explained = explain_time(samples, series, own, working);
	free(working);
}

/* The most that the machine may have added to anything but a time. */
static double count_allowance(const struct samples *samples, const struct measure_info *measure,
			      const double *values)
{
	const struct design *design = &samples->design;
	const bool few = design->count[SIDE_A] < FEWEST_RANKED ||
			 design->count[SIDE_B] < FEWEST_RANKED;
	const bool crowded = samples->sides[SIDE_A].crowded || samples->sides[SIDE_B].crowded;

	if (measure->noise == NOISE_NONE || (design->interleaved && !few))
		return 0;
	if (measure->noise == NOISE_LOAD || (measure->noise == NOISE_SCHEDULING && crowded))
		return INFINITY;
	if (measure->noise == NOISE_SCHEDULING)
		return fmax(measure->slack, excess(design, values, SPEED_FACTOR));
	return fmax(measure->slack, few || crowded ? excess(design, values, PAGING_FACTOR) : 0);
}

struct doubt doubt_of(const struct samples *samples, const struct series *series, int column)
{
	const struct design *design = &samples->design;
	const struct measure_info *measure = &measures[measure_of(column)];
	const double *values = series->column[column];
	struct doubt doubt = { new_column(design) };

	for (size_t i = 0; i < design_size(design); i++)
		doubt.undisturbed[i] = values[i];
	if (measure->noise == NOISE_TIME)
		doubt_time(samples, series, column, &doubt);
	else
		doubt.explained = limited(median_change(design, values),
					  count_allowance(samples, measure, values));
	return doubt;
}
