// SPDX-License-Identifier: GPL-2.0
/* Counters, gauges and distributions. */
#include "harness.h"

#define SIZES KHPROF_DISTRIBUTION_ML_BATCH_SIZE

TEST(counter_sums_amounts_of_any_size)
{
	struct khprof_run *run = run_start();

	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 1);
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 0);
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 1ULL << 31);
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 1ULL << 63);
	khprof_call_add(KHPROF_COUNTER_INPUT_BYTES, 2);
	EXPECT_EQ((1ULL << 63) + (1ULL << 31) + 3, value_of(run_finish(run), "input-bytes"));
}

TEST(gauge_keeps_its_last_value_and_its_highest)
{
	const khprof_gauge_t depth = khprof_gauge_define("depth", KHPROF_UNIT_COUNT);
	struct khprof_run *run = run_start();
	const struct khprof_metric_stats *gauge;

	khprof_set(depth, 5);
	khprof_set(depth, 1ULL << 40);
	khprof_set(depth, 7);
	gauge = metric_of(run_finish(run), "depth");

	EXPECT_EQ(KHPROF_KIND_GAUGE, gauge->kind);
	EXPECT_EQ(7, gauge->value);
	EXPECT_EQ(1ULL << 40, gauge->spread.max);
}

TEST(only_what_was_used_or_is_an_own_counter_is_listed)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_stage_define("never entered");
	khprof_gauge_define("never set", KHPROF_UNIT_COUNT);
	khprof_counter_define("never added to", KHPROF_UNIT_COUNT);
	khprof_set(KHPROF_GAUGE_PROCESS_THREADS, 0);
	s = run_finish(run);

	EXPECT_EQ(0, s->stages.count);
	EXPECT_EQ(2, s->metrics.count);
	EXPECT_EQ(0, value_of(s, "never added to"));
	EXPECT_EQ(0, value_of(s, "process-threads"));
}

TEST(distribution_has_an_exact_count_sum_and_extremes)
{
	struct khprof_run *run = run_start();
	const struct khprof_metric_stats *sizes;

	khprof_observe(SIZES, 1000003);
	khprof_observe(SIZES, 77);
	khprof_observe(SIZES, 123456789012);
	sizes = metric_of(run_finish(run), "ml-batch-size");

	EXPECT_EQ(3, sizes->count);
	EXPECT_EQ(1000003 + 77 + 123456789012, sizes->value);
	EXPECT_EQ(77, sizes->spread.min);
	EXPECT_EQ(123456789012, sizes->spread.max);
}

static bool within_seven_percent(uint64_t truth, uint64_t seen)
{
	const uint64_t error = seen > truth ? seen - truth : truth - seen;

	if ((long double)error <= 0.07L * truth)
		return true;
	fprintf(stderr, "# %ju was reported as %ju\n", (uintmax_t)truth, (uintmax_t)seen);
	return false;
}

TEST(percentiles_are_at_the_right_ranks)
{
	struct khprof_run *run = run_start();
	const struct khprof_spread *spread;
	uint64_t values[101] = { 0, 1000 };

	/* Each value is a quarter more than the one before, so a neighbour is not within 7%. */
	for (int rank = 2; rank <= 100; rank++)
		values[rank] = values[rank - 1] + values[rank - 1] / 4;
	for (int rank = 100; rank; rank--)
		khprof_observe(SIZES, values[rank]);
	spread = &metric_of(run_finish(run), "ml-batch-size")->spread;

	EXPECT_TRUE(within_seven_percent(values[50], spread->p50));
	EXPECT_TRUE(within_seven_percent(values[90], spread->p90));
	EXPECT_TRUE(within_seven_percent(values[95], spread->p95));
	EXPECT_TRUE(within_seven_percent(values[99], spread->p99));
}

#define BATCH 32

/* Makes each value the median of a distribution whose extremes give no hint of it. */
static bool medians_are_close(const uint64_t values[BATCH])
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	struct khprof_snapshot *s;
	char names[BATCH][4];
	bool close = true;

	for (int i = 0; i < BATCH; i++) {
		khprof_distribution_t distribution;

		snprintf(names[i], sizeof(names[i]), "%d", i);
		distribution = khprof_distribution_define(names[i], KHPROF_UNIT_COUNT);
		khprof_observe(distribution, 0);
		khprof_observe(distribution, values[i]);
		khprof_observe(distribution, UINT64_MAX);
	}
	s = run_snapshot(run);
	for (int i = 0; i < BATCH; i++)
		close &= within_seven_percent(values[i], metric_of(s, names[i])->spread.p50);
	khprof_snapshot_free(s);
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	return close;
}

TEST(percentiles_are_within_seven_percent_over_the_whole_range)
{
	uint64_t values[BATCH];

	for (int i = 0; i < BATCH; i++)
		values[i] = i;
	EXPECT_TRUE(medians_are_close(values));
	/* The first and last value of each sixteenth of each power of two. */
	for (int shift = 1; shift < 60; shift++) {
		for (uint64_t i = 0; i < BATCH; i++)
			values[i] = ((16 + i / 2 + i % 2) << shift) - i % 2;
		EXPECT_TRUE(medians_are_close(values));
	}
}

TEST(buckets_rise_and_hold_every_value)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t values[1000];
	uint64_t seed = 1;
	size_t held = 0;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = next_random(&seed) >> i % 64;
		khprof_observe(SIZES, values[i]);
	}
	s = run_finish(run);

	for (size_t i = 0; i < s->metric_buckets.count; i++) {
		const struct khprof_bucket_row *bucket = &s->metric_buckets.row[i];
		uint64_t count = 0;

		for (size_t j = 0; j < ARRAY_SIZE(values); j++)
			count += bucket->low <= values[j] && values[j] <= bucket->high;
		EXPECT_EQ(count, bucket->count);
		EXPECT_TRUE(!i || bucket[-1].high < bucket->low);
		held += count;
	}
	EXPECT_EQ(ARRAY_SIZE(values), held);
}

static uint64_t next_value;

static void record_next_value(void)
{
	const uint64_t value = __atomic_add_fetch(&next_value, 1, __ATOMIC_RELAXED);

	khprof_add(KHPROF_COUNTER_INPUT_BYTES, value);
	khprof_set(KHPROF_GAUGE_PROCESS_THREADS, value);
	khprof_observe(SIZES, value);
}

static void *record_under_signals(void *unused)
{
	under_signals(300, record_next_value, record_next_value);
	return NULL;
}

TEST(threads_and_signal_handlers_lose_no_value)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t in_buckets = 0;

	threads_run(6, record_under_signals);
	s = run_finish(run);

	for (size_t i = 0; i < s->metric_buckets.count; i++)
		in_buckets += s->metric_buckets.row[i].count;
	EXPECT_EQ(next_value, in_buckets);
	EXPECT_EQ(next_value, metric_of(s, "ml-batch-size")->count);
	EXPECT_EQ(1, metric_of(s, "ml-batch-size")->spread.min);
	EXPECT_EQ(next_value, metric_of(s, "ml-batch-size")->spread.max);
	EXPECT_EQ(next_value, metric_of(s, "process-threads")->spread.max);
	EXPECT_EQ(next_value * (next_value + 1) / 2, value_of(s, "ml-batch-size"));
	EXPECT_EQ(next_value * (next_value + 1) / 2, value_of(s, "input-bytes"));
}

TEST_HARNESS_MAIN
