// SPDX-License-Identifier: GPL-2.0
/* Spans and probes share a clock, whichever it is. */
#include <sched.h>

#include "clock_source.h"
#include "device.h"
#include "harness.h"
#include "lib/base/clock.h"

FIXTURE(clock) {
};

FIXTURE_VARIANT(clock) {
	const char *source;
	bool cycles;
};

FIXTURE_VARIANT_ADD(clock, cycles){ KHPROF_CYCLE_SOURCE, true };
FIXTURE_VARIANT_ADD(clock, monotonic){ OTHER_SOURCE, false };

FIXTURE_SETUP(clock)
{
	if (!variant->cycles)
		leave_cycle_source();
	ASSERT_STREQ(variant->source, setting_read(CLOCKS "current_clocksource"));
}

FIXTURE_TEARDOWN_PARENT(clock)
{
	restore_cycle_source();
}

struct timing {
	uint64_t inner_ns, outer_ns;
};

static void time_a_span(struct timing *timing)
{
	const khprof_stage_t stage = khprof_stage_define("timed");
	const uint64_t before = now_ns();
	const struct khprof_span span = khprof_span_begin(stage);
	const uint64_t inside = now_ns();

	spin_for(20 * MILLISECOND);
	take_sleeps(20);
	spin_for(20 * MILLISECOND);
	timing->inner_ns = now_ns() - inside;
	khprof_span_end(span);
	timing->outer_ns = now_ns() - before;
}

static void expect_timing(struct __test_metadata *_metadata, const struct khprof_snapshot *s,
			  const struct timing *timing)
{
	const struct khprof_stage_stats *stage = stage_of(s, "timed");

	EXPECT_BETWEEN(AT_LEAST(timing->inner_ns), stage->total_ns, AT_MOST(timing->outer_ns));
	EXPECT_EQ(stage->total_ns, four_times(&stage->kernel));
	EXPECT_LE(stage->total_ns, s->run.row->wall_ns);
	EXPECT_GT(stage->kernel.sleep_ns, 0);
	EXPECT_TRUE(adds_up(s));
}

TEST_F(clock, is_the_cycle_counter_only_where_the_kernel_uses_it)
{
	const int fd = device_bind(0, run_briefly());

	EXPECT_EQ(variant->cycles, !!(device_layout(fd).flags & KHPROF_RUN_CYCLES));
	EXPECT_EQ(variant->cycles, !!khprof_have_cycle_clock());
}

TEST_F(clock, times_a_span)
{
	struct khprof_run *run = run_start();
	struct timing timing;

	time_a_span(&timing);
	expect_timing(_metadata, run_finish(run), &timing);
}

/* Makes a time namespace for later children, whose CLOCK_MONOTONIC is then a day ahead. */
static void make_time_namespace(void)
{
	REQUIRE_EQ(0, unshare(CLONE_NEWTIME));
	setting_write("/proc/self/timens_offsets", "monotonic 86400 123456789");
}

static struct timing *shared_timing;

static void time_in_own_run(struct khprof_run *run, struct gate *gate)
{
	time_a_span(shared_timing);
}

TEST_F(clock, times_a_run_inside_a_time_namespace)
{
	struct child_run child;

	shared_timing = shared_memory(sizeof(*shared_timing));
	make_time_namespace();
	child = child_run_start(0, time_in_own_run);
	ASSERT_EQ(0, child_wait(child.pid));
	expect_timing(_metadata, run_read(child.id), shared_timing);
}

TEST_F(clock, times_a_child_in_another_time_namespace_than_its_run)
{
	struct timing *timing = shared_memory(sizeof(*timing));
	struct khprof_run *run = run_start();
	pid_t child;

	mixed_work();
	make_time_namespace();
	child = child_fork();
	if (!child) {
		time_a_span(timing);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	expect_timing(_metadata, run_finish(run), timing);
}

TEST_HARNESS_MAIN
