// SPDX-License-Identifier: GPL-2.0
/* No figure of a run includes anything from before it. */
#include <sys/mman.h>

#include "harness.h"

#define MIB (1UL << 20)

static void use_memory(size_t size)
{
	REQUIRE_EQ(0, munmap(hold_memory(size), size));
}

static uint64_t resident_bytes(void)
{
	return strtoull(strstr(setting_read("/proc/self/status"), "VmRSS:") + 6, NULL, 10) * 1024;
}

TEST(second_run_has_a_peak_of_its_own)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *first, *second;
	struct command command;

	use_memory(96 * MIB);
	first = run_finish(run);
	run = run_start();
	hold_memory(16 * MIB);
	/* A child that shares the process's memory until its exec inherits the old peak. */
	ASSERT_EQ(0, system("exit 0")); /* NOLINT(cert-env33-c) */
	ASSERT_EQ(0, command_run(&command, "exit 0"));
	command_free(&command);
	second = run_finish(run);

	EXPECT_LE(96 * MIB, first->run.row->peak_resident_bytes);
	EXPECT_BETWEEN(16 * MIB, second->run.row->peak_resident_bytes, resident_bytes() + 16 * MIB);
	EXPECT_LE(second->states.row->at_start.resident_high_water_bytes,
		  second->run.row->peak_resident_bytes);
	EXPECT_LE(second->states.row->at_end.resident_high_water_bytes,
		  second->run.row->peak_resident_bytes);
	/* Only the module sees a peak that is gone again, and lower than the earlier one. */
	EXPECT_EQ(!in_guest(), has_gap(second, "peak-resident-bytes"));
}

TEST(peak_that_passes_the_earlier_one_needs_no_gap)
{
	struct khprof_run *run;
	const struct khprof_snapshot *s;

	use_memory(16 * MIB);
	run = run_start();
	use_memory(64 * MIB);
	s = run_finish(run);

	EXPECT_LE(64 * MIB, s->run.row->peak_resident_bytes);
	EXPECT_EQ(s->run.row->peak_resident_bytes, s->run.row->peak_total_resident_bytes);
	EXPECT_FALSE(has_gap(s, "peak-resident-bytes"));
}

static pid_t fork_faulting(size_t faults, struct gate *gate)
{
	const pid_t child = child_fork();

	if (!child) {
		take_faults(faults);
		gate_stop(gate);
		_exit(0);
	}
	gate_wait(gate);
	return child;
}

TEST(child_from_before_the_start_is_left_out_though_it_is_waited_for)
{
	struct gate *gates[] = { gate_new(), gate_new() };
	const pid_t earlier = fork_faulting(20000, gates[0]);
	struct khprof_run *run = run_start();
	const pid_t later = fork_faulting(5000, gates[1]);
	const struct khprof_snapshot *s;

	gate_open(gates[1]);
	ASSERT_EQ(0, child_wait(later));
	EXPECT_FALSE(has_gap(run_snapshot(run), "earlier-children"));
	gate_open(gates[0]);
	ASSERT_EQ(0, child_wait(earlier));
	s = run_finish(run);

	EXPECT_BETWEEN(5000, s->run.row->totals.minor_faults, 19999);
	EXPECT_EQ(!in_guest(), has_gap(s, "earlier-children"));
	EXPECT_EQ(!in_guest(), s->run.row->peak_total_resident_bytes == KHPROF_UNKNOWN);
	EXPECT_EQ(!in_guest(), has_gap(s, "peak-total-resident-bytes"));
}

TEST_HARNESS_MAIN
