/* SPDX-License-Identifier: MIT */
/*
 * Estimates how far one set of figures lies from another, by methods that outliers and ties do not
 * upset.
 */
#ifndef DUMP_COMPARE_STATISTICS_H
#define DUMP_COMPARE_STATISTICS_H

#include "compare/comparison.h"

#define RISK (1 - CONFIDENCE_PERCENT / 100.0)

/* With fewer records on a side, their spread says little. */
#define FEWEST_RANKED 4

struct range {
	double low;
	double high;
};

/* How the records were made. They are numbered from 0: all of A's, then all of B's, by age. */
struct design {
	size_t count[SIDES];
	/* Each record's position in time, among the records of both sides. */
	const size_t *order;
	/* The sides took turns, so that a change in the machine fell on both. */
	bool interleaved;
	/*
	 * The sides took turns so strictly that the nth run of each ran under the same conditions.
	 */
	bool paired;
	/* The chance that an interval may miss the truth. */
	double risk;
};

static inline size_t design_size(const struct design *design)
{
	return design->count[SIDE_A] + design->count[SIDE_B];
}

static inline int side_of(const struct design *design, size_t record)
{
	return record < design->count[SIDE_A] ? SIDE_A : SIDE_B;
}

double median_of(const double *values, size_t count);
/* @values has one figure for each record. The result is NAN if one of the side's is. */
double side_median(const struct design *design, const double *values, int side);
/* B's median less A's. */
double median_change(const struct design *design, const double *values);

/*
 * A confidence interval for B less A that misses the truth with a chance of at most @risk. The
 * design must have three or more records.
 */
struct range estimate_shift(const struct design *design, const double *values, double risk);

/* How much of B less A a trend within the sides would explain; 0 if there is no clear trend. */
double estimate_drift(const struct design *design, const double *values);

/*
 * Repeats that go on until an answer is clear are compared only at certain counts, the looks.
 * Returns whether there is a look after @repeats runs of each side.
 */
bool is_look(size_t repeats);
/* The risk for the first look from @repeats on. The risks of all looks add up to RISK. */
double look_risk(size_t repeats);

#endif /* DUMP_COMPARE_STATISTICS_H */
