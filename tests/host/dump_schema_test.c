// SPDX-License-Identifier: GPL-2.0
/* The schema, the record and docs/record.md agree. */
#include "../dump/sample.h"

#define SCHEMA "\"$KHPROF_SOURCE/docs/khprof-run.schema.json\""
#define PAGE "\"$KHPROF_SOURCE/docs/record.md\""
#define VALIDATE "\"$KHPROF_SOURCE/tests/validate-records\" " SCHEMA " ."

static bool change_rejected(const char *path, const char *key, const char *text, const char *cause)
{
	sample_with(path, key, text);
	return fails_with(VALIDATE, 1, cause);
}

TEST(schema_accepts_the_sample_with_an_unknown_key)
{
	sample_with("stages.0", "later", "[1]");
	EXPECT_STREQ("1 valid\n", output_of(VALIDATE));
}

TEST(schema_rejects_broken_records)
{
	EXPECT_TRUE(change_rejected("", "totals", NULL, "'totals' is a required property"));
	EXPECT_TRUE(change_rejected("", "version", "2", "$.version"));
	EXPECT_TRUE(change_rejected("", "status", "\"fine\"", "$.status"));
	EXPECT_TRUE(change_rejected("", "started_at", "\"today\"", "$.started_at"));
	EXPECT_TRUE(
		change_rejected("stages.0.kernel", "cpu_ns", "-1", "$.stages[0].kernel.cpu_ns"));
	EXPECT_TRUE(change_rejected("totals", "cpu_ns", "18446744073709551615", "$.totals.cpu_ns"));
	EXPECT_TRUE(change_rejected("tasks.0", "name", "5", "$.tasks[0].name"));
	EXPECT_TRUE(change_rejected("counters", "rows", "null", "$.counters.rows"));
	EXPECT_TRUE(change_rejected("metrics.queue-depth", "value", NULL,
				    "'value' is a required property"));
}

/* If this fails, run "make reference". */
TEST(schema_and_page_are_those_of_the_fields)
{
	EXPECT_STREQ("", output_of("khprof-reference schema | diff " SCHEMA " - || true"));
	EXPECT_STREQ("", output_of("khprof-reference page <" PAGE " | diff " PAGE " - || true"));
}

TEST(stale_table_of_the_page_is_written_afresh)
{
	enter_scratch_directory();
	output_of("grep -v '^| `p99_ns`' " PAGE " >stale && ! cmp -s stale " PAGE);
	EXPECT_STREQ(output_of("cat " PAGE), output_of("khprof-reference page <stale"));
	EXPECT_TRUE(fails_with(
		"sed 's/keys of stage /keys of stag /' stale | khprof-reference page >out", 2,
		"'stag', which is no shape"));
}

/* Calls @visit for every key of every object below @node. */
static void walk(json_object *node, const char *parent,
		 void (*visit)(const char *parent, const char *key, json_object *keys),
		 json_object *keys)
{
	struct json_object_iter entry;

	if (json_object_is_type(node, json_type_array)) {
		for (size_t i = 0; i < record_length(node, ""); i++)
			walk(record_row(node, "", i), "", visit, keys);
	}
	if (!json_object_is_type(node, json_type_object))
		return;
	json_object_object_foreachC(node, entry) {
		visit(parent, entry.key, keys);
		walk(entry.val, entry.key, visit, keys);
	}
}

static void note_property(const char *parent, const char *key, json_object *keys)
{
	if (!strcmp(parent, "properties"))
		json_object_object_add(keys, key, NULL);
}

static json_object *schema_keys(void)
{
	json_object *keys = json_object_new_object();

	walk(json_tokener_parse(output_of("cat " SCHEMA)), "", note_property, keys);
	REQUIRE(record_has(keys, "cancelled_write_bytes"));
	return keys;
}

TEST(fields_page_names_every_key_of_the_schema)
{
	const char *page = output_of("cat " PAGE);
	json_object *keys = schema_keys();
	struct json_object_iter entry;
	char quoted[64];

	json_object_object_foreachC(keys, entry) {
		snprintf(quoted, sizeof(quoted), "`%s`", entry.key);
		EXPECT_NE(NULL, strstr(page, quoted)) TH_LOG("%s is not defined", quoted);
	}
}

static void require_known(const char *parent, const char *key, json_object *keys)
{
	const bool chosen_by_the_program = !strcmp(parent, "identity") ||
					   !strcmp(parent, "counters") ||
					   !strcmp(parent, "metrics") ||
					   !strcmp(parent, "readings");

	if (!chosen_by_the_program && !record_has(keys, key))
		FAIL("the schema lacks \"%s\"", key);
}

TEST(schema_names_every_key_that_is_written)
{
	json_object *keys = schema_keys();

	walk(record_from("khprof-dump record --format json staged everything"), "", require_known,
	     keys);
	walk(record_from("khprof-dump show --format json " SAMPLE_SNAPSHOT), "", require_known,
	     keys);
}

TEST_HARNESS_MAIN
