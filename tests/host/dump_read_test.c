// SPDX-License-Identifier: GPL-2.0
/* khprof-dump show: the files that it reads, and what it says of those that it cannot. */
#include "../dump/sample.h"

#define SHOW_JSON "khprof-dump show --format json "

static bool refused(const char *cause)
{
	char message[256];

	snprintf(message, sizeof(message), "cannot read in.json: %s", cause);
	return fails_with("khprof-dump show --all in.json", 2, message);
}

static bool text_refused(const char *text, const char *cause)
{
	enter_scratch_directory();
	file_write("in.json", text, strlen(text));
	return refused(cause);
}

static bool change_refused(const char *path, const char *key, const char *text, const char *cause)
{
	sample_with(path, key, text);
	return refused(cause);
}

static bool reads_as_the_sample(const char *line)
{
	return !strcmp(output_of(SHOW_JSON SAMPLE_JSON), output_of(line));
}

TEST(json_of_version_1_opens_whole)
{
	json_object *record;

	sample_begin();
	record = record_from(SHOW_JSON "in.json");
	EXPECT_TRUE(includes(record, sample_load()));
	EXPECT_EQ(21, record_number(record, "counters.rows"));
	EXPECT_EQ(6 * 4096,
		  record_number(record_stage(record, "source-read"), "kernel.read_chars"));
}

/* The JSON has the findings that it was stored with, and the snapshot gets today's. */
static json_object *sample_with_findings_of(json_object *record)
{
	json_object *sample = sample_load();

	json_object_object_add(sample, "findings", json_object_get(record_at(record, "findings")));
	return sample;
}

TEST(snapshot_of_version_1_opens_whole)
{
	json_object *record;

	sample_begin();
	record = record_from(SHOW_JSON SAMPLE_SNAPSHOT);
	EXPECT_TRUE(includes(record, sample_with_findings_of(record)));
	EXPECT_STREQ(record_string(sample_load(), "findings.0.kind"),
		     record_string(record, "findings.0.kind"));
}

TEST(both_formats_give_the_same_report)
{
	sample_begin();
	sample_store(sample_with_findings_of(record_from(SHOW_JSON SAMPLE_SNAPSHOT)));
	EXPECT_STREQ(output_of("khprof-dump show --all in.json"),
		     output_of("khprof-dump show --all " SAMPLE_SNAPSHOT));
}

TEST(standard_input_takes_both_formats)
{
	EXPECT_TRUE(reads_as_the_sample("cat " SAMPLE_JSON " | " SHOW_JSON "-"));
	EXPECT_STREQ(output_of(SHOW_JSON SAMPLE_SNAPSHOT),
		     output_of("cat " SAMPLE_SNAPSHOT " | " SHOW_JSON "-"));
}

TEST(byte_order_mark_and_crlf_change_nothing)
{
	EXPECT_TRUE(reads_as_the_sample("{ printf '\\357\\273\\277'; sed 's/$/\\r/' " SAMPLE_JSON
					"; } | " SHOW_JSON "-"));
}

TEST(key_order_changes_nothing)
{
	static const char *const moved_last[] = { "metrics", "states", "version", "schema" };
	json_object *record;

	sample_begin();
	record = sample_load();
	for (size_t i = 0; i < ARRAY_SIZE(moved_last); i++) {
		json_object *value = json_object_get(record_at(record, moved_last[i]));

		json_object_object_del(record, moved_last[i]);
		json_object_object_add(record, moved_last[i], value);
	}
	ASSERT_EQ(0, json_object_to_file_ext("in.json", record, JSON_C_TO_STRING_PLAIN));
	EXPECT_TRUE(reads_as_the_sample(SHOW_JSON "in.json"));
}

TEST(unknown_keys_are_ignored)
{
	sample_with("stages.0.kernel", "later", "[-1.5, {\"a\": 99999999999999999999999}, null]");
	EXPECT_TRUE(reads_as_the_sample(SHOW_JSON "in.json"));
}

TEST(absent_optional_figure_is_null_and_not_zero)
{
	sample_with("stages.0", "p50_ns", NULL);
	EXPECT_TRUE(record_is_null(record_from(SHOW_JSON "in.json"), "stages.0.p50_ns"));
}

TEST(absent_state_is_taken_from_the_log)
{
	sample_with("", "state", NULL);
	EXPECT_STREQ("reporting", record_string(record_from(SHOW_JSON "in.json"), "state"));
}

TEST(all_64_bits_survive)
{
	json_object *record;

	sample_begin();
	record = sample_load();
	sample_set(record, "counters", "rows", "18446744073709551615");
	sample_set(record, "counters", "input-bytes", "9007199254740993");
	sample_store(record);
	record = record_from(SHOW_JSON "in.json");
	EXPECT_EQ(UINT64_MAX, record_number(record, "counters.rows"));
	EXPECT_EQ((1ULL << 53) + 1, record_number(record, "counters.input-bytes"));
}

