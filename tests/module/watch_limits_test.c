// SPDX-License-Identifier: GPL-2.0
/* khprof-dump watch when runs come faster than it, or the module, has room for them. */
#include <sys/resource.h>

#include "watching.h"

#define BURST 40
#define MISSED 12
/* More events than a socket holds, with any usual net.core.rmem_max. */
#define FLOOD 10000

FIXTURE_OF_VARIANTS(limit)
{
	const char *parameter;
};

FIXTURE_VARIANT_ADD(limit, runs){ "max_runs=3" };
FIXTURE_VARIANT_ADD(limit, memory){ "max_memory_mb=48" };

TEST_F(limit, burst_past_it_is_written_whole)
{
	struct gate *gate = gate_new();
	pid_t children[BURST];
	struct command watch;

	begin_afresh(variant->parameter);
	watch_directory(&watch, "");
	freeze(&watch);
	for (size_t i = 0; i < BURST; i++) {
		children[i] = child_fork();
		if (!children[i]) {
			gate_stop(gate);
			run_start();
			_exit(0);
		}
		gate_wait(gate);
	}
	for (size_t i = 0; i < BURST; i++)
		gate_open(gate);
	for (size_t i = 0; i < BURST; i++)
		EXPECT_EQ(0, child_wait(children[i]));
	thaw(&watch);
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_STREQ("", watch.err);
	EXPECT_EQ(1 + BURST, count_files(RUNS));
}

#define ENDS "run_ends_total{program=\"short\",outcome=\"succeeded\"}"

TEST(each_output_has_the_runs_that_ended_while_it_was_stopped_and_flooded)
{
	struct command watches[3];
	struct child_run first;
	struct khprof_run *run;
	uint64_t ids[MISSED];
	const char *lines;

	begin_afresh("retained_runs=1");
	watch_directory(&watches[0], "");
	first = child_run_start(ALICE, wait_in_stage);
	file_write("lines", "", 0);
	command_start(&watches[1], "exec khprof-dump watch --interval 100ms >>lines");
	command_start(&watches[2],
		      "exec khprof-dump watch --format prometheus -o k.prom --interval 100ms");
	AWAIT(*file_read("lines", NULL) && !access("k.prom", F_OK));
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++)
		freeze(&watches[i]);

	run = run_start_at(KHPROF_DETAIL_BASIC);
	for (int i = 0; i < FLOOD; i++)
		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING + i % 2));
	run_finish(run);
	/* The sockets are full, so no event of the following runs fits. */
	child_run_end(&first);
	name_task("short");
	for (size_t i = 0; i < MISSED; i++)
		ids[i] = run_briefly();
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++)
		thaw(&watches[i]);

	/* The module forgets a run once all three watchers have read it. */
	for (size_t i = 0; i < MISSED - 1; i++)
		AWAIT(run_open_error(ids[i]));
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		EXPECT_EQ(0, command_stop(&watches[i], SIGTERM));
		EXPECT_STREQ("", watches[i].err);
	}
	lines = file_read("lines", NULL);
	for (size_t i = 0; i < MISSED; i++) {
		EXPECT_TRUE(is_written(ids[i]));
		EXPECT_EQ(1, occurrences(lines, text_of(ID, ids[i])));
	}
	EXPECT_STREQ("completed", record_string(written_run(first.id), "status"));
	EXPECT_EQ(MISSED, series_value(ENDS));
}

TEST(runs_wait_while_it_has_no_descriptor_to_spare)
{
	struct rlimit old, tight;
	struct command watch;
	uint64_t ids[MISSED];

	begin_afresh("retained_runs=1");
	watch_directory(&watch, "");
	ASSERT_EQ(0, prlimit(watch.pid, RLIMIT_NOFILE, NULL, &old));
	/* watch has more than five descriptors open throughout. */
	tight = (struct rlimit){ 5, old.rlim_max };
	ASSERT_EQ(0, prlimit(watch.pid, RLIMIT_NOFILE, &tight, NULL));
	for (size_t i = 0; i < MISSED; i++)
		ids[i] = run_briefly();
	AWAIT(strstr(errors_so_far(&watch), "runs: Too many open files"));
	ASSERT_EQ(0, prlimit(watch.pid, RLIMIT_NOFILE, &old, NULL));
	for (size_t i = 0; i < MISSED; i++)
		AWAIT(is_written(ids[i]));
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_LACKS(watch.err, "lost");
}

TEST(a_stopped_one_pins_no_run_that_was_live_and_a_killed_one_frees_all)
{
	struct child_run live[2];
	struct command watch;

	begin_afresh("");
	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		live[i] = child_run_start(0, wait_in_stage);
	watch_directory(&watch, "");
	AWAIT(!strstr(output_of(text_of("ls -l /proc/%d/fd; true", watch.pid)), "/dev/khprof"));
	freeze(&watch);
	setting_write(MODULE_PARAMETER("retained_runs"), "0");
	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		child_run_end(&live[i]);

	/* Room for one live run, but not beside the region of another. */
	setting_write(MODULE_PARAMETER("max_memory_mb"), "8");
	EXPECT_EQ(0, run_open_error(run_briefly()));
	EXPECT_EQ(-SIGKILL, command_stop(&watch, SIGKILL));
	EXPECT_EQ(0, record_length(json_from("khprof-dump list --format json"), "runs"));
}

TEST(what_is_lost_all_the_same_is_counted_and_named)
{
	struct command watch;
	struct khprof_run *run;
	uint64_t discarded;

	begin_afresh("");
	command_start(&watch, "exec khprof-dump watch --format prometheus -o k.prom");
	AWAIT(!access("k.prom", F_OK));
	freeze(&watch);
	discarded = run_briefly();
	output_of("khprof-dump discard --all");
	setting_write(MODULE_PARAMETER("max_runs"), "0");
	name_task("unlucky");
	ASSERT_EQ(0, khprof_start(NULL, &run));
	thaw(&watch);

	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_HAS(watch.err, text_of("lost run " ID, discarded));
	EXPECT_HAS(watch.err, "lost 1 run that the module forgot");
	EXPECT_HAS(watch.err, "lost 1 run that the module refused, the last of unlucky");
	EXPECT_EQ(1, series_value("watch_lost_runs_total{reason=\"forgotten\"}"));
	EXPECT_EQ(1, series_value("watch_lost_runs_total{reason=\"refused\"}"));
	EXPECT_EQ(0, series_value("watch_lost_runs_total{reason=\"unreadable\"}"));
}

TEST_HARNESS_MAIN
