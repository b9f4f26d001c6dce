// SPDX-License-Identifier: GPL-2.0
/* Reading KeyHog's formats, and getting the same values back. */
#include "../dump/keyhog.h"

#define V1 "keyhog-v1"
#define V2 "keyhog-v2"
#define FIXTURE_FILE(format) "\"$KHPROF_FIXTURES/" format ".json\""

static void begin(const char *format)
{
	char line[128];

	enter_scratch_directory();
	snprintf(line, sizeof(line), "cat " FIXTURE_FILE("%s") " >in.json", format);
	output_of(line);
}

static json_object *model(void)
{
	return record_from(SHOW("json") "in.json");
}

static bool refused(const char *format, const char *path, const char *key, const char *text,
		    const char *cause)
{
	begin(format);
	edit(path, key, text);
	return fails_with("khprof-dump show --all in.json", 2, cause);
}

FIXTURE_OF_VARIANTS(either)
{
	const char *format;
};

FIXTURE_VARIANT_ADD(either, v1){ V1 };
FIXTURE_VARIANT_ADD(either, v2){ V2 };

TEST_F(either, fills_the_model)
{
	json_object *record;

	begin(variant->format);
	record = model();
	EXPECT_TEXT("2030-03-17T17:46:40.123456Z", record, "started_at");
	EXPECT_NUMBER(4242, record, "pid");
	EXPECT_NUMBER(100 * MILLISECOND, record, "wall_ns");
	EXPECT_TEXT("9.8.7", record, "identity.binary_version");
	EXPECT_TEXT("files", record, "identity.source_kind");
	EXPECT_TEXT("cold", record, "identity.cache_state");
	EXPECT_NUMBER(7000, record_stage(record, "source-read"), "total_ns");
	EXPECT_NUMBER(900, record_stage(record, "decode"), "derived_ns");
	EXPECT_NUMBER(400, record_stage(record, "decode"), "heap.allocated_bytes");
	EXPECT_NUMBER(500, record, "outside_heap.allocated_bytes");
	EXPECT_NUMBER(800, record, "heap.freed_bytes");
	EXPECT_NUMBER(10 * MILLISECOND, record, "states.1.start_ns");
	EXPECT_NUMBER(120 * MILLISECOND, record, "states.1.kernel.cpu_ns");
	EXPECT_NUMBER(3, record, "states.1.at_end.thread_count");
	EXPECT_NUMBER(80 * MILLISECOND, record, "state_totals.1.wall_ns");
	EXPECT_NUMBER(130 * MILLISECOND, record, "totals.cpu_ns");
	EXPECT_NUMBER(321, record, "totals.minor_faults");
	EXPECT_NUMBER(3500000, record, "peak_resident_bytes");
	EXPECT_NUMBER(5000, record, "counters.input-bytes");
	EXPECT_NUMBER(4000, record, "counters.backend-dispatched-bytes");
	EXPECT_NUMBER(2, record, "collectors.4.readings.physical_cores");
	EXPECT_TEXT("not allowed", record, "collectors.7.detail");
	EXPECT_NUMBER(4242, row_with(record, "tasks", "name", "thread"), "tid");
}

TEST_F(either, one_threads_figures_are_not_the_runs)
{
	json_object *record;

	begin(variant->format);
	record = model();
	EXPECT_TRUE(record_is_null(record, "totals.voluntary_switches"));
	EXPECT_TRUE(record_is_null(record, "totals.runqueue_ns"));
	EXPECT_FALSE(record_has(record, "collectors.1.readings.cycles"));
	EXPECT_TRUE(record_is_null(record, "stages.0.self_ns"));
	EXPECT_HAS(record_string(row_with(record, "gaps", "what", "waits"), "reason"), "thread");
}

