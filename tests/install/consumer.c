// SPDX-License-Identifier: GPL-2.0
/* A C program that knows only the installed headers. */
#include <inttypes.h>
#include <stdio.h>

#include <khprof.h>
#include <khprof_uapi.h>

static void parse(khprof_stage_t stage, khprof_counter_t rows)
{
	KHPROF_SCOPE_NAMED("row");
	KHPROF_SCOPE(stage);
	KHPROF_SCOPE(KHPROF_STAGE_SOURCE_READ);

	khprof_add(rows, 3);
}

int main(void)
{
	const khprof_stage_t stage = khprof_stage_define("parse");
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	const struct khprof_metric_stats *counted;
	const struct khprof_stage_stats *parsed;
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;
	int i;

	if (khprof_start(NULL, &run))
		return 1;
	for (i = 0; i < 1000; i++)
		parse(stage, rows);
	if (khprof_snapshot_take(run, &snapshot))
		return 2;
	parsed = khprof_snapshot_find_stage(snapshot, "parse");
	counted = khprof_snapshot_find_metric(snapshot, "rows");
	if (parsed && counted)
		printf("%" PRIu64 " calls, %" PRIu64 " rows\n", parsed->calls, counted->value);
	khprof_snapshot_free(snapshot);
	return khprof_finish(run, KHPROF_STATE_COMPLETED) ? 3 : 0;
}
