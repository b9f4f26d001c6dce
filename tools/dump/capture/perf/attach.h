/* SPDX-License-Identifier: MIT */
/* Attaching perf to the threads of a run that is under way, and to those born meanwhile. */
#ifndef DUMP_CAPTURE_PERF_ATTACH_H
#define DUMP_CAPTURE_PERF_ATTACH_H

#include "capture/perf/clock.h"
#include "capture/perf/events.h"
#include "capture/perf/tracker.h"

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

/* Each adds to a profile of @record, which is the run's first. @before is of the time before. */
void prelude_add_cpu(struct record *record, const struct record *before, struct gears *gears);
void prelude_add_offcpu(struct record *record, const struct record *before);

#endif /* DUMP_CAPTURE_PERF_ATTACH_H */
