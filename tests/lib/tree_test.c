// SPDX-License-Identifier: GPL-2.0
/* The call tree, and the limits on stages and paths. */
#include <stdio.h>

#include "harness.h"
#include "recording.h"

#define MANY 1000

static bool is_path(const struct khprof_snapshot *s, const struct khprof_path_row *row,
		    const char *text, size_t length)
{
	const size_t own = strlen(row->stage);

	if (own > length || strncmp(text + length - own, row->stage, own) != 0)
		return false;
	if (row->parent == KHPROF_UNKNOWN)
		return own == length;
	return own < length && text[length - own - 1] == '/' &&
	       is_path(s, khprof_snapshot_path(s, row->parent), text, length - own - 1);
}

/* @text has slashes between its stages. */
static const struct khprof_path_row *path_of(const struct khprof_snapshot *s, const char *text)
{
	const struct khprof_path_row *row;

	for (size_t i = 0; (row = khprof_snapshot_path(s, i)); i++) {
		if (is_path(s, row, text, strlen(text)))
			return row;
	}
	FAIL("no path %s", text);
}

static khprof_stage_t numbered(const char *prefix, int number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%d", prefix, number);
	return khprof_stage_define(name);
}

static void query(int faults)
{
	IN_STAGE("db", take_faults(faults); take_sleeps(1));
}

TEST(stage_has_a_row_under_each_caller_and_is_their_sum)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *db;
	const struct khprof_snapshot *s;

	warm_up();
	for (int i = 0; i < 10; i++) {
		IN_STAGE("login", query(3));
		IN_STAGE("search", query(20); query(30));
	}
	s = run_finish(run);
	db = stage_of(s, "db");

	EXPECT_EQ(10, path_of(s, "login/db")->calls);
	EXPECT_EQ(20, path_of(s, "search/db")->calls);
	EXPECT_EQ(30, db->calls);
	EXPECT_EQ(1, db->thread_count);
	EXPECT_EQ(db->total_ns, db->busiest_thread_ns);
	EXPECT_EQ(path_of(s, "search")->total_ns,
		  path_of(s, "search")->self_ns + path_of(s, "search/db")->total_ns);
	EXPECT_TRUE(paths_add_up(s));
	if (!in_guest())
		return;
	EXPECT_EQ(30, path_of(s, "login/db")->kernel.minor_faults);
	EXPECT_EQ(500, path_of(s, "search/db")->kernel.minor_faults);
	EXPECT_EQ(10, path_of(s, "login/db")->kernel.voluntary_switches);
	EXPECT_EQ(20, path_of(s, "search/db")->kernel.voluntary_switches);
	for (size_t i = 0; i < s->waits.count; i++) {
		if (!strcmp(s->waits.row[i].stage, "db"))
			EXPECT_EQ(30, s->waits.row[i].count);
	}
}

TEST(next_stage_is_beside_the_last_and_not_under_it)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int i = 0; i < 6; i++) {
		KHPROF_SCOPE(numbered("caller", i % 2));

		khprof_span_end(khprof_span_next(khprof_span_begin(KHPROF_STAGE_DECODE),
						 numbered("next", 0)));
	}
	s = run_finish(run);
	EXPECT_EQ(6, s->paths.count);
	EXPECT_EQ(3, path_of(s, "caller0/decode")->calls);
	EXPECT_EQ(3, path_of(s, "caller1/next0")->calls);
}

static void descend(int depth)
{
	KHPROF_SCOPE(numbered("rule", depth % 3));

	if (depth < 200)
		descend(depth + 1);
	if (depth == 10)
		IN_STAGE("leaf", );
}

TEST(recursion_takes_no_more_paths_than_it_has_stages)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	descend(0);
	s = run_finish(run);
	EXPECT_EQ(4, s->paths.count);
	EXPECT_EQ(67, path_of(s, "rule0/rule1/rule2")->calls);
	EXPECT_EQ(1, path_of(s, "rule0/rule1/leaf")->calls);
	EXPECT_LE(path_of(s, "rule0")->total_ns, s->run.row->wall_ns);
	EXPECT_TRUE(paths_add_up(s));
}

static struct khprof_context context;
static struct khprof_suspended future;

static void work_for_others(void)
{
	KHPROF_SCOPE_NAMED("worker");

	WITHIN(khprof_context_enter(&context), query(1); IN_STAGE("login", ));
	WITHIN(khprof_span_resume(&future), query(1));
}

