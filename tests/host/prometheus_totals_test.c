// SPDX-License-Identifier: GPL-2.0
/* The totals that watch keeps by program, as Prometheus's own rules engine takes them. */
#include "../dump/sample.h"
#include "cmd/watch/prometheus_totals.h"

#define CALLS(program, stage) \
	"khprof_stage_duration_seconds_count{program=\"" program "\",stage=\"" stage "\"}"
#define SERVED CALLS("short", "serve")
#define MAX_PROGRAMS 256
#define MAX_NAMES 1024

/* How long the next run that is added has been under experiments. */
static uint64_t experiment_ns;

/* A run of @calls spans, of 2 microseconds each. */
static void add(struct totals *totals, uint64_t id, const char *program, const char *stage_name,
		uint64_t calls, enum status status)
{
	struct record *record = record_blank();
	struct khprof_identity_row identity = { "program", program };
	struct bucket bucket = { 1920, 2047, calls };
	struct stage *stage;

	record_blank_rows(record, &record->stages, 1);
	stage = &record->stages.row[record->stages.count++];
	stage->name = stage_name;
	stage->calls = calls;
	stage->total_ns = 2000 * calls;
	stage->histogram = (struct histogram){ &bucket, 1 };
	record->identity.row = &identity;
	record->identity.count = 1;
	record->id = record->started_at = "";
	record->status = status;
	record->experiment_ns = experiment_ns;
	totals_add_run(totals, id, record);
	record_free(record);
}

static char *written(const struct totals *totals)
{
	struct text text;

	text_open(&text);
	totals_write(totals, text.out);
	text_close(&text);
	return text.data;
}

static struct totals *resumed(const char *text, size_t damaged)
{
	struct totals *totals = totals_new();
	FILE *in;

	file_write("k.prom", text, strlen(text));
	in = fopen("k.prom", "re");
	REQUIRE(in);
	REQUIRE_EQ(damaged, totals_resume(totals, in));
	fclose(in);
	return totals;
}

static void promtool(const char *arguments)
{
	char line[256];

	snprintf(line, sizeof(line),
		 "\"$(\"$KHPROF_SOURCE/tests/guest/kernel\" prometheus)/promtool\" %s >&2",
		 arguments);
	output_of(line);
}

/* A series of scrapes, a minute apart. */
struct scrapes {
	int count;
};

/* Ends with a restart, so that all that is known has been through the file. */
static struct totals *scrape(struct scrapes *scrapes, struct totals *totals)
{
	const char *text = written(totals);
	char name[32];

	snprintf(name, sizeof(name), "scrape-%d", scrapes->count++);
	file_write(name, text, strlen(text));
	totals_free(totals);
	return resumed(text, 0);
}

/* Gives promtool every series of every scrape, and has it evaluate @expression at the last. */
static void expect_result(const struct scrapes *scrapes, const char *expression, const char *value)
{
	const char *series = output_of(
		"awk 'FNR == 1 { files++ } !/^#/ { value[$1, files] = $2; all[$1] }"
		"END { for (name in all) {"
		"	printf \"  - series: \\047%s\\047\\n    values: \\047\", name;"
		"	for (i = 1; i <= files; i++)"
		"		printf \"%s%s\", (i > 1 ? \" \" : \"\"), ((name, i) in value ? value[name, i] : \"_\");"
		"	print \"\\047\" } }' scrape-*");
	FILE *out = fopen("rules.yml", "we");

	REQUIRE(out);
	fprintf(out,
		"tests:\n- interval: 1m\n  input_series:\n%s  promql_expr_test:\n"
		"  - {expr: '%s', eval_time: %dm, exp_samples: [{labels: '{}', value: %s}]}\n",
		series, expression, scrapes->count - 1, value);
	REQUIRE_EQ(0, fclose(out));
	promtool("test rules rules.yml");
}

TEST(six_short_runs_of_40_spans_increase_by_200)
{
	struct totals *totals = totals_new();
	struct scrapes scrapes = { 0 };

	enter_scratch_directory();
	for (uint64_t last = 1; last <= 6; last++) {
		/* The module still retains the earlier runs, so they are seen again. */
		for (uint64_t id = 1; id <= last; id++)
			add(totals, id, "short", "serve", 40, STATUS_COMPLETED);
		totals = scrape(&scrapes, totals);
	}
	promtool("check metrics <k.prom");
	expect_result(&scrapes, "round(sum(increase(" SERVED "[5m])))", "200");
	expect_result(&scrapes,
		      "round(1e9 * histogram_quantile(1, sum by (le) "
		      "(rate(khprof_stage_duration_seconds_bucket[5m]))))",
		      "4095");
	expect_result(&scrapes, "round(sum(increase(khprof_run_ends_total[5m])))", "5");
}

