// SPDX-License-Identifier: GPL-2.0
/* khprof-dump compare: its intervals against tables, and its error rates under kinds of noise. */
#include "repeats.h"

#define TRIALS 40

/* A count that the machine has no say in, so that its interval is that of the statistics alone. */
static void write_reads(char side, const double *millions, int count, bool sequential)
{
	for (int i = 0; i < count; i++)
		write_run(side, i, (side - 'a') * 100 + i,
			  &(struct made_run){
				  .stages = { { "read", MS, .read_chars = millions[i] * 1e6 } },
				  .sequential = sequential });
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

FIXTURE_OF_VARIANTS(ranks)
{
	int a, b;
	int critical; /* Mann-Whitney's U at 5%, two-sided */
	bool sequential;
};

FIXTURE_VARIANT_ADD(ranks, four){ 4, 4, 0 };
FIXTURE_VARIANT_ADD(ranks, five_and_eight){ 5, 8, 6 };
FIXTURE_VARIANT_ADD(ranks, ten){ 10, 10, 23 };
FIXTURE_VARIANT_ADD(ranks, twenty){ 20, 20, 127 };
/* The exact value, which compare reaches by the normal approximation. */
FIXTURE_VARIANT_ADD(ranks, fifty){ 50, 50, 965 };
/* Each of the first five looks of --repeat auto has a sixth of the 5%. */
FIXTURE_VARIANT_ADD(ranks, second_look){ 10, 10, 15, true };

TEST_F(ranks, interval_is_mann_whitneys)
{
	const int count = variant->a * variant->b;
	double a[50], b[50], percents[50 * 50];
	json_object *reads;

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(a); i++) {
		a[i] = round(10000 * noise(0.1));
		b[i] = round(11000 * noise(0.1));
	}
	for (int i = 0; i < count; i++)
		percents[i] = (b[i / variant->a] / a[i % variant->a] - 1) * 100;
	qsort(percents, count, sizeof(*percents), by_value);
	write_reads('a', a, variant->a, variant->sequential);
	write_reads('b', b, variant->b, variant->sequential);
	reads = record_at(compared("a b", 0), "totals.read_chars");
	EXPECT_NEAR(percents[variant->critical], real_at(reads, "percent_interval.0"), 1e-5);
	EXPECT_NEAR(percents[count - 1 - variant->critical], real_at(reads, "percent_interval.1"),
		    1e-5);
}

TEST(too_few_for_ranks_get_students_interval)
{
	/*
	 * The logarithms are 0.01 apart, which is also their standard deviation. Student's t is
	 * 4.303 for three runs.
	 */
	const double a[] = { 100 * exp(-0.01), 100, 100 * exp(0.01) };
	const double b[] = { 2 * a[0], 2 * a[1], 2 * a[2] };

	enter_scratch_directory();
	write_reads('a', a, 3, false);
	write_reads('b', b, 3, false);
	EXPECT_NEAR(200 * exp(4.303 * 0.01 * sqrt(2 / 3.0)) - 100,
		    real_at(compared("a b", 0), "totals.read_chars.percent_interval.1"), 0.01);
	EXPECT_NEAR(200 * exp(4.303 * 0.01 * sqrt(4 / 3.0)) - 100,
		    real_at(compared("a b/1", 0), "totals.read_chars.percent_interval.1"), 0.01);
	/* Student's t is 12.706 for two runs. */
	output_of("rm a/0 b/0");
	EXPECT_NEAR(200 * exp(12.706 * 0.01 * sqrt(0.5)) - 100,
		    real_at(compared("a b", 0), "totals.read_chars.percent_interval.1"), 0.01);
}

TEST(ties_and_zeros_have_intervals)
{
	const double a[] = { 10, 10, 20, 10, 10, 10, 20, 10 },
		     b[] = { 10, 20, 10, 10, 10, 10, 10, 10 };
	json_object *result;

	enter_scratch_directory();
	write_reads('a', a, ARRAY_SIZE(a), false);
	write_reads('b', b, ARRAY_SIZE(b), false);
	result = compared("a b", 0);
	EXPECT_NEAR(0, real_at(result, "totals.read_chars.percent"), 0);
	EXPECT_NEAR(-50, real_at(result, "totals.read_chars.percent_interval.0"), 1e-6);
	EXPECT_TEXT("inconclusive", result, "totals.read_chars.direction");
	EXPECT_TEXT("same", result, "totals.major_faults.direction");
	EXPECT_NEAR(0, real_at(result, "totals.major_faults.percent_interval.1"), 0);
}