/* Makes the v2 fixture keep all its spans. The last is on another thread, and overlaps the first. */
static void keep_every_span(void)
{
	json_object *document, *span = NULL;

	begin(V2);
	document = sample_load();
	REQUIRE_EQ(0, json_object_deep_copy(record_at(document, "events.spans.0"), &span, NULL));
	json_object_array_add(record_at(document, "events.spans"), span);
	sample_store(document);
	edit("events.spans.2", "span_id", "3");
	edit("events.spans.2", "start_ns", "11001000");
	edit("events.spans.2", "inclusive_ns", "39999000");
	edit("events.spans.2", "exclusive_ns", "2000");
	edit("events", "dropped_span_events", "0");
}

TEST(exclusive_times_are_self_times_and_the_rest_is_outside)
{
	keep_every_span();
	EXPECT_NUMBER(4100 + 2000, record_stage(model(), "source-read"), "self_ns");
	EXPECT_NUMBER(900, record_stage(model(), "decode"), "self_ns");
	EXPECT_HAS(output_of("khprof-dump show in.json"),
		   "60% of the wall time (60.0 ms of 100 ms) is outside every span");
	EXPECT_TRUE(survives(V2));
}

TEST(self_times_need_every_span)
{
	static const char *const losses[][2] = { { "events", "dropped_span_events" },
						 { "stages.0", "calls" } };

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		keep_every_span();
		edit(losses[i][0], losses[i][1], "3");
		EXPECT_TRUE(record_is_null(record_stage(model(), "decode"), "self_ns"));
		row_with(model(), "gaps", "what", "self-time");
		EXPECT_EQ(NULL, record_find(model(), "gaps", "what", "outside-spans"));
	}
}

TEST_F(either, survives_and_is_not_kept_as_a_copy)
{
	const char *residue;

	begin(variant->format);
	EXPECT_TRUE(survives(variant->format));
	residue = json_object_to_json_string(record_at(model(), "keyhog"));
	EXPECT_LACKS(residue, "attributed_ns");
	EXPECT_LACKS(residue, "resident_start_bytes");
	EXPECT_LACKS(residue, "9000000");
}

TEST_F(either, report_and_series_show_it)
{
	begin(variant->format);
	edit("stages.1", "stage", "\"odd\\u001b\\\"stage\"");
	EXPECT_HAS(output_of("khprof-dump show --all in.json"), "source-read");
	EXPECT_TRUE(is_inert(output_of("khprof-dump show --all in.json")));
	EXPECT_HAS(output_of(SHOW("prometheus") "in.json"), "stage=\"source-read\"");
}

TEST_F(either, unknown_keys_and_odd_values_survive)
{
	begin(variant->format);
	edit("", "later", "{\"z\": [null, 1.50, -3], \"a\": \"\\u00e9\"}");
	edit("system.value.faults.minor_faults.value", "note", "null");
	edit("stages.0", "calls", "18446744073709551615");
	edit("stages.1", "stage", "\"source-read\"");
	edit("stages.1", "version", NULL);
	edit("transitions.1", "state", "\"dreaming\"");
	edit("states.1", "state", "\"dreaming\"");
	edit("collectors.0", "availability", "\"resting\"");
	edit("", "hardware", NULL);
	EXPECT_HAS(record_string(model(), "collectors.0.detail"), "does not know");
	EXPECT_TRUE(survives(variant->format));
	EXPECT_EQ(1, record_length(model(), "stages"));
	EXPECT_NUMBER(1, row_with(model(), "gaps", "what", "state-rows"), "count");
}

TEST_F(either, the_deepest_unknown_key_survives)
{
	char text[2 * 63 + 1] = "";
	json_object *document;

	memset(text, '[', 63);
	memset(text + 63, ']', 63);
	begin(variant->format);
	document = sample_load();
	sample_set(document, "", "deep", text);
	sample_store(document);
	EXPECT_TRUE(survives(variant->format));
}

