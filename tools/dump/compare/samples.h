/* SPDX-License-Identifier: MIT */
/*
 * Reads the records of a comparison one at a time, and keeps only their figures. A part is the
 * whole run, a stage, or the time outside any span.
 */
#ifndef DUMP_COMPARE_SAMPLES_H
#define DUMP_COMPARE_SAMPLES_H

#include "compare/statistics.h"
#include "compare/traits.h"
#include "views/places.h"

/* A series has a column for each measure, and then these. */
enum {
	COLUMN_UNDISTURBED = MEASURES, /* a part's time, with little of what preemptions added */
	COLUMN_WAITED, /* the time in which it only waited for other tasks; never null */
	COLUMNS
};

static inline enum measure measure_of(int column)
{
	return column < MEASURES ? (enum measure)column : MEASURE_CPU_NS;
}

/* What the machine did to one run. */
struct conditions {
	/* The threads' waits for a CPU: as measured, or NAN, and as estimated in all. */
	double seen_delay_ns;
	double delay_ns;
	double delayed_share; /* the most of the wall time that those waits can have cost */
	double throttled_ns;
	double stolen_ns; /* of its CPU time, by the hypervisor and by interrupts */
	bool suspended;
};

/* The figures of one part, in every record. */
struct series {
	const char *name;
	const char *stage; /* as in struct part */
	bool *present; /* by record, in the order of reading */
	double *column[COLUMNS]; /* by record; NAN for null */
};

struct series_list {
	struct series *row;
	size_t count;
};

struct samples {
	const char *names[SIDES];
	struct design design;
	struct traits traits;
	/* Records that were left out: as the same run as another of their side, or of the other. */
	size_t copies;
	size_t shared;
	size_t experiments;
	/* Both sides hold the same runs, and nothing else. */
	bool same_runs;
	/* The repeats went on until an answer was clear. */
	bool sequential;
	struct conditions *runs; /* by record */
	struct {
		bool crowded;
		double stolen_share; /* of the CPU time */
		size_t suspended; /* how many records */
	} sides[SIDES];
	struct series totals;
	struct series outside;
	enum part_kind kind;
	struct series_list stages;
	struct series_list paths; /* of the stages that have several */
	struct call_trees *trees;
};

/* Each path is a record or a directory of them. Complains and returns false on failure. */
bool samples_read(struct samples *samples, char *const paths[SIDES], struct record *memory);
/* Call this after a failure too. What samples_read() put in @memory stays. */
void samples_free(struct samples *samples);

#endif /* DUMP_COMPARE_SAMPLES_H */
