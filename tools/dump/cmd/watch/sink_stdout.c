// SPDX-License-Identifier: MIT
/* The sinks that write no file: one prints JSON Lines, and the other prints nothing. */
#include "json/json.h"
#include "cmd/watch/sink.h"

static struct baselines baselines;

static int take(struct sink *sink, struct khprof_snapshot *snapshot)
{
	struct khprof_snapshot *interval = baseline_subtract(&baselines, snapshot);
	const int err = snapshot_write(NULL, write_json_line, snapshot, interval);

	khprof_snapshot_free(interval);
	if (!err)
		baseline_set(&baselines, snapshot);
	return err;
}

static int tick(struct sink *sink, const struct live_runs *live)
{
	baselines_trim(&baselines, live);
	return 0;
}

static void close_lines(struct sink *sink)
{
	baselines_trim(&baselines, NULL);
}

struct sink *sink_lines(void)
{
	static struct sink sink = {
		.destination = "standard output",
		.take = take,
		.tick = tick,
		.close = close_lines,
	};

	return &sink;
}

static int drop(struct sink *sink, struct khprof_snapshot *snapshot)
{
	khprof_snapshot_free(snapshot);
	return 0;
}

static int ignore_tick(struct sink *sink, const struct live_runs *live)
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
		.take = drop,
		.tick = ignore_tick,
		.close = close_nothing,
	};

	return &sink;
}
