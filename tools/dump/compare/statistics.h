/* SPDX-License-Identifier: MIT */
/* How far one set of figures lies from another, by methods that outliers and ties do not upset. */
#ifndef DUMP_STATISTICS_H
#define DUMP_STATISTICS_H

#include "comparison.h"

/* How the records were made. They are numbered from 0: all of A's, then all of B's, by age. */
struct design {
	size_t count[SIDES];
	/* Each record's place in time, among those of both sides. */
	const size_t *place;
	/* The sides took turns, so that the nth of each ran under the same conditions. */
	bool paired;
};

static inline size_t design_size(const struct design *design)
{
	return design->count[SIDE_A] + design->count[SIDE_B];
}

double median_of(const double *values, size_t count);

/*
 * B less A, with an interval that misses the truth with a chance of at most
 * @risk. @values has one figure for each record, and there are three or more.
 */
struct estimate estimate_shift(const struct design *design, const double *values, double risk);

/* How much of that shift a trend within the sides would explain; 0 if there is no clear trend. */
double estimate_drift(const struct design *design, const double *values);

#endif /* DUMP_STATISTICS_H */