TEST(two_wild_runs_do_not_hide_a_slowdown)
{
	struct made_run slow = usual_run, wild = usual_run;

	enter_scratch_directory();
	slow.stages[1].cpu_ns += 10 * MS;
	wild.stages[1].cpu_ns *= 30;
	write_repeats(&usual_run, &slow, quiet);
	write_run('a', 0, 0, &wild);
	write_run('a', 4, 8, &wild);
	EXPECT_TEXT("slower", compared("a b", 0), "verdict");
	EXPECT_NEAR(10, real_at(compared("a b", 0), "totals.wall_ns.percent"), 1);
}

TEST(drift_between_sides_in_a_row_is_not_a_change)
{
	json_object *result;

	enter_scratch_directory();
	write_repeats(&usual_run, &usual_run, (struct conditions){ REPEATS, false, 0.002, 0.02 });
	result = compared("a b", 0);
	EXPECT_NEAR(22, real_at(result, "totals.wall_ns.percent"), 1);
	EXPECT_TEXT("inconclusive", result, "verdict");
	EXPECT_HAS(record_string(result, "notes.1"), "drifted");
	EXPECT_EQ(0, record_length(result, "moved"));
	EXPECT_TEXT("inconclusive", compared("b a", 0), "verdict");
}

FIXTURE_OF_VARIANTS(noisy)
{
	struct conditions conditions;
};

FIXTURE_VARIANT_ADD(noisy, interleaved){ { REPEATS, true, 0.06 } };
FIXTURE_VARIANT_ADD(noisy, drifting){ { REPEATS, true, 0.02, 0.03 } };
FIXTURE_VARIANT_ADD(noisy, outliers){ { REPEATS, true, 0.02, 0, 0.05 } };

TEST_F(noisy, slowdown_is_caught_and_no_change_is_made_up)
{
	struct made_run a = usual_run;
	int caught = 0, false_alarms = 0;

	enter_scratch_directory();
	a.module = false;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct made_run b = a;
		struct made_stage *planted = &b.stages[trial % 3];
		const char *verdict;
		json_object *result;

		write_repeats(&a, &a, variant->conditions);
		verdict = record_string(compared("a b", 0), "verdict");
		false_alarms += !strcmp(verdict, "faster") || !strcmp(verdict, "slower");

		planted->cpu_ns += 10 * MS;
		write_repeats(&a, &b, variant->conditions);
		result = compared("a b", 0);
		ASSERT_EQ(variant->conditions.interleaved, record_flag(result, "paired"));
		caught += !strcmp(record_string(result, "verdict"), "slower") &&
			  record_length(result, "moved") &&
			  !strcmp(record_string(result, "moved.0.stage"), planted->name);
	}
	TH_LOG("%d caught and %d false alarms in %d trials", caught, false_alarms, TRIALS);
	EXPECT_GE(caught, TRIALS * 9 / 10);
	EXPECT_LE(false_alarms, TRIALS * 5 / 100);
}

TEST(many_stages_are_not_many_chances_of_a_false_alarm)
{
	struct made_run run = { 0 };
	int alarms = 0;

	enter_scratch_directory();
	for (int i = 0; i < MAX_STAGES - 1; i++) {
		snprintf(run.stages[i].name, sizeof(run.stages[i].name), "stage-%d", i);
		run.stages[i].cpu_ns = 10 * MS;
	}
	/* Tested one by one at 5%, most trials would name a stage. */
	for (int trial = 0; trial < 20; trial++) {
		write_repeats(&run, &run, (struct conditions){ REPEATS, true, 0.3 });
		alarms += record_length(compared("a b", 0), "moved") > 0;
	}
	EXPECT_LE(alarms, 2);
}

TEST_HARNESS_MAIN
