// SPDX-License-Identifier: GPL-2.0
/* The profiles in the JSON record: nothing is lost on the way, and no bad index gets in. */
#include "profiled.h"

#define AS_JSON "khprof-dump show --format json "

static bool same_at(json_object *a, json_object *b, const char *path)
{
	return json_object_equal(record_at(a, path), record_at(b, path));
}

TEST(profiles_come_back_as_they_were)
{
	json_object *before = planted_begin(), *after = record_from(AS_JSON "in.json");

	EXPECT_TRUE(same_at(before, after, "profiles"));
	EXPECT_TRUE(same_at(before, after, "labelled_stages"));
}

TEST(the_schema_describes_the_profiles)
{
	static const char validate[] = "\"$KHPROF_SOURCE/tests/validate-records\" "
				       "\"$KHPROF_SOURCE/docs/khprof-run.schema.json\" .";
	json_object *record = planted_begin();

	EXPECT_STREQ("1 valid\n", output_of(validate));
	sample_set(record, "profiles.cpu", "event_total", "-1");
	sample_store(record);
	EXPECT_TRUE(fails_with(validate, 1, "$.profiles"));
}

TEST(profiles_pass_through_keyhogs_formats)
{
	json_object *before = planted_begin();

	EXPECT_TRUE(same_at(
		before, record_from("khprof-dump show --format keyhog-v2 in.json | " AS_JSON "-"),
		"profiles"));
}

TEST(other_records_have_no_profiles)
{
	static const char *const files[] = { "run-v1.json", "run-v1.khprof", "keyhog-v1.json",
					     "keyhog-v2.json" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		EXPECT_TRUE(record_is_null(record_from(AS_JSON "\"$KHPROF_FIXTURES/%s\"", files[i]),
					   "profiles"));
	EXPECT_TRUE(
		record_is_null(record_from("khprof-dump record --format json true"), "profiles"));
}

TEST(a_profile_that_is_absent_was_not_taken)
{
	json_object *record = planted_begin();

	sample_set(record, "profiles", "offcpu", NULL);
	sample_store(record);
	record = record_from(AS_JSON "in.json");
	EXPECT_TRUE(record_is_null(record, "profiles.offcpu"));
	EXPECT_EQ(100, record_number(record, "profiles.cpu.event_total"));
}

TEST(a_profile_without_a_start_is_refused_and_not_dropped)
{
	static const char *const names[] = { "profiles.cpu", "profiles.offcpu", "profiles.locks",
					     "profiles.syscalls", "profiles.heap" };
	char cause[128];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		json_object *record = planted_begin();

		sample_set(record, names[i], "start_ns", "null");
		sample_store(record);
		snprintf(cause, sizeof(cause), "%s has rows, so its start_ns must be", names[i]);
		EXPECT_TRUE(fails_with(AS_JSON "in.json", 2, cause));
	}
}

TEST(a_frames_string_is_written_once)
{
	json_object *record = planted_begin();

	planted_set(record, "profiles.frames.strings", 2, "\"main\"");
	record = record_from(AS_JSON "in.json");
	EXPECT_EQ(10, record_length(record, "profiles.frames.strings"));
	EXPECT_EQ(0, record_number(record, "profiles.frames.rows.1.2"));
}

TEST(names_and_labels_stay_text)
{
	json_object *before = planted_begin();

	planted_set(before, "profiles.frames.strings", 0, HOSTILE_NAME);
	planted_set(before, "profiles.cpu.samples.rows.0", 1,
		    "{" HOSTILE_NAME ":" HOSTILE_NAME "}");
	EXPECT_TRUE(is_inert(output_of(AS_JSON "in.json")));
	EXPECT_TRUE(same_at(before, record_from(AS_JSON "in.json"), "profiles"));
}

static bool cell_refused(const char *row, size_t column, const char *text, const char *cause)
{
	planted_set(planted_begin(), row, column, text);
	return fails_with("khprof-dump show in.json", 2, cause);
}

TEST(every_index_is_checked)
{
	static const char *const tables[] = { "cpu.samples", "offcpu.samples", "locks.waits",
					      "heap.samples" };
	char row[64], cause[160];

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		snprintf(row, sizeof(row), "profiles.%s.rows.0", tables[i]);
		snprintf(
			cause, sizeof(cause),
			"profiles.%s.rows[0].stack is out of range: it has 6, but profiles.stacks has 6",
			tables[i]);
		EXPECT_TRUE(cell_refused(row, 2, "6", cause));
	}
	EXPECT_TRUE(cell_refused("profiles.frames.rows.1", 0, "3",
				 "profiles.frames.rows[1].module is out of range"));
	EXPECT_TRUE(cell_refused("profiles.frames.rows.1", 2, "11",
				 "profiles.frames.rows[1].function is out of range"));
	EXPECT_TRUE(cell_refused("profiles.frames.rows.1", 3, "-1",
				 "profiles.frames.rows[1].file is negative"));
	EXPECT_TRUE(cell_refused("profiles.stacks.rows.2", 0, "[0,10]",
				 "profiles.stacks.rows[2].frames is out of range"));
	EXPECT_TRUE(cell_refused("profiles.stacks.rows.2", 0, "[18446744073709551615]",
				 "profiles.stacks.rows[2].frames is out of range"));
}

TEST(a_cell_of_the_wrong_form_is_named)
{
	EXPECT_TRUE(cell_refused("profiles.syscalls.calls.rows.1", 10, "[1,2]",
				 "profiles.syscalls.calls.rows[1].buckets has 2 counts, not 30"));
	EXPECT_TRUE(cell_refused("profiles.cpu.samples.rows.0", 1, "{\"tenant\":1}",
				 "profiles.cpu.samples.rows[0].labels.tenant is a number"));
	EXPECT_TRUE(cell_refused("profiles.frames.strings", 4, "null",
				 "profiles.frames.strings[4] is null"));
	EXPECT_TRUE(cell_refused("profiles.cpu.disruptions.rows.0", 0, "\"mislaid\"",
				 "kind has the unknown value \"mislaid\""));
}

TEST_HARNESS_MAIN
