/* SPDX-License-Identifier: MIT */
/*
 * Reads the runs that userspace mode keeps; see backend/segment.h. A segment is attached only for
 * the length of a call, since its run would seem live for as long as it is.
 */
#ifndef KHPROF_OBSERVE_KEPT_RUN_H
#define KHPROF_OBSERVE_KEPT_RUN_H

#include <stdbool.h>
#include <sys/types.h>

#include "khprof.h"

#define KHPROF_MAX_KEPT_RUNS 1024

struct khprof_kept_run {
	uint64_t id;
	int segment;
	uint16_t serial; /* in the segment's key */
	bool ended;
	uint64_t realtime_ns; /* of the start */
	uint64_t latest_ns; /* the real time of the end, or until then of the start */
	char program[16]; /* any bytes, terminated; empty for a wrapped command that is going */
};

/* Lists the caller's runs, live and ended, in order of starting. Returns how many there are. */
size_t khprof_kept_runs(struct khprof_kept_run runs[KHPROF_MAX_KEPT_RUNS]);

/* Errors: ENOENT (no longer kept), EPROTO (overwritten, or of a newer version), ENOMEM. */
int khprof_kept_snapshot(const struct khprof_kept_run *run, bool without_rings,
			 struct khprof_snapshot **snapshot);

/* Errors: ENOENT, EBUSY (live). */
int khprof_kept_discard(const struct khprof_kept_run *run);

#endif /* KHPROF_OBSERVE_KEPT_RUN_H */