TEST(contexts_and_futures_carry_their_paths)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("login", IN_STAGE("check", context = khprof_context_capture()));
	IN_STAGE("search", future = khprof_span_suspend(khprof_span_begin(numbered("fetch", 0))));
	on_thread("pool", work_for_others);
	s = run_finish(run);

	EXPECT_EQ(7, s->paths.count);
	EXPECT_EQ(1, path_of(s, "login/check/db")->calls);
	EXPECT_EQ(2, path_of(s, "login")->calls);
	EXPECT_EQ(1, path_of(s, "search/fetch0")->calls);
	EXPECT_EQ(1, path_of(s, "search/fetch0/db")->calls);
	EXPECT_TRUE(paths_add_up(s));
}

TEST(job_and_heap_have_a_stage_once_whatever_its_paths)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *numbers;

	for (int i = 0; i < 2; i++)
		WITHIN(khprof_span_begin(numbered("caller", i)),
		       IN_STAGE("db", khprof_note_alloc(100)));
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(2, stage_of(numbers, "db")->calls);
	EXPECT_EQ(200, stage_of(run_finish(run), "db")->heap.peak_live_bytes);
}

TEST(difference_of_snapshots_is_by_path)
{
	struct khprof_run *run = run_start();
	struct khprof_snapshot *before, *between;

	IN_STAGE("login", query(1));
	before = run_snapshot(run);
	IN_STAGE("search", query(1));
	ASSERT_EQ(0, khprof_snapshot_subtract(run_snapshot(run), before, &between));
	EXPECT_EQ(0, path_of(between, "login/db")->calls);
	EXPECT_EQ(1, path_of(between, "search/db")->calls);
}

TEST(thousand_stages_have_their_own_figures_in_every_run)
{
	for (int round = 0; round < 2; round++) {
		struct khprof_run *run = run_start();
		const struct khprof_snapshot *s;

		take_faults(1);
		for (int i = 0; i < MANY; i++)
			WITHIN(khprof_span_begin(numbered("s", i)), take_faults(1 + i % 3));
		s = run_finish(run);
		ASSERT_EQ(MANY, s->stages.count);
		EXPECT_FALSE(has_gap(s, "stage-overflow"));
		for (int i = 0; i < MANY; i++) {
			ASSERT_EQ(1, s->stages.row[i].calls);
			ASSERT_EQ(1, s->stages.row[i].thread_count);
			if (in_guest())
				ASSERT_EQ(1 + i % 3, s->stages.row[i].kernel.minor_faults);
		}
	}
}

TEST(stages_past_the_limit_share_the_overflow)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int i = 0; i < 2 * MANY; i++)
		WITHIN(khprof_span_begin(numbered("s", i)), );
	WITHIN(khprof_span_begin(KHPROF_STAGE_DECODE), );
	s = run_finish(run);
	EXPECT_EQ(MANY + 2, s->stages.count);
	EXPECT_TRUE(has_gap(s, "stage-overflow"));
	EXPECT_EQ(MANY, stage_of(s, "(overflow)")->calls);
}

static int callers;

static void *call_from_everywhere(void *unused)
{
	for (int caller = 0; caller < callers; caller++) {
		KHPROF_SCOPE(numbered("caller", caller));

		for (int callee = 0; callee < 24; callee++)
			WITHIN(khprof_span_begin(numbered("callee", callee)), );
	}
	return NULL;
}

TEST(threads_that_race_to_a_thousand_paths_waste_none)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	callers = 40;
	threads_run(8, call_from_everywhere);
	s = run_finish(run);
	ASSERT_EQ(MANY, s->paths.count);
	EXPECT_FALSE(has_gap(s, "path-overflow"));
	for (int i = 0; i < MANY; i++)
		ASSERT_EQ(8, s->paths.row[i].calls);
}

TEST(paths_past_the_limit_lose_their_callers_but_not_their_stages)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	callers = 50;
	call_from_everywhere(NULL);
	s = run_finish(run);
	EXPECT_TRUE(has_gap(s, "path-overflow"));
	EXPECT_FALSE(has_gap(s, "stage-overflow"));
	EXPECT_EQ(50, stage_of(s, "callee7")->calls);
	for (size_t i = 0; i < s->paths.count; i++)
		ASSERT_EQ(s->paths.row[i].calls > 1, s->paths.row[i].merged);
	EXPECT_TRUE(paths_add_up(s));
}

TEST(program_with_ten_stages_gives_the_other_rows_no_memory)
{
	struct khprof_run *run = run_start();
	size_t size;

	for (int i = 0; i < 1000; i++) {
		const khprof_job_t job = khprof_job_begin(i);
		const struct khprof_job_visit visit = khprof_job_enter(job);

		WITHIN(khprof_span_begin(numbered("s", i % 10)), );
		khprof_job_leave(visit);
		khprof_job_end(job, NULL);
	}
	run_snapshot(run);
	run_region(&size);
	EXPECT_LT(run_resident_bytes(), size / 8);
	if (in_guest())
		EXPECT_LT(run_resident_bytes(), 1024 * 1024);
}

TEST_HARNESS_MAIN
