// SPDX-License-Identifier: GPL-2.0
/*
 * A stage's first span takes the general path, so these repeat each kind of span, and check that
 * its figures add up exactly in each kind of run.
 */
#include "harness.h"
#include "recording.h"

#define OUTER KHPROF_STAGE_PREPROCESS
#define INNER KHPROF_STAGE_DECODE
#define TURNS 50

/* clang-format off */
FIXTURE_OF_VARIANTS(run) { uint32_t flags; const char *label_keys; };
FIXTURE_VARIANT_ADD(run, plain) { 0, NULL };
FIXTURE_VARIANT_ADD(run, stage_log) { KHPROF_STAGE_LOG, NULL };
FIXTURE_VARIANT_ADD(run, perf) { KHPROF_PERF_EVENTS, NULL };
FIXTURE_VARIANT_ADD(run, timeline) { KHPROF_TIMELINE, NULL };
FIXTURE_VARIANT_ADD(run, labels) { 0, "tenant" };
FIXTURE_VARIANT_ADD(run, general) { KHPROF_THREAD_CPU_CLOCK, NULL };
/* clang-format on */

static struct khprof_run *start(const FIXTURE_VARIANT(run) * variant)
{
	const struct khprof_options options = { .size = sizeof(options),
						.flags = variant->flags,
						.label_keys = variant->label_keys };
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	return run;
}

/* perf never sees the faults that a start takes in kernel mode. */
static uint64_t drops_in(const struct khprof_snapshot *s)
{
	return dropped_in(s) - (has_gap(s, "perf-faults") ? gap_of(s, "perf-faults")->count : 0);
}

static void nest(unsigned int outer_flags, unsigned int inner_flags)
{
	for (int i = 0; i < TURNS; i++)
		WITHIN(khprof_span_begin_as(OUTER, outer_flags),
		       khprof_span_end(khprof_span_begin_as(INNER, inner_flags)));
}

static const struct khprof_snapshot *end_job(khprof_job_t job)
{
	struct khprof_snapshot *numbers;

	REQUIRE_EQ(0, khprof_job_end(job, &numbers));
	return numbers;
}

static void require_same_times(const struct khprof_snapshot *a, const struct khprof_snapshot *b,
			       const char *name)
{
	REQUIRE_EQ(stage_of(a, name)->calls, stage_of(b, name)->calls);
	REQUIRE_EQ(stage_of(a, name)->total_ns, stage_of(b, name)->total_ns);
	REQUIRE_EQ(stage_of(a, name)->self_ns, stage_of(b, name)->self_ns);
}

TEST_F(run, only_job_has_all_of_its_stages_figures)
{
	struct khprof_run *run = start(variant);
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_snapshot *numbers, *s;

	for (int i = 0; i < 3; i++) {
		const struct khprof_job_visit visit = khprof_job_enter(job);

		nest(0, 0);
		khprof_job_leave(visit);
	}
	numbers = end_job(job);
	s = run_finish(run);

	EXPECT_EQ(3 * TURNS, stage_of(s, "decode")->calls);
	require_same_times(s, numbers, "preprocess");
	require_same_times(s, numbers, "decode");
	EXPECT_EQ(0, drops_in(s));
}

TEST_F(run, flags_count_for_the_stage_and_the_thread)
{
	struct khprof_run *run = start(variant);
	const struct khprof_stage_stats *outer, *inner;
	const struct khprof_snapshot *s;

	nest(KHPROF_SPAN_SERIAL, KHPROF_SPAN_BLOCKED);
	s = run_finish(run);
	outer = stage_of(s, "preprocess");
	inner = stage_of(s, "decode");

	EXPECT_EQ(TURNS, outer->serial_calls);
	EXPECT_EQ(outer->total_ns, outer->serial_ns);
	EXPECT_EQ(TURNS, inner->blocked_calls);
	EXPECT_EQ(inner->total_ns, inner->blocked_ns);
	EXPECT_EQ(0, outer->blocked_calls + inner->serial_calls);
	EXPECT_EQ(TURNS, s->tasks.row->span_calls);
	EXPECT_EQ(inner->total_ns, s->tasks.row->blocked_ns);
	EXPECT_EQ(outer->total_ns - inner->total_ns, s->tasks.row->busy_ns);
}

