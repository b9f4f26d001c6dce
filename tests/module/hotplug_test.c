// SPDX-License-Identifier: GPL-2.0
/* A CPU loses its perf events when it goes off line. */
#include <sched.h>

#include "harness.h"

#define CPU 3
#define ONLINE "/sys/devices/system/cpu/cpu3/online"

FIXTURE(hotplug) {
};

FIXTURE_VARIANT(hotplug) {
	enum khprof_detail detail;
};

FIXTURE_VARIANT_ADD(hotplug, basic){ KHPROF_DETAIL_BASIC };
FIXTURE_VARIANT_ADD(hotplug, io){ KHPROF_DETAIL_IO };

FIXTURE_SETUP(hotplug)
{
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	setting_write(ONLINE, "1");
}

/* No system call comes between the stages, so only a fault probe can tell them apart. */
static void fault_in_two_stages(void)
{
	const khprof_stage_t stages[] = { khprof_stage_define("first"),
					  khprof_stage_define("second") };
	char *page = mmap(NULL, 1500 * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu_set_t set;

	REQUIRE(page != MAP_FAILED);
	CPU_ZERO(&set);
	CPU_SET(CPU, &set);
	/* Move to the CPU as soon as the kernel allows. */
	while (sched_setaffinity(0, sizeof(set), &set))
		REQUIRE_EQ(EINVAL, errno);
	for (int i = 0; i < 300; i++) {
		KHPROF_SCOPE(stages[i % 3 == 2]);

		for (int j = 0; j < 5; j++, page += PAGE_BYTES)
			__atomic_store_n(page, 1, __ATOMIC_RELAXED);
	}
	REQUIRE_EQ(CPU, sched_getcpu());
}

static bool both_stages_are_exact(const struct khprof_snapshot *s, uint64_t rounds)
{
	return figures_match(FIGURES(.minor_faults = rounds * 1000), kernel_of(s, "first"),
			     FAULT_FIELDS) &&
	       figures_match(FIGURES(.minor_faults = rounds * 500), kernel_of(s, "second"),
			     FAULT_FIELDS) &&
	       adds_up(s);
}

TEST_F(hotplug, faults_on_a_cpu_that_came_back_are_in_their_stage)
{
	struct khprof_run *run = run_start_at(variant->detail);

	warm_up();
	setting_write(ONLINE, "0");
	setting_write(ONLINE, "1");
	fault_in_two_stages();
	EXPECT_TRUE(both_stages_are_exact(run_finish(run), 1));
}

TEST_F(hotplug, faults_on_a_cpu_that_was_off_line_at_the_start_are_in_their_stage)
{
	struct khprof_run *run;

	setting_write(ONLINE, "0");
	run = run_start_at(variant->detail);
	warm_up();
	setting_write(ONLINE, "1");
	fault_in_two_stages();
	EXPECT_TRUE(both_stages_are_exact(run_finish(run), 1));
}

TEST_F(hotplug, faults_while_a_cpu_is_still_coming_back_are_in_their_stage)
{
	const int rounds = 3;
	struct gate *gate = gate_new();
	const pid_t switcher = child_fork();
	struct khprof_run *run;

	if (!switcher) {
		for (int i = 0; i < rounds; i++) {
			gate_wait(gate);
			setting_write(ONLINE, "0");
			gate_open(gate);
			setting_write(ONLINE, "1");
		}
		_exit(0);
	}
	run = run_start_at(variant->detail);
	warm_up();
	for (int i = 0; i < rounds; i++) {
		pin_to_cpu(1);
		gate_stop(gate);
		fault_in_two_stages();
	}
	ASSERT_EQ(0, child_wait(switcher));
	EXPECT_TRUE(both_stages_are_exact(run_finish(run), rounds));
}

TEST_F(hotplug, busy_threads_lose_nothing_when_their_cpu_goes)
{
	struct khprof_run *run = run_start_at(variant->detail);
	const struct khprof_snapshot *s;
	struct crowd *crowd;
	uint64_t rounds;

	pin_to_cpu(CPU);
	crowd = crowd_start(3, mixed_work);
	setting_write(ONLINE, "0");
	setting_write(ONLINE, "1");
	rounds = crowd_stop(crowd);
	s = run_finish(run);

	EXPECT_EQ(rounds, value_of(s, "input-units"));
	EXPECT_EQ(rounds * 200, s->run.row->totals.read_chars);
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
