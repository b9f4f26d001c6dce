// SPDX-License-Identifier: GPL-2.0
/* The library's calls, made as a program makes them: by handles held in memory. */
#include "every_call.h"
#include "host.h"

struct handles handles;

static khprof_counter_t job_counter;
static khprof_stage_t job_stage, turns[2];
static uint64_t job_total, turn_loops;

void calls_define(void)
{
	handles = (struct handles){
		.stage = khprof_stage_define("stage"),
		.counter = khprof_counter_define("counter", KHPROF_UNIT_COUNT),
		.gauge = khprof_gauge_define("gauge", KHPROF_UNIT_COUNT),
		.distribution = khprof_distribution_define("distribution", KHPROF_UNIT_COUNT),
		.indexed = khprof_indexed_define("indexed", KHPROF_UNIT_COUNT),
		.queue = khprof_queue_define("queue"),
		.cache = khprof_cache_define("cache"),
		.event = khprof_event_define("event"),
		.annotation = khprof_annotation_define("annotation"),
		.label = { "key", "value" },
	};
	job_counter = khprof_counter_define("job-counter", KHPROF_UNIT_COUNT);
	job_stage = khprof_stage_define("job-stage");
	turns[0] = khprof_stage_define("even");
	turns[1] = khprof_stage_define("odd");
}

static void counter_loop(uint64_t count)
{
	REPEAT(count, khprof_add(handles.counter, 1));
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

/* A predefined counter's handle is a constant, as cheap as one that is kept in a register. */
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
	REPEAT(count, khprof_span_end(khprof_span_begin(handles.stage)));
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

/* This file is also built against earlier headers, for make bench-baseline. */
#ifdef KHPROF_SCOPE_NAMED
static inline void named_span(void)
{
	KHPROF_SCOPE_NAMED("named");
}

static void named_span_loop(uint64_t count)
{
	REPEAT(count, named_span());
}

static uint64_t named_span_total(const struct khprof_snapshot *snapshot)
{
	return stage_stats(snapshot, "named").calls;
}

const struct subject call_named_span = {
	.name = "span in one line",
	.loop = named_span_loop,
	.total = named_span_total,
};
#endif

const struct subject call_untimed_span = {
	.name = "span, wall time off",
	.loop = span_loop,
	.total = span_total,
	.own_run = &(const struct khprof_options){ .measure = KHPROF_MEASURE_CALLS },
};

const struct subject call_timeline_span = {
	.name = "span, timeline on",
	.loop = span_loop,
	.total = span_total,
	.own_run = &(const struct khprof_options){ .flags = KHPROF_TIMELINE },
};

const struct subject call_logged_span = {
	.name = "span, stage log on",
	.loop = span_loop,
	.total = span_total,
	.own_run = &(const struct khprof_options){ .flags = KHPROF_STAGE_LOG },
};

#ifdef KHPROF_PERF_EVENTS
static uint64_t watched_total(const struct khprof_snapshot *snapshot)
{
	if (stage_stats(snapshot, "stage").kernel.blocked_ns == KHPROF_UNKNOWN)
		warnx("perf was refused, so the next row times a plain span");
	return span_total(snapshot);
}

const struct subject call_watched_span = {
	.name = "span, perf events on",
	.loop = span_loop,
	.total = watched_total,
	.own_run = &(const struct khprof_options){ .flags = KHPROF_PERF_EVENTS | KHPROF_NO_MODULE },
};
#endif

static void next_loop(uint64_t count)
{
	struct khprof_span span = khprof_span_begin(turns[1]);

	REPEAT(count, span = khprof_span_next(span, turns[i % 2]));
	khprof_span_end(span);
	turn_loops++;
}

static uint64_t next_total(const struct khprof_snapshot *snapshot)
{
	return stage_stats(snapshot, "even").calls + stage_stats(snapshot, "odd").calls -
	       turn_loops;
}

const struct subject call_next_stage = {
	.name = "next stage",
	.loop = next_loop,
	.total = next_total,
};

static void distribution_loop(uint64_t count)
{
	REPEAT(count, khprof_observe(handles.distribution, sample_value(i)));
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
	handles.job = khprof_job_begin(1);
}

/*
 * Nothing counts visits. The first add must reach the job and the second must
 * not, which shows that the visits before them were real and balanced.
 */
static void job_loop(uint64_t count)
{
	KHPROF_SCOPE(job_stage);
	struct khprof_job_visit visit;

	REPEAT(count, khprof_job_leave(khprof_job_enter(handles.job)));
	visit = khprof_job_enter(handles.job);
	khprof_add(job_counter, count);
	khprof_job_leave(visit);
	khprof_add(job_counter, 1);
}

static void job_conclude(void)
{
	struct khprof_snapshot *numbers;

	must_be_zero(khprof_job_end(handles.job, &numbers), "end the job");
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
