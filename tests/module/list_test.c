// SPDX-License-Identifier: GPL-2.0
/* khprof-dump list and discard, and show on a live run. */
#include <ctype.h>

#include "live.h"

#define ODD_NAME "a\"\n\x1b[2J\xff\xe2\x82"
#define LOOKS 8

static void scan_until_released(struct khprof_run *run, struct gate *gate)
{
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	gate_stop(gate);
}

TEST(lists_live_and_retained_runs_as_their_records_have_them)
{
	static const char *const shared[] = {
		"id",	      "started_at",	     "detail", "status", "exit", "pid", "wall_ns",
		"task_count", "peak_resident_bytes", "totals",
	};
	json_object *list, *record;
	struct child_run child;
	const char *text;

	begin_afresh("");
	EXPECT_STREQ("0 live, 0 retained\n", output_of("khprof-dump list"));
	EXPECT_EQ(0, record_length(json_from("khprof-dump list --format json"), "runs"));
	record = record_from("khprof-dump record --format json -- sh -c 'exit 3'; true");
	child = child_run_start(ALICE, scan_until_released);
	gate_wait(child.gate);

	list = json_from("khprof-dump list --format json");
	EXPECT_STREQ("khprof-list", record_string(list, "schema"));
	ASSERT_EQ(2, record_length(list, "runs"));
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		EXPECT_TRUE(json_object_equal(record_at(record, shared[i]),
					      record_at(list, text_of("runs.0.%s", shared[i]))));
	EXPECT_STREQ("sh", record_string(list, "runs.0.program"));
	EXPECT_TRUE(record_is_null(list, "runs.0.state"));
	EXPECT_STREQ(text_of(ID, child.id), record_string(list, "runs.1.id"));
	EXPECT_STREQ("running", record_string(list, "runs.1.status"));
	EXPECT_STREQ("scanning", record_string(list, "runs.1.state"));
	EXPECT_EQ(ALICE, record_number(list, "runs.1.owner"));
	EXPECT_FALSE(record_flag(list, "runs.1.attached"));

	text = output_of("khprof-dump list");
	EXPECT_HAS(text, "1 live, 1 retained\n");
	EXPECT_HAS(text, "alice  scanning");
	EXPECT_HAS(text, "root  exit 3");
	EXPECT_LT(strstr(text, text_of(ID, child.id)), strstr(text, "Retained runs"));
	EXPECT_TRUE(fails_with("khprof-dump list >/dev/full", 2, "No space left"));
}

TEST(lists_tasks_with_their_names_as_plain_text)
{
	struct gate *gate = gate_new();
	struct khprof_run *run;
	const char *text;
	json_object *list;
	uint64_t id;
	pid_t tid;

	name_task(ODD_NAME);
	run = run_start();
	thread_start(park, gate);
	tid = gate_wait(gate);
	id = run_finish(run)->run.row->id;

	text = output_of(text_of("khprof-dump list --run " ID, id));
	EXPECT_TRUE(is_inert(text));
	EXPECT_GE(100, widest_line(text));
	EXPECT_HAS(text, text_of(" %d ", tid));
	EXPECT_TRUE(is_inert(output_of(text_of("khprof-dump list --format json --run " ID, id))));
	list = json_from(text_of("khprof-dump list --format json --run " ID, id));
	ASSERT_EQ(1, record_length(list, "runs"));
	ASSERT_EQ(2, record_length(list, "runs.0.tasks"));
	EXPECT_EQ(getpid() + tid, record_sum(list, "runs.0.tasks", "tid"));
	EXPECT_STREQ("a\"\n\x1b[2J\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd",
		     record_string(list, "runs.0.tasks.1.name"));
	EXPECT_TRUE(fails_with(text_of("khprof-dump list --run " ID, id ^ 1), 2, "no run "));
}

