// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware counters and the cycles profile, on QEMU's PMU. In this guest an instruction takes
 * one cycle and one nanosecond, however fast or busy the machine is.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "../profile/sampler.h"
#include "collectors.h"

#define FULL 1000000
#define RIVALS 12
#define PERIOD_NS 2000000

/* An emulated CPU has nothing else to do, so this takes as many instructions. */
#define WORK_NS (10 * MILLISECOND)

static void *work(void *unused)
{
	compute_for(WORK_NS);
	return NULL;
}

static struct khprof_run *start_counting(void)
{
	return run_start_with(KHPROF_HARDWARE_COUNTERS, KHPROF_DETAIL_BASIC);
}

TEST(counts_cycles_and_instructions_of_threads_and_children)
{
	struct khprof_run *run = start_counting();
	const struct khprof_snapshot *s;
	pid_t child;

	work(NULL);
	threads_run(2, work);
	child = child_fork();
	if (!child) {
		work(NULL);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);

	EXPECT_BETWEEN(4 * WORK_NS * 9 / 10, reading_of(s, "cycles"), 5 * WORK_NS);
	EXPECT_BETWEEN(4 * WORK_NS * 9 / 10, reading_of(s, "instructions"), 5 * WORK_NS);
	EXPECT_EQ(FULL, reading_of(s, "time_coverage_ppm"));
	EXPECT_EQ(FULL, reading_of(s, "thread_coverage_ppm"));
}

TEST(events_that_the_pmu_lacks_are_unknown)
{
	const struct khprof_snapshot *s = run_finish(start_counting());

	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_AVAILABLE, "lacks some events"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cache_misses"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "branch_misses"));
}

/* More events than the PMU has counters. */
static void open_rivals(void)
{
	const struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
	};

	for (int i = 0; i < RIVALS; i++)
		REQUIRE(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0);
}

TEST(counts_that_took_turns_are_scaled)
{
	const uint64_t length_ns = 15 * WORK_NS;
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	open_rivals();
	run = start_counting();
	compute_for(length_ns);
	s = run_finish(run);

	EXPECT_BETWEEN(1, reading_of(s, "time_coverage_ppm"), FULL * 2 / 3);
	EXPECT_BETWEEN(length_ns * 9 / 10, reading_of(s, "instructions"), length_ns * 11 / 10);
}

TEST(a_wrapped_command_is_counted)
{
	const struct khprof_snapshot *s = run_wrapped(KHPROF_HARDWARE_COUNTERS,
						      "echo start outside | stepwise >/dev/null");
	const uint64_t cpu_ns = s->run.row->totals.cpu_ns;

	EXPECT_BETWEEN(cpu_ns * 9 / 10, reading_of(s, "cycles"), cpu_ns * 11 / 10);
}

TEST(cpu_profile_samples_cycles_and_weighs_them_in_time)
{
	json_object *record, *cpu;
	const char *stacks;
	uint64_t cpu_ns;

	enter_scratch_directory();
	record = record_steps("", "nested");
	cpu = record_at(record, "profiles.cpu");
	EXPECT_STREQ("cycles", record_string(cpu, "event"));
	EXPECT_BETWEEN(PERIOD_NS * 9 / 10, record_number(cpu, "period"), PERIOD_NS * 11 / 10);

	stacks = folded("cpu");
	EXPECT_TRUE(is_only_in(stacks, "inner", "work_inner"));
	EXPECT_TRUE(is_only_in(stacks, "outer", "work_outer"));
	cpu_ns = record_number(record_stage(record, "inner"), "kernel.cpu_ns");
	EXPECT_BETWEEN(cpu_ns * 9 / 10, weight_of(stacks, "inner", NULL), cpu_ns * 11 / 10);
}

TEST_HARNESS_MAIN
