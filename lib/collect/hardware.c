// SPDX-License-Identifier: MIT
/* The collector hardware-counters. It reads perf events, which the run's creator holds. */
#include "collect/collect.h"

const struct khprof_perf_event *khprof_counted_events = khprof_hardware_events;

static void set_unknown(struct khprof_samples *samples)
{
	size_t i;

	for (i = KHPROF_READING(HARDWARE, cycles);
	     i <= KHPROF_READING(HARDWARE, thread_coverage_ppm); i++)
		samples->value[i] = KHPROF_UNKNOWN;
}

static void restate(struct khprof_capability *capability, enum khprof_availability availability,
		    const char *detail)
{
	capability->availability = availability;
	capability->detail[0] = '\0';
	khprof_remark(capability, detail);
}

static void sample(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct khprof_samples *samples = &sampler->samples;
	struct khprof_perf_sample counted;
	size_t i;

	if (!sampler->wants_hardware) {
		set_unknown(samples);
		return;
	}
	if (sampler->moment == KHPROF_AT_START)
		sampler->counters = khprof_perf_open(&sampler->target);
	khprof_perf_sample(sampler->counters, &counted);
	sampler->reads.calls += counted.read_calls;
	sampler->reads.chars += counted.read_bytes;
	restate(capability, counted.availability, counted.detail);
	for (i = 0; i < KHPROF_HARDWARE_EVENTS; i++) {
		samples->value[KHPROF_READING(HARDWARE, cycles) + i] = counted.values[i];
		if (counted.availability == KHPROF_AVAILABLE && counted.values[i] == KHPROF_UNKNOWN)
			khprof_remark(capability,
				      "the PMU lacks some events, or never gave them a turn");
	}
	if (counted.availability == KHPROF_AVAILABLE &&
	    counted.thread_coverage_ppm == KHPROF_UNKNOWN)
		khprof_remark(capability, "procfs gave no list of the threads");
	khprof_reading(samples, HARDWARE, time_coverage_ppm) = counted.time_coverage_ppm;
	khprof_reading(samples, HARDWARE, thread_coverage_ppm) = counted.thread_coverage_ppm;
}

static void judge(const struct khprof_evidence *evidence, struct khprof_samples *samples,
		  struct khprof_capability *capability)
{
	if (!(evidence->region->app.flags & KHPROF_APP_HARDWARE))
		restate(capability, KHPROF_DISABLED,
			"not asked for when the run was created (--hardware-counters, or "
			"KHPROF_HARDWARE_COUNTERS in the options or the environment)");
	else if (!evidence->current && capability->availability == KHPROF_AVAILABLE)
		restate(capability, KHPROF_UNAVAILABLE,
			"only the run's creator holds the counters: they need its own snapshot, "
			"or its khprof_finish");
	if (capability->availability != KHPROF_AVAILABLE)
		set_unknown(samples);
}

const struct khprof_collector khprof_collector_HARDWARE = { sample, judge };
