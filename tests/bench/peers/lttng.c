// SPDX-License-Identifier: GPL-2.0
/* LTTng-UST events. The session that "run" makes keeps the newest begin and end events in memory. */
#include <stdio.h>
#include <string.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "peers/events.h"

#include "peers.h"

static uint64_t off_operations, pairs;

static void off_prepare(void)
{
	off_operations = 0;
}

static void off_loop(uint64_t count)
{
	REPEAT(count, lttng_ust_tracepoint(bench, never, i));
	off_operations += count;
}

static uint64_t off_total(const struct khprof_snapshot *snapshot)
{
	return lttng_ust_tracepoint_enabled(bench, never) ? 0 : off_operations;
}

const struct subject peer_lttng_off = {
	.name = "LTTng event, off",
	.prepare = off_prepare,
	.loop = off_loop,
	.total = off_total,
};

/* An event's arguments are evaluated only if it is enabled. */
static void pair_loop(uint64_t count)
{
	REPEAT(count, lttng_ust_tracepoint(bench, begin, pairs);
	       lttng_ust_tracepoint(bench, end, ++pairs));
}

/* The number in the last event of the trace. */
static uint64_t pair_total(const struct khprof_snapshot *snapshot)
{
	const char *label = "number = ";
	char line[512] = "", *number;
	FILE *trace;

	must_run(COMMAND("lttng", "snapshot", "record"), KEEP_ERRORS);
	must_run(COMMAND("sh", "-c", "babeltrace2 trace | tail -n 1 >last-event"), KEEP_ERRORS);
	trace = fopen("last-event", "re");
	must(trace && fgets(line, sizeof(line), trace) && !fclose(trace), "read the trace");
	number = strstr(line, label);
	return number ? strtoull(number + strlen(label), NULL, 10) : 0;
}

const struct subject peer_lttng_pair = {
	.name = "two LTTng events",
	.loop = pair_loop,
	.total = pair_total,
};
