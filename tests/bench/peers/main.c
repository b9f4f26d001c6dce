// SPDX-License-Identifier: GPL-2.0
/* The library's calls, against its peers'. The script "run" gives it what they need. */
#include <sys/resource.h>

#include "peers.h"

static uint64_t usage_pairs;

static void usage_loop(uint64_t count)
{
	struct rusage before, after;

	REPEAT(count, usage_pairs += !getrusage(RUSAGE_THREAD, &before) &&
				     !getrusage(RUSAGE_THREAD, &after));
}

static uint64_t usage_total(const struct khprof_snapshot *snapshot)
{
	return usage_pairs;
}

static const struct subject peer_usage = {
	.name = "two getrusage",
	.loop = usage_loop,
	.total = usage_total,
};

static const struct row rows[] = {
	{ &call_counter, RUNNING, &peer_mmv, AT_LEAST(2.5) },
	{ &call_counter, BOTH_IN_TWO_THREADS, &peer_mmv, AT_LEAST(7) },
	{ &call_distribution, RUNNING, &peer_histogram, AT_LEAST(7) },
	{ &call_span, RUNNING, &peer_lttng_pair, AT_LEAST(6) },
	{ &call_span, RUNNING, &peer_usage, AT_LEAST(35) },
};

int main(void)
{
	if (!getenv("KHPROF_PRIVATE_LTTNG"))
		errx(EXIT_FAILURE, "this needs a daemon of its own; use make bench-peers");
	measure_rows("How many times faster than a peer", rows, ARRAY_SIZE(rows));
	measure_calls_while_off();
	return EXIT_SUCCESS;
}
