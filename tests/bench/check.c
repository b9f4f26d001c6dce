// SPDX-License-Identifier: GPL-2.0
/* A benchmark whose work went uncounted has measured nothing, so it stops. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "bench.h"

void must_be_zero(int result, const char *action)
{
	errno = -result;
	must(!result, action);
}

void check_total(const char *what, uint64_t counted, uint64_t expected)
{
	if (counted != expected)
		errx(EXIT_FAILURE, "%s: counted %" PRIu64 ", expected %" PRIu64, what, counted,
		     expected);
}

struct khprof_run *start_run_with(const struct khprof_options *options)
{
	struct khprof_options sized = *options;
	struct khprof_run *run;

	sized.size = sizeof(sized);
	must_be_zero(khprof_start(&sized, &run), "start a run");
	return run;
}

struct khprof_run *start_run(uint32_t flags, enum khprof_detail detail)
{
	return start_run_with(&(struct khprof_options){ .flags = flags, .detail = detail });
}

struct khprof_snapshot *finish_run(struct khprof_run *run)
{
	struct khprof_snapshot *snapshot;

	must_be_zero(khprof_snapshot_take(run, &snapshot), "take a snapshot");
	must_be_zero(khprof_finish(run, KHPROF_STATE_COMPLETED), "finish the run");
	return snapshot;
}

struct khprof_stage_stats stage_stats(const struct khprof_snapshot *snapshot, const char *name)
{
	const struct khprof_stage_stats *stats = khprof_snapshot_find_stage(snapshot, name);

	return stats ? *stats : (struct khprof_stage_stats){ 0 };
}

struct khprof_metric_stats metric_stats(const struct khprof_snapshot *snapshot, const char *name)
{
	const struct khprof_metric_stats *stats = khprof_snapshot_find_metric(snapshot, name);

	return stats ? *stats : (struct khprof_metric_stats){ 0 };
}
