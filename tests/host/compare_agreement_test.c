// SPDX-License-Identifier: GPL-2.0
/* khprof-dump compare: which records count as repeats, and that its figures agree with each other. */
#include "repeats.h"

#define COMPARE "khprof-dump compare "

static void write_noisy_sides(void)
{
	enter_scratch_directory();
	write_repeats(&usual_run, &usual_run, (struct conditions){ REPEATS, true, 0.05 });
}

static void require_counts(const char *sides, size_t a, size_t b)
{
	json_object *result = compared(sides, 0);

	REQUIRE_EQ(a, record_length(result, "a.wall_ns"));
	REQUIRE_EQ(b, record_length(result, "b.wall_ns"));
}

TEST(other_ending_is_not_comparable_in_any_format)
{
	static const char *const formats[] = { "text", "json", "html" };

	write_noisy_sides();
	edit("b/*", "\"code\":0", "\"code\":1");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct command command;

		EXPECT_EQ(3, command_run(&command, COMPARE "--fail-above wall_ns=5 --format %s a b",
					 formats[i]));
		EXPECT_HAS(command.out, "exit.code is 0 in A, but 1 in B");
	}
	/* A run that khprof_finish() ended has no code. It did not fail. */
	edit("a/*", "\"code\":0", "\"code\":null");
	compared("a b", 3);
	edit("b/*", "\"code\":1", "\"code\":0");
	compared("a b", 0);

	edit("a/*", "null,\"signal\":null", "null,\"signal\":9");
	edit("b/*", "0,\"signal\":null", "null,\"signal\":11");
	EXPECT_TEXT("exit.signal", compared("a b", 3), "differences.0.what");
}

TEST(copies_in_any_form_change_nothing)
{
	const char *before;
	json_object *result;

	write_noisy_sides();
	before = json_object_to_json_string(record_at(compared("a b", 0), "stages"));
	output_of("gzip <a/1 >a/1.gz && cp a/2 a/2~ && cp b/9 b/00 && ln -s 3 b/latest && "
		  "khprof-dump show --format keyhog-v1 -o a/00 a/4 && "
		  "khprof-dump show --format keyhog-v2 -o a/01 a/5");
	result = compared("a b", 0);
	EXPECT_STREQ(before, json_object_to_json_string(record_at(result, "stages")));
	EXPECT_TRUE(record_flag(result, "paired"));
	EXPECT_HAS(record_string(result, "notes.0"), "same side (6) are left out");
}

TEST(copies_of_one_record_give_no_interval)
{
	write_noisy_sides();
	output_of("rm a/[1-9] b/[1-9] && for n in 1 2 3 4; do cp a/0 a/$n; cp b/0 b/$n; done");
	require_counts("a b", 1, 1);
	require_counts("a - <b/0", 1, 1);
	EXPECT_TRUE(record_is_null(compared("a b", 0), "totals.wall_ns.percent_interval"));
}

TEST(run_on_both_sides_counts_for_one_at_most)
{
	json_object *result;

	write_noisy_sides();
	require_counts("a a/0", REPEATS - 1, 1);
	output_of("cp -r a again && cp a/0 b/x && cp a/1 b/y");
	require_counts("a b", REPEATS - 2, REPEATS);

	result = compared("a again", 0);
	EXPECT_TEXT("same", result, "verdict");
	EXPECT_TRUE(record_is_null(result, "totals.wall_ns.percent_interval"));
	EXPECT_HAS(record_string(result, "notes.0"), "the same runs");
}

static void require_agreement(json_object *part)
{
	struct json_object_iter entry;

	json_object_object_foreachC(part, entry) {
		json_object *change = entry.val;
		double a, delta;

		if (!json_object_object_get(change, "delta"))
			continue;
		a = real_at(change, "a");
		delta = real_at(change, "delta");
		REQUIRE(delta == real_at(change, "b") - a);
		REQUIRE(real_at(change, "delta_interval.0") >= -a);
		REQUIRE(real_at(change, "delta_interval.0") <= delta);
		REQUIRE(real_at(change, "delta_interval.1") >= delta);
		if (a == 0)
			continue;
		REQUIRE(fabs(real_at(change, "percent") - delta / a * 100) < 1e-5);
		REQUIRE(real_at(change, "percent_interval.0") >= -100);
	}
}

TEST(figures_agree_however_wild_the_records)
{
	enter_scratch_directory();
	for (int trial = 0; trial < 12; trial++) {
		const int repeats = 2 + trial / 2 * 2;
		json_object *result;

		for (int turn = 0; turn < 2 * repeats; turn++) {
			struct made_run run = usual_run;

			for (struct made_stage *stage = run.stages; *stage->name; stage++) {
				stage->cpu_ns *= erand48(seed) < 0.4 ? 20 * noise(0.5) : 1;
				stage->sleep_ns *= erand48(seed) < 0.4 ? 0 : noise(1);
				stage->faults = floor(3 * erand48(seed));
			}
			write_run((char)('a' + turn % 2), turn / 2,
				  trial % 2 ? turn : turn % 2 * 100 + turn, &run);
		}
		result = compared("a b", 0);
		require_agreement(record_at(result, "totals"));
		for (size_t i = 0; i < record_length(result, "stages"); i++)
			require_agreement(record_row(result, "stages", i));
		EXPECT_STREQ(
			"",
			output_of(
				"{ " COMPARE "a b; " COMPARE "--format html a b; } | "
				"grep -E -e '-(10[1-9]|1[1-9][0-9]|[2-9][0-9]{2}|[0-9]{4,})%' || :"));
	}
}

TEST(sentence_has_the_percentage_of_its_own_medians)
{
	static const double ms[2][4] = { { 10, 10, 90, 100 }, { 90, 100, 100, 900 } };

	enter_scratch_directory();
	for (int turn = 0; turn < 8; turn++)
		write_run((char)('a' + turn % 2), turn / 2, turn,
			  &(struct made_run){
				  .wall_ns = ms[turn % 2][turn / 2] * MS,
				  .stages = { { "x", .faults = turn > 0 && turn != 2 } } });
	EXPECT_HAS(record_string(compared("a b", 0), "summary"), "from 50.0 ms to 100 ms, +100% (");
	EXPECT_HAS(output_of(COMPARE "a b | tr -s ' '"), "minor faults 0.50 1 +0.50 +100%");
}

TEST(resource_that_moved_more_than_its_stage_is_named_with_the_other)
{
	struct made_run a = usual_run, b;

	enter_scratch_directory();
	a.stages[0].sleep_ns = 30 * MS;
	b = a;
	b.stages[0].cpu_ns += 30 * MS;
	b.stages[0].sleep_ns -= 20 * MS;
	write_repeats(&a, &b, (struct conditions){ REPEATS, true });
	EXPECT_HAS(
		record_string(compared("a b", 0), "moved.0.text"),
		"+10.0 ms, +20.0% (+20.0% to +20.0%), mostly running (+30.0 ms, while asleep went by -20.0 ms)");
}

TEST_HARNESS_MAIN
