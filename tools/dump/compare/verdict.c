// SPDX-License-Identifier: MIT
#include "compare/verdict.h"

#include <math.h>

#include "compare/change.h"

/* It is a second chance of a false alarm, so it gets a small one. */
#define CPU_RISK_SHARE 0.2

bool were_crowded(const struct part *totals)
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

enum verdict verdict_of(const struct comparison *comparison, const struct samples *samples)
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
