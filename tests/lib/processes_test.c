// SPDX-License-Identifier: GPL-2.0
/* Several processes in one run: forked children, and commands under khprof-dump record. */
#include "harness.h"

FIXTURE_FOR_EACH_FORK(forked);

static void count_in_spans(khprof_stage_t stage)
{
	for (int i = 0; i < 5000; i++) {
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
		khprof_span_end(khprof_span_begin(stage));
	}
}

TEST_F(forked, child_records_into_the_same_run)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	pid_t child;

	count_in_spans(KHPROF_STAGE_DECODE);
	child = child_fork_by(variant->kind);
	count_in_spans(KHPROF_STAGE_DECODE);
	if (!child)
		_exit(0);
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);

	EXPECT_EQ(15000, value_of(s, "input-units"));
	EXPECT_EQ(15000, stage_of(s, "decode")->calls);
	EXPECT_EQ(stage_of(s, "decode")->total_ns, stage_of(s, "decode")->self_ns);
}

TEST_F(forked, ending_an_inherited_span_does_nothing)
{
	struct khprof_run *run = run_start();
	const struct khprof_span inherited = khprof_span_begin(KHPROF_STAGE_DECODE);
	struct gate *gate = gate_new();
	const pid_t child = child_fork_by(variant->kind);
	const struct khprof_snapshot *s;

	if (!child) {
		khprof_span_end(inherited);
		khprof_span_begin(KHPROF_STAGE_DECODE);
		khprof_span_end(inherited);
		gate_stop(gate);
		_exit(0);
	}
	gate_wait(gate);
	s = run_snapshot(run);
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));

	ASSERT_EQ(2, s->open_spans.count);
	EXPECT_EQ(getpid() + child, s->tasks.row[s->open_spans.row[0].task].pid +
					    s->tasks.row[s->open_spans.row[1].task].pid);
}

TEST_F(forked, finish_in_the_child_does_not_end_the_run)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork_by(variant->kind);
	const struct khprof_snapshot *s;

	if (!child)
		_exit(-khprof_finish(run, KHPROF_STATE_FAILED));
	ASSERT_EQ(0, child_wait(child));
	EXPECT_FALSE(run_snapshot(run)->summary.row->ended);
	count_in_spans(KHPROF_STAGE_DECODE);
	s = run_finish(run);
	EXPECT_EQ(KHPROF_STATE_COMPLETED, s->summary.row->state);
	EXPECT_EQ(5000, stage_of(s, "decode")->calls);
}

static void count_under(const char *name, uint64_t amount)
{
	IN_STAGE(name, khprof_add(khprof_counter_define(name, KHPROF_UNIT_COUNT), amount));
}

TEST_F(forked, names_defined_apart_meet_in_one_row)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork_by(variant->kind);
	const struct khprof_snapshot *s;

	/* In this order, each name has another handle in each process. */
	if (!child) {
		count_under("first", 1);
		count_under("second", 20);
		_exit(0);
	}
	count_under("second", 300);
	count_under("first", 4000);
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);

	EXPECT_EQ(4001, value_of(s, "first"));
	EXPECT_EQ(320, value_of(s, "second"));
	EXPECT_EQ(2, stage_of(s, "first")->calls);
	EXPECT_EQ(2, stage_of(s, "second")->calls);
}

static void define_and_record(void)
{
	count_under("busy", 1);
}

TEST(fork_while_other_threads_define_leaves_the_child_able_to)
{
	struct khprof_run *run = run_start();
	struct crowd *crowd = crowd_start(2, define_and_record);

	for (int i = 0; i < 20; i++) {
		const pid_t child = child_fork();

		if (!child) {
			count_under("forked", 1);
			_exit(0);
		}
		ASSERT_EQ(0, child_wait(child));
	}
	crowd_stop(crowd);
	EXPECT_EQ(20, value_of(run_finish(run), "forked"));
}

static size_t rows_in_state(json_object *record, const char *state, uint64_t pid)
{
	size_t count = 0;

	for (size_t i = 0; i < record_length(record, "states"); i++) {
		json_object *row = record_row(record, "states", i);

		count += !strcmp(record_string(row, "state"), state) &&
			 record_number(row, "pid") == pid;
	}
	return count;
}

static void check_two_commands_are_one_run(const char *mode)
{
	struct command command;
	json_object *record;
	uint64_t pids[2];
	char *rest;

	enter_scratch_directory();
	REQUIRE_EQ(0, command_run(&command,
				  "khprof-dump record -o record.json -- "
				  "sh -c 'use_names a both; use_names both b both; exit 0'"));
	pids[0] = strtoull(command.out, &rest, 10);
	pids[1] = strtoull(rest, NULL, 10);
	command_free(&command);
	record = record_read("record.json");

	REQUIRE(!mode || !strcmp(mode, record_string(record, "mode")));
	REQUIRE_EQ(3, record_length(record, "stages"));
	REQUIRE_EQ(1, record_number(record_stage(record, "a"), "calls"));
	REQUIRE_EQ(1, record_number(record_stage(record, "b"), "calls"));
	REQUIRE_EQ(3, record_number(record_stage(record, "both"), "calls"));
	REQUIRE_EQ(1, record_number(record, "counters.a"));
	REQUIRE_EQ(1, record_number(record, "counters.b"));
	REQUIRE_EQ(3, record_number(record, "counters.both"));
	REQUIRE_EQ(1, rows_in_state(record, "scanning", pids[0]));
	REQUIRE_EQ(1, rows_in_state(record, "scanning", pids[1]));
	json_object_put(record);
}

TEST(two_commands_under_record_are_one_run)
{
	/* Outside the guest, the mode depends on the machine. */
	check_two_commands_are_one_run(in_guest() ? "module" : NULL);
}

TEST(two_commands_under_record_are_one_run_without_the_device)
{
	if (in_guest())
		become_user(CAROL);
	check_two_commands_are_one_run(in_guest() ? "userspace" : NULL);
}

TEST(finish_under_record_only_leaves_the_run)
{
	json_object *record;
	struct command command;

	enter_scratch_directory();
	ASSERT_EQ(0, command_run(&command, "khprof-dump record -o record.json -- use_names a"));
	record = record_read("record.json");

	/* The program prints after its finish. */
	EXPECT_EQ(strlen(command.out), record_number(record, "totals.write_chars"));
	EXPECT_EQ(0, record_number(record, "exit.code"));
	command_free(&command);
	json_object_put(record);
}

TEST_HARNESS_MAIN
