/* SPDX-License-Identifier: MIT */
/* Converts the times in perf's records to the run's clock. */
#ifndef DUMP_CAPTURE_PERF_CLOCK_H
#define DUMP_CAPTURE_PERF_CLOCK_H

#include "lib/observe/live_run.h"

struct perf_clock {
	struct khprof_clock run;
	clockid_t id; /* for perf_event_attr.clockid */
	int64_t namespace_ns; /* what the tool's time namespace adds; perf's times lack it */
	int64_t lead_ns; /* how far the run's clock is ahead of perf's */
};

struct perf_clock perf_clock_of(const struct khprof_observer *observer);
/* Returns the time on the run's clock, and corrects for its drift against perf's. */
uint64_t perf_clock_now(struct perf_clock *clock);

static inline uint64_t perf_clock_convert(const struct perf_clock *clock, uint64_t perf_ns)
{
	return perf_ns + (uint64_t)clock->lead_ns;
}

#endif /* DUMP_CAPTURE_PERF_CLOCK_H */
