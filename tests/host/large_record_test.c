// SPDX-License-Identifier: GPL-2.0
/* Timelines that are too long for the file that they go into. */
#include <sys/stat.h>

#include "../dump/keyhog.h"

#define SHOW_LIMIT (256 << 20)

/* Gives the sample's @ring @count rows; @row is Python for the i-th, as a dictionary. */
static void fill_ring(const char *ring, unsigned int count, const char *row)
{
	struct command command;

	sample_begin();
	REQUIRE_EQ(0,
		   command_run(&command,
			       "python3 -c 'import json; record = json.load(open(\"in.json\")); "
			       "rows = [%s for i in range(%u)]; "
			       "record[\"timeline\"] = dict(%s=dict(emitted=len(rows), dropped=0, "
			       "columns=list(rows[0]), kept=[list(r.values()) for r in rows])); "
			       "open(\"in.json\", \"w\").write(json.dumps(record))'",
			       row, count, ring));
}

/* Just under the limit as Python writes it, and over it with khprof-dump's indentation. */
TEST(a_record_is_never_larger_than_show_reads)
{
	struct command command;
	struct stat status;
	json_object *record;
	size_t kept;

	fill_ring("spans", 1000,
		  "dict(stage=\"s\", id=i + 1, parent=i or None, start_ns=i, duration_ns=1, "
		  "suspended_ns=0, tid=1, pid=1, job=None, origin=\"root\", blocked=False, "
		  "serial=False)");
	ASSERT_EQ(0, stat("in.json", &status));
	ASSERT_EQ(0,
		  command_run(&command,
			      "python3 -c 'import sys; sys.stdout.write(open(\"in.json\").read()"
			      ".replace(sys.argv[1], sys.argv[1][:-1] + \"s\" * %zu + chr(34)))' "
			      "'[\"s\"' | " SHOW("json") "-o out.json -",
			      (size_t)(SHOW_LIMIT - status.st_size) / 1000));
	EXPECT_HAS(command.err, "of the timeline's 1000 rows, to stay within the 256 MiB");
	ASSERT_EQ(0, stat("out.json", &status));
	EXPECT_LE(status.st_size, SHOW_LIMIT);

	record = record_from("python3 -c 'import re; print(re.sub(\"s{9,}\", \"s\", "
			     "open(\"out.json\").read()))' && rm out.json");
	kept = record_length(record, "timeline.spans.kept");
	EXPECT_GT(kept, 900);
	EXPECT_NUMBER(1000 - kept, record, "timeline.spans.dropped");
	EXPECT_NUMBER(1000 - kept, row_with(record, "gaps", "what", "record-size"), "count");
	EXPECT_NUMBER(1000 - kept + 1, record, "timeline.spans.kept.0.1");
	EXPECT_TRUE(record_is_null(record, "timeline.spans.kept.0.2"));
	EXPECT_NUMBER(1000 - kept + 1, record, "timeline.spans.kept.1.2");
}

TEST(keyhogs_formats_keep_as_many_switches_as_spans)
{
	json_object *ring;

	fill_ring("switches", 65540,
		  "dict(tid=1, pid=1, stage=None, left_ns=i, woken_ns=i, back_ns=i, cpu=0, "
		  "slept=False, lock=False, unfinished=False, waker=\"unknown\", waker_tid=None, "
		  "waker_stage=None)");
	ring = record_at(document_from(SHOW("keyhog-v2") "in.json"), "khprof.timeline.switches");
	EXPECT_EQ(65536, record_length(ring, "kept"));
	EXPECT_NUMBER(4, ring, "dropped");
	EXPECT_NUMBER(4, ring, "kept.0.3");
}

TEST_HARNESS_MAIN
