// SPDX-License-Identifier: MIT
/* For a watch that only pushes. */
#include "cmd/watch/sink.h"

static int take(struct sink *sink, struct khprof_snapshot *snapshot)
{
	khprof_snapshot_free(snapshot);
	return 0;
}

static int tick(struct sink *sink, const struct roster *roster)
{
	return 0;
}

static void close_nothing(struct sink *sink)
{
}

struct sink *sink_nothing(void)
{
	static struct sink sink = {
		.destination = "nowhere",
		.take = take,
		.tick = tick,
		.close = close_nothing,
	};

	return &sink;
}
