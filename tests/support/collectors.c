// SPDX-License-Identifier: GPL-2.0
#include "collectors.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/collect/collect.h"
#include "lib/observe/observer.h"
#include "require.h"
#include "tasks.h"

const struct khprof_collector_row *collector_of(const struct khprof_snapshot *snapshot,
						const char *name)
{
	for (size_t i = 0; i < snapshot->collectors.count; i++)
		if (!strcmp(snapshot->collectors.row[i].name, name))
			return &snapshot->collectors.row[i];
	FAIL("no collector %s", name);
}

uint64_t reading_of(const struct khprof_snapshot *snapshot, const char *key)
{
	for (size_t i = 0; i < snapshot->readings.count; i++)
		if (!strcmp(snapshot->readings.row[i].key, key))
			return snapshot->readings.row[i].value;
	FAIL("no reading %s", key);
}

bool collector_says(const struct khprof_snapshot *snapshot, const char *name,
		    enum khprof_availability availability, const char *words)
{
	const struct khprof_collector_row *row = collector_of(snapshot, name);

	if (row->availability == availability && strstr(row->detail, words))
		return true;
	fprintf(stderr, "# %s has availability %d: %s\n", name, (int)row->availability,
		row->detail);
	return false;
}

void require_all_collectors(const struct khprof_snapshot *snapshot)
{
	static const char *const names[] = { "process-resources",  "hardware-counters",
					     "scheduler-activity", "thread-utilization",
					     "cpu-topology",	   "allocation-tracking",
					     "system-io",	   "pressure-thermal" };

	REQUIRE_EQ(KHPROF_COUNT_OF(names), snapshot->collectors.count);
	for (size_t i = 0; i < KHPROF_COUNT_OF(names); i++) {
		const struct khprof_collector_row *row = &snapshot->collectors.row[i];

		REQUIRE(!strcmp(names[i], row->name));
		REQUIRE(row->availability < KHPROF_AVAILABILITIES);
		REQUIRE(row->availability == KHPROF_AVAILABLE || *row->detail);
	}
	REQUIRE_EQ(KHPROF_READING_COUNT, snapshot->readings.count);
	for (size_t i = 0; i < snapshot->readings.count; i++) {
		const struct khprof_reading_row *row = &snapshot->readings.row[i];

		if (row->value == KHPROF_UNKNOWN &&
		    !*snapshot->collectors.row[row->collector].detail)
			FAIL("%s is unknown without a reason", row->key);
	}
}

struct khprof_snapshot *run_wrapped(uint32_t flags, const char *line)
{
	const struct khprof_options options = { sizeof(options), flags };
	struct khprof_observer *wrapper;
	struct khprof_snapshot *snapshot;
	pid_t child;
	int status;

	REQUIRE_EQ(0, khprof_observer_wrap(&options, &wrapper));
	child = child_fork();
	if (!child) {
		REQUIRE_EQ(0, khprof_observer_enter(wrapper));
		execlp("sh", "sh", "-c", line, NULL);
		FAIL("cannot run sh");
	}
	REQUIRE_EQ(0, khprof_observer_reap(wrapper, child, &status));
	REQUIRE_EQ(0, status);
	REQUIRE_EQ(0, khprof_observer_snapshot(wrapper, &snapshot));
	khprof_observer_close(wrapper);
	return snapshot;
}
