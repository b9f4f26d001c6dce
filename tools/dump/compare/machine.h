/* SPDX-License-Identifier: MIT */
/*
 * Estimates how much of the difference in a figure the machine may have made, and not the program.
 */
#ifndef DUMP_COMPARE_MACHINE_H
#define DUMP_COMPARE_MACHINE_H

#include "compare/samples.h"

/* The same work can take this much more CPU time later on, with no trace of why in its record. */
#define SPEED_FACTOR 1.5
/* Memory and faults can differ by this factor, with the order in which threads happen to run. */
#define PAGING_FACTOR 1.25

struct doubt {
	/* For each record, the figure without what the machine is known to have added. */
	double *undisturbed;
	/*
	 * The part of B less A, in the medians of @undisturbed, that could still be the machine's
	 * doing.
	 */
	double explained;
};

/*
 * Works out each run's waits for a CPU, and whether each side was crowded, stolen from or
 * suspended.
 */
void machine_assess(struct samples *samples);

/* The figure must be known in every record. The caller frees the result's @undisturbed. */
struct doubt doubt_of(const struct samples *samples, const struct series *series, int column);

#endif /* DUMP_COMPARE_MACHINE_H */
