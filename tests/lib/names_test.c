// SPDX-License-Identifier: GPL-2.0
/* Defining stages and metrics, and the predefined ones. */
#include "harness.h"

/* The error of a definition, which must have given the handle 0. */
#define DEFINE_ERROR(call) (errno = 0, (call).id ? 0 : errno)

static void enter(khprof_stage_t stage)
{
	khprof_span_end(khprof_span_begin(stage));
}

TEST(names_can_be_defined_before_or_after_the_start)
{
	const khprof_stage_t early = khprof_stage_define("early");
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	enter(early);
	khprof_add(rows, 3);
	enter(khprof_stage_define("late"));
	khprof_add(khprof_counter_define("size", KHPROF_UNIT_BYTES), 4);
	s = run_finish(run);

	EXPECT_EQ(1, stage_of(s, "early")->calls);
	EXPECT_EQ(1, stage_of(s, "late")->calls);
	EXPECT_EQ(3, value_of(s, "rows"));
	EXPECT_EQ(4, value_of(s, "size"));
	EXPECT_EQ(KHPROF_UNIT_BYTES, metric_of(s, "size")->unit);
}

TEST(name_defined_twice_gives_one_handle_and_one_row)
{
	const khprof_stage_t stage = khprof_stage_define("parse");
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	EXPECT_EQ(stage.id, khprof_stage_define("parse").id);
	EXPECT_EQ(rows.id, khprof_counter_define("rows", KHPROF_UNIT_COUNT).id);
	enter(stage);
	khprof_add(rows, 1);
	s = run_finish(run);
	EXPECT_EQ(1, s->stages.count);
	EXPECT_EQ(1, s->metrics.count);
}

TEST(defining_a_predefined_name_gives_its_handle)
{
	EXPECT_EQ(KHPROF_STAGE_DECODE.id, khprof_stage_define("decode").id);
	EXPECT_EQ(KHPROF_COUNTER_INPUT_BYTES.id,
		  khprof_counter_define("input-bytes", KHPROF_UNIT_BYTES).id);
}

TEST(handles_stay_valid_from_run_to_run)
{
	struct khprof_run *run = run_start();
	const khprof_stage_t stage = khprof_stage_define("parse");
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	const khprof_gauge_t depth = khprof_gauge_define("depth", KHPROF_UNIT_COUNT);
	const khprof_distribution_t sizes = khprof_distribution_define("sizes", KHPROF_UNIT_BYTES);

	for (uint64_t value = 30; value; value -= 10) {
		const struct khprof_snapshot *s;

		enter(stage);
		khprof_add(rows, value);
		khprof_set(depth, value);
		khprof_observe(sizes, value);
		s = run_finish(run);
		EXPECT_EQ(1, stage_of(s, "parse")->calls);
		EXPECT_EQ(value, value_of(s, "rows"));
		EXPECT_EQ(value, metric_of(s, "depth")->spread.max);
		EXPECT_EQ(value, value_of(s, "sizes"));
		run = run_start();
	}
}

TEST(name_is_copied)
{
	char name[] = "first";
	const khprof_stage_t stage = khprof_stage_define(name);
	struct khprof_run *run;

	name[0] = 'w';
	run = run_start();
	enter(stage);
	EXPECT_EQ(1, stage_of(run_finish(run), "first")->calls);
}

TEST(missing_name_or_unknown_unit_is_einval)
{
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_stage_define(NULL)));
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_stage_define("")));
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_counter_define(NULL, KHPROF_UNIT_COUNT)));
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_counter_define("a", KHPROF_UNIT_MILLISECONDS + 1)));
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_gauge_define("b", -1)));
	EXPECT_EQ(EINVAL, DEFINE_ERROR(khprof_distribution_define("", KHPROF_UNIT_COUNT)));
}

