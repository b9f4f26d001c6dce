// SPDX-License-Identifier: MIT
#include "verdict.h"

#include <math.h>

#include "change.h"

#define SLEEPS MEASURE_FIRST_KERNEL_COUNT
#define PREEMPTIONS (MEASURE_FIRST_KERNEL_COUNT + 1)

/* It is a second chance of a false alarm, so it gets a small one. */
#define CPU_RISK (RISK / 5)

bool were_crowded(const struct part *totals)
{
	const struct change *sleeps = &totals->changes[SLEEPS];
	const struct change *preemptions = &totals->changes[PREEMPTIONS];

	return !isnan(preemptions->percent.low) &&
	       preemptions->median[SIDE_A] > sleeps->median[SIDE_A] &&
	       preemptions->median[SIDE_B] > sleeps->median[SIDE_B];
}

static bool clearly_went(const struct change *change, double sign)
{
	return sign > 0 ? change->least_percent > 0 : change->most_percent < 0;
}

/* One side was preempted more, without having run or blocked more. */
static bool load_explains(const struct part *totals)
{
	const double wall = totals->changes[MEASURE_WALL_NS].percent.value;
	const double cpu = totals->changes[MEASURE_CPU_NS].percent.value;

	return clearly_went(&totals->changes[PREEMPTIONS], wall) &&
	       !clearly_went(&totals->changes[SLEEPS], wall) && cpu / wall < 0.5;
}

/* Waiting for a CPU makes wall time noisy, and leaves CPU time nearly alone. */
static enum direction direction_by_cpu(const struct comparison *comparison,
				       const struct design *design, const double *cpu_ns)
{
	const struct change *wall = &comparison->totals.changes[MEASURE_WALL_NS];
	const double margin = comparison->margin_percent;
	const struct change cpu = change_of(design, cpu_ns, MEASURE_CPU_NS, margin, CPU_RISK);

	if (has_moved(&cpu) && fabs(cpu.delta.value) > wall->median[SIDE_A] * margin / 100 &&
	    overlap(&cpu, wall))
		return cpu.direction;
	return DIRECTION_INCONCLUSIVE;
}

enum verdict verdict_of(const struct comparison *comparison, const struct design *design,
			const double *cpu_ns)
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
		return verdicts[direction_by_cpu(comparison, design, cpu_ns)];
	if (has_moved(wall) && !design->paired && were_crowded(totals) && load_explains(totals))
		return VERDICT_INCONCLUSIVE;
	return verdicts[wall->direction];
}
