// SPDX-License-Identifier: GPL-2.0
/* khprof-dump compare: what it says of made-up records, what it refuses, and its gates. */
#include "repeats.h"

#define COMPARE "khprof-dump compare "

/* In "b", parse runs for 10 ms more, a tenth of the run, takes 100 more faults and reads more. */
static void write_slower_parse(bool module)
{
	struct made_run a = usual_run, b;

	enter_scratch_directory();
	a.module = module;
	a.stages[1].read_chars = 10;
	b = a;
	b.stages[1].read_chars++;
	b.stages[1].cpu_ns += 10 * MS;
	b.stages[1].faults += 100;
	write_repeats(&a, &b, quiet);
}

TEST(slower_names_the_stage_and_the_resource)
{
	json_object *result, *parse;

	write_slower_parse(true);
	result = compared("a b", 0);
	parse = record_row(result, "stages", 0);
	EXPECT_TEXT("slower", result, "verdict");
	EXPECT_NEAR(10, real_at(result, "totals.wall_ns.percent"), 0.5);
	EXPECT_EQ(1, record_length(result, "moved"));
	EXPECT_TEXT("parse", result, "moved.0.stage");
	EXPECT_TEXT("cpu_ns", result, "moved.0.resource");
	EXPECT_HAS(record_string(result, "moved.0.text"), "minor faults +100");
	EXPECT_TEXT("parse", parse, "name");
	EXPECT_NEAR(10 * MS, real_at(parse, "cpu_ns.delta_interval.0"), MS);
	EXPECT_NEAR(10, real_at(parse, "minor_faults.percent"), 0);
	EXPECT_TEXT("same", record_stage(result, "read"), "sleep_ns.direction");
	EXPECT_TEXT("same", result, "outside.self_ns.direction");
	EXPECT_EQ(0, record_length(result, "notes"));

	EXPECT_TEXT("faster", compared("b a", 0), "verdict");
	EXPECT_TEXT("same", compared("a a", 0), "verdict");
	EXPECT_TEXT("same", compared("--margin 15 a b", 0), "verdict");
}

TEST(runs_that_experiments_paused_are_left_out)
{
	json_object *result;

	write_slower_parse(true);
	output_of("set -- b/*; sed -i 's/\"wall_ns\"/\"experiment_ns\": 1, &/' $1 $2");
	result = compared("a b", 0);
	EXPECT_EQ(REPEATS - 2, record_number(result, "stages.0.records.b"));
	EXPECT_HAS(json_object_to_json_string(record_at(result, "notes")),
		   "Runs that experiments of predict paused (2) are left out.");
}

TEST(without_the_module_nulls_stay_null_and_the_totals_give_the_resource)
{
	json_object *result;

	write_slower_parse(false);
	result = compared("a b", 0);
	EXPECT_TEXT("cpu_ns", result, "moved.0.resource");
	EXPECT_HAS(record_string(result, "moved.0.text"), "the whole run's CPU time");
	EXPECT_TRUE(record_is_null(result, "stages.0.cpu_ns.a"));
	EXPECT_TRUE(record_is_null(result, "stages.0.cpu_ns.delta"));
	EXPECT_TEXT("unmeasured", result, "stages.0.cpu_ns.direction");
}

FIXTURE_OF_VARIANTS(mode)
{
	bool module;
};

FIXTURE_VARIANT_ADD(mode, module){ true };
FIXTURE_VARIANT_ADD(mode, userspace){ false };

TEST_F(mode, sleeping_reader_comes_before_the_workers_that_wait_for_it)
{
	struct made_run a = { variant->module,
			      100 * MS,
			      { { "read", 50 * MS, 50 * MS },
				{ "idle", 0, 300 * MS, .waits = true } } };
	struct made_run b = a;
	json_object *result;

	enter_scratch_directory();
	b.wall_ns += 20 * MS;
	b.stages[0].sleep_ns += 20 * MS;
	b.stages[1].sleep_ns += 80 * MS;
	write_repeats(&a, &b, quiet);
	result = compared("a b", 0);
	EXPECT_TEXT("read", result, "moved.0.stage");
	EXPECT_HAS(record_string(result, "moved.0.text"),
		   variant->module ? "mostly asleep" : "off the CPU");
	EXPECT_HAS(record_string(result, "moved.1.text"), "waiting for other tasks");
}

