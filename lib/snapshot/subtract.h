/* SPDX-License-Identifier: MIT */
/* Between the files that subtract snapshots. */
#ifndef KHPROF_SNAPSHOT_SUBTRACT_H
#define KHPROF_SNAPSHOT_SUBTRACT_H

#include "snapshot/builder.h"

struct khprof_pair {
	struct khprof_snapshot *to;
	const struct khprof_snapshot *later;
	const struct khprof_snapshot *earlier;
	uint64_t from_ns; /* the time of the earlier one */
};

/* Adds one histogram of a table, times @sign, to @buckets. */
void khprof_spread_out(uint64_t *buckets, const struct khprof_bucket_row *rows, size_t count,
		       size_t owner, int sign);

/* An extreme is known to be the interval's only if the interval set it. */
void khprof_subtract_extremes(struct khprof_spread *later, const struct khprof_spread *earlier);

void khprof_subtract_tallies(const struct khprof_pair *pair);
void khprof_subtract_labelled(const struct khprof_pair *pair);
void khprof_subtract_waits(const struct khprof_pair *pair);
void khprof_subtract_rings(const struct khprof_pair *pair);

#endif /* KHPROF_SNAPSHOT_SUBTRACT_H */
