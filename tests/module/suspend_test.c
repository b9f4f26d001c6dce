// SPDX-License-Identifier: GPL-2.0
/* A suspend of the machine, in the middle of a run. */
#include "harness.h"

#define WAKE_ALARM "/sys/class/rtc/rtc0/wakealarm"

static uint64_t boottime_ns(void)
{
	struct timespec now;

	REQUIRE_EQ(0, clock_gettime(CLOCK_BOOTTIME, &now));
	return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* The emulated PC's clock wakes it again. The arm64 board, and the debug kernel, cannot suspend. */
static bool can_suspend(void)
{
	return !access(WAKE_ALARM, W_OK) && !access("/sys/power/mem_sleep", W_OK) &&
	       strstr(setting_read("/sys/power/mem_sleep"), "deep");
}

/* The alarm is far off, since a guest that it finds on its way down would never wake. */
static void suspend(void)
{
	const uint64_t asleep_ns = boottime_ns() - now_ns();

	sync();
	setting_write("/sys/power/mem_sleep", "deep");
	do {
		setting_write(WAKE_ALARM, "0");
		setting_write(WAKE_ALARM, "+12");
		setting_write("/sys/power/state", "mem");
	} while ((int64_t)(boottime_ns() - now_ns() - asleep_ns) < (int64_t)(1000 * MILLISECOND));
}

FIXTURE_OF_VARIANTS(mode)
{
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(mode, module){ KHPROF_REQUIRE_MODULE };
FIXTURE_VARIANT_ADD(mode, userspace){ KHPROF_NO_MODULE };

static void *sleep_at(void *gate)
{
	IN_STAGE("asleep", gate_stop(gate));
	IN_STAGE("after", compute_for(20 * MILLISECOND));
	return NULL;
}

TEST_F(mode, suspend_is_shown_and_is_in_no_other_time)
{
	const uint64_t began_ns = boottime_ns(), awake_began_ns = now_ns();
	struct khprof_run *run = run_start_with(variant->flags, KHPROF_DETAIL_BASIC);
	struct gate *gate = gate_new();
	const pthread_t thread = thread_start(sleep_at, gate);
	uint64_t awake_ns, elapsed_ns;
	const struct khprof_snapshot *s;

	gate_wait(gate);
	if (can_suspend())
		suspend();
	gate_open(gate);
	thread_join(thread);
	s = run_finish(run);
	awake_ns = now_ns() - awake_began_ns;
	elapsed_ns = boottime_ns() - began_ns;

	EXPECT_EQ(can_suspend(), s->run.row->machine_suspended_ns > 0);
	EXPECT_LE(elapsed_ns - awake_ns, s->run.row->machine_suspended_ns + 10 * MILLISECOND);
	EXPECT_LE(s->run.row->wall_ns + s->run.row->machine_suspended_ns, AT_MOST(elapsed_ns));
	EXPECT_LE(stage_of(s, "asleep")->total_ns, s->run.row->wall_ns);
	EXPECT_EQ(stage_of(s, "asleep")->total_ns, stage_of(s, "asleep")->self_ns);
	EXPECT_BETWEEN(AT_LEAST(20 * MILLISECOND), stage_of(s, "after")->self_ns,
		       s->run.row->wall_ns);
	EXPECT_FALSE(has_gap(s, "clock") || has_gap(s, "region"));
	if (variant->flags == KHPROF_REQUIRE_MODULE)
		EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