TEST_F(run, blocked_span_within_another_blocks_the_thread_once)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	nest(KHPROF_SPAN_BLOCKED, KHPROF_SPAN_BLOCKED);
	s = run_finish(run);

	EXPECT_EQ(stage_of(s, "preprocess")->total_ns, s->tasks.row->blocked_ns);
	EXPECT_EQ(0, s->tasks.row->busy_ns);
}

TEST_F(run, future_keeps_its_origin_and_its_times_over_many_polls)
{
	struct khprof_run *run = start(variant);
	const struct khprof_stage_stats *future;
	struct khprof_suspended suspended;
	const struct khprof_snapshot *s;

	khprof_set_origin(KHPROF_ORIGIN_DERIVED);
	suspended = khprof_span_suspend(khprof_span_begin(OUTER));
	khprof_set_origin(KHPROF_ORIGIN_ROOT);
	for (int i = 0; i < TURNS; i++) {
		const struct khprof_span span = khprof_span_resume(&suspended);

		khprof_span_end(khprof_span_begin(INNER));
		suspended = khprof_span_suspend(span);
		ASSERT_EQ(KHPROF_ORIGIN_ROOT, khprof_set_origin(KHPROF_ORIGIN_ROOT));
	}
	khprof_span_end(khprof_span_resume(&suspended));
	s = run_finish(run);
	future = stage_of(s, "preprocess");

	EXPECT_EQ(1, future->calls);
	EXPECT_EQ(future->total_ns,
		  future->self_ns + future->suspended_ns + stage_of(s, "decode")->total_ns);
	EXPECT_EQ(future->total_ns - future->suspended_ns, future->busiest_thread_ns);
	EXPECT_EQ(future->busiest_thread_ns, s->tasks.row->busy_ns);
	EXPECT_EQ(1, s->tasks.row->span_calls);
	EXPECT_EQ(stage_of(s, "decode")->total_ns, stage_of(s, "decode")->derived_ns);
	EXPECT_EQ(0, drops_in(s));
}

/* The inner visit is to no job, and its span hides the outer one from a look at the top alone. */
TEST_F(run, spans_that_outlive_their_visit_do_not_reach_the_next_job)
{
	struct khprof_run *run = start(variant);
	const khprof_job_t first = khprof_job_begin(1), second = khprof_job_begin(2);
	struct khprof_job_visit visit, inner_visit;
	struct khprof_span outer, inner;

	nest(0, 0);
	visit = khprof_job_enter(first);
	outer = khprof_span_begin(OUTER);
	inner_visit = khprof_job_enter((khprof_job_t){ 0 });
	inner = khprof_span_begin(INNER);
	khprof_job_leave(inner_visit);
	khprof_job_leave(visit);
	khprof_span_end(inner);
	visit = khprof_job_enter(second);
	khprof_span_end(outer);
	khprof_job_leave(visit);

	EXPECT_EQ(1, stage_of(end_job(first), "preprocess")->calls);
	EXPECT_EQ(0, stage_of(end_job(second), "preprocess")->calls);
	run_finish(run);
}

TEST(reused_job_row_is_clean_of_names_that_were_defined_late)
{
	struct khprof_run *run = run_start();
	char name[16];

	/* More jobs than the record keeps, so that rows are cleared and taken again. */
	for (int i = 0; i < TURNS; i++) {
		const khprof_job_t job = khprof_job_begin(i);
		const struct khprof_job_visit visit = khprof_job_enter(job);
		const struct khprof_snapshot *numbers;

		snprintf(name, sizeof(name), "late-%d", i);
		khprof_add(khprof_counter_define(name, KHPROF_UNIT_COUNT), 1);
		IN_STAGE(name, (void)0);
		khprof_job_leave(visit);
		numbers = end_job(job);
		ASSERT_EQ(1, numbers->metrics.count);
		ASSERT_EQ(1, numbers->stages.count);
	}
	run_finish(run);
}

TEST_HARNESS_MAIN
