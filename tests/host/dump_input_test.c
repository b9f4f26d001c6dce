// SPDX-License-Identifier: GPL-2.0
/* Files as people bring them to show: packed, in other encodings, and large. */
#include <sys/resource.h>

#include "../dump/sample.h"

#define SHOW "khprof-dump show --format json "
/* Makes "in.json" large enough to be checked before it is parsed. */
#define PAD "{ printf '%s'; head -c 2000000 /dev/zero | tr '\\0' ' '; printf '%s'; } >in.json"

static bool reads_as_the_sample(const char *line)
{
	return !strcmp(output_of(SHOW SAMPLE_JSON), output_of(line));
}

/* @line makes the file "bad". */
static bool refused(const char *line, const char *cause)
{
	char message[256];

	output_of(line);
	snprintf(message, sizeof(message), "cannot read bad: %s", cause);
	return fails_with(SHOW "bad", 2, message);
}

TEST(gzip_is_read_from_a_file_and_from_standard_input)
{
	sample_begin();
	EXPECT_TRUE(reads_as_the_sample("gzip <in.json >any-name && " SHOW "any-name"));
	EXPECT_TRUE(reads_as_the_sample("gzip <in.json | " SHOW "-"));
	EXPECT_STREQ(output_of(SHOW SAMPLE_SNAPSHOT),
		     output_of("gzip <" SAMPLE_SNAPSHOT " | " SHOW "-"));
	EXPECT_TRUE(reads_as_the_sample(
		"{ printf '\\357\\273\\277'; sed 's/$/\\r/' in.json; } | gzip | " SHOW "-"));
}

TEST(gzip_may_have_several_members_and_padding)
{
	sample_begin();
	EXPECT_TRUE(reads_as_the_sample(
		"{ head -c 999 in.json | gzip; gzip </dev/null; "
		"tail -c +1000 in.json | gzip; head -c 512 /dev/zero; } | " SHOW "-"));
}

TEST(broken_gzip_is_refused)
{
	sample_begin();
	output_of("gzip <in.json >good");
	EXPECT_TRUE(refused("head -c 2 good >bad", "the file is cut short"));
	EXPECT_TRUE(refused("head -c 500 good >bad", "the file is cut short"));
	EXPECT_TRUE(refused("head -c -1 good >bad", "the file is cut short"));
	EXPECT_TRUE(refused("head -c 5000 in.json | gzip >bad", "the file is cut short"));
	EXPECT_TRUE(refused("{ head -c -8 good; printf 12345678; } >bad",
			    "the gzip data is damaged: incorrect data check"));
	EXPECT_TRUE(refused("{ cat good; echo more; } >bad", "the gzip data is damaged"));
	EXPECT_TRUE(refused("gzip <good >bad", "the file is compressed with gzip twice"));
	EXPECT_TRUE(refused("gzip </dev/null >bad", "the file is empty"));
}

TEST(gzip_that_unpacks_past_the_limit_is_refused_without_the_memory)
{
	struct rusage usage;

	enter_scratch_directory();
	EXPECT_TRUE(refused("head -c 1M /dev/zero | gzip >one; cat $(yes one | head -n 4096) >bad",
			    "the file is larger than 256 MiB when unpacked"));
	ASSERT_EQ(0, getrusage(RUSAGE_CHILDREN, &usage));
	EXPECT_GT(128 << 10, usage.ru_maxrss);
}

TEST(reversing_every_key_changes_no_output)
{
	sample_begin();
	output_of(
		"python3 -c 'import json, sys; json.dump(json.load(sys.stdin, "
		"object_pairs_hook=lambda pairs: dict(pairs[::-1])), sys.stdout)' <in.json >back");
	EXPECT_TRUE(reads_as_the_sample(SHOW "back"));
	EXPECT_STREQ(output_of("khprof-dump show --all in.json"),
		     output_of("khprof-dump show --all back"));
}

TEST(wide_encodings_are_named)
{
	sample_begin();
	EXPECT_TRUE(
		refused("iconv -f UTF-8 -t UTF-16 in.json >bad", "the file is UTF-16; convert"));
	EXPECT_TRUE(refused("iconv -f UTF-8 -t UTF-16LE in.json >bad", "the file is UTF-16LE"));
	EXPECT_TRUE(refused("iconv -f UTF-8 -t UTF-16BE in.json >bad", "the file is UTF-16BE"));
	EXPECT_TRUE(refused("iconv -f UTF-8 -t UTF-32 in.json >bad", "the file is UTF-32"));
	EXPECT_TRUE(refused("iconv -f UTF-8 -t UTF-32LE in.json >bad", "the file is UTF-32LE"));
	EXPECT_TRUE(refused("iconv -f UTF-8 -t UTF-32BE in.json >bad", "the file is UTF-32BE"));
}

TEST(number_below_64_bits_is_not_taken_for_the_lowest)
{
	const char *text;

	sample_with("", "keyhog", "{\"a\": -9223372036854775808, \"b\": -9300000000000000000}");
	text = output_of(SHOW "in.json");
	EXPECT_HAS(text, "\"a\": -9223372036854775808,");
	EXPECT_HAS(text, "\"b\": -93000000000000000e2");
}

/* The parser would stop at the question mark, so any other cause shows that it never started. */
TEST(large_file_is_refused_before_it_is_parsed)
{
	static const char *const cases[][3] = {
		{ "{\"a\": [?", "], \"b\": {\"schema\": \"khprof-run\"}}", "not a khprof record" },
		{ "{\"version\": 7, \"a\": [?", "], \"schema\": \"khprof-run\"}",
		  "version 7 is newer" },
		{ "{\"a\": [?", "1, 2", "the file is cut short" },
		{ "{\"a\": [?", "\"cut", "the file is cut short" },
	};
	struct command command;

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, command_run(&command, PAD, cases[i][0], cases[i][1]));
		EXPECT_TRUE(fails_with(SHOW "in.json", 2, cases[i][2]));
	}
}

TEST(large_file_is_read_however_its_keys_are_spelled)
{
	sample_with("", "a\"}", "\"\\\\\"");
	EXPECT_TRUE(reads_as_the_sample(
		"{ printf '\\357\\273\\277'; sed 's/\"schema\"/\"\\\\u0073chema\"/' in.json; "
		"head -c 2000000 /dev/zero | tr '\\0' ' '; } | " SHOW "-"));
}

TEST_HARNESS_MAIN
