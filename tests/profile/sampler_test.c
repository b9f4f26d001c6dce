// SPDX-License-Identifier: GPL-2.0
/* The CPU and off-CPU profiles, when perf gives all that is asked of it. */
#include "sampler.h"

#define PERIOD_NS 2000000

static uint64_t samples_where(json_object *samples, const char *key, const char *text)
{
	uint64_t count = 0;

	for (size_t i = 0; i < record_length(samples, ""); i++) {
		if (text_is(record_row(samples, "", i), key, text))
			count += record_number(record_row(samples, "", i), "count");
	}
	return count;
}

/* Returns a time for all of which the program was asleep. */
static uint64_t keep_waiting(pid_t pid)
{
	uint64_t start_ns;

	wait_until_asleep(pid);
	start_ns = now_ns();
	sleep_for(100 * MILLISECOND);
	return now_ns() - start_ns;
}

FIXTURE_OF_VARIANTS(mode)
{
	const char *name;
	const char *option;
};

FIXTURE_VARIANT_ADD(mode, module){ "module", "" };
FIXTURE_VARIANT_ADD(mode, userspace){ "userspace", "--no-module" };

TEST_F(mode, each_sample_of_the_process_tree_has_its_stage)
{
	json_object *record, *cpu, *samples;
	const char *stacks;

	enter_scratch_directory();
	output_of(text_of(RECORD
			  " %s --labels tenant -- sh -c 'echo start nested outside | stepwise;"
			  "echo start thread release child | stepwise' 2>&1",
			  variant->option));
	record = record_read("run.json");
	EXPECT_STREQ(variant->name, record_string(record, "mode"));
	stacks = folded("cpu");
	EXPECT_TRUE(is_only_in(stacks, "inner", "work_inner"));
	EXPECT_TRUE(is_only_in(stacks, "outer", "work_outer"));
	EXPECT_TRUE(is_only_in(stacks, "outside", "work_outside"));
	EXPECT_TRUE(is_only_in(stacks, "in_thread", "work_in_thread"));
	EXPECT_TRUE(is_only_in(stacks, "in_child", "work_in_child"));
	EXPECT_EQ(weight_of(stacks, "inner", NULL) + weight_of(stacks, "outer", NULL),
		  weight_of(folded("cpu --label tenant=north"), NULL, NULL));

	cpu = record_at(record, "profiles.cpu");
	samples = rows_of(cpu, "samples");
	EXPECT_STREQ("cpu-clock", record_string(cpu, "event"));
	EXPECT_EQ(PERIOD_NS, record_number(cpu, "period"));
	EXPECT_EQ(record_number(record, "wall_ns"), length_of(cpu));
	EXPECT_EQ(record_number(cpu, "event_total"), record_sum(samples, "", "count"));
	EXPECT_EQ(record_number(cpu, "event_total") * PERIOD_NS, weight_of(stacks, NULL, NULL));
	EXPECT_GE(samples_where(samples, "thread", "helper"),
		  samples_where(samples, "stage", "in_thread"));
}

TEST_F(mode, waits_weigh_their_length_and_the_wall_view_joins_both)
{
	const char *running, *blocked, *wall;
	struct command command;
	uint64_t asleep_ns;

	enter_scratch_directory();
	command_start(&command, "exec " RECORD " %s -- stepwise", variant->option);
	asleep_ns = keep_waiting(take_step(&command, "start"));
	asleep_ns += keep_waiting(take_step(&command, "outer"));
	ASSERT_EQ(0, command_wait(&command));
	EXPECT_HAS(command.err, "Wall time, on and off the CPU");

	running = folded("cpu");
	blocked = folded("offcpu");
	wall = folded("wall");
	EXPECT_BETWEEN(AT_LEAST(asleep_ns), weight_of(blocked, "idle", "work_idle"),
		       record_number(record_stage(record_read("run.json"), "idle"), "total_ns"));
	EXPECT_TRUE(is_only_in(wall, "outer", "work_outer"));
	EXPECT_EQ(weight_of(blocked, NULL, NULL), weight_of(wall, NULL, "[off-cpu]"));
	EXPECT_EQ(weight_of(running, NULL, NULL) + weight_of(blocked, NULL, NULL),
		  weight_of(wall, NULL, NULL));
}

TEST_F(mode, tasks_shorter_than_a_period_get_their_share)
{
	enter_scratch_directory();
	EXPECT_TRUE(brief_tasks_get_their_share(*variant->option ? "processes" : "threads",
						variant->option));
}

static void compute_a_little(void)
{
	compute_for(MILLISECOND);
}

TEST(other_programs_stay_out_of_the_profile)
{
	struct crowd *bystanders = crowd_start(1, compute_a_little);
	json_object *samples;

	enter_scratch_directory();
	samples = rows_of(record_steps("", "outer"), "profiles.cpu.samples");
	crowd_stop(bystanders);
	EXPECT_GT(samples_where(samples, "stage", "outer"), 0);
	EXPECT_EQ(record_sum(samples, "", "count"), samples_where(samples, "thread", "stepwise"));
}

TEST(a_preempted_thread_is_not_blocked)
{
	json_object *record, *stage;

	enter_scratch_directory();
	pin_to_cpu(1);
	record = record_steps("", "contend");
	stage = record_stage(record, "contend");
	EXPECT_GE(record_number(stage, "kernel.involuntary_switches"), 10);
	EXPECT_LE(samples_where(rows_of(record, "profiles.offcpu.samples"), "stage", "contend"),
		  record_number(stage, "kernel.voluntary_switches"));
}

TEST(a_full_table_keeps_its_weight)
{
	json_object *record;
	const char *stacks;

	enter_scratch_directory();
	record = record_steps("--max-stacks 1", "nested outside");
	stacks = folded("cpu");
	EXPECT_GT(weight_of(stacks, NULL, "[overflow]"), 0);
	EXPECT_GT(weight_of(stacks, "outer", NULL), 0);
	EXPECT_EQ(record_number(record, "profiles.cpu.event_total") * PERIOD_NS,
		  weight_of(stacks, NULL, NULL));
}

TEST(attach_covers_old_threads_new_tasks_and_a_wait_that_outlasts_it)
{
	struct command program, attach, search;
	uint64_t asleep_ns;
	const char *stacks;
	pid_t pid;

	enter_scratch_directory();
	command_start(&program, "exec stepwise");
	pid = take_step(&program, "thread");
	command_start(&attach, "exec khprof-dump attach " SAMPLING " %d", pid);
	AWAIT(!command_run(&search, "grep -q perf_event /proc/%d/maps", attach.pid));
	wait_until_asleep(attach.pid);
	take_step(&program, "outside");
	take_step(&program, "start");
	take_step(&program, "release");
	take_step(&program, "child");
	asleep_ns = keep_waiting(pid);
	ASSERT_EQ(0, command_stop(&attach, SIGINT));
	ASSERT_EQ(0, command_wait(&program));

	stacks = folded("cpu");
	EXPECT_TRUE(is_only_in(stacks, "outside", "work_outside"));
	EXPECT_TRUE(is_only_in(stacks, "in_thread", "work_in_thread"));
	EXPECT_TRUE(is_only_in(stacks, "in_child", "work_in_child"));
	EXPECT_BETWEEN(AT_LEAST(asleep_ns), weight_of(folded("offcpu"), "idle", "work_idle"),
		       length_of(record_at(record_read("run.json"), "profiles.offcpu")));
}

TEST_HARNESS_MAIN
