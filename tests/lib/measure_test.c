// SPDX-License-Identifier: GPL-2.0
/* Switching what a run measures, from code and from the environment. */
#include "harness.h"
#include "recording.h"

#define CALLS KHPROF_MEASURE_CALLS
#define WALL KHPROF_MEASURE_WALL_TIME
#define CPU KHPROF_MEASURE_CPU_TIME
#define ALLOCATIONS KHPROF_MEASURE_ALLOCATIONS
#define HEAP KHPROF_MEASURE_HEAP

static const struct {
	const char *text;
	uint32_t measure;
	uint32_t implied;
} choices[] = {
	{ "calls", CALLS, 0 },
	{ "wall-time", WALL, 0 },
	{ "cpu-time", CPU, 0 },
	{ "allocations", ALLOCATIONS, 0 },
	{ "heap", HEAP, ALLOCATIONS },
	{ "wall-time, heap", WALL | HEAP, ALLOCATIONS },
	{ "all", KHPROF_MEASURE_ALL, 0 },
};

static int try_start(uint32_t measure, uint32_t flags, struct khprof_run **run)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = flags | (in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE),
		.measure = measure,
	};

	return khprof_start(&options, run);
}

static void work(void)
{
	khprof_note_alloc(100);
	khprof_note_free(khprof_note_alloc(20), 20);
	compute_for(MILLISECOND);
}

static const struct khprof_snapshot *record_with(uint32_t measure, uint32_t flags)
{
	struct khprof_run *run;

	REQUIRE_EQ(0, try_start(measure, flags, &run));
	for (int i = 0; i < 3; i++)
		IN_STAGE("work", work());
	return run_finish(run);
}

/* Returns @measure if @figure is known, and 0 if not. A known figure must be from @low to @high. */
static uint32_t if_known(uint32_t measure, uint64_t figure, uint64_t low, uint64_t high)
{
	if (figure == KHPROF_UNKNOWN)
		return 0;
	REQUIRE(low <= figure && figure <= high);
	return measure;
}

static uint32_t measured_in(const struct khprof_snapshot *s)
{
	const struct khprof_stage_stats *stage = stage_of(s, "work");
	const uint64_t longest = s->run.row->wall_ns;

	return if_known(CALLS, stage->calls, 3, 3) | if_known(WALL, stage->total_ns, 1, longest) |
	       if_known(CPU, stage->kernel.cpu_ns, 1, longest) |
	       if_known(ALLOCATIONS, stage->heap.allocated_bytes, 360, 360) |
	       if_known(HEAP, stage->heap.live_bytes, 300, 300);
}

/* What the gaps do not declare to be off. */
static uint32_t declared_in(const struct khprof_snapshot *s)
{
	return CALLS | (has_gap(s, "wall-time") ? 0 : WALL) | (has_gap(s, "cpu-time") ? 0 : CPU) |
	       (has_gap(s, "allocations")   ? 0 :
		has_gap(s, "heap-tracking") ? ALLOCATIONS :
					      ALLOCATIONS | HEAP);
}

TEST(by_default_all_is_measured_but_cpu_time_needs_the_module)
{
	EXPECT_EQ(KHPROF_MEASURE_ALL & ~(in_guest() ? 0 : CPU), measured_in(record_with(0, 0)));
}

TEST(each_switch_works_from_code)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		const struct khprof_snapshot *s = record_with(choices[i].measure, 0);

		EXPECT_EQ(CALLS | choices[i].measure | choices[i].implied, measured_in(s));
		EXPECT_EQ(measured_in(s), declared_in(s));
	}
}

TEST(each_switch_works_from_the_environment_which_overrides_code)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		const struct khprof_snapshot *s;

		setenv("KHPROF_MEASURE", choices[i].text, 1);
		s = record_with(KHPROF_MEASURE_ALL & ~choices[i].measure, 0);
		EXPECT_EQ(CALLS | choices[i].measure | choices[i].implied, measured_in(s));
		EXPECT_EQ(measured_in(s), declared_in(s));
	}
}

TEST(an_unknown_switch_is_refused_in_code_and_a_gap_from_the_environment)
{
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	EXPECT_EQ(-EINVAL, try_start(KHPROF_MEASURE_ALL + 1, 0, &run));
	setenv("KHPROF_MEASURE", "heap,walltime", 1);
	s = record_with(WALL, 0);
	EXPECT_EQ(CALLS | WALL, measured_in(s));
	EXPECT_TRUE(has_gap(s, "measure"));
}

TEST(the_timeline_and_the_stage_log_keep_wall_time_on)
{
	EXPECT_EQ(CALLS | WALL, measured_in(record_with(CALLS, KHPROF_TIMELINE)));
	EXPECT_EQ(CALLS | WALL, measured_in(record_with(CALLS, KHPROF_STAGE_LOG)));
}

TEST(every_kind_of_span_is_counted_without_wall_time)
{
	struct khprof_snapshot *before, *change, *numbers;
	struct khprof_job_visit visit;
	struct khprof_run *run;
	khprof_job_t job;

	ASSERT_EQ(0, try_start(HEAP, 0, &run));
	use_every_call();
	before = run_snapshot(run);
	job = khprof_job_begin(1);
	visit = khprof_job_enter(job);
	use_every_call();
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(1, stage_of(numbers, "decode")->calls);
	EXPECT_EQ(KHPROF_UNKNOWN, stage_of(numbers, "decode")->total_ns);

	ASSERT_EQ(0, khprof_snapshot_subtract(run_snapshot(run), before, &change));
	EXPECT_EQ(1, stage_of(change, "decode")->calls);
	EXPECT_EQ(KHPROF_UNKNOWN, stage_of(change, "decode")->total_ns);
	EXPECT_EQ(KHPROF_UNKNOWN, stage_of(change, "decode")->duration_ns.max);
	require_uses(run_finish(run), 2);
}

TEST_HARNESS_MAIN
