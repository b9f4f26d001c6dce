// SPDX-License-Identifier: GPL-2.0
/* Spans that are suspended and resumed. */
#include "harness.h"
#include "recording.h"

#define FUTURE KHPROF_STAGE_LIVE_VERIFICATION
#define NAME "live-verification"
#define PAUSE_NS (2 * MILLISECOND)

static struct khprof_suspended suspended;

static void poll_once(struct khprof_suspended *future)
{
	const struct khprof_span span = khprof_span_resume(future);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	sleep_for(PAUSE_NS);
	*future = khprof_span_suspend(span);
}

static void poll_the_one(void)
{
	poll_once(&suspended);
}

static void cancel(void)
{
	khprof_span_end(khprof_span_resume(&suspended));
}

TEST(span_polled_on_three_threads_is_one_call)
{
	struct khprof_run *run = run_start();
	const uint64_t before = now_ns();
	const struct khprof_stage_stats *stage;
	const struct khprof_snapshot *s;
	uint64_t elapsed;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	on_thread("first", poll_the_one);
	sleep_for(PAUSE_NS);
	on_thread("second", poll_the_one);
	cancel();
	elapsed = now_ns() - before;
	s = run_finish(run);
	stage = stage_of(s, NAME);

	EXPECT_EQ(1, stage->calls);
	EXPECT_GE(stage->self_ns, AT_LEAST(2 * PAUSE_NS));
	EXPECT_GE(stage->suspended_ns, AT_LEAST(PAUSE_NS));
	EXPECT_EQ(stage->self_ns + stage->suspended_ns, stage->total_ns);
	EXPECT_LE(stage->total_ns, AT_MOST(elapsed));
	EXPECT_EQ(stage->total_ns, stage->duration_ns.max);
	EXPECT_EQ(stage->total_ns, stage->last_end_ns - stage->first_start_ns);
	EXPECT_EQ(3, stage->thread_count);
	EXPECT_LE(stage->busiest_thread_ns + AT_LEAST(PAUSE_NS), stage->self_ns);
	EXPECT_BETWEEN(AT_LEAST(PAUSE_NS), task_of(s, "second")->busy_ns, stage->busiest_thread_ns);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(spans_overlap_on_one_thread_and_each_counts_in_full)
{
	struct khprof_run *run = run_start();
	struct khprof_suspended futures[3];
	const struct khprof_stage_stats *stage;

	for (int i = 0; i < 3; i++)
		futures[i] = khprof_span_suspend(khprof_span_begin(FUTURE));
	for (int i = 0; i < 3; i++)
		poll_once(&futures[i]);
	for (int i = 0; i < 3; i++)
		khprof_span_end(khprof_span_resume(&futures[i]));
	stage = stage_of(run_finish(run), NAME);

	EXPECT_EQ(3, stage->calls);
	EXPECT_GE(stage->duration_ns.min, AT_LEAST(3 * PAUSE_NS));
	EXPECT_GE(stage->total_ns, 3 * stage->duration_ns.min);
	EXPECT_EQ(stage->self_ns + stage->suspended_ns, stage->total_ns);
}

TEST(time_on_the_thread_is_not_the_pollers_own)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("executor", ({
			 suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
			 poll_the_one();
			 cancel();
		 }));
	s = run_finish(run);
	EXPECT_EQ(stage_of(s, "executor")->self_ns + stage_of(s, NAME)->self_ns,
		  stage_of(s, "executor")->total_ns);
}

TEST(future_nested_in_one_of_its_stage_counts_once)
{
	struct khprof_run *run = run_start();
	struct khprof_span outer = khprof_span_begin(FUTURE);
	const struct khprof_stage_stats *stage;
	struct khprof_suspended parent;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	parent = khprof_span_suspend(outer);
	sleep_for(PAUSE_NS);
	WITHIN(khprof_span_resume(&parent), cancel());
	stage = stage_of(run_finish(run), NAME);

	EXPECT_EQ(2, stage->calls);
	EXPECT_EQ(stage->duration_ns.max, stage->total_ns);
	EXPECT_EQ(stage->self_ns + stage->suspended_ns, stage->total_ns);
}

