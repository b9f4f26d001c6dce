// SPDX-License-Identifier: GPL-2.0
/* What watch writes in intervals, show adds up to the run again. */
#include "live.h"

#define SHOW_JSON "khprof-dump show --format json "
#define LINES 8

/* Spans of "outer" stay open over several intervals, and not all of their time is their own. */
static void nest_until_released(struct khprof_run *run, struct gate *gate)
{
	while (sem_trywait(&gate->opened)) {
		KHPROF_SCOPE(khprof_stage_define("outer"));

		IN_STAGE("inner", sleep_for(50 * MILLISECOND));
		take_faults(3);
		sleep_for(200 * MILLISECOND);
	}
}

static void require_sum(json_object *whole, json_object *sum)
{
	static const char *const keys[] = {
		"id",		"status",	 "wall_ns",  "task_count",   "steal_ns",
		"interrupt_ns", "totals",	 "stages",   "state_totals", "tasks",
		"cpus",		"critical_path", "findings",
	};

	REQUIRE(record_find(sum, "gaps", "what", "intervals"));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		json_object *wanted = json_object_object_get(whole, keys[i]);
		json_object *got = json_object_object_get(sum, keys[i]);

		if (!json_object_equal(wanted, got))
			FAIL("%s is %s, not %s", keys[i], json_object_to_json_string(got),
			     json_object_to_json_string(wanted));
	}
}

/* No part of a span that was open at the end of a line comes again in a later one. */
static void require_totals_count_once(const char *path)
{
	char *rest = file_read(path, NULL), *line;
	uint64_t sum = 0;

	while ((line = strsep(&rest, "\n")) && *rest) {
		json_object *stage = record_find(json_tokener_parse(line), "stages", "name",
						 "outer");

		sum += stage ? record_number(stage, "total_ns") : 0;
		if (stage && record_has(stage, "so_far"))
			REQUIRE_EQ(record_number(stage, "so_far.total_ns"), sum);
	}
	REQUIRE(sum);
}

TEST(lines_and_interval_files_add_up_to_the_run)
{
	const struct child_run child = child_run_start(ALICE, nest_until_released);
	struct command lines, files;
	json_object *whole;

	enter_scratch_directory();
	command_start(&lines, "exec khprof-dump watch --interval 80ms --run " ID " >lines",
		      child.id);
	command_start(&files, "exec khprof-dump watch --dir runs --every 80ms --run " ID, child.id);
	AWAIT(count_files("runs/*-interval.json") >= LINES && count_files("lines") &&
	      occurrences(file_read("lines", NULL), "\n") >= LINES);
	child_run_end(&child);
	ASSERT_EQ(0, command_wait(&lines));
	ASSERT_EQ(0, command_wait(&files));

	whole = record_from(SHOW_JSON "--run " ID, child.id);
	require_totals_count_once("lines");
	record_parse(output_of("tail -n 1 lines"));
	require_sum(whole, record_from(SHOW_JSON "lines"));
	EXPECT_TRUE(json_object_equal(whole, record_from(SHOW_JSON "runs")));
	require_sum(whole, record_from("rm runs/*-run.json && " SHOW_JSON "runs"));
}

TEST_HARNESS_MAIN
