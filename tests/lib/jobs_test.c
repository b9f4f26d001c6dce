// SPDX-License-Identifier: GPL-2.0
/* Jobs, in whichever mode the machine has. */
#include <sched.h>

#include "harness.h"
#include "recording.h"

#define UNITS KHPROF_COUNTER_INPUT_UNITS

#define IN_JOB(job, work)                                                    \
	do {                                                                 \
		const struct khprof_job_visit visit = khprof_job_enter(job); \
		work;                                                        \
		khprof_job_leave(visit);                                     \
	} while (0)

static const struct khprof_snapshot *end_job(khprof_job_t job)
{
	struct khprof_snapshot *numbers;

	REQUIRE_EQ(0, khprof_job_end(job, &numbers));
	return numbers;
}

TEST(job_has_its_own_counters_and_stages_and_counts_toward_the_run)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(7);
	const struct khprof_snapshot *numbers, *s;

	khprof_add(UNITS, 100);
	IN_STAGE("work", sleep_for(MILLISECOND));
	IN_JOB(job, IN_STAGE("work", (khprof_add(UNITS, 5), sleep_for(2 * MILLISECOND))));
	khprof_add(UNITS, 1000);
	numbers = end_job(job);
	s = run_finish(run);

	EXPECT_EQ(5, value_of(numbers, "input-units"));
	EXPECT_EQ(1, stage_of(numbers, "work")->calls);
	EXPECT_BETWEEN(AT_LEAST(2 * MILLISECOND), stage_of(numbers, "work")->self_ns,
		       numbers->run.row->wall_ns);
	EXPECT_EQ(stage_of(numbers, "work")->self_ns, stage_of(numbers, "work")->total_ns);
	EXPECT_EQ(1105, value_of(s, "input-units"));
	EXPECT_EQ(2, stage_of(s, "work")->calls);
	EXPECT_EQ(1, s->summary.row->job_count);
	ASSERT_EQ(1, s->jobs.count);
	EXPECT_EQ(7, s->jobs.row->id);
	EXPECT_EQ(numbers->run.row->wall_ns, s->jobs.row->wall_ns);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(only_the_innermost_visit_counts)
{
	struct khprof_run *run = run_start();
	const khprof_job_t outer = khprof_job_begin(1), inner = khprof_job_begin(2);
	const struct khprof_job_visit outer_visit = khprof_job_enter(outer);

	khprof_add(UNITS, 1);
	IN_JOB(inner, khprof_add(UNITS, 20));
	khprof_add(UNITS, 300);
	IN_JOB(outer, khprof_add(UNITS, 4000));
	khprof_job_leave(outer_visit);
	khprof_job_leave(outer_visit);

	EXPECT_EQ(20, value_of(end_job(inner), "input-units"));
	EXPECT_EQ(4301, value_of(end_job(outer), "input-units"));
	EXPECT_EQ(0, dropped_in(run_finish(run)));
}

TEST(job_past_the_limit_is_a_counted_drop_and_its_work_goes_to_no_other)
{
	struct khprof_run *run = run_start();
	struct khprof_job_visit enclosing;
	const struct khprof_snapshot *s;
	khprof_job_t jobs[1100];
	uint64_t opened = 0;

	/* The slowest ended jobs keep their rows, which must not reduce the room for open ones. */
	for (int i = 0; i < 50; i++)
		ASSERT_EQ(0, khprof_job_end(khprof_job_begin(0), NULL));
	for (int i = 0; i < 1100; i++)
		jobs[i] = khprof_job_begin(i);
	enclosing = khprof_job_enter(jobs[0]);
	for (int i = 0; i < 1100; i++)
		IN_JOB(jobs[i], khprof_add(UNITS, i + 1));
	khprof_job_leave(enclosing);
	for (; opened < 1000; opened++)
		EXPECT_EQ(opened + 1, value_of(end_job(jobs[opened]), "input-units"));
	EXPECT_EQ(-ENOENT, khprof_job_end(jobs[opened], NULL));
	s = run_finish(run);

	EXPECT_EQ(100, gap_of(s, "jobs")->count);
	EXPECT_EQ(1100 * 1101 / 2, value_of(s, "input-units"));
}