TEST(discards_only_ended_runs_of_the_caller)
{
	struct child_run live, alices;
	uint64_t first, second, third;

	begin_afresh("");
	first = run_briefly();
	second = run_briefly();
	third = run_briefly();
	live = child_run_start(0, wait_in_stage);
	alices = child_run_start(ALICE, wait_in_stage);
	child_run_release(&alices);

	EXPECT_TRUE(
		fails_with(text_of("khprof-dump discard " ID " typo", first), 2, "not a run id"));
	EXPECT_STREQ("", output_of(text_of("khprof-dump discard " ID, first)));
	EXPECT_EQ(-ENOENT, run_open_error(first));
	EXPECT_TRUE(
		fails_with(text_of("khprof-dump discard " ID " " ID, first, second), 2, "no run "));
	EXPECT_EQ(-ENOENT, run_open_error(second));
	EXPECT_TRUE(fails_with(text_of("khprof-dump discard " ID, live.id), 2, "is still going"));
	EXPECT_TRUE(fails_with(text_of("khprof-dump discard " ID, alices.id), 2, "only its owner"));

	EXPECT_STREQ("", output_of("khprof-dump discard --all"));
	EXPECT_EQ(-ENOENT, run_open_error(third));
	EXPECT_EQ(0, run_open_error(live.id));
	EXPECT_EQ(0, run_open_error(alices.id));
	child_run_release(&live);
}

static void stay_busy(struct khprof_run *run, struct gate *gate)
{
	crowd_await_rounds(crowd_start(2, mixed_work), 1);
	gate_stop(gate);
}

/* Compares each figure under @earlier with its like under @later, and returns how many rose. */
static size_t compare(const char *path, json_object *earlier, json_object *later)
{
	struct json_object_iter member;
	size_t risen = 0;

	if (json_object_is_type(earlier, json_type_int)) {
		if (!later || json_object_get_uint64(later) < json_object_get_uint64(earlier))
			FAIL("%s went from %s to %s", path, json_object_get_string(earlier),
			     json_object_to_json_string(later));
		return json_object_get_uint64(later) > json_object_get_uint64(earlier);
	}
	if (!json_object_is_type(earlier, json_type_object))
		return 0;
	json_object_object_foreachC(earlier, member) {
		/* Minima, percentiles, gauges and the resources at a state's end are not totals. */
		if (strncmp(member.key, "min_ns", 6) && strcmp(member.key, "metrics") &&
		    strcmp(member.key, "at_end") &&
		    !(member.key[0] == 'p' && isdigit(member.key[1])))
			risen += compare(text_of("%s.%s", path, member.key), member.val,
					 json_object_object_get(later, member.key));
	}
	return risen;
}

static void compare_rows(json_object *earlier, json_object *later, const char *table,
			 const char *key)
{
	for (size_t i = 0; i < record_length(earlier, table); i++) {
		json_object *row = record_row(earlier, table, i), *same = NULL;

		for (size_t j = 0; j < record_length(later, table); j++) {
			if (json_object_equal(record_at(row, key),
					      record_at(record_row(later, table, j), key)))
				same = record_row(later, table, j);
		}
		REQUIRE(same);
		compare(table, row, same);
	}
}

TEST(show_of_a_busy_run_never_goes_down)
{
	const struct child_run child = child_run_start(0, stay_busy);
	json_object *earlier = NULL;

	gate_wait(child.gate);
	for (int i = 0; i < LOOKS; i++) {
		json_object *later = record_from("khprof-dump show --format json --run " ID,
						 child.id);

		EXPECT_STREQ("running", record_string(later, "status"));
		if (earlier) {
			EXPECT_LT(0, compare("", earlier, later));
			compare_rows(earlier, later, "stages", "name");
			compare_rows(earlier, later, "tasks", "tid");
			compare_rows(earlier, later, "cpus", "cpu");
			compare_rows(earlier, later, "states", "start_ns");
		}
		earlier = later;
	}
	EXPECT_LT(0, record_length(earlier, "stages"));
	child_run_release(&child);
}

TEST_HARNESS_MAIN
