// SPDX-License-Identifier: GPL-2.0
/* Findings for a run that has jobs and is mostly idle. */
#include "model.h"

/* Twenty jobs that each sleep for 5 ms in "resolve", after @idle_ms of waiting for them. */
static void server(int idle_ms)
{
	struct khprof_stage_stats *resolve;

	model_begin();
	model->summary.row->job_count = 20;
	STAGE("accept", .sleep = idle_ms);
	WAITS("accept", TIMER, OUTSIDE, 20, idle_ms);
	resolve = STAGE("resolve", .sleep = 100);
	resolve->calls = 20;
	resolve->duration_ns.p50 = MS(5);
	WAITS("resolve", TIMER, OUTSIDE, 20, 100, .job_count = 20, .job_wait_ns = MS(100));
	PATH(idle_ms, "accept", TIMER, OUTSIDE, 0);
}

TEST(latency_is_explained_even_if_no_sample_fell_in_a_job)
{
	server(1000);
	EXPECT_STREQ("sleep-bound resolve - 10; idle - - 0; ", findings());
	EXPECT_HAS(first_text(), "That is 100% of the jobs' time.");
}

TEST(busy_run_with_jobs_is_explained_as_a_whole)
{
	server(300);
	STAGE("load", .cpu = 700);
	PATH(700, "load", CPU, "load", 1);
	EXPECT_STREQ("cpu-bound load - 70; sleep-bound accept - 30; ", findings());
}

TEST(what_the_slowest_jobs_have_is_told_even_if_it_is_little_in_all)
{
	server(1000);
	STAGE("refill", .cpu = 4)->calls = 2;
	for (uint64_t job = 0; job < 2; job++) {
		ADD(jobs, .id = job, .wall_ns = MS(7));
		ADD(job_stages, "resolve", job, 1, MS(5), MS(5));
		ADD(job_stages, "refill", job, 1, MS(2), MS(2));
	}
	EXPECT_STREQ("sleep-bound resolve - 10; cpu-bound refill - 0; idle - - 0; ", findings());
	EXPECT_HAS(
		record_string(record_from("khprof-dump show --format json saved"),
			      "findings.1.text"),
		"The slowest 2 of 20 jobs took 7.00 ms on average, 2.00 ms of it here, where the "
		"median job spends about 0");
}

static void jobs_that_wait_for_a_thread(void)
{
	server(700);
	STAGE("ask", .sleep = 300);
	STAGE("query", .cpu = 300);
	ADD(ticks, "query", .user = 100);
	WAITS("ask", TASK, OUTSIDE, 20, 300, .job_count = 20, .job_wait_ns = MS(300));
}

TEST(thread_that_works_for_a_job_from_outside_it_is_found_by_the_path)
{
	jobs_that_wait_for_a_thread();
	PATH(300, "query", CPU, "query", 1, .in_job = true);
	EXPECT_STREQ("cpu-bound query - 30; sleep-bound resolve - 10; idle - - 0; ", findings());
}

TEST(wait_in_jobs_that_the_path_missed_is_admitted)
{
	jobs_that_wait_for_a_thread();
	EXPECT_STREQ("insufficient - - 20; sleep-bound resolve - 10; idle - - 0; ", findings());
}

TEST_HARNESS_MAIN
