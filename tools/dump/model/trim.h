/* SPDX-License-Identifier: MIT */
/* Shortening the timeline of a shallow copy of a record, for a file that must not grow too large. */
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
 * A copy with the newest @share of each ring, and a gap that says so. It borrows
 * from @record, so free it first.
 */
struct record *record_trimmed(const struct record *record, double share);

#endif /* DUMP_MODEL_TRIM_H */
