// SPDX-License-Identifier: GPL-2.0
/*
 * tests/fixtures/formats has one run in each version of each format that khprof both writes and
 * reads. Those files never change: a new version adds one.
 */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>

#include "../dump/sample.h"

#define FORMATS "\"$KHPROF_FIXTURES\"/formats/"

/* Read with json-c alone. A later khprof may keep a residue of an earlier one's KeyHog keys. */
static json_object *the_run(void)
{
	json_object *record = json_tokener_parse(output_of("gzip -dc " FORMATS "json-v1.json.gz"));

	REQUIRE(record);
	json_object_object_del(record, "keyhog");
	return record;
}

static glob_t files_of(const char *pattern)
{
	char path[PATH_MAX];
	glob_t found;

	snprintf(path, sizeof(path), "%s/formats/%s", getenv("KHPROF_FIXTURES"), pattern);
	if (glob(path, 0, NULL, &found))
		FAIL("there is no %s", path);
	return found;
}

static void require_each_includes(const char *pattern, json_object *expected)
{
	const glob_t files = files_of(pattern);

	for (size_t i = 0; i < files.gl_pathc; i++) {
		if (!includes(record_from("khprof-dump show --format json '%s'", files.gl_pathv[i]),
			      expected))
			FAIL("%s does not open whole", files.gl_pathv[i]);
	}
}

TEST(each_json_format_opens_whole)
{
	require_each_includes("*.json.gz", the_run());
}

/* A snapshot has no profiles, and its findings are made anew when it is read. */
TEST(each_snapshot_opens_whole)
{
	json_object *expected = the_run();

	json_object_object_del(expected, "profiles");
	json_object_object_del(expected, "findings");
	require_each_includes("*.khprof", expected);
}

TEST(first_snapshot_has_a_row_in_each_table_of_its_day)
{
	const struct khprof_snapshot *s = snapshot_load(files_of("snapshot-v1.khprof").gl_pathv[0]);
	size_t filled = 0;

#define COUNT_IF_FILLED(table, type, strings, key_words) filled += s->table.count != 0;
	KHPROF_SNAPSHOT_TABLES(COUNT_IF_FILLED)
	EXPECT_EQ(35, filled);
}

static void require_fixture(const char *format, uint64_t version)
{
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "%s-v%" PRIu64 ".*", format, version);
	files_of(pattern);
}

static uint64_t version_written(const char *format, const char *path)
{
	char line[128];

	snprintf(line, sizeof(line), "khprof-dump show --format %s saved", format);
	return record_number(json_tokener_parse(output_of(line)), path);
}

TEST(versions_written_today_have_their_fixtures)
{
	enter_scratch_directory();
	ASSERT_EQ(0, khprof_save(run_finish(run_start()), "saved"));
	require_fixture("snapshot", file_read("saved", NULL)[KHPROF_FILE_MAGIC_SIZE]);
	require_fixture("json", version_written("json", "version"));
	require_fixture("keyhog", version_written("keyhog-v2", "envelope.schema_version.major"));
}

TEST_HARNESS_MAIN
