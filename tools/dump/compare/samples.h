/* SPDX-License-Identifier: MIT */
/* What a comparison keeps of its records, which it reads one at a time. */
#ifndef DUMP_SAMPLES_H
#define DUMP_SAMPLES_H

#include "statistics.h"
#include "traits.h"

/* Beside the measures. */
enum {
	COLUMN_UNDISTURBED = MEASURES, /* a part's time, with little of what preemptions added */
	COLUMN_WAITED, /* the time in which it only waited for other tasks; never null */
	COLUMNS
};

/* The figures of one part. */
struct series {
	const char *name;
	bool *present; /* by record, in the order of reading */
	double *column[COLUMNS]; /* by record; NAN for null */
};

struct samples {
	const char *names[SIDES];
	struct design design;
	struct traits traits;
	/* Records that are the same run as another of their side. */
	size_t copies;
	struct series totals;
	struct series outside;
	LIST(struct series) stages;
	struct call_trees *trees;
};

/* Each path is a record or a directory of them. Complains and returns false on failure. */
bool samples_read(struct samples *samples, char *const paths[SIDES], struct record *memory);
/* Also after a failure. What was put in @memory stays. */
void samples_free(struct samples *samples);

#endif /* DUMP_SAMPLES_H */
