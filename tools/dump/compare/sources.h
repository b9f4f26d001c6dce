/* SPDX-License-Identifier: MIT */
/*
 * Finds the files of a comparison's two sides, the order in which their runs were made, and any
 * copies.
 */
#ifndef DUMP_COMPARE_SOURCES_H
#define DUMP_COMPARE_SOURCES_H

#include "compare/statistics.h"
#include "input/paths.h"

/* When a record's run began, and what else tells that run from others. */
struct start {
	size_t record; /* the record's number in the order of reading, in which A's come first */
	int64_t time_us;
	double wall_ns;
	bool by_keyhog; /* the record is in KeyHog's format, which has fewer figures */
	bool experiment; /* its threads may have been paused */
};

struct start start_of(const struct record *record, size_t number);

/* Completes @design, and sorts each side's @starts by age. */
void sources_order(struct design *design, struct start *starts, struct record *memory);

/* How many records were left out. */
struct copies {
	size_t within; /* copies of another record of the same side */
	size_t across; /* copies of a run that the other side has too */
	size_t experiments;
	bool same_runs; /* the sides have no other runs, so both keep theirs */
};

/*
 * Takes the paths of copies and of experiments out of @sources. @starts has A's records first, and
 * is overwritten.
 */
struct copies sources_drop_copies(struct sources sources[SIDES], struct start *starts);

#endif /* DUMP_COMPARE_SOURCES_H */
