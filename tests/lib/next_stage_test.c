// SPDX-License-Identifier: GPL-2.0
/* khprof_span_next(), on each of the paths that a span can take. */
#include "harness.h"
#include "machine.h"
#include "recording.h"

#define OUTER KHPROF_STAGE_PREPROCESS
#define FIRST KHPROF_STAGE_DECODE
#define SECOND KHPROF_STAGE_ENTROPY
#define TURNS 100

/* clang-format off */
FIXTURE_OF_VARIANTS(path) { uint32_t flags; bool in_job; };
FIXTURE_VARIANT_ADD(path, plain) { 0, false };
FIXTURE_VARIANT_ADD(path, timeline) { KHPROF_TIMELINE, false };
FIXTURE_VARIANT_ADD(path, stage_log) { KHPROF_STAGE_LOG, false };
FIXTURE_VARIANT_ADD(path, mixed) { KHPROF_STAGE_LOG | KHPROF_TIMELINE, false };
FIXTURE_VARIANT_ADD(path, job) { KHPROF_TIMELINE, true };
/* clang-format on */

static struct khprof_run *start(const FIXTURE_VARIANT(path) * variant)
{
	struct khprof_run *run = run_start_keeping(variant->flags, 0, 4 * TURNS);

	if (variant->in_job)
		khprof_job_enter(khprof_job_begin(1));
	return run;
}

/* TURNS spans of the first stage, and between them one fewer of the second. */
static void take_turns(void (*first)(void), void (*second)(void))
{
	struct khprof_span span = khprof_span_begin(FIRST);

	first();
	for (int i = 1; i < TURNS; i++) {
		span = khprof_span_next(span, SECOND);
		second();
		span = khprof_span_next(span, FIRST);
		first();
	}
	khprof_span_end(span);
}

static void nothing(void)
{
}

static void spin(void)
{
	spin_for(MILLISECOND / 10);
}

TEST_F(path, each_stage_gets_its_calls_and_its_time)
{
	struct khprof_run *run = start(variant);
	const struct khprof_stage_stats *outer, *first, *second;
	const struct khprof_snapshot *s;

	WITHIN(khprof_span_begin(OUTER), take_turns(nothing, spin));
	s = run_finish(run);
	outer = stage_of(s, "preprocess");
	first = stage_of(s, "decode");
	second = stage_of(s, "entropy");

	EXPECT_EQ(TURNS, first->calls);
	EXPECT_EQ(TURNS - 1, second->calls);
	EXPECT_GE(second->duration_ns.min, AT_LEAST(MILLISECOND / 10));
	EXPECT_EQ(first->total_ns, first->self_ns);
	EXPECT_EQ(second->total_ns, second->self_ns);
	EXPECT_EQ(outer->total_ns, outer->self_ns + first->total_ns + second->total_ns);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_EQ(0, dropped_in(s));
	EXPECT_TRUE(!in_guest() || adds_up(s));
}

TEST_F(path, no_time_falls_between_the_two)
{
	struct khprof_run *run = start(variant);
	const struct khprof_span outer = khprof_span_begin(OUTER);
	struct khprof_span span = khprof_span_begin(FIRST);
	const uint64_t outer_ns = stage_of(run_snapshot(run), "preprocess")->self_ns;

	for (int i = 0; i < TURNS; i++)
		span = khprof_span_next(span, i % 2 ? FIRST : SECOND);
	EXPECT_EQ(outer_ns, stage_of(run_snapshot(run), "preprocess")->self_ns);
	khprof_span_end(span);
	khprof_span_end(outer);
}

TEST(timeline_has_each_begin_where_the_last_ends)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 4 * TURNS);
	const struct khprof_snapshot *s;

	WITHIN(khprof_span_begin(OUTER), take_turns(nothing, spin));
	s = run_finish(run);

	ASSERT_EQ(2 * TURNS, s->spans.count);
	for (size_t i = 2; i < s->spans.count; i++) {
		const struct khprof_span_row *row = &s->spans.row[i], *last = row - 1;

		EXPECT_EQ(last->start_ns + last->duration_ns, row->start_ns);
		EXPECT_EQ(s->spans.row[0].id, row->parent);
	}
}