TEST_F(mode, stage_on_one_side_counts_as_zero_where_it_would_be_measured)
{
	struct made_run a = usual_run, b;
	json_object *result, *stage;

	enter_scratch_directory();
	a.module = variant->module;
	b = a;
	b.stages[3] = (struct made_stage){ "new", 30 * MS };
	write_repeats(&a, &b, quiet);
	result = compared("--fail-above new:self_ns=1000 a b", 1);
	stage = record_stage(result, "new");
	EXPECT_HAS(record_string(result, "moved.0.text"), "only in B");
	EXPECT_NEAR(0, real_at(stage, "records.a"), 0);
	EXPECT_NEAR(30 * MS, real_at(stage, "self_ns.delta"), MS);
	EXPECT_TRUE(record_is_null(stage, "self_ns.percent"));
	EXPECT_EQ(!variant->module, record_is_null(stage, "cpu_ns.a"));
	EXPECT_NEAR(-100, real_at(record_stage(compared("b a", 0), "new"), "calls.percent"), 0);
}

TEST_F(mode, on_crowded_cpus_cpu_time_gives_the_verdict_and_the_stage)
{
	struct made_run a = usual_run, b;
	json_object *result;

	enter_scratch_directory();
	a.module = variant->module;
	for (int i = 0; i < 3; i++)
		a.stages[i].crowded_ns = 60 * MS;
	b = a;
	b.stages[1].cpu_ns += 10 * MS;
	write_repeats(&a, &b, quiet);
	result = compared("a b", 0);
	EXPECT_TEXT("inconclusive", result, "totals.wall_ns.direction");
	EXPECT_TEXT("slower", result, "verdict");
	EXPECT_HAS(record_string(result, "summary"), "rests on CPU time");
	EXPECT_TEXT("parse", result, "moved.0.stage");
	EXPECT_NEAR(10 * MS, real_at(result, "moved.0.delta_ns"), MS);

	write_repeats(&a, &a, quiet);
	EXPECT_TEXT("inconclusive", compared("a b", 0), "verdict");
}

TEST(single_records_gate_counts_but_judge_only_gross_changes_in_time)
{
	struct made_run gross = usual_run;
	json_object *result;

	write_slower_parse(true);
	result = compared("a/0 b/0", 0);
	EXPECT_TEXT("inconclusive", result, "verdict");
	EXPECT_TRUE(record_is_null(result, "totals.wall_ns.percent_interval"));
	EXPECT_HAS(record_string(result, "notes.0"), "Single records");
	compared("--fail-above wall_ns=5 a/0 b/0", 4);
	compared("--fail-above parse:read_chars=9.9 a/0 b/0", 1);
	compared("--fail-above parse:read_chars=10 a/0 b/0", 0);
	EXPECT_TEXT("same", compared("a/0 - <a/0", 0), "verdict");

	gross.stages[1].cpu_ns *= 3;
	write_run('b', 0, 1, &gross);
	EXPECT_TEXT("slower", compared("--fail-above wall_ns=5 a/0 b/0", 1), "verdict");
}

TEST(gates_have_a_status_each_and_a_failure_outranks_doubt)
{
	json_object *result;

	write_slower_parse(true);
	compared("--fail-above wall_ns=15% --fail-above outside:cpu_ns=0 a b", 0);
	compared("--fail-above wall_ns=5 a b", 1);
	compared("--fail-above wall_ns=10 a b", 4);
	compared("--fail-above wall_ns=-5 b a", 0);
	compared("--fail-above wall_ns=-15 b a", 1);
	result = compared("--fail-above parse:cpu_ns=15 --fail-above wall_ns=10 "
			  "--fail-above read:self_ns=5 a b",
			  1);
	EXPECT_TEXT("failed", result, "gates.0.result");
	EXPECT_TEXT("inconclusive", result, "gates.1.result");
	EXPECT_TEXT("passed", result, "gates.2.result");
	EXPECT_TRUE(fails_with(COMPARE "--fail-above wall_ns=5 -o out a b", 1,
			       "gate failed: wall_ns=5"));
	EXPECT_HAS(file_read("out", NULL), "B is slower than A");

	edit("a/* b/*", "\"parse\"", "\"x::y=z\"");
	compared("--fail-above x::y=z:self_ns=5 a b", 1);
}

