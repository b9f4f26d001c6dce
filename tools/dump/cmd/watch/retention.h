/* SPDX-License-Identifier: MIT */
/* Names the files of watch --dir, and deletes the oldest files that have such a name. */
#ifndef DUMP_CMD_WATCH_RETENTION_H
#define DUMP_CMD_WATCH_RETENTION_H

#include "lib/snapshot/snapshot.h"

struct file_name {
	char text[80];
};

/*
 * The name has the time at which the run or interval began, the run's id, and "run" or "interval".
 */
struct file_name retention_name(const struct khprof_snapshot *snapshot, bool interval);

/*
 * Leaves in @path the @keep files written last, and unless @max_age_ns is 0,
 * none older than that. Returns 0, or the first error as a negative errno.
 */
int retention_apply(const char *path, size_t keep, uint64_t max_age_ns);

#endif /* DUMP_CMD_WATCH_RETENTION_H */
