// SPDX-License-Identifier: GPL-2.0
/* Carrying a stage, a job and an origin to other threads. */
#include "harness.h"
#include "recording.h"

#define WORK_NS (2 * MILLISECOND)

static struct khprof_context context;

static void work(void)
{
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	sleep_for(WORK_NS);
}

static void help(void)
{
	WITHIN(khprof_context_enter(&context), work());
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 100);
}

TEST(workers_time_goes_to_the_stage_and_is_no_call)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;
	const struct khprof_snapshot *s;
	uint64_t first, second, own;

	IN_STAGE("fan-out", context = khprof_context_capture());
	on_thread("first", help);
	on_thread("second", help);
	s = run_finish(run);
	stage = stage_of(s, "fan-out");
	own = stage->duration_ns.max;
	first = task_of(s, "first")->busy_ns;
	second = task_of(s, "second")->busy_ns;

	EXPECT_EQ(1, stage->calls);
	EXPECT_EQ(own, stage->duration_ns.min);
	EXPECT_GE(first, AT_LEAST(WORK_NS));
	EXPECT_EQ(1, task_of(s, "first")->span_calls);
	EXPECT_EQ(own + first + second, stage->total_ns);
	EXPECT_EQ(stage->total_ns, stage->self_ns);
	EXPECT_EQ(3, stage->thread_count);
	EXPECT_TRUE(stage->busiest_thread_ns == own || stage->busiest_thread_ns == first ||
		    stage->busiest_thread_ns == second);
	EXPECT_GE(stage->busiest_thread_ns, (own + first + second) / 3);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(context_entered_inside_its_own_span_counts_once)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;

	IN_STAGE("fan-out", (context = khprof_context_capture(), help()));
	stage = stage_of(run_finish(run), "fan-out");
	EXPECT_EQ(stage->duration_ns.max, stage->total_ns);
	EXPECT_EQ(stage->total_ns, stage->self_ns);
	EXPECT_EQ(stage->total_ns, stage->busiest_thread_ns);
	EXPECT_EQ(1, stage->thread_count);
}

static khprof_job_t capture_in_a_job(uint64_t id)
{
	const khprof_job_t job = khprof_job_begin(id);
	const struct khprof_job_visit visit = khprof_job_enter(job);

	IN_STAGE("fan-out", context = khprof_context_capture());
	khprof_job_leave(visit);
	return job;
}

TEST(workers_time_and_counters_go_to_the_job)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = capture_in_a_job(1);
	struct khprof_snapshot *numbers;

	on_thread("worker", help);
	IN_STAGE("the worker's own", help());
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(1, numbers->stages.count);
	EXPECT_EQ(2, value_of(numbers, "input-units"));
	EXPECT_EQ(1, stage_of(numbers, "fan-out")->calls);
	EXPECT_GE(stage_of(numbers, "fan-out")->self_ns, AT_LEAST(2 * WORK_NS));
	EXPECT_EQ(stage_of(run_finish(run), "fan-out")->total_ns,
		  stage_of(numbers, "fan-out")->total_ns);
}

TEST(context_of_an_ended_job_charges_no_other)
{
	struct khprof_run *run = run_start();
	khprof_job_t later[100];
	struct khprof_job_visit visit;

	ASSERT_EQ(0, khprof_job_end(capture_in_a_job(1), NULL));
	for (size_t i = 0; i < ARRAY_SIZE(later); i++)
		later[i] = khprof_job_begin(2);
	visit = khprof_job_enter(later[0]);
	WITHIN(khprof_context_enter(&context), work());
	khprof_job_leave(visit);
	for (size_t i = 0; i < ARRAY_SIZE(later); i++)
		ASSERT_EQ(0, khprof_job_end(later[i], NULL));
	EXPECT_EQ(0, run_finish(run)->job_counters.count);
}

TEST(context_from_outside_takes_the_worker_out_of_its_stage_and_job)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_stage_stats *stage;
	struct khprof_job_visit visit;
	struct khprof_snapshot *numbers;

	context = khprof_context_capture();
	visit = khprof_job_enter(job);
	IN_STAGE("own", help());
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	stage = stage_of(run_finish(run), "own");

	EXPECT_EQ(100, value_of(numbers, "input-units"));
	EXPECT_LE(stage->self_ns + AT_LEAST(WORK_NS), stage->total_ns);
}

static void decode_for_the_context(void)
{
	WITHIN(khprof_context_enter(&context), IN_STAGE("inside", work()));
	IN_STAGE("after", work());
}

TEST(origin_is_carried_and_then_given_back)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_set_origin(KHPROF_ORIGIN_DECODED);
	IN_STAGE("fan-out", context = khprof_context_capture());
	on_thread("worker", decode_for_the_context);
	s = run_finish(run);

	EXPECT_EQ(stage_of(s, "inside")->total_ns, stage_of(s, "inside")->derived_ns);
	EXPECT_EQ(0, stage_of(s, "after")->derived_ns);
	EXPECT_EQ(stage_of(s, "fan-out")->self_ns + stage_of(s, "inside")->total_ns,
		  stage_of(s, "fan-out")->total_ns);
}

TEST(context_from_another_run_or_none_changes_nothing)
{
	const struct khprof_context before_any = khprof_context_capture();
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	capture_in_a_job(1);
	run_finish(run);
	run = run_start();
	khprof_job_begin(2);
	WITHIN(khprof_context_enter(&before_any), work());
	help();
	s = run_finish(run);

	EXPECT_EQ(0, s->stages.count + s->job_counters.count);
	EXPECT_EQ(102, value_of(s, "input-units"));
	EXPECT_EQ(0, dropped_in(s));
}

FIXTURE_FOR_EACH_FORK(forked);

TEST_F(forked, child_that_enters_a_context_and_leaves_an_inherited_one_does_no_harm)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = capture_in_a_job(1);
	const struct khprof_span inherited = khprof_context_enter(&context);
	const pid_t child = child_fork_by(variant->kind);
	const struct khprof_snapshot *s;

	khprof_span_end(inherited);
	if (!child) {
		help();
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(0, khprof_job_end(job, NULL));
	s = run_finish(run);
	EXPECT_EQ(101, value_of(s, "input-units"));
	EXPECT_EQ(1, stage_of(s, "fan-out")->calls);
	EXPECT_EQ(stage_of(s, "fan-out")->total_ns, stage_of(s, "fan-out")->self_ns);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(contexts_too_deep_for_the_stack_are_no_calls_and_hold_no_job)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = capture_in_a_job(1);
	const struct khprof_snapshot *s;
	struct khprof_span spans[80];

	for (int i = 0; i < 80; i++)
		spans[i] = khprof_context_enter(&context);
	for (int i = 80; i--;)
		khprof_span_end(spans[i]);
	work();
	ASSERT_EQ(0, khprof_job_end(job, NULL));
	s = run_finish(run);
	EXPECT_EQ(1, stage_of(s, "fan-out")->calls);
	EXPECT_EQ(0, s->job_counters.count + s->open_spans.count);
	EXPECT_FALSE(has_gap(s, "unbalanced-spans"));
	EXPECT_EQ(16, dropped_in(s));
}

TEST_HARNESS_MAIN
