// SPDX-License-Identifier: MIT
#include "capture/stock/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/files.h"

/* The kernel gives its first pid namespace this inode. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* Returns the tracepoint's id, or 0, and puts the description of its data in @format. */
static uint64_t read_format(const char *name, char *format, size_t size)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	static const char key[] = "\nID: ";

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		char path[96];

		snprintf(path, sizeof(path), "%s/events/%s/format", mounts[i], name);
		if (khprof_read_text(path, format, size) > 0 && strstr(format, key))
			return strtoull(strstr(format, key) + strlen(key), NULL, 10);
	}
	return 0;
}

bool tracepoints_find(struct tracepoints *tracepoints, struct cause *cause)
{
	static const char key[] = " pid;\toffset:";
	struct stat namespace;
	char format[2048];

	/* A tracepoint names the sleeper by its id in the first namespace. */
	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != FIRST_PID_NAMESPACE) {
		cause_set(cause, "they need the host's pid namespace, CAP_PERFMON and tracefs");
		return false;
	}
	tracepoints->loopback = read_format("net/netif_rx", format, sizeof(format));
	tracepoints->waking = read_format("sched/sched_waking", format, sizeof(format));
	if (!tracepoints->waking || !strstr(format, key)) {
		cause_set(cause, "they need CAP_PERFMON, and tracefs at /sys/kernel/tracing");
		return false;
	}
	tracepoints->woken_offset = strtoul(strstr(format, key) + strlen(key), NULL, 10);
	return true;
}

void source_describe_next(enum khprof_stock_source source, const char *obstacle, struct cause *line)
{
	static const char *const gains[KHPROF_SOURCES] = {
		[KHPROF_SOURCE_PROCFS] =
			"perf would add times, switches and faults by stage, and every process",
		[KHPROF_SOURCE_PERF] =
			"tracepoints would add who woke whom, and all waits for a CPU",
		[KHPROF_SOURCE_TRACEPOINTS] =
			"the module would add I/O by stage, and what every wait was for",
	};

	cause_set(line, "%s%s%s", gains[source], *obstacle ? "; " : "", obstacle);
}
