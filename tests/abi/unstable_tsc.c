// SPDX-License-Identifier: GPL-2.0
/* The library on a kernel booted with tsc=unstable, which guests_test.sh does. */
#include "../dump/sample.h"
#include "device.h"

/* clang-format off */
FIXTURE_OF_VARIANTS(mode) { uint32_t flags; };
FIXTURE_VARIANT_ADD(mode, module) { KHPROF_REQUIRE_MODULE };
FIXTURE_VARIANT_ADD(mode, userspace) { KHPROF_NO_MODULE };
/* clang-format on */

TEST(doctor_says_why_spans_are_slower)
{
	struct command doctor;

	command_run(&doctor, "khprof-dump doctor");
	EXPECT_HAS(doctor.out, "the TSC is unstable or turned off");
}

TEST(module_refuses_the_cycle_counter_even_if_asked)
{
	const int fd = device_open();

	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create, .flags = KHPROF_RUN_CYCLES,
				 .stage_count = 2, .job_count = 1, .task_count = 1,
				 .slot_size = sizeof(struct khprof_slot)));
	EXPECT_EQ(0, device_layout(fd).flags & KHPROF_RUN_CYCLES);
}

/* The run's clock is then the test's own, so the bounds need no slack. */
TEST_F(mode, span_is_timed_by_the_monotonic_clock_across_cpus)
{
	struct khprof_run *run = run_start_with(variant->flags, KHPROF_DETAIL_IO);
	const uint64_t before = now_ns();
	const struct khprof_span span = khprof_span_begin(KHPROF_STAGE_DECODE);
	const uint64_t inside = now_ns();
	const struct khprof_snapshot *s;
	uint64_t inner_ns, outer_ns;
	size_t size;

	for (int i = 0; i < 20; i++) {
		pin_to_cpu(i % 2);
		mixed_work();
	}
	inner_ns = now_ns() - inside;
	khprof_span_end(span);
	outer_ns = now_ns() - before;
	EXPECT_EQ(0, ((struct khprof_layout *)run_region(&size))->flags & KHPROF_RUN_CYCLES);
	s = run_finish(run);

	EXPECT_BETWEEN(inner_ns, stage_of(s, "decode")->total_ns, outer_ns);
	EXPECT_EQ(20, stage_of(s, "source-read")->calls);
	EXPECT_FALSE(has_gap(s, "clock"));
	EXPECT_TRUE(variant->flags == KHPROF_NO_MODULE || adds_up(s));
}

TEST_HARNESS_MAIN
