/* SPDX-License-Identifier: MIT */
/* What the files that subtract one snapshot from another share. subtract.c calls the others. */
#ifndef KHPROF_SNAPSHOT_SUBTRACT_H
#define KHPROF_SNAPSHOT_SUBTRACT_H

#include "snapshot/builder.h"

/* Two snapshots of one run, and their difference, which is being built in @to. */
struct khprof_pair {
	struct khprof_snapshot *to;
	const struct khprof_snapshot *later;
	const struct khprof_snapshot *earlier;
	uint64_t from_ns; /* the time of the earlier one */
};

/* Stores the histogram of @owner in @buckets or, with a negative @sign, subtracts it from them. */
void khprof_apply_buckets(uint64_t *buckets, const struct khprof_bucket_row *rows, size_t count,
			  size_t owner, int sign);

/* An extreme is known to be the interval's only if the interval set it. */
void khprof_subtract_extremes(struct khprof_spread *later, const struct khprof_spread *earlier);

void khprof_subtract_work(const struct khprof_pair *pair);
void khprof_subtract_processes(const struct khprof_pair *pair);
void khprof_subtract_labelled(const struct khprof_pair *pair);
void khprof_subtract_rings(const struct khprof_pair *pair);

#endif /* KHPROF_SNAPSHOT_SUBTRACT_H */
