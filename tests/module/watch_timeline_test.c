// SPDX-License-Identifier: GPL-2.0
/* khprof-dump watch: which of its outputs carry the timeline. */
#include "live.h"

TEST(lines_have_the_totals_alone_and_files_the_timeline_too)
{
	const uint64_t spans = 3;
	struct khprof_run *run;
	json_object *record;
	uint64_t id;

	begin_afresh("");
	run = run_start_with(KHPROF_TIMELINE, KHPROF_DETAIL_BASIC);
	id = run_id(run);
	for (uint64_t i = 0; i < spans; i++)
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
	khprof_emit(khprof_event_define("mark"), 1);
	run_finish(run);

	record = record_from("khprof-dump watch --run " ID, id);
	EXPECT_EQ(spans, record_number(record_stage(record, "decode"), "calls"));
	EXPECT_EQ(1, record_sum(record, "event_totals", "count"));
	EXPECT_TRUE(record_is_null(record, "timeline.spans"));
	EXPECT_TRUE(record_is_null(record, "timeline.events"));

	record = record_from("khprof-dump watch --dir out --run " ID " && cat out/*-run.json", id);
	EXPECT_EQ(spans, record_length(record, "timeline.spans.kept"));
	EXPECT_EQ(1, record_length(record, "timeline.events.kept"));
}

TEST_HARNESS_MAIN
