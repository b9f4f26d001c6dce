/* SPDX-License-Identifier: MIT */
/* The wrapper's side of the run marker, which backend/run_marker.h describes. */
#ifndef KHPROF_OBSERVE_RUN_MARKER_WRITER_H
#define KHPROF_OBSERVE_RUN_MARKER_WRITER_H

#include "backend/run_marker.h"

/* How many refusals can wait on the socket of khprof_run_marker_listen(). */
#define KHPROF_RUN_MARKER_BACKLOG 4096

/* The wrapper's child calls this before exec. It replaces any outer wrapper's marker. 0 or -errno. */
int khprof_run_marker_leave(const struct khprof_run_marker *marker, uint64_t run_id);

/* Returns a non-blocking socket that hears from processes that could not join the run, or -1. */
int khprof_run_marker_listen(const struct khprof_run_marker *marker);

#endif /* KHPROF_OBSERVE_RUN_MARKER_WRITER_H */