TEST_F(either, key_order_and_spacing_do_not_matter)
{
	begin(variant->format);
	output_of("python3 -c 'import json; print(json.dumps(json.load(open(\"in.json\")), "
		  "sort_keys=True))' | gzip >other");
	EXPECT_STREQ(output_of(SHOW("json") "in.json"), output_of(SHOW("json") "other"));
}

TEST_F(either, a_wrong_shape_is_refused_by_its_path)
{
	static const char *const cases[][4] = {
		{ "stages.1", "calls", NULL, "in.json: stages[1].calls is missing" },
		{ "stages.0", "calls", "null", "stages[0].calls is null" },
		{ "stages.0", "calls", "\"1\"", "stages[0].calls is a string" },
		{ "stages.0", "calls", "1.0", "stages[0].calls must be a whole number" },
		{ "stages.0", "calls", "-1", "stages[0].calls is out of range" },
		{ "", "wall_time_ns", "18446744073709551616", "wall_time_ns is out of range" },
		{ "stages.0", "version", "65536", "stages[0].version is out of range" },
		{ "hardware.value.topology", "logical_cpus", "4294967296",
		  "hardware.value.topology.logical_cpus is out of range" },
		{ "", "states", "{}", "states is an object, but must be an array" },
		{ "", "transitions", "[null]", "transitions[0] is null" },
		{ "", "status", "\"fine\"", "status has the unknown value \"fine\"" },
		{ "", "system", "{\"status\": \"recorded\"}", "system.value is missing" },
		{ "", "system", "{\"status\": \"maybe\"}", "system.status has the unknown value" },
		{ "system.value.io.read_bytes", "source", NULL, "io.read_bytes.source is missing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(refused(variant->format, cases[i][0], cases[i][1], cases[i][2],
				    cases[i][3]));
}

TEST(v2_fills_the_rest_of_the_model)
{
	json_object *record, *stage;

	begin(V2);
	record = model();
	stage = record_stage(record, "source-read");
	EXPECT_NUMBER(2047, stage, "p50_ns");
	EXPECT_NUMBER(4096, stage, "histogram.1.low");
	EXPECT_NUMBER(2000, stage, "blocked_ns");
	EXPECT_NUMBER(5000, stage, "serial_ns");
	EXPECT_NUMBER(1, record, "exit.code");
	EXPECT_TEXT("rev",
		    json_object_object_get(record_at(record, "identity"), "build.source_revision"),
		    "");
	EXPECT_NUMBER(UINT64_MAX, record, "counters.gpu-kernel-ns");
	EXPECT_TEXT("nanoseconds", record, "metrics.gpu-kernel-ns.unit");
	EXPECT_TEXT("gauge", record, "metrics.gpu-resident-bytes.kind");
	EXPECT_NUMBER(4, record, "queues.0.high_water");
	EXPECT_NUMBER(3, record, "caches.0.hits");
	EXPECT_NUMBER(2, record, "retries.0.attempts");
	EXPECT_NUMBER(900, record, "indexed_counters.0.slots.1");
	EXPECT_NUMBER(5000, record, "tasks.0.busy_ns");
	EXPECT_NUMBER(1, record, "backends.0.recovered");
	EXPECT_NUMBER(1, row_with(record, "event_totals", "name", "gpu-fault"), "count");
	EXPECT_TEXT("decode-depth", record, "timeline.events.kept.0.0");
	EXPECT_NUMBER(3, record, "timeline.spans.emitted");
	EXPECT_NUMBER(1, record, "timeline.spans.kept.1.2");
	EXPECT_TEXT("source-read", record, "findings.0.stage");
	EXPECT_HAS(output_of("khprof-dump show --all in.json"), "reading takes longest");
}

