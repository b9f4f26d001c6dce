// SPDX-License-Identifier: GPL-2.0
/* Spans and queue links, kept one by one. */
#include "harness.h"
#include "recording.h"

static void one_span(void)
{
	khprof_span_end(khprof_span_begin(KHPROF_STAGE_ENTROPY));
}

TEST(timeline_is_off_unless_the_flag_or_the_environment_asks)
{
	for (int i = 0; i < 3; i++) {
		struct khprof_run *run;
		const struct khprof_snapshot *s;

		if (i)
			ASSERT_EQ(0, setenv("KHPROF_TIMELINE", i == 2 ? "1" : "0", 1));
		run = run_start();
		use_every_call();
		s = run_finish(run);
		EXPECT_EQ(i == 2 ? SPANS_PER_USE : 0, s->spans.count);
		EXPECT_EQ(i == 2 ? SPANS_PER_USE : KHPROF_UNKNOWN, s->summary.row->spans_emitted);
		EXPECT_EQ(i == 2 ? 1 : KHPROF_UNKNOWN, s->summary.row->links_emitted);
	}
}

TEST(spans_form_a_tree_in_order_of_start)
{
	static const char *const stages[] = { "a", "b", "entropy", "c", "entropy" };
	static const uint64_t parents[] = { KHPROF_UNKNOWN, 1, 2, 1, KHPROF_UNKNOWN };
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const struct khprof_snapshot *s;

	IN_STAGE("a", ({
			 IN_STAGE("b", one_span());
			 IN_STAGE("c", sleep_for(MILLISECOND));
		 }));
	one_span();
	s = run_finish(run);

	ASSERT_EQ(5, s->spans.count);
	for (size_t i = 0; i < 5; i++) {
		const struct khprof_span_row *row = &s->spans.row[i];

		EXPECT_STREQ(stages[i], row->stage);
		EXPECT_EQ(i + 1, row->id);
		EXPECT_EQ(parents[i], row->parent);
		EXPECT_EQ(gettid(), row->tid);
		EXPECT_EQ(getpid(), row->pid);
		EXPECT_EQ(KHPROF_UNKNOWN, row->job);
		EXPECT_EQ(0, row->flags + row->origin + row->suspended_ns);
	}
	EXPECT_EQ(stage_of(s, "c")->total_ns, s->spans.row[3].duration_ns);
	EXPECT_EQ(stage_of(s, "c")->first_start_ns, s->spans.row[3].start_ns);
	EXPECT_LE(s->spans.row[0].start_ns + s->spans.row[0].duration_ns, s->spans.row[4].start_ns);
	EXPECT_EQ(0, dropped_in(s));
}

static struct khprof_suspended suspended;
static struct khprof_context context;
static pid_t worker;

static void finish_the_future(void)
{
	worker = gettid();
	WITHIN(khprof_span_resume(&suspended), one_span());
}

TEST(suspended_span_is_one_row_with_its_job_origin_flags_and_children)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const struct khprof_job_visit visit = khprof_job_enter(khprof_job_begin(12));
	const struct khprof_span_row *row;
	const struct khprof_snapshot *s;
	struct khprof_span span;

	khprof_set_origin(KHPROF_ORIGIN_RETRIED);
	span = khprof_span_begin_as(KHPROF_STAGE_DECODE, KHPROF_SPAN_SERIAL);
	one_span();
	suspended = khprof_span_suspend(span);
	khprof_job_leave(visit);
	on_thread("worker", finish_the_future);
	s = run_finish(run);
	row = s->spans.row;

	ASSERT_EQ(3, s->spans.count);
	EXPECT_STREQ("decode", row->stage);
	EXPECT_EQ(stage_of(s, "decode")->total_ns, row->duration_ns);
	EXPECT_EQ(stage_of(s, "decode")->suspended_ns, row->suspended_ns);
	EXPECT_EQ(KHPROF_SPAN_SERIAL, row->flags);
	EXPECT_EQ(worker, row->tid);
	for (size_t i = 0; i < 3; i++) {
		EXPECT_EQ(i ? 1 : KHPROF_UNKNOWN, row[i].parent);
		EXPECT_EQ(12, row[i].job);
		EXPECT_EQ(KHPROF_ORIGIN_RETRIED, row[i].origin);
	}
}

