/* SPDX-License-Identifier: MIT */
/* The files of a comparison, and the order in which their runs were made. */
#ifndef DUMP_COMPARE_SOURCES_H
#define DUMP_COMPARE_SOURCES_H

#include "compare/statistics.h"

struct sources {
	const char *name; /* for people */
	LIST(const char *) paths;
};

/* Complains and returns false if @path gives no file to read. */
bool sources_list(struct sources *sources, const char *path, struct record *memory);
/* The last part of a path, as valid text. */
const char *source_name(const char *path, struct record *memory);

struct start {
	size_t record; /* its number as it was read: A's first */
	int64_t time_us;
	double wall_ns;
	bool by_keyhog; /* such a copy of a run has fewer figures */
};

struct start start_of(const struct record *record, size_t number);

/* Completes @design, and sorts each side's @starts by age. */
void sources_order(struct design *design, struct start *starts, struct record *memory);

struct copies {
	size_t within; /* of another record of the same side */
	size_t across; /* of a run that the other side has too */
	bool same_runs; /* the sides have no other runs, so both keep theirs */
};

/* Takes the paths of copies out of @sources. @starts has A's first, and is used up. */
struct copies sources_drop_copies(struct sources sources[SIDES], struct start *starts);

#endif /* DUMP_COMPARE_SOURCES_H */