TEST(newer_versions_are_refused_and_later_minors_read)
{
	EXPECT_TRUE(refused(V1, "", "version", "4", "version 4 is newer"));
	EXPECT_TRUE(refused(V1, "", "schema", "\"keyhog-profile-v3\"", "newer version"));
	EXPECT_TRUE(refused(V2, "envelope.schema_version", "major", "3", "major 3 is newer"));
	EXPECT_TRUE(refused(V2, "envelope.schema_version", "major", "1", "major 1 is older"));
	EXPECT_TRUE(
		refused(V2, "insight.findings.0", "severity", "256", "severity is out of range"));
	EXPECT_TRUE(refused(V2, "events", "version", NULL, "events.version is missing"));

	begin(V2);
	edit("envelope.schema_version", "minor", "99");
	edit("stages.1", "stage", "\"later-stage\"");
	EXPECT_NUMBER(900, record_stage(model(), "later-stage"), "total_ns");
	EXPECT_TRUE(survives(V2));
	/* In v1, the unknown stage's name must not keep KeyHog from reading the file. */
	EXPECT_EQ(1, record_length(document_from(SHOW(V1) "in.json"), "stages"));
	record_stage(record_from(SHOW(V1) "in.json | " SHOW("json") "-"), "later-stage");
}

TEST(a_file_with_only_the_required_keys_is_read)
{
	static const char *const optional[] = { "version",    "workload", "states",
						"collectors", "hardware", "system" };

	begin(V1);
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		edit("", optional[i], NULL);
	edit("identity", "run_id", "\"any text\"");
	EXPECT_NUMBER(120 * MILLISECOND, model(), "states.1.kernel.cpu_ns");
	row_with(model(), "gaps", "what", "start");
	EXPECT_TRUE(survives(V1));
	edit("", "transitions", "[]");
	edit("", "resources", "{\"start\": {}, \"finish\": {}}");
	EXPECT_TRUE(record_is_null(model(), "totals.cpu_ns"));
	EXPECT_TRUE(survives(V1));
}

TEST(the_formats_convert_to_each_other)
{
	json_object *v1 = document_from("cat " FIXTURE_FILE(V1));
	json_object *v2 = document_from(SHOW(V2) FIXTURE_FILE(V1));

	EXPECT_TRUE(json_object_equal(v1, document_from(SHOW(V1) FIXTURE_FILE(V2))));
	EXPECT_TRUE(
		json_object_equal(v1, document_from(SHOW(V2) FIXTURE_FILE(V1) " | " SHOW(V1) "-")));
	EXPECT_TEXT("legacy-v1", v2, "identity.route.request_mode");
	EXPECT_TEXT("legacy-aggregate", v2, "identity.caches.0.layer");
	EXPECT_TEXT("unknown", v2, "identity.outcome.coverage");
	EXPECT_TEXT("unavailable", v2, "identity.workload.container_bytes.reason");
	EXPECT_TEXT("legacy-v1-not-recorded", v2, "identity.config.preset.reason");
	EXPECT_TEXT("legacy-v1-not-recorded", v2, "events.availability.reason");
	EXPECT_NUMBER(3, v2, "events.version");
}

TEST(what_is_written_comes_from_the_model)
{
	begin(V2);
	output_of(SHOW("json") "-o out.json in.json && mv out.json in.json");
	edit("stages.1", "calls", "55");
	EXPECT_NUMBER(55, document_from(SHOW(V2) "in.json"), "stages.1.calls");
}

TEST(a_residue_that_does_not_fit_is_left_out_with_a_message)
{
	static const char *const changes[] = {
		"7",
		"[{\"path\": [\"stages\", 9], \"value\": 1}]",
		"[{\"path\": [\"stages\"], \"value\": 1}]",
		"[{\"path\": [\"identity\"]}]",
	};

	begin(V2);
	output_of(SHOW("json") "-o out.json in.json && mv out.json in.json");
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		edit("keyhog", "changes", changes[i]);
		EXPECT_NUMBER(2, document_from(SHOW(V1) "in.json 2>errors"), "stages.0.calls");
		EXPECT_HAS(file_read("errors", NULL), "\"keyhog\" does not fit");
	}
}

TEST_HARNESS_MAIN
