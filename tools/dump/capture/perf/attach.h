/* SPDX-License-Identifier: MIT */
/*
 * Attaches perf to the threads of a run that is under way. Threads are born while that goes on, so
 * the scan of the threads is repeated until each is sure to have the events.
 */
#ifndef DUMP_CAPTURE_PERF_ATTACH_H
#define DUMP_CAPTURE_PERF_ATTACH_H

#include "capture/perf/clock.h"
#include "capture/perf/events.h"
#include "capture/perf/tracker.h"

struct thread_scan {
	pid_t pid;
	struct thread_table listed;
	unsigned int rounds; /* 0 for a command, which has its events from the start */
	uint64_t refused; /* how many threads perf refused */
	int refusal; /* the error of the last refusal */
};

/* Whether a thread may be running that has not inherited the events. */
bool thread_scan_is_due(const struct thread_scan *scan, const struct tracker *tracker);
/* Lists the threads of the process, and of the run's others. */
void thread_scan_list(struct thread_scan *scan, struct khprof_observer *observer);
/* Gives events to the listed threads that need them. @tracker must be up to date with the list. */
void thread_scan_follow(struct thread_scan *scan, struct tracker *tracker,
			struct perf_events *events, struct perf_clock *clock);

#endif /* DUMP_CAPTURE_PERF_ATTACH_H */
