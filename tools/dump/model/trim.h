/* SPDX-License-Identifier: MIT */
/* Shortens the timeline in a shallow copy of a record, for a file that must not grow too large. */
#ifndef DUMP_MODEL_TRIM_H
#define DUMP_MODEL_TRIM_H

#include "model/record.h"

#define keep_newest(ring, most)                                              \
	do {                                                                 \
		if ((ring).kept.count > (most)) {                            \
			const size_t excess = (ring).kept.count - (most);    \
                                                                             \
			(ring).kept.row += excess;                           \
			(ring).kept.count -= excess;                         \
			(ring).dropped = figure_add((ring).dropped, excess); \
		}                                                            \
	} while (0)

size_t timeline_rows(const struct timeline *timeline);

/*
 * Returns a copy with the newest @share of each ring, and a gap that says so. The copy borrows
 * from @record, so free it before @record.
 */
struct record *record_trimmed(const struct record *record, double share);

#endif /* DUMP_MODEL_TRIM_H */