TEST(span_takes_its_job_and_origin_along_and_gives_the_threads_back)
{
	struct khprof_run *run = run_start();
	const khprof_job_t own = khprof_job_begin(1), other = khprof_job_begin(2);
	struct khprof_job_visit visit = khprof_job_enter(own);
	struct khprof_snapshot *numbers;
	const struct khprof_stage_stats *stage;

	khprof_set_origin(KHPROF_ORIGIN_DERIVED);
	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	khprof_set_origin(KHPROF_ORIGIN_ROOT);
	khprof_job_leave(visit);
	visit = khprof_job_enter(other);
	poll_the_one();
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 100);
	cancel();
	khprof_job_leave(visit);
	EXPECT_EQ(KHPROF_ORIGIN_ROOT, khprof_set_origin(KHPROF_ORIGIN_ROOT));

	ASSERT_EQ(0, khprof_job_end(other, &numbers));
	EXPECT_EQ(100, value_of(numbers, "input-units"));
	EXPECT_EQ(0, numbers->stages.count);
	ASSERT_EQ(0, khprof_job_end(own, &numbers));
	EXPECT_EQ(1, value_of(numbers, "input-units"));
	EXPECT_EQ(1, stage_of(numbers, NAME)->calls);
	stage = stage_of(run_finish(run), NAME);
	EXPECT_EQ(stage->self_ns, stage_of(numbers, NAME)->self_ns);
	EXPECT_BETWEEN(stage->self_ns, stage->derived_ns, stage->total_ns);
}

TEST(spans_open_inside_one_that_is_suspended_end_with_a_gap)
{
	struct khprof_run *run = run_start();
	const struct khprof_span outer = khprof_span_begin(FUTURE);
	const struct khprof_snapshot *s;

	khprof_span_begin(KHPROF_STAGE_DECODE);
	suspended = khprof_span_suspend(outer);
	cancel();
	s = run_finish(run);
	EXPECT_EQ(1, gap_of(s, "unbalanced-spans")->count);
	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	EXPECT_EQ(1, stage_of(s, NAME)->calls);
	EXPECT_EQ(0, s->open_spans.count);
}

TEST(span_that_is_never_resumed_is_a_gap)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	poll_the_one();
	s = run_finish(run);
	EXPECT_EQ(1, gap_of(s, "suspended-spans")->count);
	EXPECT_EQ(0, stage_of(s, NAME)->calls);
	EXPECT_GE(stage_of(s, NAME)->self_ns, AT_LEAST(PAUSE_NS));
}

TEST(handle_is_used_up_by_suspending)
{
	struct khprof_run *run = run_start();
	const struct khprof_span span = khprof_span_begin(FUTURE);
	const struct khprof_snapshot *s;

	khprof_span_suspend(span);
	khprof_span_end(span);
	suspended = khprof_span_suspend(span);
	cancel();
	s = run_finish(run);
	EXPECT_EQ(2, gap_of(s, "unbalanced-spans")->count);
	EXPECT_EQ(0, stage_of(s, NAME)->calls);
}

TEST(span_from_another_run_resumes_as_nothing)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	run_finish(run);
	run = run_start();
	poll_the_one();
	cancel();
	s = run_finish(run);
	EXPECT_EQ(0, s->stages.count);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(forked_child_cannot_end_its_parents_span)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	pid_t child;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	child = child_fork();
	cancel();
	if (!child)
		_exit(0);
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);
	EXPECT_EQ(1, stage_of(s, NAME)->calls);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(span_resumed_too_deep_for_the_stack_is_still_one_call)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	suspended = khprof_span_suspend(khprof_span_begin(FUTURE));
	for (int i = 0; i < 64; i++)
		khprof_span_begin(KHPROF_STAGE_DECODE);
	poll_the_one();
	cancel();
	s = run_finish(run);
	EXPECT_EQ(1, stage_of(s, NAME)->calls);
	EXPECT_GE(stage_of(s, NAME)->total_ns, AT_LEAST(PAUSE_NS));
	EXPECT_FALSE(has_gap(s, "suspended-spans") || has_gap(s, "unbalanced-spans"));
}

TEST_HARNESS_MAIN