TEST(thousand_open_jobs_are_all_in_the_record_and_take_memory_only_then)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	size_t before;

	for (int i = 0; i < 3000; i++)
		ASSERT_EQ(0, khprof_job_end(khprof_job_begin(0), NULL));
	before = run_resident_bytes();
	for (int i = 1; i <= 1000; i++)
		IN_JOB(khprof_job_begin(i), khprof_add(UNITS, i));
	EXPECT_GE(run_resident_bytes(), before + 1000 * PAGE_BYTES);
	s = run_finish(run);

	EXPECT_EQ(1010, s->jobs.count);
	ASSERT_EQ(1000, s->job_counters.count);
	for (int i = 0; i < 1000; i++)
		EXPECT_EQ(s->jobs.row[s->job_counters.row[i].job].id, s->job_counters.row[i].value);
	EXPECT_EQ(0, dropped_in(s));
}

static int descending(const void *a, const void *b)
{
	return (*(const uint64_t *)a < *(const uint64_t *)b) -
	       (*(const uint64_t *)a > *(const uint64_t *)b);
}

TEST(record_keeps_the_ten_slowest_and_the_open)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t walls[60];

	khprof_job_begin(UINT64_MAX);
	for (int i = 0; i < 60; i++) {
		const khprof_job_t job = khprof_job_begin(i);

		IN_JOB(job, (khprof_add(UNITS, i + 1), spin_for(i * 7 % 60 * 20000ULL)));
		walls[i] = end_job(job)->run.row->wall_ns;
	}
	s = run_finish(run);

	ASSERT_EQ(11, s->jobs.count);
	EXPECT_TRUE(s->jobs.row[0].open);
	EXPECT_EQ(UINT64_MAX, s->jobs.row[0].id);
	ASSERT_EQ(10, s->job_counters.count);
	for (int i = 1; i <= 10; i++) {
		ASSERT_LT(s->jobs.row[i].id, 60);
		EXPECT_EQ(walls[s->jobs.row[i].id], s->jobs.row[i].wall_ns);
		EXPECT_EQ(s->jobs.row[i].id + 1, s->job_counters.row[i - 1].value);
	}
	qsort(walls, 60, sizeof(*walls), descending);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(walls[i], s->jobs.row[i + 1].wall_ns);
}

/* Empty jobs often take the same time. Intervals add up to the run only if ties go one way. */
TEST(of_equally_slow_jobs_the_earlier_comes_first)
{
	for (int round = 0; round < 20; round++) {
		struct khprof_run *run = run_start();
		const struct khprof_snapshot *s;
		uint64_t walls[16];

		for (int i = 0; i < 16; i++)
			walls[i] = end_job(khprof_job_begin(i))->run.row->wall_ns;
		s = run_finish(run);

		ASSERT_EQ(10, s->jobs.count);
		for (int place = 0; place < 10; place++) {
			const uint64_t id = s->jobs.row[place].id;
			int ahead = 0;

			for (uint64_t i = 0; i < 16; i++)
				ahead += walls[i] > walls[id] || (walls[i] == walls[id] && i < id);
			ASSERT_EQ(place, ahead);
		}
	}
}

static const char *name_of_job(const struct khprof_snapshot *s, uint64_t id)
{
	size_t i = 0;

	while (i < s->jobs.count && s->jobs.row[i].id != id)
		i++;
	REQUIRE(i < s->jobs.count);
	return s->jobs.row[i].name;
}

TEST(job_has_the_last_name_that_it_was_given_while_open)
{
	struct khprof_run *run = run_start();
	const khprof_job_t ended = khprof_job_begin(1), unnamed = khprof_job_begin(2);
	const struct khprof_snapshot *s;
	char text[] = "copied";

	khprof_job_name(ended, "a longer first name");
	khprof_job_name(ended, text);
	text[0] = 'x';
	ASSERT_EQ(0, khprof_job_end(ended, NULL));
	khprof_job_name(ended, "too late");
	khprof_job_name(unnamed, "taken off");
	khprof_job_name(unnamed, NULL);
	khprof_job_name(khprof_job_begin(3), "open");
	khprof_job_name((khprof_job_t){ 0 }, "dropped");
	s = run_finish(run);

	EXPECT_STREQ("copied", name_of_job(s, 1));
	EXPECT_STREQ("", name_of_job(s, 2));
	EXPECT_STREQ("open", name_of_job(s, 3));
	EXPECT_EQ(0, dropped_in(s));
}