TEST(whole_number_may_be_written_as_a_float)
{
	sample_with("", "wall_ns", "4.4e9");
	EXPECT_EQ(4400000000, record_number(record_from(SHOW_JSON "in.json"), "wall_ns"));
}

TEST(time_may_have_a_space_and_an_offset)
{
	sample_with("", "started_at", "\"2030-01-31 12:00:00+05:30\"");
	EXPECT_STREQ("2030-01-31T12:00:00+05:30",
		     record_string(record_from(SHOW_JSON "in.json"), "started_at"));
}

TEST(counter_without_a_description_is_a_count)
{
	json_object *record;

	sample_with("counters", "added", "5");
	record = record_from(SHOW_JSON "in.json");
	EXPECT_EQ(5, record_number(record, "counters.added"));
	EXPECT_STREQ("count", record_string(record, "metrics.added.unit"));
}

TEST(findings_are_carried_through)
{
	sample_with("", "findings",
		    "[{\"kind\": \"cpu-bound\", \"stage\": null, \"state\": \"scanning\","
		    " \"impact_ns\": 5000, \"text\": \"Busy.\"}]");
	EXPECT_TRUE(includes(record_from(SHOW_JSON "in.json"), sample_load()));
	EXPECT_HAS(output_of("khprof-dump show --all in.json"),
		   "cpu-bound, state scanning (5.00 us, ");
	EXPECT_HAS(output_of("khprof-dump show --all in.json"), "): Busy.\n");
}

TEST(nul_in_a_string_does_not_cut_it)
{
	sample_with("", "identity", "{\"a\\u0000b\": \"c\\u0000d\\\\u0000\"}");
	EXPECT_STREQ("c\ufffdd\\u0000",
		     record_string(record_from(SHOW_JSON "in.json"), "identity.a\ufffdb"));
}

TEST(characters_beyond_ascii_are_read_beside_escapes_too)
{
	json_object *record;

	sample_with("", "identity", "{\"é\": \"漢\", \"\\té\": \"\\\"漢\\ud83d\\ude00\\\\\"}");
	record = record_from(SHOW_JSON "in.json");
	EXPECT_STREQ("漢", record_string(record, "identity.é"));
	EXPECT_STREQ("\"漢\U0001f600\\", record_string(record, "identity.\té"));
}

TEST(bad_numbers_are_refused_by_their_key)
{
	EXPECT_TRUE(change_refused("counters", "rows", "18446744073709551616",
				   "counters.rows is out of range"));
	EXPECT_TRUE(change_refused("", "wall_ns", "100000000000000000000000000",
				   "wall_ns is out of range"));
	EXPECT_TRUE(
		change_refused("", "wall_ns", "18446744073709551615", "wall_ns is out of range"));
	EXPECT_TRUE(change_refused("", "wall_ns", "1e17", "wall_ns is out of range"));
	EXPECT_TRUE(change_refused("", "wall_ns", "NaN", "wall_ns is NaN"));
	EXPECT_TRUE(change_refused("totals", "cpu_ns", "-1", "totals.cpu_ns is negative"));
	EXPECT_TRUE(change_refused("stages.1", "calls", "1.5",
				   "stages[1].calls is not a whole number"));
}

TEST(wrong_types_are_refused_by_their_key)
{
	EXPECT_TRUE(change_refused("tasks.2.kernel", "sleep_ns", "\"5\"",
				   "tasks[2].kernel.sleep_ns is a string, but must be a number"));
	EXPECT_TRUE(
		change_refused("", "stages", "{}", "stages is an object, but must be an array"));
	EXPECT_TRUE(change_refused("", "gaps", "[null]", "gaps[0] is null, but must be an object"));
	EXPECT_TRUE(change_refused("counters", "rows", "null", "counters.rows is null"));
	EXPECT_TRUE(change_refused("tasks.0", "alive", "1", "tasks[0].alive is a number"));
	EXPECT_TRUE(
		change_refused("", "mode", "\"other\"", "mode has the unknown value \"other\""));
	EXPECT_TRUE(change_refused("", "started_at", "\"today\"", "started_at is not a time"));
}

TEST(missing_keys_are_refused_by_name)
{
	EXPECT_TRUE(change_refused("", "totals", NULL, "totals is missing"));
	EXPECT_TRUE(change_refused("counters", "rows", NULL, "counters.rows is missing"));
	EXPECT_TRUE(change_refused("metrics.queue-depth", "value", NULL,
				   "metrics.queue-depth.value is missing"));
}

TEST(newer_version_is_refused)
{
	EXPECT_TRUE(
		text_refused("{\"schema\": \"khprof-run\", \"version\": 2}", "version 2 is newer"));
}

