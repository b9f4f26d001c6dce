// SPDX-License-Identifier: GPL-2.0
/* An instrumented plug-in, for unloader.c and lib/copies_test.c. */
#include "plugin.h"

#include "khprof.h"

static struct khprof_run *run;

static int start(void)
{
	return khprof_start(NULL, &run);
}

/* The add comes last, so that its restartable sequence is the thread's latest. */
static void record(void)
{
	khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
}

static uint64_t recorded(void)
{
	const struct khprof_metric_stats *counter;
	const struct khprof_stage_stats *stage;
	struct khprof_snapshot *snapshot;
	uint64_t count;

	khprof_snapshot_take(run, &snapshot);
	stage = khprof_snapshot_find_stage(snapshot, "decode");
	counter = khprof_snapshot_find_metric(snapshot, "input-units");
	count = stage && counter && stage->calls == counter->value ? stage->calls : UINT64_MAX;
	khprof_snapshot_free(snapshot);
	return count;
}

static int finish(void)
{
	return khprof_finish(run, KHPROF_STATE_COMPLETED);
}

static void within(const char *stage, void (*work)(void))
{
	KHPROF_SCOPE(khprof_stage_define(stage));

	khprof_add(khprof_counter_define(stage, KHPROF_UNIT_COUNT), 1);
	work();
}

const struct plugin plugin = { start, record, recorded, finish, within };