TEST(name_of_a_job_that_is_not_kept_leaves_the_region)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	size_t size, found = 0;
	const char *region = run_region(&size), *at = region;

	for (int i = 0; i < 40; i++) {
		const khprof_job_t job = khprof_job_begin(i);

		khprof_job_name(job, "private");
		ASSERT_EQ(0, khprof_job_end(job, NULL));
	}
	khprof_job_begin(99);
	for (; (at = memmem(at, size - (size_t)(at - region), "private", 7)); at++)
		found++;
	s = run_finish(run);

	EXPECT_EQ(10, found);
	EXPECT_STREQ("", name_of_job(s, 99));
}

TEST(long_name_is_cut_between_characters_and_counted)
{
	struct khprof_run *run = run_start();
	char text[KHPROF_JOB_NAME_MAX + 8] = "";
	const struct khprof_snapshot *s;

	memset(text, 'a', KHPROF_JOB_NAME_MAX);
	khprof_job_name(khprof_job_begin(1), text);
	text[KHPROF_JOB_NAME_MAX] = 'a';
	khprof_job_name(khprof_job_begin(2), text);
	memcpy(text + KHPROF_JOB_NAME_MAX - 2, "€", sizeof("€"));
	khprof_job_name(khprof_job_begin(3), text);
	s = run_finish(run);

	EXPECT_EQ(KHPROF_JOB_NAME_MAX, strlen(name_of_job(s, 1)));
	EXPECT_EQ(KHPROF_JOB_NAME_MAX, strlen(name_of_job(s, 2)));
	EXPECT_EQ(KHPROF_JOB_NAME_MAX - 2, strlen(name_of_job(s, 3)));
	EXPECT_EQ(2, gap_of(s, "job-names")->count);
}

TEST(difference_has_its_own_copy_of_a_name)
{
	struct khprof_run *run = run_start();
	struct khprof_snapshot *before = run_snapshot(run), *after, *change;

	khprof_job_name(khprof_job_begin(1), "between");
	after = run_snapshot(run);
	ASSERT_EQ(0, khprof_snapshot_subtract(after, before, &change));
	khprof_snapshot_free(after);
	EXPECT_STREQ("between", name_of_job(change, 1));
}

TEST(handle_of_an_ended_job_does_not_reach_the_next_in_its_row)
{
	struct khprof_run *run = run_start();
	khprof_job_t stale[40], fresh;

	for (int i = 0; i < 40; i++) {
		stale[i] = khprof_job_begin(i);
		IN_JOB(stale[i], khprof_add(UNITS, 1));
		ASSERT_EQ(0, khprof_job_end(stale[i], NULL));
	}
	fresh = khprof_job_begin(99);
	for (int i = 0; i < 40; i++) {
		IN_JOB(stale[i], khprof_add(UNITS, 1));
		EXPECT_EQ(-ENOENT, khprof_job_end(stale[i], NULL));
	}
	EXPECT_EQ(0, end_job(fresh)->metrics.count);
	EXPECT_EQ(40, gap_of(run_finish(run), "job-visits")->count);
}

TEST(job_of_an_earlier_run_or_of_none_does_nothing)
{
	const khprof_job_t before = khprof_job_begin(1);
	struct khprof_run *run = run_start();
	const khprof_job_t earlier = khprof_job_begin(2);
	const struct khprof_job_visit left_open = khprof_job_enter(earlier);
	khprof_job_t job;

	run_finish(run);
	run = run_start();
	job = khprof_job_begin(3);
	khprof_add(UNITS, 1);
	khprof_job_leave(left_open);
	IN_JOB(earlier, khprof_add(UNITS, 1));
	IN_JOB(before, khprof_add(UNITS, 1));
	EXPECT_EQ(-ENOENT, khprof_job_end(earlier, NULL));
	EXPECT_EQ(-ENOENT, khprof_job_end(before, NULL));
	EXPECT_EQ(0, end_job(job)->metrics.count);
	EXPECT_EQ(3, value_of(run_finish(run), "input-units"));
}

