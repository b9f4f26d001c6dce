// SPDX-License-Identifier: GPL-2.0
/* Real runs, written in KeyHog's formats. */
#include "keyhog.h"

#define WORKERS 2
#define WAIT_NS (20 * MILLISECOND)

static void scan(void)
{
	enter_scratch_directory();
	output_of("KHPROF_OUTPUT=run.khprof keyhog_scan; test $? = 1");
}

static json_object *scan_as_v2(void)
{
	scan();
	return document_from(SHOW("keyhog-v2") "run.khprof");
}

static uint64_t typed_metric(json_object *file, const char *id)
{
	return record_number(row_with(file, "typed_metrics", "metric_id", id), "value");
}

TEST(own_names_stay_under_the_new_key_and_come_back)
{
	json_object *file = scan_as_v2(), *record = record_from(SHOW("json") "run.khprof");

	record_stage(record, "own-stage");
	EXPECT_TRUE(json_object_equal(
		record, record_from(SHOW("keyhog-v2") "run.khprof | " SHOW("json") "-")));
	EXPECT_TRUE(json_object_equal(
		record, record_from(SHOW("keyhog-v1") "run.khprof | " SHOW("json") "-")));
	json_object_object_del(file, "khprof");
	EXPECT_LACKS(json_object_to_json_string(file), "own-");
}

TEST(stages_that_the_format_lacks_are_named_on_stderr)
{
	scan();
	EXPECT_STREQ(
		"khprof-dump: keyhog-v1 cannot hold these stages, which are only under its key "
		"\"khprof\": own-stage\n",
		output_of(SHOW("keyhog-v1") "run.khprof 2>&1 >/dev/null"));
	EXPECT_HAS(output_of(SHOW("keyhog-v2") "-o out run.khprof 2>&1"), ": own-stage\n");
}

TEST(a_run_under_record_has_the_phases_of_keyhogs_own)
{
	json_object *file =
		document_from("khprof-dump record --format keyhog-v1 -- keyhog_scan; test $? = 1");

	ASSERT_EQ(3, record_length(file, "states"));
	EXPECT_TEXT("reporting", file, "states.2.state");
	EXPECT_TEXT("completed", file, "transitions.3.state");
}

TEST(a_run_is_compared_with_a_baseline_of_keyhogs)
{
	json_object *file = scan_as_v2(), *result;

	/* KeyHog's own file has no key "khprof", and says more of the run than this program does. */
	json_object_object_del(file, "khprof");
	sample_store(file);
	edit("identity.detectors", "corpus_digest", "\"abc\"");
	edit("identity.outcome", "exit_code", "{\"status\": \"recorded\", \"value\": 1}");
	edit("identity.daemon", "state", "\"off\"");
	output_of("khprof-dump show --format json run.khprof | sed 's/own-spelling/off/; "
		  "s/git, files,git/files,git/' >run.json");
	result = document_from("khprof-dump compare --format json in.json run.json");
	EXPECT_NUMBER(0, row_with(result, "stages", "name", "decode"), "total_ns.delta");
	EXPECT_FALSE(record_flag(
		row_with(result, "differences", "what", "identity.detector_digest"), "blocking"));
	EXPECT_HAS(output_of("khprof-dump compare in.json run.json"), "keyhog-profile's");

	edit("identity", "scanner_threads_requested", "16");
	result = document_from("khprof-dump compare --format json in.json run.json; test $? = 3");
	EXPECT_TEXT("identity.scanner_threads", result, "differences.0.what");
}

TEST(measurements_are_in_keyhogs_keys)
{
	json_object *file = scan_as_v2(), *own = record_at(file, "khprof");
	json_object *decode = row_with(file, "stages", "stage", "decode");

	EXPECT_EQ(3, record_length(file, "stages"));
	EXPECT_NUMBER(WORKERS, decode, "calls");
	EXPECT_NUMBER(record_number(record_stage(own, "decode"), "derived_ns"), decode,
		      "attributed_ns");
	EXPECT_NUMBER(1000, row_with(file, "stage_concurrency", "metric_id", "decode"), "bytes");
	EXPECT_EQ(5000, typed_metric(file, "input-bytes"));
	EXPECT_EQ(0, typed_metric(file, "gpu-resident-bytes"));
	EXPECT_EQ(WORKERS * 370, typed_metric(file, "allocation-bytes"));
	EXPECT_EQ(record_number(own, "totals.minor_faults"), typed_metric(file, "minor-faults"));
	EXPECT_NUMBER(record_number(own, "totals.voluntary_switches"), file,
		      "hardware.value.scheduler.voluntary_context_switches.value.value");
	EXPECT_TEXT("collector-disabled", file, "hardware.value.counters.cycles.value.reason");
	EXPECT_NUMBER(1, file, "queue_depths.0.high_water");
	EXPECT_NUMBER(333333, file, "caches.0.hit_rate_ppm");
	EXPECT_TEXT("locked", file, "retries.0.cause");
	EXPECT_NUMBER(11, file, "indexed_counters.0.slots.2");
	EXPECT_NUMBER(1, file, "indexed_counters.1.dropped_out_of_range");
	EXPECT_EQ(8, record_length(file, "collectors"));
	EXPECT_EQ(35, record_length(file, "system.value.allocation.stages"));
	EXPECT_NUMBER(WORKERS * 300, file, "system.value.allocation.stages.16.allocated_bytes");
	EXPECT_NUMBER(WORKERS * 70, file, "system.value.allocation.stages.34.allocated_bytes");
	EXPECT_NUMBER(1, file, "system.value.network.retry_annotations");
	EXPECT_NUMBER(200, file, "system.value.decode.expansion_ratio_milli.value");
}

