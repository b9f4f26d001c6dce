// SPDX-License-Identifier: GPL-2.0
/* khprof-dump and its show command: the command line, the output, and finding a run. */
#include "sample.h"

TEST(help_and_version_go_to_stdout)
{
	EXPECT_STREQ("khprof-dump " KHPROF_VERSION "\n", output_of("khprof-dump --version"));
	EXPECT_HAS(output_of("khprof-dump --help"), "  record  ");
	EXPECT_HAS(output_of("khprof-dump show --help"), "--run ID");
	EXPECT_HAS(output_of("khprof-dump record -h"), "--detail LEVEL");
}

TEST(usage_errors_name_the_mistake)
{
	static const char *const cases[][2] = {
		{ "khprof-dump shwo", "unknown command 'shwo'" },
		{ "khprof-dump /dev/null", "use 'show /dev/null'" },
		{ "khprof-dump show --colour", "unknown option '--colour'" },
		{ "khprof-dump show -x", "unknown option '-x'" },
		{ "khprof-dump show --help=all", "option '--help' takes no value" },
		{ "khprof-dump show --format", "option '--format' needs a value" },
		{ "khprof-dump show --format xml", "unknown format 'xml'" },
		{ "khprof-dump show a b", "'b' is a second" },
		{ "khprof-dump show --run 12", "'12' is not a run id" },
		{ "khprof-dump show --run 0x0000000001", "is not a run id" },
		{ "khprof-dump show --run 000000000000", "is not a run id" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(fails_with(cases[i][0], 2, cases[i][1]));
}

TEST(output_file_gets_what_stdout_would)
{
	sample_begin();
	EXPECT_STREQ("", output_of("khprof-dump show -o report in.json"));
	EXPECT_STREQ(output_of("khprof-dump show in.json"), file_read("report", NULL));
}

TEST(full_disk_is_an_error)
{
	sample_begin();
	EXPECT_TRUE(fails_with("khprof-dump show in.json >/dev/full", 2, "No space left"));
	EXPECT_TRUE(fails_with("khprof-dump show in.json -o /dev/full", 2, "No space left"));
	EXPECT_TRUE(fails_with("khprof-dump --help >/dev/full", 2, "No space left"));
}

TEST(closed_pipe_is_an_error)
{
	int ends[2];

	sample_begin();
	ASSERT_EQ(0, pipe(ends));
	close(ends[0]);
	ASSERT_EQ(9, dup2(ends[1], 9));
	EXPECT_TRUE(fails_with("khprof-dump show in.json >&9", 2,
			       "cannot write to standard output: Broken pipe"));
}

TEST(closed_stdout_is_an_error)
{
	EXPECT_TRUE(fails_with("khprof-dump show " SAMPLE_JSON " >&-", 2, "Bad file descriptor"));
}

TEST(failed_write_leaves_the_earlier_file_whole)
{
	sample_begin();
	file_write("out", "earlier", 7);
	EXPECT_TRUE(fails_with("ulimit -f 2; khprof-dump show --format json -o out in.json", 2,
			       "cannot write to out: File too large"));
	EXPECT_STREQ("earlier", file_read("out", NULL));
	EXPECT_STREQ("in.json\nout\n", output_of("ls -A"));
}

TEST(saved_snapshot_has_the_programs_figures)
{
	json_object *record;

	enter_scratch_directory();
	record = record_from(
		"KHPROF_OUTPUT=saved staged work && khprof-dump show --format json saved");
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_EQ(0, record_number(record, "interval_start_ns"));
	EXPECT_EQ(21, record_number(record, "counters.rows"));
}

TEST(fresh_records_survive_being_read_and_written)
{
	static const char *const scenes[] = { "everything", "odd-names", "big-numbers" };
	struct command command;

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		ASSERT_EQ(0, command_run(&command, "khprof-dump record -o a.json staged %s",
					 scenes[i]));
		EXPECT_STREQ(file_read("a.json", NULL),
			     output_of("khprof-dump show --format json a.json"));
	}
}

TEST(difference_of_snapshots_says_where_it_begins)
{
	json_object *record;

	enter_scratch_directory();
	record = record_from("staged interval && khprof-dump show --format json interval.khprof");
	EXPECT_STREQ("running", record_string(record, "status"));
	EXPECT_LT(0, record_number(record, "interval_start_ns"));
	EXPECT_EQ(5, record_number(record, "counters.rows"));
	EXPECT_HAS(output_of("khprof-dump show interval.khprof"), "covers an interval");
}

TEST(no_arguments_show_the_latest_run)
{
	EXPECT_HAS(output_of("staged big-numbers && staged work && khprof-dump --all"),
		   "workload=sample");
}

TEST(live_run_is_shown_by_its_id)
{
	struct command program;
	json_object *record;
	const char *id;

	command_start(&program, "exec staged hold");
	ASSERT_STREQ("ready", command_read_line(&program));
	id = record_string(record_from("khprof-dump --format json"), "id");
	record = record_from("staged work && khprof-dump show --format json --run %s", id);
	EXPECT_EQ(program.pid, record_number(record, "pid"));
	EXPECT_STREQ("running", record_string(record, "status"));
	EXPECT_STREQ("verifying", record_string(record, "state"));
	EXPECT_TRUE(record_flag(record, "tasks.0.alive"));
	EXPECT_EQ(2, record_length(record, "tasks.0.open_spans"));
	EXPECT_EQ(0, command_wait(&program));
}

TEST(having_no_run_comes_with_a_remedy)
{
	if (in_guest())
		become_user(BOB);
	else
		use_new_scope();
	EXPECT_TRUE(fails_with("khprof-dump", 2, "you have no run yet"));
	EXPECT_TRUE(fails_with("khprof-dump --run 0123456789AB", 2, "no run 0123456789ab"));
	EXPECT_TRUE(fails_with("khprof-dump", 2, "khprof-dump record -- COMMAND"));
}

/* A machine without the module has no device to be refused. */
TEST(having_no_device_comes_with_a_remedy)
{
	if (in_guest())
		become_user(CAROL);
	EXPECT_TRUE(in_guest() ? fails_with("khprof-dump", 2, "usermod -aG khprof") :
				 fails_with("khprof-dump predict --run 0123456789ab", 125,
					    "modprobe khprof"));
}

TEST_HARNESS_MAIN
