// SPDX-License-Identifier: MIT
#include "observe/counter_check.h"

#include "collect/perf_counters.h"

bool khprof_can_count_hardware(const char **detail)
{
	const struct khprof_perf_target self = { .events = khprof_hardware_events,
						 .event_count = KHPROF_HARDWARE_EVENTS };
	struct khprof_perf_counters *counters = khprof_perf_open(&self);
	struct khprof_perf_sample sample;

	khprof_perf_sample(counters, &sample);
	khprof_perf_close(counters);
	*detail = sample.detail;
	return sample.availability == KHPROF_AVAILABLE;
}
