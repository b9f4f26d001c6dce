// SPDX-License-Identifier: GPL-2.0
/* predict's command line, and saved predictions as show reads and writes them. */
#include "../dump/sample.h"

static void begin(void)
{
	enter_scratch_directory();
	output_of("cp \"$KHPROF_FIXTURES/prediction-v1.json\" p.json");
}

TEST(text_leads_with_the_answer)
{
	static const char answer[] =
		"Halving pack saves 30% (28 to 32); halving ship saves 0% (-2 to 2).";
	const char *text;

	begin();
	text = squeezed(output_of("khprof-dump show p.json"));
	EXPECT_EQ(text, strstr(text, answer));
	EXPECT_HAS(text, "pack 30% (28 to 32) 32% (31 to 33)");
	EXPECT_HAS(text,
		   "levels off at 32%, once about 33% of its time is gone. There ship takes over.");
	EXPECT_HAS(text,
		   "It gains nothing that can be told from noise, since pack holds the run up.");
	EXPECT_HAS(text, "Of pack.");
	EXPECT_HAS(text, "Of the run.");
	EXPECT_HAS(text, "A plain run took 1.04 s.");
}

TEST(wide_interval_is_no_verdict)
{
	begin();
	output_of(
		"sed -i -e 's/-2.2, 1.6/-30, 40/' -e 's/off_percent\": 0/off_percent\": null/' p.json");
	EXPECT_HAS(squeezed(output_of("khprof-dump show p.json")),
		   "ship: The runs vary too much to tell its gain.");
}

TEST(json_reads_back_the_same)
{
	begin();
	output_of("khprof-dump show --format json -o q.json p.json");
	EXPECT_STREQ(file_read("q.json", NULL),
		     output_of("gzip <q.json | khprof-dump show --format json -"));
	EXPECT_STREQ(output_of("khprof-dump show p.json"), output_of("khprof-dump show q.json"));
}

/* A large file's kind is looked at before the rest is read. */
TEST(large_prediction_is_read)
{
	begin();
	output_of(
		"{ echo '{'; head -c 2000000 /dev/zero | tr '\\0' ' '; tail -c +2 p.json; } >q.json");
	EXPECT_STREQ(output_of("khprof-dump show p.json"), output_of("khprof-dump show q.json"));
}

TEST(fixed_keys_are_enough)
{
	static const char least[] =
		"\xef\xbb\xbf{\"schema\": \"khprof-prediction\", \"version\": 1, \"wall_ns\": 5,\r\n"
		"\"predictions\": [{\"stage\": \"a\", \"speedup_percent\": 30, \"gain_percent\": 9.0, "
		"\"gain_interval\": [8.0, 10.0]}]}\r\n";

	enter_scratch_directory();
	file_write("p.json", least, strlen(least));
	EXPECT_HAS(output_of("khprof-dump show p.json"), "Taking 30% off a saves 9% (8 to 10).");
	EXPECT_HAS(output_of("khprof-dump show --format html p.json"), "30% faster: 9%");
}

TEST(page_draws_a_curve_for_each_stage)
{
	begin();
	EXPECT_STREQ(
		"2\n",
		output_of("khprof-dump show --format html p.json | grep -c '<path class=gain'"));
	/* The line bends where the gain levels off, on a scale that ends at 40%. */
	EXPECT_HAS(output_of("khprof-dump show --format html p.json"),
		   "d=\"M44 150L123.2 45.7L164 45.7L284 37.3\"");
}

TEST(names_stay_text)
{
	begin();
	output_of("sed -i 's|\"pack\"|\"<b>\\\\u001b[2J*x*\\\\\"\"|' p.json");
	EXPECT_TRUE(is_inert(output_of("khprof-dump show p.json")));
	EXPECT_EQ(NULL, strstr(output_of("khprof-dump show --format html p.json"), "<b>\\"));
	EXPECT_HAS(output_of("khprof-dump show --format html p.json"), "<bdi>&#60;b&#62;");
	EXPECT_EQ(NULL, strstr(output_of("khprof-dump show --format markdown p.json"), "*x*"));
}

TEST(flaws_are_named)
{
	static const char *const cases[][2] = {
		{ "s/\"version\": 1/\"version\": 2/", "\"version\" is newer" },
		{ "s/\"predictions\"/\"other\"/", "\"predictions\" is missing or empty" },
		{ "s/\"stage\": \"ship\", \"speedup/\"speedup/", "\"stage\" is missing" },
		{ "s/\"speedup_percent\": 100/\"speedup_percent\": 101/", "at most 100" },
		{ "s/32.2/\"much\"/", "\"gain_percent\" has a value of the wrong type" },
		{ "s/32.2/1e300/", "\"gain_percent\" is out of range" },
		{ "s/31.2, 33.2/33.2/", "\"gain_interval\" is not two numbers" },
		{ "s/1040000000/-1/", "\"wall_ns\" is out of range" },
		{ "s/\"predictions\": ./&7,/", "\"predictions\" has a value of the wrong type" },
	};

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char line[256];

		snprintf(line, sizeof(line), "sed '%s' p.json | khprof-dump show -", cases[i][0]);
		EXPECT_TRUE(fails_with(line, 2, cases[i][1]));
	}
	EXPECT_TRUE(fails_with("khprof-dump show --format trace p.json", 2, "no format 'trace'"));
	EXPECT_TRUE(fails_with("khprof-dump show --view cpu p.json", 2, "holds a prediction"));
	EXPECT_TRUE(fails_with("khprof-dump compare p.json p.json", 2, "it holds a prediction"));
}

TEST(help_says_first_that_the_command_is_run_again)
{
	EXPECT_HAS(output_of("khprof-dump predict --help"),
		   "[OPTION...]\n\nRuns the command again and again");
}

TEST(mistakes_are_named_before_anything_runs)
{
	static const char *const cases[][2] = {
		{ "", "no command to run, and no --run" },
		{ "--run 0123456789ab -- touch ran", "not both" },
		{ "--for 5s -- touch ran", "need --run" },
		{ "--speedup 0 -- touch ran", "--speedup must be a whole number" },
		{ "--speedup 50,,100 -- touch ran", "--speedup must be a whole number" },
		{ "--speedup 101 -- touch ran", "--speedup must be a whole number" },
		{ "--speedup 1,2,3,4,5,6,7,8,9,10,11 -- touch ran", "at most 10" },
		{ "--repeat 0 -- touch ran", "--repeat must be a whole number" },
		{ "--format trace -- touch ran", "unknown format 'trace'" },
		{ "-o /dev/null/x -- touch ran", "cannot write to /dev/null/x" },
		{ "-o p.json -- touch ran p.json", "one of the command's arguments" },
	};

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char line[256];

		snprintf(line, sizeof(line), "khprof-dump predict %s", cases[i][0]);
		EXPECT_TRUE(fails_with(line, 125, cases[i][1]));
	}
	EXPECT_NE(0, access("ran", F_OK));
}

TEST_HARNESS_MAIN