static void fault_twice(void)
{
	take_faults(2);
}

TEST_F(path, faults_go_to_the_stage_that_took_them)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	warm_up();
	take_turns(nothing, fault_twice);
	s = run_finish(run);

	EXPECT_EQ(in_guest() ? 0 : KHPROF_UNKNOWN, stage_of(s, "decode")->kernel.minor_faults);
	EXPECT_EQ(in_guest() ? 2 * (TURNS - 1) : KHPROF_UNKNOWN,
		  stage_of(s, "entropy")->kernel.minor_faults);
}

TEST_F(path, spans_still_open_inside_end_too)
{
	struct khprof_run *run = start(variant);
	const struct khprof_span outer = khprof_span_begin(OUTER);
	const struct khprof_snapshot *s;

	khprof_span_begin(FIRST);
	khprof_span_next(outer, SECOND);
	s = run_snapshot(run);

	EXPECT_EQ(1, stage_of(s, "preprocess")->calls);
	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	ASSERT_EQ(1, s->open_spans.count);
	EXPECT_STREQ("entropy", s->open_spans.row->stage);
	EXPECT_EQ(1, lost_to(s, "unbalanced-spans"));
}

TEST_F(path, span_from_before_the_run_only_lets_the_next_begin)
{
	const struct khprof_span off = khprof_span_next(khprof_span_begin(FIRST), FIRST);
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	khprof_span_end(khprof_span_next(off, SECOND));
	s = run_finish(run);

	EXPECT_EQ(NULL, khprof_snapshot_find_stage(s, "decode"));
	EXPECT_EQ(1, stage_of(s, "entropy")->calls);
	EXPECT_EQ(0, dropped_in(s));
}

TEST_F(path, refused_stage_only_ends_the_span)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	khprof_span_end(khprof_span_next(khprof_span_begin(FIRST), (khprof_stage_t){ 0 }));
	s = run_finish(run);

	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_EQ(1, lost_to(s, "nameless-calls"));
}

TEST(next_span_has_neither_the_flags_nor_the_labels_of_the_last)
{
	const struct khprof_options options = { .size = sizeof(options), .label_keys = "tenant" };
	const struct khprof_label label = { "tenant", "blue" };
	const struct khprof_snapshot *s;
	struct khprof_span span;
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	span = khprof_span_begin_labelled(FIRST, KHPROF_SPAN_BLOCKED, &label, 1);
	spin();
	span = khprof_span_next(span, SECOND);
	spin();
	khprof_span_end(span);
	s = run_finish(run);

	EXPECT_EQ(stage_of(s, "decode")->total_ns, stage_of(s, "decode")->blocked_ns);
	EXPECT_EQ(0, stage_of(s, "entropy")->blocked_ns);
	ASSERT_EQ(1, s->labelled.count);
	EXPECT_STREQ("decode", s->labelled.row->stage);
}

TEST(calls_are_counted_with_wall_time_off)
{
	const struct khprof_options options = { .size = sizeof(options),
						.measure = KHPROF_MEASURE_CALLS };
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	take_turns(nothing, nothing);
	s = run_finish(run);

	EXPECT_EQ(TURNS, stage_of(s, "decode")->calls);
	EXPECT_EQ(TURNS - 1, stage_of(s, "entropy")->calls);
	EXPECT_EQ(0, dropped_in(s));
}

static void idle_turns(void)
{
	take_turns(nothing, nothing);
}

TEST_F(path, can_interrupt_itself_in_a_signal_handler)
{
	struct khprof_run *run = start(variant);
	const int signals = (int)repeats(200);
	const uint64_t rounds = under_signals(signals, idle_turns, idle_turns) + signals;
	const struct khprof_snapshot *s = run_finish(run);

	EXPECT_EQ(rounds * TURNS, stage_of(s, "decode")->calls);
	EXPECT_EQ(rounds * (TURNS - 1), stage_of(s, "entropy")->calls);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_TRUE(!in_guest() || adds_up(s));
}

TEST_HARNESS_MAIN
