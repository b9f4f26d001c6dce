// SPDX-License-Identifier: GPL-2.0
/* Against KeyHog's types and names, which fixtures/keyhog/interface.json lists. */
#include <glob.h>

#include "../dump/keyhog.h"

#define CHECK "\"$KHPROF_SOURCE/tests/check-keyhog\" "
/* Leaves out khprof's own key, as KeyHog's readers do. */
#define WITHOUT_EXTENSION                                                                 \
	"python3 -c 'import json, sys; all = json.load(sys.stdin); del all[\"khprof\"]; " \
	"json.dump(all, sys.stdout)'"

/*
 * Enters a scratch directory with the records to try: the fixtures, those written for a real run,
 * and any that KeyHog itself wrote and that are kept beside the source tree.
 */
static glob_t records(const char *pattern)
{
	glob_t found;

	enter_scratch_directory();
	output_of("set -e; mkdir own; ln -s \"$KHPROF_SOURCE/../shared/keyhog/\"*-records .; "
		  "KHPROF_OUTPUT=run keyhog_scan || test $? = 1; for v in v1 v2; do "
		  "cp \"$KHPROF_FIXTURES/keyhog-$v.json\" own/fixture.$v.json; "
		  "khprof-dump show --format keyhog-$v run | " WITHOUT_EXTENSION
		  " >own/scan.$v.json; done");
	REQUIRE_EQ(0, glob(pattern, GLOB_BRACE, NULL, &found));
	return found;
}

static bool is_v1(const char *path)
{
	return strstr(path, ".v1.json");
}

static void take(const char *path)
{
	size_t size;
	char *text = file_read(path, &size);

	file_write("in.json", text, size);
	free(text);
}

TEST(every_record_survives_and_is_shown)
{
	const glob_t found = records("*/*{.v1,.v2,-profile}.json");

	for (char **path = found.gl_pathv; *path; path++) {
		json_object *file, *record;

		take(*path);
		EXPECT_TRUE(survives(is_v1(*path) ? "keyhog-v1" : "keyhog-v2")) TH_LOG("%s", *path);
		file = sample_load();
		record = record_from(SHOW("json") "in.json");
		EXPECT_EQ(record_sum(file, "stages", "elapsed_ns"),
			  record_sum(record, "stages", "total_ns"));
		EXPECT_HAS(output_of("khprof-dump show --all in.json"), "wall time");
		EXPECT_HAS(output_of(SHOW("prometheus") "in.json"), "khprof_");
	}
}

TEST(a_runs_v2_record_converts_to_its_v1_record)
{
	static const char *const same[] = { "stages",	 "transitions", "states",      "collectors",
					    "resources", "system",	"input_bytes", "workload" };
	const glob_t found = records("*/{fixture,scan,rich}.v2.json");

	for (char **path = found.gl_pathv; *path; path++) {
		json_object *v1, *converted;

		take(*path);
		converted = document_from(SHOW("keyhog-v1") "in.json");
		strstr(*path, ".v2.json")[2] = '1';
		take(*path);
		v1 = sample_load();
		for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
			EXPECT_TRUE(json_object_equal(record_at(v1, same[i]),
						      record_at(converted, same[i])))
			TH_LOG("%s: %s", *path, same[i]);
		}
	}
}

TEST(a_comparison_is_another_kind_of_json)
{
	EXPECT_TRUE(fails_with("khprof-dump show \"$KHPROF_FIXTURES/keyhog/comparison.json\"", 2,
			       "comparison.json: not a"));
}

TEST(all_that_is_written_meets_the_specification)
{
	const glob_t found = records("*/*.v1.json");
	char expected[32];

	output_of("set -e; khprof-dump record -o plain true; n=0; "
		  "for input in run plain " SAMPLE_JSON " own/fixture.v2.json */*.v1.json; "
		  "do for v in v1 v2; do n=$((n + 1)); "
		  "khprof-dump show --format keyhog-$v -o $n.out \"$input\"; done; done");
	snprintf(expected, sizeof(expected), "%zu valid\n", 2 * (4 + found.gl_pathc));
	EXPECT_STREQ(expected, output_of(CHECK "*.out"));
}

TEST(the_checker_refuses_what_keyhog_would)
{
	enter_scratch_directory();
	output_of("cat \"$KHPROF_FIXTURES/keyhog-v2.json\" >in.json");
	edit("events.spans.0", "work_origin", "\"own\"");
	EXPECT_TRUE(fails_with(CHECK "in.json", 1, "work_origin: is no WorkOrigin"));
	edit("stages.0", "calls", "1.0");
	EXPECT_TRUE(fails_with(CHECK "in.json", 1, "calls: is no u64"));
}

#define METRIC(number, name, kind, unit) #number " " name " " kind " " unit "\n"
#define UNIT_COUNT "Count"
#define UNIT_BYTES "Bytes"
#define UNIT_NANOSECONDS "Nanoseconds"
#define UNIT_MILLISECONDS "Milliseconds"

static const char metrics[] =
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) \
	METRIC(number, name, "Duration", UNIT_NANOSECONDS)
#define KHPROF_PREDEFINED_WALL_TIME(number, name) METRIC(number, name, "Duration", UNIT_NANOSECONDS)
#define KHPROF_PREDEFINED_COUNTER(number, symbol, name, unit) \
	METRIC(number, name, "Counter", UNIT_##unit)
#define KHPROF_PREDEFINED_GAUGE(number, symbol, name, unit) \
	METRIC(number, name, "Gauge", UNIT_##unit)
#define KHPROF_PREDEFINED_DISTRIBUTION(number, symbol, name, unit) \
	METRIC(number, name, "Distribution", UNIT_##unit)
#include "khprof_predefined.h"
	;

static const char stages[] =
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) name " " macro_stage "\n"
#include "khprof_predefined.h"
	;

#define WORD(family, number, name) family " " #number " " name "\n"

static const char words[] =
#define KHPROF_PREDEFINED_QUEUE(number, symbol, name) WORD("QueueId", number, name)
#define KHPROF_PREDEFINED_CACHE(number, symbol, name) WORD("CacheId", number, name)
#define KHPROF_PREDEFINED_EVENT(number, symbol, name) WORD("EventId", number, name)
#define KHPROF_PREDEFINED_ANNOTATION(number, symbol, name) WORD("AnnotationId", number, name)
#define KHPROF_PREDEFINED_INDEXED(number, symbol, name, unit) WORD("IndexedCounterId", number, name)
#define KHPROF_PREDEFINED_RETRY(number, symbol, name) WORD("RetryCause", number, name)
#include "khprof_predefined.h"
	;

/* What the Python expression @lines gives for the interface, which it knows as "all". */
#define INTERFACE_LINES(lines)                                                                   \
	output_of("python3 -c 'import json, sys; all = json.load(sys.stdin); [print(*line) for " \
		  "line in " lines "]' <\"$KHPROF_FIXTURES/keyhog/interface.json\"")

TEST(the_predefined_table_is_keyhogs)
{
	EXPECT_STREQ(metrics, INTERFACE_LINES("((id, *row) for id, row in "
					      "enumerate(all[\"metrics\"].items()))"));
	EXPECT_STREQ(stages, INTERFACE_LINES("all[\"stages\"].items()"));
	EXPECT_STREQ(words,
		     INTERFACE_LINES("((family, *word) for family in \"QueueId CacheId EventId "
				     "AnnotationId IndexedCounterId RetryCause\".split() "
				     "for word in enumerate(all[\"enums\"][family]))"));
}

TEST_HARNESS_MAIN
