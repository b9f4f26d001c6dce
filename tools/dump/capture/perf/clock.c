// SPDX-License-Identifier: MIT
#include "capture/perf/clock.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "lib/base/files.h"

#define PAIRS 4

static int64_t namespace_offset(void)
{
	static const char key[] = "monotonic";
	char text[256], *next;
	int64_t seconds;

	if (khprof_read_text("/proc/self/timens_offsets", text, sizeof(text)) <= 0 ||
	    !(next = strstr(text, key)))
		return 0;
	seconds = strtoll(next + strlen(key), &next, 10);
	return seconds * (int64_t)SECOND_NS + strtoll(next, NULL, 10);
}

struct perf_clock perf_clock_of(const struct khprof_observer *observer)
{
	struct perf_clock clock = {
		.run = khprof_observer_clock(observer),
		.namespace_ns = namespace_offset(),
	};

	/* NTP adjusts the rate of CLOCK_MONOTONIC, but not that of the cycle counter. */
	clock.id = clock.run.mult ? CLOCK_MONOTONIC_RAW : CLOCK_MONOTONIC;
	if (khprof_observer_uses_module(observer))
		clock.run.offset_ns = clock.namespace_ns;
	else
		clock.lead_ns = clock.namespace_ns;
	return clock;
}

uint64_t perf_clock_now(struct perf_clock *clock)
{
	uint64_t narrowest = UINT64_MAX;

	/* The pair that was read closest together is the one that nothing interrupted. */
	for (int i = 0; i < PAIRS && clock->run.mult; i++) {
		const uint64_t before = khprof_now(&clock->run);
		const uint64_t perf_ns = khprof_clock_ns(clock->id) - (uint64_t)clock->namespace_ns;
		const uint64_t width = khprof_now(&clock->run) - before;

		if (width < narrowest) {
			narrowest = width;
			clock->lead_ns = (int64_t)(before + width / 2 - perf_ns);
		}
	}
	return khprof_now(&clock->run);
}