TEST(a_wait_nested_in_a_span_is_blocked)
{
	json_object *file = scan_as_v2(), *workers = record_at(file, "worker_occupancy");
	json_object *outer = row_with(file, "stages", "stage", "backend-dispatch");

	EXPECT_NUMBER(WORKERS, workers, "active_worker_count");
	EXPECT_LE(AT_LEAST(WORKERS * WAIT_NS), record_number(workers, "blocked_ns"));
	EXPECT_LE(record_number(workers, "busy_ns") + AT_LEAST(WORKERS * WAIT_NS),
		  record_number(outer, "elapsed_ns"));
	EXPECT_NUMBER(WORKERS, file, "blocked_waits.0.calls");
}

TEST(spans_under_an_own_stage_go_to_its_parent)
{
	json_object *events = record_at(scan_as_v2(), "events");
	json_object *decode = row_with(events, "spans", "metric_id", "decode");
	json_object *parent = record_row(events, "spans",
					 record_number(decode, "parent_span_id.value") - 1);

	EXPECT_EQ(WORKERS * 3, record_length(events, "spans"));
	EXPECT_NUMBER(WORKERS * 3, events, "spans.5.span_id");
	EXPECT_TEXT("backend-dispatch", parent, "metric_id");
	EXPECT_NUMBER(record_number(decode, "thread_id"), parent, "thread_id");
	EXPECT_LE(record_number(parent, "exclusive_ns") + AT_LEAST(WAIT_NS),
		  record_number(parent, "inclusive_ns"));
	EXPECT_TEXT("decoded", decode, "work_origin");
	EXPECT_NUMBER(77, decode, "task_id.value");
	EXPECT_EQ(3, record_length(events, "point_events"));
	EXPECT_TEXT("retry-attempt", events, "annotations.0.annotation_id");
	EXPECT_NUMBER(0, events, "dropped_events");
}

TEST(identity_set_late_is_in_both_formats)
{
	json_object *v2 = record_at(scan_as_v2(), "identity");
	json_object *v1 = document_from(SHOW("keyhog-v1") "run.khprof");

	EXPECT_TEXT("1.2.3", v2, "build.binary_version");
	EXPECT_TEXT("abc", v2, "build.source_revision.value");
	EXPECT_TEXT("cold", row_with(v2, "caches", "layer", "merkle"), "state");
	EXPECT_TEXT("partial", v2, "outcome.coverage");
	EXPECT_TEXT("off", v2, "daemon.state");
	EXPECT_TEXT("unavailable", v2, "reader_threads_requested.status");
	EXPECT_TEXT("small", v2, "workload.size_bucket.value");
	EXPECT_TEXT("medium", v2, "workload.fanout_bucket.value");
	EXPECT_TEXT("autoroute", v2, "route.request_mode");
	EXPECT_TEXT("mixed", v2, "route.completed_backend.value");
	EXPECT_TEXT("gpu", v2, "route.batches.1.recovered_from_backend.value");
	EXPECT_TEXT("files,git", v1, "identity.source_kind");
	EXPECT_TEXT("warm", v1, "identity.cache_state");
	EXPECT_NUMBER(2, v1, "identity.scanner_threads");
	EXPECT_NUMBER(17, v1, "input_units");
	EXPECT_NUMBER(900, v1, "workload.container_bytes");
	EXPECT_TRUE(record_is_null(v1, "workload.expanded_payload_bytes"));
}

TEST(record_prints_the_format)
{
	json_object *file = document_from("khprof-dump record --format keyhog-v2 -- "
					  "sh -c 'keyhog_scan; keyhog_scan; exit 3'; test $? = 3");
	size_t scans = 0;

	for (size_t i = 0; i < record_length(file, "states"); i++)
		scans += !strcmp("scanning", record_string(record_row(file, "states", i), "state"));
	EXPECT_EQ(2, scans);
	EXPECT_NUMBER(3, file, "identity.outcome.exit_code.value");
	EXPECT_NUMBER(2 * WORKERS, row_with(file, "stages", "stage", "decode"), "calls");
}

TEST_HARNESS_MAIN
