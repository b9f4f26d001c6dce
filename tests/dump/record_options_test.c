// SPDX-License-Identifier: GPL-2.0
/* The options of record and attach that choose what a run keeps. */
#include "sample.h"

#define RECORD "khprof-dump record --format json "
/* What "staged everything" emits. */
#define SPANS 16
#define EVENTS 7
#define WORKERS_SPANS 12

static bool ring_is(json_object *record, const char *name, uint64_t emitted, uint64_t kept)
{
	json_object *ring = record_at(record_at(record, "timeline"), name);

	if (record_number(ring, "emitted") == emitted && record_length(ring, "kept") == kept &&
	    record_number(ring, "dropped") == emitted - kept)
		return true;
	fprintf(stderr, "# %s: %s\n", name, json_object_to_json_string(ring));
	return false;
}

TEST(events_are_kept_without_a_timeline)
{
	json_object *record = record_from(RECORD "staged everything");

	EXPECT_TRUE(ring_is(record, "events", EVENTS, EVENTS));
	EXPECT_TRUE(ring_is(record, "routes", 2, 2));
	EXPECT_TRUE(record_is_null(record, "timeline.spans"));
	EXPECT_TRUE(record_is_null(record, "timeline.links"));
}

TEST(timeline_keeps_spans_and_links)
{
	json_object *record = record_from(RECORD "--timeline staged everything");

	EXPECT_TRUE(ring_is(record, "spans", SPANS, SPANS));
	EXPECT_TRUE(ring_is(record, "links", 1, 1));
}

TEST(small_rings_keep_the_newest_and_totals_stay_exact)
{
	/* In a smaller ring, one worker could lap the other in mid-write and lose its own span. */
	json_object *record = record_from(RECORD "--timeline=%d --max-events 4 staged everything",
					  WORKERS_SPANS);

	EXPECT_TRUE(ring_is(record, "spans", SPANS, WORKERS_SPANS));
	EXPECT_TRUE(ring_is(record, "events", EVENTS, 4));
	EXPECT_STREQ("reporting", record_string(record, "timeline.spans.kept.11.0"));
	EXPECT_EQ(SPANS, record_sum(record, "stages", "calls"));
	EXPECT_EQ(EVENTS, record_sum(record, "event_totals", "count"));
}

static const char *hardware_availability(const char *option)
{
	json_object *record = record_from(RECORD "%s true", option);

	return record_string(record_find(record, "collectors", "name", "hardware-counters"),
			     "availability");
}

TEST(hardware_counters_are_tried_only_when_asked_for)
{
	EXPECT_STREQ("disabled", hardware_availability(""));
	EXPECT_STRNE("disabled", hardware_availability("--hardware-counters"));
}

TEST(bad_values_name_the_option_and_its_range)
{
	static const char *const cases[][2] = {
		{ RECORD "--timeline=0 true",
		  "--timeline must be a whole number from 1 to 4194304" },
		{ RECORD "--timeline=4194305 true", "not '4194305'" },
		{ RECORD "--timeline= true", "--timeline must be" },
		{ RECORD "--timeline 500 -- true", "as --timeline=500" },
		{ RECORD "--max-events 1k true",
		  "--max-events must be a whole number from 1 to 1048576" },
		{ RECORD "--max-events", "'--max-events' needs a value" },
		{ RECORD "--hardware-counters=yes true", "'--hardware-counters' takes no value" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(fails_with(cases[i][0], 125, cases[i][1]));
	EXPECT_TRUE(fails_with("khprof-dump attach --timeline=-1 1", 2, "--timeline must be"));
}

TEST_HARNESS_MAIN