TEST(runs_that_overlap_or_are_renamed_count_once_and_nothing_drops)
{
	struct totals *totals = totals_new();
	struct scrapes scrapes = { 0 };

	enter_scratch_directory();
	add(totals, 1, "short", "serve", 10, STATUS_RUNNING);
	add(totals, 2, "short", "serve", 100, STATUS_RUNNING);
	totals = scrape(&scrapes, totals);
	add(totals, 1, "short", "serve", 30, STATUS_FAILED);
	add(totals, 3, "short", "serve", 1, STATUS_COMPLETED);
	add(totals, 4, "short", "serve", 2, STATUS_COMPLETED);
	/* A program can write anything to its region. */
	add(totals, 2, "short", "serve", 50, STATUS_RUNNING);
	totals = scrape(&scrapes, totals);
	add(totals, 2, "renamed", "serve", 1100, STATUS_COMPLETED);
	totals = scrape(&scrapes, totals);

	EXPECT_HAS(written(totals), "\n" SERVED " 133\n");
	EXPECT_HAS(written(totals), "\n" CALLS("renamed", "serve") " 1000\n");
	EXPECT_HAS(written(totals), "_sum{program=\"short\",stage=\"serve\"} 0.000266\n");
	EXPECT_HAS(written(totals), "{program=\"short\",outcome=\"failed\"} 1\n");
	expect_result(&scrapes, "round(sum(increase(" SERVED "[2m])))", "23");
	expect_result(&scrapes, "sum(resets(khprof_stage_duration_seconds_bucket[2m]))", "0");
}

TEST(programs_past_the_limit_are_other_until_one_has_long_been_idle)
{
	struct totals *totals = totals_new();
	char name[16];

	enter_scratch_directory();
	for (int i = 0; i < MAX_PROGRAMS + 2; i++) {
		snprintf(name, sizeof(name), "p%d", i);
		add(totals, i + 1, name, "serve", 3, STATUS_COMPLETED);
	}
	totals = resumed(written(totals), 0);
	add(totals, 1000, "p0", "serve", 3, STATUS_COMPLETED);
	add(totals, 1001, "late", "serve", 3, STATUS_COMPLETED);
	EXPECT_HAS(written(totals), "\n" CALLS("p0", "serve") " 6\n");
	EXPECT_HAS(written(totals), "\n" CALLS("(other)", "serve") " 9\n");

	totals = resumed(output_of("sed 's/^# used [0-9]* program=\"p7\"/# used 1 program=\"p7\"/' "
				   "k.prom"),
			 0);
	add(totals, 1001, "late", "serve", 3, STATUS_COMPLETED);
	EXPECT_HAS(written(totals), "\n" CALLS("late", "serve") " 3\n");
	EXPECT_LACKS(written(totals), "\"p7\"");
}

TEST(names_past_the_limit_are_other)
{
	struct totals *totals = totals_new();
	char name[16];

	enter_scratch_directory();
	for (int i = 0; i < MAX_NAMES + 2; i++) {
		snprintf(name, sizeof(name), "s%d", i);
		add(totals, i + 1, "short", name, 3, STATUS_COMPLETED);
	}
	totals = resumed(written(totals), 0);
	add(totals, 2000, "short", "late", 3, STATUS_COMPLETED);
	add(totals, 2001, "short", "s1023", 3, STATUS_COMPLETED);
	EXPECT_HAS(written(totals), "\n" CALLS("short", "(other)") " 9\n");
	EXPECT_HAS(written(totals), "\n" CALLS("short", "s1023") " 6\n");
}

TEST(odd_names_come_back_as_they_were_and_damage_is_left_out)
{
	struct totals *totals = totals_new();
	char *text, *damaged;

	enter_scratch_directory();
	add(totals, 1, "a\"} 1\n\\", "# {b\\\",c=\"\x1b", UINT64_MAX / 2000, STATUS_RUNNING);
	text = written(totals);
	EXPECT_STREQ(text, written(resumed(text, 0)));
	promtool("check metrics <k.prom");

	ASSERT_LT(0,
		  asprintf(&damaged, "earlier{a=\"b\"} 1\n%sx\nkhprof_{a=\"b} 1\n# counting 1 f=\n",
			   text));
	EXPECT_STREQ(text, written(resumed(damaged, 3)));
}

TEST(interval_with_an_experiment_is_left_out_even_across_a_restart)
{
	struct totals *totals = totals_new();

	enter_scratch_directory();
	add(totals, 1, "short", "serve", 10, STATUS_RUNNING);
	experiment_ns = 5;
	add(totals, 1, "short", "serve", 110, STATUS_RUNNING);
	EXPECT_HAS(written(totals), SERVED " 10\n");
	totals = resumed(written(totals), 0);
	add(totals, 1, "short", "serve", 113, STATUS_COMPLETED);
	EXPECT_HAS(written(totals), SERVED " 13\n");
}

TEST_HARNESS_MAIN
