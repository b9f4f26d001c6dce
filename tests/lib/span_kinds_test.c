// SPDX-License-Identifier: GPL-2.0
/* Blocked, serial, derived and counter spans, and the figures by thread. */
#include "harness.h"
#include "recording.h"

#define WAIT_NS (20 * MILLISECOND)

static struct khprof_span begin_as(const char *stage, unsigned int flags)
{
	return khprof_span_begin_as(khprof_stage_define(stage), flags);
}

static void pause_briefly(void)
{
	sleep_for(MILLISECOND);
}

static void wait_in(const char *stage)
{
	WITHIN(begin_as(stage, KHPROF_SPAN_BLOCKED), sleep_for(WAIT_NS));
}

static void wait_deep_inside(void)
{
	IN_STAGE("outer", IN_STAGE("middle", wait_in("wait")));
}

TEST(wait_nested_in_a_span_is_blocked_and_not_busy)
{
	struct khprof_run *run = run_start();
	const struct khprof_task_row *task;
	const struct khprof_snapshot *s;

	on_thread("worker", wait_deep_inside);
	s = run_finish(run);
	task = task_of(s, "worker");

	EXPECT_EQ(1, task->span_calls);
	EXPECT_GE(task->blocked_ns, AT_LEAST(WAIT_NS));
	EXPECT_EQ(stage_of(s, "wait")->total_ns, task->blocked_ns);
	EXPECT_EQ(stage_of(s, "outer")->self_ns + stage_of(s, "middle")->self_ns, task->busy_ns);
	EXPECT_EQ(task->blocked_ns, stage_of(s, "wait")->blocked_ns);
	EXPECT_EQ(1, stage_of(s, "wait")->blocked_calls);
	EXPECT_EQ(0, stage_of(s, "outer")->blocked_ns);
}

static void wait_in_a_wait(void)
{
	WITHIN(begin_as("outer", KHPROF_SPAN_BLOCKED), wait_in("inner"));
}

TEST(wait_nested_in_another_is_blocked_once)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	on_thread("worker", wait_in_a_wait);
	s = run_finish(run);
	EXPECT_EQ(stage_of(s, "outer")->total_ns, task_of(s, "worker")->blocked_ns);
	EXPECT_EQ(0, task_of(s, "worker")->busy_ns);
}

static void nest_in_itself(const char *stage, unsigned int outer_flags, unsigned int inner_flags)
{
	const struct khprof_span outer = begin_as(stage, outer_flags);

	WITHIN(begin_as(stage, inner_flags), pause_briefly());
	khprof_span_end(outer);
}

TEST(stage_nested_in_itself_counts_once_in_each_kind_of_time)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *blocked, *serial;
	const struct khprof_snapshot *s;

	khprof_set_origin(KHPROF_ORIGIN_DECODED);
	nest_in_itself("blocked", KHPROF_SPAN_BLOCKED, KHPROF_SPAN_BLOCKED);
	nest_in_itself("serial", KHPROF_SPAN_SERIAL, KHPROF_SPAN_SERIAL);
	s = run_finish(run);
	blocked = stage_of(s, "blocked");
	serial = stage_of(s, "serial");

	EXPECT_EQ(2, blocked->blocked_calls);
	EXPECT_EQ(blocked->duration_ns.max, blocked->blocked_ns);
	EXPECT_EQ(0, blocked->derived_ns + blocked->serial_ns + blocked->serial_calls);
	EXPECT_EQ(2, serial->serial_calls);
	EXPECT_EQ(serial->duration_ns.max, serial->serial_ns);
	EXPECT_EQ(serial->duration_ns.max, serial->derived_ns);
	EXPECT_EQ(0, serial->blocked_ns + serial->blocked_calls);
}

TEST(marked_span_inside_a_plain_one_of_its_stage_keeps_its_time)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;

	nest_in_itself("both", 0, KHPROF_SPAN_BLOCKED | KHPROF_SPAN_SERIAL);
	stage = stage_of(run_finish(run), "both");
	EXPECT_EQ(stage->duration_ns.max, stage->total_ns);
	EXPECT_EQ(stage->duration_ns.min, stage->blocked_ns);
	EXPECT_EQ(stage->duration_ns.min, stage->serial_ns);
}

TEST(origin_applies_to_the_spans_begun_under_it)
{
	struct khprof_run *run = run_start();
	const struct khprof_span before = begin_as("before", 0);
	const struct khprof_snapshot *s;
	struct khprof_span during;

	EXPECT_EQ(KHPROF_ORIGIN_ROOT, khprof_set_origin(KHPROF_ORIGIN_RETRIED));
	khprof_span_end(before);
	during = khprof_span_begin(KHPROF_STAGE_DECODE);
	EXPECT_EQ(KHPROF_ORIGIN_RETRIED, khprof_set_origin(KHPROF_ORIGIN_ROOT));
	pause_briefly();
	khprof_span_end(during);
	IN_STAGE("after", pause_briefly());
	s = run_finish(run);

	EXPECT_EQ(0, stage_of(s, "before")->derived_ns + stage_of(s, "after")->derived_ns);
	EXPECT_EQ(stage_of(s, "decode")->total_ns, stage_of(s, "decode")->derived_ns);
}

static struct khprof_span timer;

static void stop_the_timer(void)
{
	khprof_span_end(timer);
}

TEST(counter_span_adds_its_time_and_leaves_the_stage_alone)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const uint64_t before = now_ns();
	const struct khprof_snapshot *s;
	uint64_t elapsed;

	IN_STAGE("stage",
		 (timer = khprof_span_begin_counter(KHPROF_COUNTER_ML_SCORE_NS), pause_briefly()));
	on_thread("other", stop_the_timer);
	elapsed = now_ns() - before;
	s = run_finish(run);

	EXPECT_BETWEEN(AT_LEAST(MILLISECOND), value_of(s, "ml-score-ns"), AT_MOST(elapsed));
	EXPECT_EQ(stage_of(s, "stage")->total_ns, stage_of(s, "stage")->self_ns);
	EXPECT_EQ(1, s->spans.count);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(counter_span_from_another_run_adds_nothing)
{
	struct khprof_run *run = run_start();

	timer = khprof_span_begin_counter(KHPROF_COUNTER_ML_SCORE_NS);
	run_finish(run);
	run = run_start();
	stop_the_timer();
	EXPECT_EQ(0, run_finish(run)->metrics.count);
}

static void two_spans(void)
{
	for (int i = 0; i < 2; i++)
		IN_STAGE("shared", pause_briefly());
}

TEST(stage_knows_its_threads_and_its_first_and_last_moments)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;
	const struct khprof_snapshot *s;
	uint64_t one, other;

	pause_briefly();
	on_thread("one", two_spans);
	pause_briefly();
	on_thread("other", two_spans);
	s = run_finish(run);
	stage = stage_of(s, "shared");
	one = task_of(s, "one")->busy_ns;
	other = task_of(s, "other")->busy_ns;

	EXPECT_EQ(2, task_of(s, "one")->span_calls);
	EXPECT_EQ(stage->total_ns, one + other);
	EXPECT_EQ(2, stage->thread_count);
	EXPECT_EQ(one > other ? one : other, stage->busiest_thread_ns);
	EXPECT_GE(stage->first_start_ns, AT_LEAST(MILLISECOND));
	EXPECT_BETWEEN(stage->first_start_ns + stage->total_ns + AT_LEAST(MILLISECOND),
		       stage->last_end_ns, s->run.row->wall_ns);
}

TEST_HARNESS_MAIN
