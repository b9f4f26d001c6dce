// SPDX-License-Identifier: GPL-2.0
/* A stage's calls and times. */
#include <sys/param.h>

#include "harness.h"

#define OUTER KHPROF_STAGE_PREPROCESS
#define INNER KHPROF_STAGE_DECODE

struct bounds {
	uint64_t low, high;
};

/* Times a span from inside and from outside. */
static struct bounds timed_span(khprof_stage_t stage, uint64_t ns)
{
	const uint64_t before = now_ns();
	const struct khprof_span span = khprof_span_begin(stage);
	uint64_t inside = now_ns();

	spin_for(ns);
	inside = now_ns() - inside;
	khprof_span_end(span);
	return (struct bounds){ AT_LEAST(inside), AT_MOST(now_ns() - before) };
}

TEST(stage_has_calls_total_minimum_and_maximum)
{
	struct bounds sum = { 0 }, min = { UINT64_MAX, UINT64_MAX }, max = { 0 };
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;

	for (int i = 1; i <= 5; i++) {
		const struct bounds span = timed_span(INNER, (i * 3 % 5 + 1) * MILLISECOND);

		sum = (struct bounds){ sum.low + span.low, sum.high + span.high };
		min = (struct bounds){ MIN(min.low, span.low), MIN(min.high, span.high) };
		max = (struct bounds){ MAX(max.low, span.low), MAX(max.high, span.high) };
	}
	stage = stage_of(run_finish(run), "decode");

	EXPECT_EQ(5, stage->calls);
	EXPECT_BETWEEN(sum.low, stage->total_ns, sum.high);
	EXPECT_EQ(stage->total_ns, stage->self_ns);
	EXPECT_BETWEEN(min.low, stage->duration_ns.min, min.high);
	EXPECT_BETWEEN(max.low, stage->duration_ns.max, max.high);
}

TEST(extremes_of_two_spans_are_exact)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;

	timed_span(INNER, MILLISECOND);
	timed_span(INNER, 3 * MILLISECOND);
	stage = stage_of(run_finish(run), "decode");
	EXPECT_EQ(stage->total_ns, stage->duration_ns.min + stage->duration_ns.max);
}

static int by_value(const void *one, const void *other)
{
	const uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;

	return (a > b) - (a < b);
}

TEST(percentiles_of_a_stage_are_within_seven_percent)
{
	struct khprof_run *run = run_start();
	const struct khprof_spread *spread;
	uint64_t lows[100], highs[100];

	for (int i = 0; i < 100; i++) {
		const struct bounds span = timed_span(INNER, (i + 1) * MILLISECOND / 25);

		lows[i] = span.low - span.low * 7 / 100;
		highs[i] = span.high + span.high * 7 / 100;
	}
	spread = &stage_of(run_finish(run), "decode")->duration_ns;
	qsort(lows, 100, sizeof(*lows), by_value);
	qsort(highs, 100, sizeof(*highs), by_value);

	EXPECT_BETWEEN(lows[49], spread->p50, highs[49]);
	EXPECT_BETWEEN(lows[89], spread->p90, highs[89]);
	EXPECT_BETWEEN(lows[94], spread->p95, highs[94]);
	EXPECT_BETWEEN(lows[98], spread->p99, highs[98]);
}

TEST(self_time_leaves_out_the_spans_inside)
{
	struct khprof_run *run = run_start();
	const struct khprof_span outer = khprof_span_begin(OUTER);
	const struct khprof_snapshot *s;

	spin_for(2 * MILLISECOND);
	timed_span(INNER, 5 * MILLISECOND);
	timed_span(KHPROF_STAGE_ENTROPY, MILLISECOND);
	khprof_span_end(outer);
	s = run_finish(run);

	EXPECT_GE(stage_of(s, "preprocess")->self_ns, AT_LEAST(2 * MILLISECOND));
	EXPECT_EQ(stage_of(s, "preprocess")->total_ns, stage_of(s, "preprocess")->self_ns +
							       stage_of(s, "decode")->total_ns +
							       stage_of(s, "entropy")->total_ns);
}

TEST(stage_nested_in_itself_counts_once_in_total_time)
{
	struct khprof_run *run = run_start();
	const struct khprof_span outer = khprof_span_begin(OUTER);
	const struct khprof_stage_stats *stage;

	timed_span(OUTER, 5 * MILLISECOND);
	khprof_span_end(outer);
	stage = stage_of(run_finish(run), "preprocess");

	EXPECT_EQ(2, stage->calls);
	EXPECT_EQ(stage->duration_ns.max, stage->total_ns);
	EXPECT_EQ(stage->total_ns, stage->self_ns);
}

TEST(stage_nested_in_itself_through_another_counts_once_too)
{
	struct khprof_run *run = run_start();
	const struct khprof_span outer = khprof_span_begin(OUTER);
	const struct khprof_span between = khprof_span_begin(INNER);
	const struct khprof_snapshot *s;

	timed_span(OUTER, 5 * MILLISECOND);
	khprof_span_end(between);
	khprof_span_end(outer);
	s = run_finish(run);

	EXPECT_EQ(stage_of(s, "preprocess")->total_ns,
		  stage_of(s, "preprocess")->self_ns + stage_of(s, "decode")->self_ns);
}