TEST(longest_name_is_kept_whole_and_a_longer_one_refused)
{
	char name[KHPROF_NAME_MAX + 2] = "";
	struct khprof_run *run = run_start();

	memset(name, 'n', KHPROF_NAME_MAX + 1);
	EXPECT_EQ(ENAMETOOLONG, DEFINE_ERROR(khprof_stage_define(name)));
	EXPECT_EQ(ENAMETOOLONG, DEFINE_ERROR(khprof_counter_define(name, KHPROF_UNIT_COUNT)));
	name[KHPROF_NAME_MAX] = '\0';
	enter(khprof_stage_define(name));
	EXPECT_EQ(1, stage_of(run_finish(run), name)->calls);
}

TEST(metric_of_another_kind_or_unit_is_eexist)
{
	ASSERT_NE(0, khprof_counter_define("rows", KHPROF_UNIT_COUNT).id);
	EXPECT_EQ(EEXIST, DEFINE_ERROR(khprof_counter_define("rows", KHPROF_UNIT_BYTES)));
	EXPECT_EQ(EEXIST, DEFINE_ERROR(khprof_gauge_define("rows", KHPROF_UNIT_COUNT)));
	EXPECT_EQ(EEXIST, DEFINE_ERROR(khprof_distribution_define("rows", KHPROF_UNIT_COUNT)));
	EXPECT_EQ(EEXIST, DEFINE_ERROR(khprof_gauge_define("input-bytes", KHPROF_UNIT_BYTES)));
	EXPECT_NE(0, khprof_stage_define("rows").id);
}

/* Each defines a name and records one event with it, whether or not that worked. */

static int use_stage(const char *name)
{
	const khprof_stage_t stage = khprof_stage_define(name);

	enter(stage);
	return stage.id ? 0 : errno;
}

static int use_counter(const char *name)
{
	const khprof_counter_t counter = khprof_counter_define(name, KHPROF_UNIT_COUNT);

	khprof_add(counter, 1);
	return counter.id ? 0 : errno;
}

static int use_gauge(const char *name)
{
	const khprof_gauge_t gauge = khprof_gauge_define(name, KHPROF_UNIT_COUNT);

	khprof_set(gauge, 1);
	return gauge.id ? 0 : errno;
}

static int use_distribution(const char *name)
{
	const khprof_distribution_t values = khprof_distribution_define(name, KHPROF_UNIT_COUNT);

	khprof_observe(values, 1);
	return values.id ? 0 : errno;
}

static const char *numbered(int number)
{
	static char name[20];

	snprintf(name, sizeof(name), "name %d", number);
	return name;
}

static uint64_t events_of(const struct khprof_snapshot *s, const char *name)
{
	const struct khprof_stage_stats *stage = khprof_snapshot_find_stage(s, name);

	return stage ? stage->calls : value_of(s, name);
}

FIXTURE_OF_VARIANTS(capacity)
{
	int (*use)(const char *name);
	int least;
	const char *lost;
};

FIXTURE_VARIANT_ADD(capacity, stages){ use_stage, 1000, "nameless-calls" };
FIXTURE_VARIANT_ADD(capacity, counters){ use_counter, 256, "nameless-amounts" };
FIXTURE_VARIANT_ADD(capacity, gauges){ use_gauge, 1, "nameless-calls" };
FIXTURE_VARIANT_ADD(capacity, distributions){ use_distribution, 32, "nameless-calls" };

TEST_F(capacity, is_as_promised_and_what_is_past_it_is_a_counted_gap)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	int count = 0;
	int err;

	while (!(err = variant->use(numbered(count))))
		count++;
	EXPECT_EQ(ENOSPC, err);
	EXPECT_EQ(ENOSPC, variant->use("one more"));
	EXPECT_EQ(ENOSPC, variant->use("and another"));
	s = run_finish(run);

	EXPECT_GE(count, variant->least);
	/* The refused stages share the row (overflow). */
	EXPECT_EQ(count + (variant->use == use_stage), s->stages.count + s->metrics.count);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(1, events_of(s, numbered(i)));
	EXPECT_EQ(3, gap_of(s, "names")->count);
	EXPECT_EQ(3, gap_of(s, variant->lost)->count);
}