TEST(errors_name_their_cause)
{
	static const char *const cases[][2] = {
		{ COMPARE "a", "two records or directories, not 1" },
		{ COMPARE "- -", "only one of A and B" },
		{ COMPARE "--format trace a b", "unknown format 'trace'" },
		{ COMPARE "--margin nan a b", "--margin must be" },
		{ COMPARE "--fail-above wall_ns a b", "[STAGE:]FIELD=PERCENT" },
		{ COMPARE "--fail-above wall_ns= a b", "must be a percentage" },
		{ COMPARE "--fail-above wall_ns=5ms a b", "not '5ms'" },
		{ COMPARE "--fail-above speed=5 a b", "unknown field 'speed'" },
		{ COMPARE "--fail-above parse:wall_ns=5 a b", "only the whole run has wall_ns" },
		{ COMPARE "--fail-above calls=5 a b", "only a stage has calls" },
		{ COMPARE "--fail-above pars:calls=5 a b", "no record has a stage named 'pars'" },
		{ COMPARE "--fail-above wall_ns=1 --fail-above parse:cpu_ns=5 a b",
		  "cpu_ns is null in A and B" },
		{ COMPARE "a missing", "cannot read missing: No such file" },
		{ COMPARE "-o missing/out a b", "cannot write to missing/out" },
		{ COMPARE "a b >/dev/full", "cannot write to standard output" },
		{ "mkdir empty; " COMPARE "a empty", "empty holds no records" },
		{ "mkfifo empty/pipe; " COMPARE "a empty/",
		  "empty/pipe: it is not a regular file" },
		{ "echo '{' >b/cut; " COMPARE "a b", "cannot read b/cut" },
	};

	write_slower_parse(false);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(fails_with(cases[i][0], 2, cases[i][1]));
}

TEST(null_in_one_repeat_makes_the_figure_null)
{
	write_slower_parse(true);
	edit("b/3", "\"major_faults\":0", "\"major_faults\":null");
	EXPECT_TRUE(fails_with(COMPARE "--fail-above major_faults=0 a b", 2, "is null in B"));
}

