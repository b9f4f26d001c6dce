// SPDX-License-Identifier: GPL-2.0
/* Counts the instructions of the library's calls, with the loop around them. */
#include <stdio.h>

#include "bench.h"

#define ROUNDS 41
#define BATCH 512
#define CALLS ((uint64_t)ROUNDS * BATCH)

static khprof_stage_t stage, other_stage;
static khprof_distribution_t distribution;
static const struct khprof_label tenant = { "tenant", "acme" };
static uint64_t highest;

static void plain_spans(void)
{
	REPEAT(BATCH, khprof_span_end(khprof_span_begin(stage)));
}

static void next_stages(void)
{
	struct khprof_span span = khprof_span_begin(other_stage);

	REPEAT(BATCH, span = khprof_span_next(span, stage));
	khprof_span_end(span);
}

static void spans_in_a_job(void)
{
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);

	plain_spans();
	khprof_job_leave(visit);
	khprof_job_end(job, NULL);
}

static void blocked_spans(void)
{
	REPEAT(BATCH, khprof_span_end(khprof_span_begin_as(stage, KHPROF_SPAN_BLOCKED)));
}

static void labelled_spans(void)
{
	REPEAT(BATCH, khprof_span_end(khprof_span_begin_labelled(stage, 0, &tenant, 1)));
}

static void resumptions(void)
{
	struct khprof_span span = khprof_span_begin(stage);
	struct khprof_suspended suspended;

	REPEAT(BATCH, suspended = khprof_span_suspend(span); span = khprof_span_resume(&suspended));
	khprof_span_end(span);
}

static void visits(void)
{
	const khprof_job_t job = khprof_job_begin(1);

	REPEAT(BATCH, khprof_job_leave(khprof_job_enter(job)));
	khprof_job_end(job, NULL);
}

static void jobs(void)
{
	REPEAT(BATCH, khprof_job_end(khprof_job_begin(i), NULL));
}

static void rising_values(void)
{
	REPEAT(BATCH, khprof_observe(distribution, highest + i));
	highest += BATCH;
}

static const struct {
	const char *name;
	void (*batch)(void);
	uint64_t spans; /* how many calls of the stage all the batches make */
} calls[] = {
	{ "span", plain_spans, CALLS },
	{ "next stage", next_stages, CALLS },
	{ "span in a job", spans_in_a_job, CALLS },
	{ "blocked span", blocked_spans, CALLS },
	{ "labelled span", labelled_spans, CALLS },
	{ "suspend and resume", resumptions, ROUNDS },
	{ "enter and leave a job", visits, 0 },
	{ "begin and end a job", jobs, 0 },
	{ "rising value", rising_values, 0 },
};

static const struct {
	const char *name;
	struct khprof_options options;
} runs[] = {
	{ "module", { .flags = KHPROF_REQUIRE_MODULE } },
	{ "stage log", { .flags = KHPROF_NO_MODULE | KHPROF_STAGE_LOG } },
	{ "perf", { .flags = KHPROF_NO_MODULE | KHPROF_PERF_EVENTS } },
	{ "label keys", { .flags = KHPROF_REQUIRE_MODULE, .label_keys = "tenant" } },
};

/* Returns the least of the rounds, since the others have a timer's interrupt or a fault in them. */
static double count(size_t call, const struct khprof_options *options)
{
	struct khprof_run *run = start_run_with(options);
	uint64_t least = UINT64_MAX;
	struct khprof_snapshot *snapshot;

	highest = 0;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t elapsed = now_ns();

		calls[call].batch();
		elapsed = now_ns() - elapsed;
		least = elapsed < least ? elapsed : least;
	}
	snapshot = finish_run(run);
	check_total("spans", stage_stats(snapshot, "stage").calls, calls[call].spans);
	if (highest)
		check_total("values", metric_stats(snapshot, "values").count, CALLS);
	khprof_snapshot_free(snapshot);
	return (double)least / BATCH;
}

int main(void)
{
	require_counting_guest();
	stage = khprof_stage_define("stage");
	other_stage = khprof_stage_define("other");
	distribution = khprof_distribution_define("values", KHPROF_UNIT_COUNT);
	printf("%-24s", "instructions, with");
	for (size_t run = 0; run < ARRAY_SIZE(runs); run++)
		printf("%12s", runs[run].name);
	for (size_t call = 0; call < ARRAY_SIZE(calls); call++) {
		printf("\n%-24s", calls[call].name);
		for (size_t run = 0; run < ARRAY_SIZE(runs); run++)
			printf("%12.0f", count(call, &runs[run].options));
	}
	putchar('\n');
	return EXIT_SUCCESS;
}