#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) enter(KHPROF_STAGE_##symbol);
#define KHPROF_PREDEFINED_COUNTER(number, symbol, name, unit) \
	khprof_add(KHPROF_COUNTER_##symbol, number);
#define KHPROF_PREDEFINED_GAUGE(number, symbol, name, unit) \
	khprof_set(KHPROF_GAUGE_##symbol, number);
#define KHPROF_PREDEFINED_DISTRIBUTION(number, symbol, name, unit) \
	khprof_observe(KHPROF_DISTRIBUTION_##symbol, number);

/* Each metric gets its KeyHog id as its value. */
static void use_every_predefined_handle(void){
#include "khprof_predefined.h"
}

TEST(every_predefined_handle_has_a_row_of_its_own)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	size_t kinds[3] = { 0 };

	use_every_predefined_handle();
	s = run_finish(run);

	for (size_t i = 0; i < s->metrics.count; i++)
		kinds[s->metrics.row[i].kind]++;
	EXPECT_EQ(34, s->stages.count);
	EXPECT_EQ(78, kinds[KHPROF_KIND_COUNTER]);
	EXPECT_EQ(10, kinds[KHPROF_KIND_GAUGE]);
	EXPECT_EQ(5, kinds[KHPROF_KIND_DISTRIBUTION]);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(predefined_handles_have_their_names_kinds_and_units)
{
	static const struct khprof_metric_stats expected[] = {
		{ "input-bytes", KHPROF_KIND_COUNTER, KHPROF_UNIT_BYTES, 25 },
		{ "process-cpu-time", KHPROF_KIND_COUNTER, KHPROF_UNIT_MILLISECONDS, 28 },
		{ "process-threads", KHPROF_KIND_GAUGE, KHPROF_UNIT_COUNT, 31 },
		{ "ml-score-ns", KHPROF_KIND_COUNTER, KHPROF_UNIT_NANOSECONDS, 55 },
		{ "ml-batch-size", KHPROF_KIND_DISTRIBUTION, KHPROF_UNIT_COUNT, 56 },
		{ "retained-buffer-peak-bytes", KHPROF_KIND_GAUGE, KHPROF_UNIT_BYTES, 107 },
		{ "network-latency-ns", KHPROF_KIND_DISTRIBUTION, KHPROF_UNIT_NANOSECONDS, 118 },
	};
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	use_every_predefined_handle();
	enter(KHPROF_STAGE_SOURCE_ACQUIRE);
	enter(KHPROF_STAGE_TEARDOWN);
	s = run_finish(run);

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct khprof_metric_stats *metric = metric_of(s, expected[i].name);

		EXPECT_EQ(expected[i].kind, metric->kind);
		EXPECT_EQ(expected[i].unit, metric->unit);
		EXPECT_EQ(expected[i].value, metric->value);
	}
	EXPECT_EQ(2, stage_of(s, "source-acquire")->calls);
	EXPECT_EQ(1, stage_of(s, "scanner-queue-wait")->calls);
	EXPECT_EQ(2, stage_of(s, "teardown")->calls);
}

TEST(predefined_names_take_no_room_from_the_application)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	use_every_predefined_handle();
	for (int i = 0; i < 128; i++)
		ASSERT_EQ(0, use_stage(numbered(i)));
	for (int i = 0; i < 256 + 32; i++)
		ASSERT_EQ(0, (i < 256 ? use_counter : use_distribution)(numbered(i)));
	s = run_finish(run);

	EXPECT_EQ(34 + 128, s->stages.count);
	EXPECT_EQ(93 + 256 + 32, s->metrics.count);
	EXPECT_EQ(1, metric_of(s, numbered(256 + 31))->spread.p50);
}

static void *define_and_count(void *unused)
{
	char name[20];

	for (int i = 0; i < 100; i++) {
		snprintf(name, sizeof(name), "name %d", i);
		REQUIRE_EQ(0, use_counter(name));
	}
	return NULL;
}

TEST(threads_that_define_the_same_names_at_once_share_rows)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	threads_run(4, define_and_count);
	s = run_finish(run);

	EXPECT_EQ(100, s->metrics.count);
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(4, value_of(s, numbered(i)));
}

TEST_HARNESS_MAIN
