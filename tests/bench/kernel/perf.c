// SPDX-License-Identifier: GPL-2.0
/* perf's software counters that come closest to khprof's basic level. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel.h"

enum {
	PERF_SWITCHES,
	PERF_MINOR_FAULTS,
	PERF_EVENTS = 5
};

static int perf_fds[PERF_EVENTS];
static struct events perf_before;

bool perf_enter(const struct condition *condition)
{
	static const uint64_t configs[PERF_EVENTS] = {
		[PERF_SWITCHES] = PERF_COUNT_SW_CONTEXT_SWITCHES,
		[PERF_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
		PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		PERF_COUNT_SW_CPU_MIGRATIONS,
		PERF_COUNT_SW_TASK_CLOCK,
	};

	for (size_t i = 0; i < PERF_EVENTS; i++) {
		struct perf_event_attr attributes = {
			.type = PERF_TYPE_SOFTWARE,
			.size = sizeof(attributes),
			.config = configs[i],
		};

		perf_fds[i] = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1,
					   PERF_FLAG_FD_CLOEXEC);
		if (!i && perf_fds[i] < 0 && (errno == EACCES || errno == EPERM))
			return false;
		must(perf_fds[i] >= 0, "open a perf counter");
	}
	return true;
}

static uint64_t perf_read(size_t event)
{
	uint64_t value;

	must(read(perf_fds[event], &value, sizeof(value)) == sizeof(value), "read a perf counter");
	return value;
}

void perf_mark(void)
{
	perf_before.switches = perf_read(PERF_SWITCHES);
	perf_before.minor_faults = perf_read(PERF_MINOR_FAULTS);
}

void perf_check(const struct workload *workload)
{
	check_seen(workload, "switches", perf_read(PERF_SWITCHES) - perf_before.switches,
		   workload->each.switches);
	check_seen(workload, "faults", perf_read(PERF_MINOR_FAULTS) - perf_before.minor_faults,
		   workload->each.minor_faults);
}

void perf_leave(void)
{
	for (size_t i = 0; i < PERF_EVENTS; i++)
		close(perf_fds[i]);
}
