// SPDX-License-Identifier: GPL-2.0
/* Against KeyHog's own records and specification, which are not part of the project. */
#include <glob.h>

#include "../dump/keyhog.h"

#define SHARED "\"$KHPROF_SOURCE/../shared/keyhog\""
#define CHECK "\"$KHPROF_SOURCE/tests/check-keyhog\" shared "

/* Makes the files "shared" in a scratch directory. tests/read-tap permits this skip alone. */
#define NEED_SHARED_FILES()                                  \
	do {                                                 \
		enter_scratch_directory();                   \
		output_of("ln -s " SHARED " shared");        \
		if (access("shared", F_OK))                  \
			SKIP(return, "no ../shared/keyhog"); \
	} while (0)

static glob_t records(void)
{
	glob_t found;

	REQUIRE_EQ(0, glob("shared/library-records/*.v[12].json", 0, NULL, &found));
	REQUIRE_EQ(0, glob("shared/scanner-records/*.json", GLOB_APPEND, NULL, &found));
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
	glob_t found;

	NEED_SHARED_FILES();
	found = records();
	for (char **path = found.gl_pathv; *path; path++) {
		json_object *file, *record;

		take(*path);
		EXPECT_TRUE(survives(is_v1(*path) ? "keyhog-v1" : "keyhog-v2")) TH_LOG("%s", *path);
		file = sample_load();
		record = record_from(SHOW("json") "in.json");
		EXPECT_EQ(record_sum(file, "stages", "elapsed_ns"),
			  record_sum(record, "stages", "total_ns"));
		EXPECT_HAS(output_of("khprof-dump show in.json"), "wall time");
		EXPECT_HAS(output_of(SHOW("prometheus") "in.json"), "khprof_");
	}
}

TEST(a_runs_v2_record_converts_to_its_v1_record)
{
	static const char *const same[] = { "stages",	 "transitions", "states",      "collectors",
					    "resources", "system",	"input_bytes", "workload" };
	json_object *v1, *converted;

	NEED_SHARED_FILES();
	v1 = document_from("cat shared/library-records/rich.v1.json");
	converted = document_from(SHOW("keyhog-v1") "shared/library-records/rich.v2.json");
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		EXPECT_TRUE(
			json_object_equal(record_at(v1, same[i]), record_at(converted, same[i])))
		TH_LOG("%s", same[i]);
	}
}

TEST(a_comparison_is_another_kind_of_json)
{
	NEED_SHARED_FILES();
	EXPECT_TRUE(fails_with(
		"khprof-dump show shared/library-records/baseline-vs-candidate.compare.json", 2,
		"compare.json: not a"));
}

TEST(all_that_is_written_meets_the_specification)
{
	NEED_SHARED_FILES();
	output_of("set -e; KHPROF_OUTPUT=run keyhog_scan || test $? = 1; "
		  "khprof-dump record -o plain true; n=0; "
		  "for input in run plain " SAMPLE_JSON " \"$KHPROF_FIXTURES\"/keyhog-v?.json "
		  "shared/library-records/rich.v1.json; do for v in v1 v2; do n=$((n + 1)); "
		  "khprof-dump show --format keyhog-$v -o $n.out \"$input\"; done; done");
	EXPECT_STREQ("12 valid\n", output_of(CHECK "*.out"));
}

TEST(the_checker_refuses_what_keyhog_would)
{
	NEED_SHARED_FILES();
	output_of("cat \"$KHPROF_FIXTURES/keyhog-v2.json\" >in.json");
	edit("events.spans.0", "work_origin", "\"own\"");
	EXPECT_TRUE(fails_with(CHECK "in.json", 1, "work_origin: is no WorkOrigin"));
	edit("stages.0", "calls", "1.0");
	EXPECT_TRUE(fails_with(CHECK "in.json", 1, "calls: is no u64"));
}

#define METRIC(number, name, kind, unit) #number "\t" name "\t" kind "\t" unit "\n"
#define UNIT_COUNT "Count"
#define UNIT_BYTES "Bytes"
#define UNIT_NANOSECONDS "Nanoseconds"
#define UNIT_MILLISECONDS "Milliseconds"

static const char metrics[] = "id\tname\tkind\tunit\n"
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

#define WORD(family, number, name) family "\t" #number "\t" name "\n"

static const char words[] =
#define KHPROF_PREDEFINED_QUEUE(number, symbol, name) WORD("QueueId", number, name)
#define KHPROF_PREDEFINED_CACHE(number, symbol, name) WORD("CacheId", number, name)
#define KHPROF_PREDEFINED_EVENT(number, symbol, name) WORD("EventId", number, name)
#define KHPROF_PREDEFINED_ANNOTATION(number, symbol, name) WORD("AnnotationId", number, name)
#define KHPROF_PREDEFINED_INDEXED(number, symbol, name, unit) WORD("IndexedCounterId", number, name)
#define KHPROF_PREDEFINED_RETRY(number, symbol, name) WORD("RetryCause", number, name)
#include "khprof_predefined.h"
	;

TEST(the_predefined_table_is_keyhogs)
{
	NEED_SHARED_FILES();
	EXPECT_STREQ(metrics, file_read("shared/metrics.tsv", NULL));
	EXPECT_STREQ(stages, output_of("awk -F '\\t' '$1 == \"Stage\" { print $3, $5 }' "
				       "shared/vocabularies.tsv"));
	EXPECT_STREQ(words, output_of("for family in QueueId CacheId EventId AnnotationId "
				      "IndexedCounterId RetryCause; do cut -f 1-3 "
				      "shared/vocabularies.tsv | grep -w \"^$family\"; done"));
}

TEST_HARNESS_MAIN