TEST(ending_a_span_ends_those_inside_it)
{
	struct khprof_run *run = run_start();
	const struct khprof_span outer = khprof_span_begin(OUTER);
	const struct khprof_snapshot *s;

	khprof_span_begin(INNER);
	khprof_span_end(outer);
	s = run_snapshot(run);

	EXPECT_EQ(1, stage_of(s, "preprocess")->calls);
	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	EXPECT_EQ(0, s->open_spans.count);
}

TEST(ending_a_span_twice_leaves_a_later_one_open)
{
	struct khprof_run *run = run_start();
	const struct khprof_span first = khprof_span_begin(INNER);
	const struct khprof_snapshot *s;

	khprof_span_end(first);
	khprof_span_begin(INNER);
	khprof_span_end(first);
	s = run_snapshot(run);

	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	EXPECT_EQ(1, s->open_spans.count);
}

TEST(snapshot_lists_open_spans_outermost_first)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_span_begin(OUTER);
	spin_for(MILLISECOND);
	khprof_span_begin(INNER);
	s = run_snapshot(run);

	ASSERT_EQ(2, s->open_spans.count);
	EXPECT_STREQ("preprocess", s->open_spans.row[0].stage);
	EXPECT_STREQ("decode", s->open_spans.row[1].stage);
	EXPECT_EQ(gettid(), s->tasks.row[s->open_spans.row[0].task].tid);
	EXPECT_BETWEEN(s->open_spans.row[0].start_ns + AT_LEAST(MILLISECOND),
		       s->open_spans.row[1].start_ns, s->run.row->wall_ns);
}

static int return_from_a_scope(void)
{
	KHPROF_SCOPE(OUTER);
	KHPROF_SCOPE(INNER);

	return khprof_enabled();
}

TEST(scope_ends_its_span_however_the_block_is_left)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	ASSERT_TRUE(return_from_a_scope());
	for (int i = 0;; i++) {
		KHPROF_SCOPE(KHPROF_STAGE_ENTROPY);

		if (i < 2)
			continue;
		goto out;
	}
out:
	s = run_snapshot(run);
	EXPECT_EQ(1, stage_of(s, "preprocess")->calls);
	EXPECT_EQ(1, stage_of(s, "decode")->calls);
	EXPECT_EQ(3, stage_of(s, "entropy")->calls);
	EXPECT_EQ(0, s->open_spans.count);
}

static void nest(int depth)
{
	struct khprof_span spans[500];

	for (int i = 0; i < depth; i++)
		spans[i] = khprof_span_begin(INNER);
	while (depth--)
		khprof_span_end(spans[depth]);
}

TEST(spans_nest_64_deep)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	nest(64);
	s = run_finish(run);
	EXPECT_EQ(64, stage_of(s, "decode")->calls);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(spans_past_the_deepest_are_calls_and_a_counted_gap)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	nest(500);
	timed_span(OUTER, MILLISECOND);
	s = run_finish(run);

	EXPECT_EQ(500, stage_of(s, "decode")->calls);
	EXPECT_BETWEEN(1, gap_of(s, "deep-spans")->count, 500 - 64);
	EXPECT_EQ(stage_of(s, "decode")->total_ns, stage_of(s, "decode")->self_ns);
	EXPECT_EQ(1, stage_of(s, "preprocess")->calls);
	EXPECT_EQ(0, s->open_spans.count);
}

static void *exit_inside_spans(void *unused)
{
	khprof_span_begin(OUTER);
	khprof_span_begin(INNER);
	spin_for(MILLISECOND);
	return NULL;
}

static void *one_span(void *unused)
{
	timed_span(OUTER, MILLISECOND);
	return NULL;
}

TEST(thread_that_exits_inside_spans_leaves_nothing_to_the_next)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *before, *after;
	struct khprof_snapshot *change;

	for (int i = 0; i < 100; i++)
		thread_join(thread_start(exit_inside_spans, NULL));
	before = run_snapshot(run);
	thread_join(thread_start(one_span, NULL));
	after = run_finish(run);
	ASSERT_EQ(0, khprof_snapshot_subtract(after, before, &change));

	EXPECT_GE(stage_of(after, "decode")->self_ns, AT_LEAST(100 * MILLISECOND));
	EXPECT_EQ(1, stage_of(change, "preprocess")->calls);
	EXPECT_GE(stage_of(change, "preprocess")->total_ns, AT_LEAST(MILLISECOND));
	khprof_snapshot_free(change);
}

static void two_spans(void)
{
	KHPROF_SCOPE(OUTER);
	KHPROF_SCOPE(INNER);
}

static void same_spans_and_one_more(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_ENTROPY);

	two_spans();
}

TEST(spans_in_signal_handlers_keep_calls_exact)
{
	struct khprof_run *run = run_start();
	const uint64_t rounds = under_signals(2000, same_spans_and_one_more, two_spans);
	const struct khprof_snapshot *s = run_finish(run);
	uint64_t self_ns = 0;

	EXPECT_EQ(2000, stage_of(s, "entropy")->calls);
	EXPECT_EQ(rounds + 2000, stage_of(s, "preprocess")->calls);
	EXPECT_EQ(rounds + 2000, stage_of(s, "decode")->calls);
	EXPECT_EQ(0, s->open_spans.count);
	for (size_t i = 0; i < s->stages.count; i++) {
		EXPECT_LE(s->stages.row[i].self_ns, s->run.row->wall_ns);
		self_ns += s->stages.row[i].self_ns;
	}
	EXPECT_LE(self_ns, s->run.row->wall_ns);
}

TEST_HARNESS_MAIN
