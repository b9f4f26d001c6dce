/* SPDX-License-Identifier: MIT */
/* Reads the samples of the critical path out of the moments. */
#ifndef DUMP_CAPTURE_STOCK_PATH_H
#define DUMP_CAPTURE_STOCK_PATH_H

#include "capture/stock/pasts.h"

/* What the rows of a snapshot are written with. */
struct filling {
	struct khprof_snapshot *snapshot;
	struct family *family;
	uint64_t start_ns;
	const char *stages[STAGE_ROWS]; /* their names; NULL for a row that the snapshot lacks */
};

/* A system call in the form that a snapshot's rows have. */
const char *call_in_snapshot(struct khprof_snapshot *snapshot, const struct sight *sight);

/* @last is the thread that ended the run, or NULL. */
void path_add_samples(const struct filling *filling, const struct moments *moments,
		      const struct member_thread *last);

#endif /* DUMP_CAPTURE_STOCK_PATH_H */