TEST(ending_a_job_that_a_thread_is_in_is_a_counted_gap)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);

	IN_JOB(job, EXPECT_EQ(0, khprof_job_end(job, NULL)));
	EXPECT_EQ(1, gap_of(run_finish(run), "busy-jobs")->count);
}

static void *exit_inside(void *job)
{
	khprof_job_enter(*(const khprof_job_t *)job);
	khprof_add(UNITS, 3);
	return NULL;
}

TEST(thread_that_exits_in_a_job_leaves_it)
{
	struct khprof_run *run = run_start();
	khprof_job_t job = khprof_job_begin(1);

	thread_join(thread_start(exit_inside, &job));
	EXPECT_EQ(3, value_of(end_job(job), "input-units"));
	EXPECT_FALSE(has_gap(run_finish(run), "busy-jobs"));
}

static uint64_t calls_in(const struct khprof_snapshot *numbers, const char *stage)
{
	return khprof_snapshot_find_stage(numbers, stage) ? stage_of(numbers, stage)->calls : 0;
}

/* A thread's stay in a job, by a visit or by a context. */
struct stay {
	struct khprof_job_visit visit;
	struct khprof_span context;
};

static struct stay stay_in(khprof_job_t job, bool by_context)
{
	const struct khprof_job_visit visit = khprof_job_enter(job);
	const struct khprof_context context = khprof_context_capture();

	if (!by_context)
		return (struct stay){ .visit = visit };
	khprof_job_leave(visit);
	return (struct stay){ .context = khprof_context_enter(&context) };
}

/* Leaves three stays in @order, and after each makes a call, which the last that is left gets. */
static void require_no_lost_call(const char *order, unsigned int contexts, bool one_job)
{
	khprof_job_t jobs[3];
	struct stay stays[3];
	uint64_t expected[3] = { 0 };
	unsigned int going = 7;

	for (int i = 0; i < 3; i++) {
		jobs[i] = khprof_job_begin(i);
		stays[i] = stay_in(jobs[one_job ? 0 : i], contexts >> i & 1);
	}
	for (; *order; order++) {
		khprof_job_leave(stays[*order - '0'].visit);
		khprof_span_end(stays[*order - '0'].context);
		going &= ~(1U << (*order - '0'));
		IN_STAGE("work", khprof_add(UNITS, 1));
		if (going)
			expected[one_job ? 0 : 31 - __builtin_clz(going)]++;
	}
	for (int i = 0; i < 3; i++)
		REQUIRE_EQ(expected[i], calls_in(end_job(jobs[i]), "work"));
}