TEST(other_contents_are_named)
{
	EXPECT_TRUE(text_refused("", "the file is empty"));
	EXPECT_TRUE(text_refused("{\"name\": \"package\"}", "not a khprof record"));
	EXPECT_TRUE(text_refused("[1]", "not a khprof record"));
	EXPECT_TRUE(text_refused("stage,calls\n", "not a khprof record"));
	EXPECT_TRUE(text_refused("\xff\xfe{", "the file is UTF-16"));
	EXPECT_TRUE(text_refused("\x28\xb5\x2f\xfd", "the file is compressed with zstd"));
}

TEST(broken_json_is_refused_with_its_place)
{
	EXPECT_TRUE(text_refused("{\n\"a\": ?}", "not valid JSON at line 2, column 6"));
	EXPECT_TRUE(text_refused("{\"a\": \"caf\xe9 noir\"}",
				 "not valid JSON at line 1, column 11: not UTF-8"));
	EXPECT_TRUE(text_refused("{}\n{}", "not a khprof record"));
	output_of("{ tr -d '\\n' <" SAMPLE_JSON "; printf '\\nmore'; } >in.json");
	EXPECT_TRUE(refused("not valid JSON at line 2, column 1: there is more"));
}

/* The key is unknown, so nothing but the check of the syntax looks at its value. */
TEST(what_json_forbids_is_refused_with_its_column)
{
	static const char *const cases[][2] = {
		{ "[1,]", "9: unexpected character" },
		{ "[,1]", "7: unexpected character" },
		{ "[1 2]", "9: array value separator" },
		{ "[1}", "8: array value separator" },
		{ "[{\"b\":1,}]", "14: quoted object property name" },
		{ "[{\"b\" 1}]", "12: object property name separator" },
		{ "[{\"b\":1]]", "13: object value separator" },
		{ "['b']", "7: unexpected character" },
		{ "[/**/1]", "7: unexpected character" },
		{ "[True]", "7: boolean expected" },
		{ "[012]", "10: number expected" },
		{ "[\"\\q\"]", "9: invalid string sequence" },
		{ "[\"\\u12\"]", "12: invalid string sequence" },
		{ "[\"\xed\xa0\x80\"]", "8: not UTF-8" },
	};
	char text[64], cause[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), "{\"a\":%s}", cases[i][0]);
		snprintf(cause, sizeof(cause), "not valid JSON at line 1, column %s", cases[i][1]);
		EXPECT_TRUE(text_refused(text, cause));
	}
}

TEST(cut_is_told_inside_any_value)
{
	char text[] = "{\"a\": [-1.5e3, 12, null, false, \"\\u00e9\\\"漢\", {\"b\": NaN}]}";

	for (size_t size = strlen(text) - 1; size; size--) {
		text[size] = '\0';
		EXPECT_TRUE(text_refused(text, "the file is cut short"));
	}
}

TEST(cut_files_are_refused)
{
	static const char *const samples[] = { SAMPLE_JSON, SAMPLE_SNAPSHOT };
	struct command command;
	size_t size;

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		ASSERT_EQ(0, command_run(&command, "cat %s >in.json", samples[i]));
		free(file_read("in.json", &size));
		for (size -= 2; size; size = size * 2 / 3) {
			ASSERT_EQ(0, truncate("in.json", size));
			EXPECT_TRUE(refused("the file is cut short"));
		}
	}
}

static void nest(int levels)
{
	char text[256] = { 0 };

	/* The record itself is one level. */
	memset(text, '[', levels - 1);
	text[levels - 1] = '1';
	memset(text + levels, ']', levels - 1);
	sample_with("", "deep", text);
}

TEST(depth_is_limited_to_64_levels)
{
	nest(64);
	EXPECT_TRUE(reads_as_the_sample(SHOW_JSON "in.json"));
	nest(65);
	EXPECT_TRUE(refused("the JSON is nested more than 64 levels deep"));
}

TEST(size_is_limited_to_256_mib)
{
	sample_begin();
	ASSERT_EQ(0, truncate("in.json", (256 << 20) + 1));
	EXPECT_TRUE(refused("the file is larger than 256 MiB"));
}

TEST(unreadable_paths_give_the_systems_cause)
{
	enter_scratch_directory();
	EXPECT_TRUE(refused("No such file or directory"));
	ASSERT_EQ(0, symlink("in.json", "in.json"));
	EXPECT_TRUE(refused("Too many levels of symbolic links"));
	EXPECT_TRUE(fails_with("khprof-dump show - <.", 2, "standard input: Is a directory"));
}

TEST(messages_escape_what_the_file_holds)
{
	EXPECT_TRUE(
		change_refused("counters", "\x1b[2J", "true", "counters.\\x1b[2J is a boolean"));
}

TEST_HARNESS_MAIN
