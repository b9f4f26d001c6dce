/* SPDX-License-Identifier: MIT */
/* Attaching perf to the threads of a run that is under way, and to those born meanwhile. */
#ifndef DUMP_CAPTURE_ATTACH_THREADS_H
#define DUMP_CAPTURE_ATTACH_THREADS_H

#include "capture/perf_clock.h"
#include "capture/perf_events.h"
#include "capture/tracker.h"

struct census {
	pid_t pid;
	struct roster listed;
	unsigned int rounds; /* none for a command, which has its events from the start */
	uint64_t refused; /* threads */
	int refusal; /* the last one's error */
};

/* Whether a thread may be running that has not inherited the events. */
bool census_is_due(const struct census *census, const struct tracker *tracker);
/* Lists the threads of the process, and of the run's others. */
void census_list(struct census *census, struct khprof_observer *observer);
/* Follows those listed that need it. @tracker must have had the records up to the listing. */
void census_enrol(struct census *census, struct tracker *tracker, struct perf_events *events,
		  struct perf_clock *clock);

#endif /* DUMP_CAPTURE_ATTACH_THREADS_H */
