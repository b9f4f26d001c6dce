// SPDX-License-Identifier: GPL-2.0
/* Findings where threads may depend on each other through memory, which the kernel cannot see. */
#include "model.h"

static void sleeper_beside_work(int sleeper_until, int work_until)
{
	model_begin();
	STAGE("nap", .sleep = 1000, .until = sleeper_until);
	STAGE("work", .cpu = work_until, .until = work_until);
	WAITS("nap", TIMER, OUTSIDE, 100, 1000);
	PATH(work_until, "nap", TIMER, "work", 1, RIVAL("work", CPU, work_until));
	PATH(1000 - work_until, "nap", TIMER, OUTSIDE, 0);
}

TEST(sleep_that_ends_just_after_its_rival_was_probably_polling)
{
	sleeper_beside_work(1000, 980);
	EXPECT_STREQ("cpu-bound work - 98; ", findings());
	EXPECT_STREQ("[\"work\",\"nap\"]", first_candidates());
	EXPECT_HAS(first_text(), "It cannot be told apart from nap");
}

TEST(finding_with_candidates_gives_the_command_that_would_tell)
{
	model_begin();
	STAGE("it's idle", .sleep = 1000, .until = 1000);
	STAGE("work", .cpu = 980, .until = 980);
	WAITS("it's idle", TIMER, OUTSIDE, 100, 1000);
	PATH(980, "it's idle", TIMER, "work", 1, RIVAL("work", CPU, 980));
	PATH(20, "it's idle", TIMER, OUTSIDE, 0);
	findings();
	EXPECT_HAS(record_string(first_finding(), "advice"),
		   "khprof-dump predict --stage work --stage 'it'\\''s idle' -- COMMAND");
}

TEST(work_that_ends_just_after_the_sleep_was_probably_told_to_stop)
{
	sleeper_beside_work(980, 1000);
	EXPECT_STREQ("sleep-bound nap - 100; ", findings());
	EXPECT_STREQ("[\"nap\",\"work\"]", first_candidates());
}

static const char *candidates_of_steps(enum khprof_stock_source source, int second_ms)
{
	model_begin();
	model->run.row->mode = KHPROF_MODE_USERSPACE;
	model->summary.row->source = source;
	STAGE("first", .cpu = 1000 - second_ms);
	STAGE("second", .cpu = second_ms);
	PATH(1000 - second_ms, "first", CPU, "first", 1);
	PATH(second_ms, "second", CPU, "second", 1);
	findings();
	return first_candidates();
}

TEST(with_procfs_alone_a_close_second_is_a_candidate)
{
	EXPECT_STREQ("[\"first\",\"second\"]", candidates_of_steps(KHPROF_SOURCE_PROCFS, 300));
	EXPECT_HAS(first_text(), "procfs gives too few samples");
	EXPECT_STREQ("[]", candidates_of_steps(KHPROF_SOURCE_PROCFS, 200));
	EXPECT_STREQ("[]", candidates_of_steps(KHPROF_SOURCE_PERF, 300));
}

TEST(work_that_ended_long_before_is_no_candidate)
{
	sleeper_beside_work(1000, 700);
	EXPECT_STREQ("sleep-bound nap - 100; ", findings());
	EXPECT_STREQ("[]", first_candidates());
}

static struct khprof_stage_stats *work_beside_a_sleeper(int sleeper_until)
{
	model_begin();
	STAGE("nap", .sleep = 1000, .until = sleeper_until);
	WAITS("nap", TIMER, OUTSIDE, 100, 1000);
	PATH(1000, "work", CPU, "work", 1, RIVAL("nap", TIMER, sleeper_until));
	return STAGE("work", .cpu = 1000, .until = 990);
}

TEST(heartbeat_that_is_stopped_last_is_no_candidate)
{
	work_beside_a_sleeper(1000);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
	EXPECT_STREQ("[]", first_candidates());
}

TEST(work_that_ends_just_after_a_sleeper_may_have_been_spinning)
{
	work_beside_a_sleeper(980);
	EXPECT_STREQ("cpu-bound work - 100; ", findings());
	EXPECT_STREQ("[\"work\",\"nap\"]", first_candidates());
}

TEST(steps_of_one_pool_are_no_rivals)
{
	model_begin();
	STAGE("match", .threads = 4, .cpu = 3000);
	STAGE("read", .threads = 4, .cpu = 1000, .until = 990);
	PATH(250, "read", CPU, "match", 3, RIVAL("match", CPU, 1000));
	PATH(750, "match", CPU, "match", 3, RIVAL("read", CPU, 1000));
	EXPECT_STREQ("cpu-bound match - 75; cpu-bound read - 25; ", findings());
	EXPECT_STREQ("[]", first_candidates());
}

TEST(span_that_is_declared_blocked_settles_it)
{
	work_beside_a_sleeper(980)->blocked_ns = MS(1000);
	EXPECT_STREQ("sleep-bound nap - 100; ", findings());
	EXPECT_STREQ("[]", first_candidates());
}

TEST_HARNESS_MAIN
