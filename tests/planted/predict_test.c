// SPDX-License-Identifier: GPL-2.0
/* predict as its user meets it. exact_predictions.c, in tests/abi/, checks the figures closely. */
#include "../module/predicting.h"

#define ONCE "--repeat 1 --speedup 50 "
#define SERVER "KHPROF_ALLOW_EXPERIMENTS=1 exec hastened serve"

/* Pausing the spinner only at its edges would predict nothing. The real gain is 35%. */
TEST(thread_that_spins_is_paused_as_it_spins)
{
	enter_scratch_directory();
	predict("--speedup 50 --stage look-up -- hastened spinning-in-turns");
	EXPECT_LT(15, gain_at("look-up", 50));
}

TEST(stops_when_the_ending_changes)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with(
		"khprof-dump predict -o p.json -- sh -c 'echo >>n; test $(wc -l <n) -lt 4 || exit 7'",
		7, "sh exited with 7, but with 0 in its earlier runs"));
	EXPECT_STREQ("\n\n\n\n", file_read("n", NULL));
	EXPECT_EQ(0, count_files("p.json"));
	EXPECT_TRUE(
		fails_with("khprof-dump predict -- sh -c 'kill -9 $$'", 137, "killed by signal 9"));
	EXPECT_TRUE(fails_with("khprof-dump predict -- no-such-program", 127, "command not found"));
}

TEST(exit_code_that_stays_is_passed_on)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with("khprof-dump predict " ONCE "-o p.json -- sh -c 'exit 3'", 3,
			       "Every run of the command exited with 3."));
	EXPECT_HAS(output_of("khprof-dump show p.json"), "Halving sh saves");
}

TEST(every_run_gets_the_same_input_and_progress_is_shown)
{
	enter_scratch_directory();
	file_write("in", "x\n", 2);
	predict(ONCE "--stage sh -- sh -c 'cat >>out' <in");
	EXPECT_STREQ("x\nx\nx\nx\nx\n", file_read("out", NULL));
	EXPECT_HAS(said, "run 5 of 5: sh 50% faster");
}

TEST(unknown_stage_is_refused_after_one_run)
{
	EXPECT_TRUE(fails_with("khprof-dump predict --stage outre -- hastened nested >/dev/null",
			       125,
			       "no stage, program or thread 'outre'; it has outer, inner, join"));
}

TEST(runs_of_a_command_are_marked_and_not_kept)
{
	begin_afresh("");
	predict(ONCE "--stage outer -- env KHPROF_OUTPUT=own hastened nested");
	EXPECT_HAS(output_of("khprof-dump list"), "0 live, 0 retained");
	EXPECT_LT(0, record_number(record_from("khprof-dump show --format json own"),
				   "experiment_ns"));
}

TEST(says_what_is_missing)
{
	begin_afresh("allow_io=0");
	EXPECT_TRUE(fails_with("khprof-dump predict -- touch ran", 125, "allow_io"));
	output_of("reload-module --unload");
	EXPECT_TRUE(
		fails_with("khprof-dump predict -- touch ran", 125, "predict needs the module"));
	EXPECT_EQ(0, count_files("ran"));
	begin_afresh("");
}

TEST(live_run_must_have_allowed_it)
{
	struct command server;
	const char *id = start_server(&server, "exec hastened serve");

	EXPECT_TRUE(fails_with(text_of("khprof-dump predict --run %s", id), 125,
			       "KHPROF_ALLOW_EXPERIMENTS=1"));
	EXPECT_EQ(0, command_wait(&server));
	EXPECT_TRUE(
		fails_with(text_of("khprof-dump predict --run %s", id), 125, "the run has ended"));
	EXPECT_EQ(0, run_read(0)->summary.row->experiment_ns);
}

TEST(live_run_must_have_the_counter)
{
	struct command server;
	const char *id = start_server(
		&server, "exec khprof-dump record --allow-experiments -- hastened serve");

	EXPECT_TRUE(fails_with(text_of("khprof-dump predict --run %s --progress parcel", id), 125,
			       "no counter 'parcel'"));
	EXPECT_EQ(0, command_wait(&server));
}

static bool has_paused(void)
{
	const struct khprof_snapshot *snapshot = run_read(0);

	for (size_t i = 0; i < snapshot->waits.count; i++) {
		if (!strcmp(snapshot->waits.row[i].object, "pause"))
			return true;
	}
	return false;
}

TEST(killing_the_tool_ends_the_experiment_and_compare_refuses_the_run)
{
	struct command server, tool;
	const char *id;
	uint64_t experiment_ns;

	enter_scratch_directory();
	id = start_server(&server, SERVER);
	command_start(&tool,
		      "exec khprof-dump predict --run %s --stage pack --for 10s --repeat 9999", id);
	AWAIT(has_paused());
	EXPECT_EQ(-SIGKILL, command_stop(&tool, SIGKILL));
	experiment_ns = run_read(0)->summary.row->experiment_ns;
	EXPECT_EQ(0, command_wait(&server));
	EXPECT_EQ(experiment_ns, run_read(0)->summary.row->experiment_ns);

	EXPECT_HAS(output_of("khprof-dump"), "Experiments of predict paused");
	output_of("khprof-dump show --format json -o after.json");
	EXPECT_TRUE(fails_with("khprof-dump compare after.json after.json", 2, "paused every run"));
}

TEST_HARNESS_MAIN
