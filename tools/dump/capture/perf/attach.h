/* SPDX-License-Identifier: MIT */
/* Attaching perf to the threads of a run that is under way, and to those born meanwhile. */
#ifndef DUMP_CAPTURE_PERF_ATTACH_H
#define DUMP_CAPTURE_PERF_ATTACH_H

#include "capture/perf/clock.h"
#include "capture/perf/events.h"
#include "capture/perf/tracker.h"

struct thread_scan {
	pid_t pid;
	struct thread_table listed;
	unsigned int rounds; /* none for a command, which has its events from the start */
	uint64_t refused; /* threads */
	int refusal; /* the last one's error */
};

/* Whether a thread may be running that has not inherited the events. */
bool thread_scan_is_due(const struct thread_scan *scan, const struct tracker *tracker);
/* Lists the threads of the process, and of the run's others. */
void thread_scan_list(struct thread_scan *scan, struct khprof_observer *observer);
/* Follows those listed that need it. @tracker must have had the records up to the listing. */
void thread_scan_follow(struct thread_scan *scan, struct tracker *tracker,
			struct perf_events *events, struct perf_clock *clock);

#endif /* DUMP_CAPTURE_PERF_ATTACH_H */