TEST(visits_and_contexts_can_be_left_in_any_order)
{
	static const char *const orders[] = { "012", "021", "102", "120", "201", "210" };
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (unsigned int i = 0; i < 6 * 8 * 2; i++)
		require_no_lost_call(orders[i % 6], i / 6 % 8, i / 48);
	s = run_finish(run);

	EXPECT_EQ(6 * 8 * 2 * 3, stage_of(s, "work")->calls);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(span_is_a_call_of_the_job_that_it_began_in_or_else_of_the_one_that_it_ends_in)
{
	struct khprof_run *run = run_start();
	const khprof_job_t first = khprof_job_begin(1), second = khprof_job_begin(2);
	const struct khprof_snapshot *numbers;
	struct khprof_span span;

	/* The second round finds the stage's fast path open. */
	for (int i = 0; i < 2; i++) {
		IN_JOB(first, span = khprof_span_begin(KHPROF_STAGE_DECODE));
		khprof_span_end(span);
		span = khprof_span_begin(KHPROF_STAGE_ENTROPY);
		IN_JOB(second, khprof_span_end(span));
	}
	IN_JOB(first, span = khprof_span_begin(KHPROF_STAGE_DECODE));
	IN_JOB(second, khprof_span_end(span));
	IN_JOB(first, {
		span = khprof_span_begin(KHPROF_STAGE_DECODE);
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
		stay_in(second, false);
		khprof_span_end(span);
	});

	numbers = end_job(first);
	EXPECT_EQ(5, calls_in(numbers, "decode"));
	EXPECT_EQ(0, calls_in(numbers, "entropy"));
	numbers = end_job(second);
	EXPECT_EQ(0, calls_in(numbers, "decode"));
	EXPECT_EQ(2, calls_in(numbers, "entropy"));
	EXPECT_EQ(5, stage_of(run_finish(run), "decode")->calls);
}

#define LATENCY KHPROF_DISTRIBUTION_NETWORK_LATENCY_NS

static khprof_job_t begin_with_details(uint64_t id)
{
	const khprof_job_t job = khprof_job_begin(id);

	REQUIRE_EQ(0, khprof_job_keep_details(job));
	return job;
}

/* Serves many requests, so that each takes over the rows of other threads' earlier ones. */
static void *serve(void *arg)
{
	const uint64_t own = (uintptr_t)arg;

	for (int request = 0; request < 20; request++) {
		const khprof_job_t job = begin_with_details(own);
		const struct khprof_metric_stats *latency;
		const struct khprof_snapshot *numbers;

		IN_JOB(job, IN_STAGE("serve", {
			       for (uint64_t i = 0; i < own; i++)
				       IN_STAGE("fetch",
						(khprof_observe(LATENCY, own + i), sched_yield()));
		       }));
		khprof_observe(LATENCY, 1000);
		numbers = end_job(job);
		latency = khprof_snapshot_find_metric(numbers, "network-latency-ns");

		REQUIRE_EQ(own, latency->count);
		REQUIRE_EQ(own * (3 * own - 1) / 2, latency->value);
		REQUIRE_EQ(own, latency->spread.min);
		REQUIRE_EQ(own + (own - 1) / 2, latency->spread.p50);
		REQUIRE_EQ(2 * own - 1, latency->spread.max);
		REQUIRE_EQ(own, numbers->metric_buckets.count);
		REQUIRE_EQ(1 + own, numbers->spans.count);
		REQUIRE_EQ(1, numbers->spans.row[own].parent);
		REQUIRE_EQ(own, numbers->spans.row[own].job);
		REQUIRE_EQ(numbers->spans.row->duration_ns,
			   stage_of(numbers, "serve")->duration_ns.max);
		REQUIRE(numbers->spans.row->start_ns <= numbers->run.row->wall_ns);
	}
	return NULL;
}

TEST(concurrent_jobs_keep_their_own_spans_and_distributions)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 16);
	pthread_t threads[8];

	for (uintptr_t i = 0; i < 8; i++)
		threads[i] = thread_start(serve, (void *)(i + 1));
	for (int i = 0; i < 8; i++)
		thread_join(threads[i]);
	EXPECT_EQ(20 * (36 + 8),
		  khprof_snapshot_find_metric(run_finish(run), "network-latency-ns")->count);
}

TEST(details_are_only_of_the_job_that_asked)
{
	/* The later runs take over the memory of the first ones. */
	for (int i = 0; i < 6; i++) {
		struct khprof_run *run = run_start();

		for (uint64_t id = 0; id < 30; id++) {
			const khprof_job_t job = id % 3 ? begin_with_details(id) :
							  khprof_job_begin(id);
			const struct khprof_snapshot *numbers;

			IN_JOB(job, IN_STAGE("work", khprof_observe(LATENCY, id)));
			if (id % 3)
				EXPECT_EQ(0, khprof_job_keep_details(job));
			numbers = end_job(job);
			EXPECT_EQ(-ENOENT, khprof_job_keep_details(job));
			ASSERT_EQ(id % 3 != 0, numbers->metrics.count);
			EXPECT_TRUE(!(id % 3) || numbers->metrics.row->value == id);
			EXPECT_EQ(id % 3 != 0, numbers->stage_buckets.count);
			EXPECT_EQ(KHPROF_UNKNOWN, numbers->summary.row->spans_emitted);
		}
		run_finish(run);
	}
}

TEST(job_keeps_its_newest_spans_and_counts_the_rest)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 0, 4);
	const khprof_job_t job = begin_with_details(1);
	const struct khprof_snapshot *numbers;

	for (int i = 0; i < 10; i++)
		IN_JOB(job, IN_STAGE(i < 6 ? "early" : "late", (void)0));
	numbers = end_job(job);
	run_finish(run);

	ASSERT_EQ(4, numbers->spans.count);
	EXPECT_STREQ("late", numbers->spans.row->stage);
	EXPECT_EQ(6, lost_to(numbers, "timeline-spans"));
}

TEST_HARNESS_MAIN