TEST(other_work_is_not_comparable)
{
	static const char *const cases[][3] = {
		{ "small", "large", "identity.workload" },
		{ "\"workload\":\"small\"", "", "identity.workload" },
		{ "\"workload\"", "\"config_digest\":\"1\",&", "identity.config_digest" },
		{ "bytes\":7", "bytes\":8", "counters.input-bytes" },
		{ "completed", "failed", "status" },
		{ "\"code\":0", "\"code\":1", "exit.code" },
		{ "0,\"signal\":null", "null,\"signal\":9", "exit.code" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *result;

		write_slower_parse(true);
		edit("b/*", cases[i][0], cases[i][1]);
		result = compared("--fail-above wall_ns=1 a b", 3);
		EXPECT_TEXT("not-comparable", result, "verdict");
		EXPECT_TEXT(cases[i][2], result, "differences.0.what");
		EXPECT_TRUE(record_is_null(result, "totals"));

		output_of("mv b/7 a/odd");
		EXPECT_TRUE(fails_with(COMPARE "-o out a a/0", 3, "records of A are not repeats"));
		EXPECT_TRUE(fails_with(COMPARE "-o out a/0 a", 3, " in odd."));
	}
}

TEST(other_builds_modes_and_machines_are_pointed_out)
{
	static const char *const cases[][4] = {
		{ "\"version\":\"1\"", "\"version\":\"2\"", "identity.version", NULL },
		{ "\"program\":\"x\"", "\"program\":\"y\"", "identity.program", NULL },
		{ "\"kernel\":\"6\"", "\"kernel\":\"7\"", "identity.kernel",
		  "The machine differs" },
		{ "\"module\"", "\"userspace\"", "mode", "The mode differs" },
		{ "\"io\"", "\"basic\"", "detail", "The detail level differs" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *result;

		write_slower_parse(true);
		edit("a/* b/*", "\"workload\"",
		     "\"version\":\"1\",\"program\":\"x\",\"kernel\":\"6\",&");
		edit(i % 2 ? "b/*" : "b/4", cases[i][0], cases[i][1]);
		result = compared("a b", 0);
		EXPECT_TEXT("slower", result, "verdict");
		EXPECT_EQ(1, record_length(result, "differences"));
		EXPECT_TEXT(cases[i][2], result, "differences.0.what");
		EXPECT_EQ(cases[i][3] != NULL, record_length(result, "notes"));
		if (cases[i][3])
			EXPECT_HAS(record_string(result, "notes.0"), cases[i][3]);
	}
}

TEST(directories_may_mix_formats_and_hide_files)
{
	json_object *result;

	write_slower_parse(true);
	output_of(
		"gzip a/1 && khprof-dump show --format keyhog-v2 -o a/v2 a/2 && "
		"khprof-dump show --format keyhog-v1 -o a/v1 a/3 && rm a/2 a/3 && mkdir a/below && echo >a/.hidden && : >a/run.partial");
	result = compared("a b", 0);
	EXPECT_TEXT("slower", result, "verdict");
	EXPECT_TRUE(record_flag(result, "paired"));
	EXPECT_TEXT("same", compared(SAMPLE_JSON " " SAMPLE_SNAPSHOT, 0), "verdict");
}

TEST(keyhogs_records_are_compared_by_total_time)
{
	json_object *result;

	enter_scratch_directory();
	output_of("cp \"$KHPROF_FIXTURES/keyhog-v2.json\" a && cp a b");
	result = compared("a b", 0);
	EXPECT_TEXT("same", result, "stages.0.total_ns.direction");
	EXPECT_TEXT("unmeasured", result, "stages.0.self_ns.direction");
	EXPECT_HAS(output_of(COMPARE "a b"), "Total time by stage");
	edit("b", "\"corpus_digest\": *\"", "&other");
	EXPECT_TEXT("identity.detector_digest", compared("a b", 3), "differences.0.what");
}

TEST(reports_fit_and_names_stay_text)
{
	const char *text;

	write_slower_parse(true);
	edit("a/* b/*", "\"parse\"",
	     "\"<i>\\\\u001b[2J-of-a-name-that-is-much-too-long-to-fit-in-a-row-of-any-table\"");
	text = output_of(COMPARE "a b");
	EXPECT_HAS(text, "slower: B is slower than A");
	EXPECT_HAS(text, "What moved\n  <i>\\x1b[2J");
	EXPECT_HAS(text, "Other clear changes by stage");
	EXPECT_TRUE(is_inert(text));
	EXPECT_LE(widest_line(text), 100);
	EXPECT_TRUE(is_inert(output_of(COMPARE "--format json a b")));
	text = output_of(COMPARE "--format html a b");
	EXPECT_HAS(text, "B is slower than A");
	EXPECT_LACKS(text, "<i>\\x1b");
}

TEST(largest_figures_do_not_overflow)
{
	write_slower_parse(true);
	edit("b/*", "_ns\":[0-9]*", "_ns\":18446744073709551614");
	EXPECT_TEXT("slower", compared("a b", 0), "verdict");
	EXPECT_LE(widest_line(output_of(COMPARE "a b")), 100);
	edit("a/0", "\"wall_ns\":[0-9]*", "\"wall_ns\":null");
	EXPECT_TEXT("inconclusive", compared("a b", 0), "verdict");
}

TEST_HARNESS_MAIN
