/* SPDX-License-Identifier: MIT */
/* Estimating the change in one figure, and saying which way it went. */
#ifndef DUMP_CHANGE_H
#define DUMP_CHANGE_H

#include "statistics.h"

#define RISK (1 - CONFIDENCE_PERCENT / 100.0)

/* Single records cannot show their noise. It is taken to be within this factor and this floor. */
#define ASSUMED_FACTOR 1.5
#define ASSUMED_FLOOR_NS 10e6
#define ASSUMED_FLOOR_COUNT 10

/*
 * @values has one figure for each record. The interval is always that of RISK.
 * @risk is this change's share of it, where many are tested at once.
 */
struct change change_of(const struct design *design, const double *values, enum measure measure,
			double margin_percent, double risk);

/* Whether a trend within the sides has widened the interval of these figures. */
bool change_drifts(const struct design *design, const double *values);

static inline bool has_moved(const struct change *change)
{
	return change->direction == DIRECTION_LOWER || change->direction == DIRECTION_HIGHER;
}

/* Whether the two could be the same percentage. */
static inline bool overlap(const struct change *one, const struct change *other)
{
	return one->least_percent <= other->most_percent &&
	       one->most_percent >= other->least_percent;
}

#endif /* DUMP_CHANGE_H */