static void help(void)
{
	worker = gettid();
	WITHIN(khprof_context_enter(&context), one_span());
}

static void pass_the_context_on(void)
{
	WITHIN(khprof_context_enter(&context), context = khprof_context_capture());
}

TEST(context_is_no_span_and_makes_the_captured_one_the_parent)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const struct khprof_snapshot *s;

	one_span();
	IN_STAGE("captured", context = khprof_context_capture());
	on_thread("relay", pass_the_context_on);
	on_thread("worker", help);
	s = run_finish(run);

	ASSERT_EQ(3, s->summary.row->spans_emitted);
	EXPECT_EQ(ROW_OF(s, spans, "captured")->id, s->spans.row[2].parent);
	EXPECT_EQ(worker, s->spans.row[2].tid);
}

TEST(ring_keeps_the_newest_spans_and_totals_stay_exact)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 100);
	const struct khprof_snapshot *s;

	IN_STAGE("lost parent", context = khprof_context_capture());
	for (int i = 0; i < 1000; i++)
		help();
	IN_STAGE("last", one_span());
	s = run_finish(run);

	ASSERT_EQ(100, s->spans.count);
	EXPECT_EQ(903, gap_of(s, "timeline-spans")->count);
	EXPECT_EQ(1001, stage_of(s, "entropy")->calls);
	EXPECT_EQ(KHPROF_UNKNOWN, s->spans.row[0].parent);
	EXPECT_STREQ("last", s->spans.row[98].stage);
	EXPECT_EQ(99, s->spans.row[99].parent);
	EXPECT_TRUE(rings_add_up(s));
}

TEST(spans_too_deep_for_the_stack_are_on_the_timeline_too)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	struct khprof_span spans[70];

	for (int i = 0; i < 70; i++)
		spans[i] = khprof_span_begin(KHPROF_STAGE_DECODE);
	for (int i = 70; i--;)
		khprof_span_end(spans[i]);
	EXPECT_EQ(70, run_finish(run)->spans.count);
}

static void take_all(void)
{
	worker = gettid();
	for (uint64_t item = 3; item--;)
		khprof_dequeue(KHPROF_QUEUE_DECODER_WORK, item);
}

TEST(links_are_in_order_of_dequeue_and_name_both_threads)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const struct khprof_snapshot *s;
	uint64_t wait_ns = 0;

	for (uint64_t item = 0; item < 3; item++)
		khprof_enqueue(KHPROF_QUEUE_DECODER_WORK, item);
	on_thread("consumer", take_all);
	s = run_finish(run);

	ASSERT_EQ(3, s->links.count);
	for (uint64_t i = 0; i < 3; i++) {
		const struct khprof_link_row *row = &s->links.row[i];

		EXPECT_STREQ("decoder-work", row->queue);
		EXPECT_EQ(2 - i, row->item);
		EXPECT_EQ(gettid(), row->producer_tid);
		EXPECT_EQ(worker, row->consumer_tid);
		EXPECT_BETWEEN(row->enqueue_ns, row->dequeue_ns, s->run.row->wall_ns);
		wait_ns += row->dequeue_ns - row->enqueue_ns;
	}
	EXPECT_EQ(wait_ns, s->queues.row->wait_ns);
}

static void *nest_often(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		KHPROF_SCOPE(KHPROF_STAGE_DECODE);

		one_span();
	}
	return NULL;
}

TEST(threads_and_processes_never_take_each_others_spans_for_parents)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	const struct khprof_snapshot *s;
	pid_t child;

	one_span();
	child = child_fork();
	threads_run(2, nest_often);
	nest_often(NULL);
	if (!child)
		_exit(0);
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);

	ASSERT_EQ(12001, s->spans.count);
	for (size_t i = 1; i < s->spans.count; i++) {
		const struct khprof_span_row *row = &s->spans.row[i], *parent;

		ASSERT_LE(row[-1].start_ns, row->start_ns);
		if (!strcmp(row->stage, "decode"))
			continue;
		ASSERT_LT(row->parent, row->id);
		parent = &s->spans.row[row->parent - 1];
		ASSERT_EQ(parent->tid, row->tid);
		ASSERT_LE(row->start_ns + row->duration_ns, parent->start_ns + parent->duration_ns);
	}
}

TEST_HARNESS_MAIN
