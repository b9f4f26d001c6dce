/* SPDX-License-Identifier: MIT */
/* Estimates the change in one figure from side A to side B, and says which way it went. */
#ifndef DUMP_COMPARE_CHANGE_H
#define DUMP_COMPARE_CHANGE_H

#include "compare/samples.h"

/*
 * One record a side cannot show its noise, which is then taken to be within SPEED_FACTOR or these
 * floors.
 */
#define ASSUMED_FLOOR_NS 10e6
#define ASSUMED_FLOOR_COUNT 10

/*
 * The confidence interval always takes the design's whole risk. Where many figures are tested at
 * once, the direction is judged with only @risk_share of that risk.
 */
struct change change_of(const struct samples *samples, const struct series *series, int column,
			double margin_percent, double risk_share);

static inline bool has_moved(const struct change *change)
{
	return change->direction == DIRECTION_LOWER || change->direction == DIRECTION_HIGHER;
}

/* Whether the two changes could be the same percentage. */
static inline bool overlap(const struct change *one, const struct change *other)
{
	return one->least_percent <= other->most_percent &&
	       one->most_percent >= other->least_percent;
}

/* 1 for slower, -1 for faster, and otherwise 0. */
static inline int verdict_sign(enum verdict verdict)
{
	return (verdict == VERDICT_SLOWER) - (verdict == VERDICT_FASTER);
}

#endif /* DUMP_COMPARE_CHANGE_H */
