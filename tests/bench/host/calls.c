// SPDX-License-Identifier: GPL-2.0
/* The library's calls, made as a program makes them: by handles held in memory. */
#include "host.h"

static khprof_counter_t counter, job_counter;
static khprof_distribution_t distribution;
static khprof_stage_t stage, job_stage;
static khprof_job_t job;
static uint64_t job_total;

void calls_define(void)
{
	counter = khprof_counter_define("counter", KHPROF_UNIT_COUNT);
	job_counter = khprof_counter_define("job-counter", KHPROF_UNIT_COUNT);
	distribution = khprof_distribution_define("distribution", KHPROF_UNIT_COUNT);
	stage = khprof_stage_define("stage");
	job_stage = khprof_stage_define("job-stage");
}

static void counter_loop(uint64_t count)
{
	REPEAT(count, khprof_add(counter, 1));
}

static uint64_t counter_total(const struct khprof_snapshot *snapshot)
{
	return metric_stats(snapshot, "counter").value;
}

const struct subject call_counter = {
	.name = "counter",
	.loop = counter_loop,
	.total = counter_total,
};

/* Its handle is a constant, as cheap as one that the compiler keeps in a register. */
static void predefined_loop(uint64_t count)
{
	REPEAT(count, khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1));
}

static uint64_t predefined_total(const struct khprof_snapshot *snapshot)
{
	return metric_stats(snapshot, "input-units").value;
}

const struct subject call_predefined_counter = {
	.name = "predefined counter",
	.loop = predefined_loop,
	.total = predefined_total,
};

static void span_loop(uint64_t count)
{
	REPEAT(count, khprof_span_end(khprof_span_begin(stage)));
}

static uint64_t span_total(const struct khprof_snapshot *snapshot)
{
	return stage_stats(snapshot, "stage").calls;
}

const struct subject call_span = {
	.name = "span",
	.loop = span_loop,
	.total = span_total,
};

/* The values wander over a million, as sizes or latencies would. */
static void distribution_loop(uint64_t count)
{
	REPEAT(count, khprof_observe(distribution, (uint32_t)(i * 2654435761U) >> 12));
}

static uint64_t distribution_total(const struct khprof_snapshot *snapshot)
{
	return metric_stats(snapshot, "distribution").count;
}

const struct subject call_distribution = {
	.name = "distribution",
	.loop = distribution_loop,
	.total = distribution_total,
};

static void job_prepare(void)
{
	job = khprof_job_begin(1);
}

/*
 * Nothing counts visits. The first add must reach the job and the second must
 * not, which shows that the visits before them were real and balanced.
 */
static void job_loop(uint64_t count)
{
	KHPROF_SCOPE(job_stage);
	struct khprof_job_visit visit;

	REPEAT(count, khprof_job_leave(khprof_job_enter(job)));
	visit = khprof_job_enter(job);
	khprof_add(job_counter, count);
	khprof_job_leave(visit);
	khprof_add(job_counter, 1);
}

static void job_conclude(void)
{
	struct khprof_snapshot *numbers;

	must_be_zero(khprof_job_end(job, &numbers), "end the job");
	job_total = metric_stats(numbers, "job-counter").value;
	khprof_snapshot_free(numbers);
}

static uint64_t job_recorded(const struct khprof_snapshot *snapshot)
{
	return job_total;
}

const struct subject call_job = {
	.name = "enter and leave a job",
	.prepare = job_prepare,
	.loop = job_loop,
	.conclude = job_conclude,
	.total = job_recorded,
};
