// SPDX-License-Identifier: GPL-2.0
/* Writing KeyHog's formats from records whose figures are chosen here. */
#include <sys/stat.h>

#include "../dump/keyhog.h"

#define KEYHOG_LIMIT (64 << 20)

#define KERNEL(cpu, runqueue, sleep)                                                               \
	"\"kernel\": {\"cpu_ns\": " #cpu ", \"runqueue_ns\": " #runqueue ", \"sleep_ns\": " #sleep \
	", \"io_wait_ns\": 0, \"voluntary_switches\": 0, \"involuntary_switches\": 0, "            \
	"\"migrations\": 0, \"minor_faults\": 0, \"major_faults\": 0, \"read_chars\": 0, "         \
	"\"write_chars\": 0, \"read_syscalls\": 0, \"write_syscalls\": 0, \"read_bytes\": 0, "     \
	"\"write_bytes\": 0, \"cancelled_write_bytes\": 0}"
#define STATE(state, pid, start, wall, cpu)                                   \
	"{\"state\": \"" state "\", \"pid\": " #pid ", \"start_ns\": " #start \
	", \"wall_ns\": " #wall ", " KERNEL(cpu, 0, 0) "}"
#define TASK(tid, pid, calls, busy, kernel)                                               \
	"{\"name\": \"t\", \"tid\": " #tid ", \"pid\": " #pid ", \"span_calls\": " #calls \
	", \"busy_ns\": " #busy ", \"blocked_ns\": 0, " kernel "}"
#define BUCKET(low, high, count) "{\"low\": " #low ", \"high\": " #high ", \"count\": " #count "}"

static json_object *written(void)
{
	return document_from(SHOW("keyhog-v2") "in.json");
}

static const char *transitions_of(json_object *file)
{
	static char text[512];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t i = 0; i < record_length(file, "transitions"); i++) {
		json_object *row = record_row(file, "transitions", i);

		fprintf(out, "%s%s@%s", i ? " " : "", record_string(row, "state"),
			json_object_get_string(record_at(row, "elapsed_ns")));
	}
	fclose(out);
	REQUIRE_EQ(record_length(file, "transitions"), record_length(file, "resource_samples"));
	REQUIRE_EQ(record_length(file, "transitions"), record_length(file, "states") + 1);
	return text;
}

static void begin_with_states(const char *wall_ns, const char *states)
{
	sample_with("", "states", states);
	edit("", "pid", "1");
	edit("", "wall_ns", wall_ns);
}

TEST(a_busy_short_state_has_its_true_share)
{
	json_object *file;

	begin_with_states("3001000", "[" STATE("created", 1, 0, 1000, 1000) "," STATE(
					     "scanning", 1, 1000, 3000000, 2970000) "]");
	file = written();
	EXPECT_STREQ("created@0 scanning@1000 completed@3001000", transitions_of(file));
	EXPECT_NUMBER(99000, file, "states.1.aggregate_cpu_milli_percent");
	EXPECT_NUMBER(2, file, "states.1.cpu_time_ms");
}

TEST(several_processes_make_one_sequence)
{
	json_object *file;

	/* clang-format off */
	begin_with_states("100", "["
		STATE("created", 1, 0, 100, 1) ","
		STATE("scanning", 2, 10, 20, 10) ","
		STATE("verifying", 3, 15, 15, 10) ","
		STATE("reporting", 2, 30, 10, 10) ","
		STATE("resolving", 3, 45, 5, 5) ","
		STATE("scanning", 4, 50, 40, 10) "]");
	/* clang-format on */
	file = written();
	EXPECT_STREQ("created@0 scanning@10 reporting@30 created@40 scanning@50 created@90 "
		     "completed@100",
		     transitions_of(file));
	EXPECT_TRUE(record_is_null(file, "states.3.cpu_time_ms"));
	EXPECT_NUMBER(25000, file, "states.4.aggregate_cpu_milli_percent");
}

TEST(time_after_a_finish_is_no_state)
{
	/* clang-format off */
	begin_with_states("100", "["
		STATE("created", 1, 0, 10, 1) ","
		STATE("scanning", 1, 10, 20, 10) ","
		STATE("failed", 1, 30, 5, 1) ","
		STATE("scanning", 1, 35, 55, 10) ","
		STATE("completed", 1, 90, 10, 1) "]");
	/* clang-format on */
	EXPECT_STREQ("created@0 scanning@10 created@30 scanning@35 completed@90",
		     transitions_of(written()));
}

TEST(an_interval_of_a_live_run_counts_from_its_own_start)
{
	json_object *file;

	begin_with_states("50", "[" STATE("scanning", 1, 1000, 20, 20) "," STATE("reporting", 1,
										 1020, 30, 3) "]");
	edit("", "interval_start_ns", "1000");
	edit("", "status", "\"running\"");
	edit("", "state", "\"reporting\"");
	file = written();
	EXPECT_STREQ("created@0 scanning@0 reporting@20 reporting@50", transitions_of(file));
	EXPECT_TEXT("reporting", file, "status");
	EXPECT_TEXT("reporting", file, "identity.outcome.status");
}

TEST(buckets_fold_to_powers_of_two_and_percentiles_follow)
{
	json_object *row;

	/* clang-format off */
	sample_with("", "stages", "[{\"name\": \"entropy\", \"calls\": 100, \"total_ns\": 9, "
		"\"self_ns\": 9, \"min_ns\": 0, \"max_ns\": 9223372036854775809, "
		KERNEL(9, 0, 0) ", \"histogram\": ["
		BUCKET(0, 0, 50) "," BUCKET(16, 17, 30) "," BUCKET(30, 31, 10) ","
		BUCKET(32, 35, 8) "," BUCKET(9223372036854775808, 10376293541461622783, 2) "]}]");
	/* clang-format on */
	row = record_at(written(), "latency_distributions.0");
	EXPECT_EQ(4, record_length(row, "buckets"));
	EXPECT_NUMBER(16, row, "buckets.1.lower_bound_ns");
	EXPECT_NUMBER(31, row, "buckets.1.upper_bound_ns");
	EXPECT_NUMBER(40, row, "buckets.1.count");
	EXPECT_NUMBER(UINT64_MAX, row, "buckets.3.upper_bound_ns");
	EXPECT_NUMBER(0, row, "p50_ns");
	EXPECT_NUMBER(31, row, "p90_ns");
	EXPECT_NUMBER(63, row, "p95_ns");
	EXPECT_NUMBER(9223372036854775809ULL, row, "p99_ns");
}

TEST(busy_time_is_held_to_what_the_kernel_saw)
{
	json_object *all;

	/* clang-format off */
	sample_with("", "tasks", "["
		TASK(5, 5, 0, 0, KERNEL(1, 0, 0)) ","
		TASK(7, 7, 1, 2300, KERNEL(200, 100, 2000)) ","
		TASK(8, 7, 2, 900, KERNEL(10, null, null)) ","
		TASK(9, 7, 0, 0, KERNEL(1, 0, 0)) "]");
	/* clang-format on */
	all = record_at(written(), "worker_occupancy");
	EXPECT_NUMBER(3, all, "worker_count");
	EXPECT_NUMBER(2, all, "active_worker_count");
	EXPECT_NUMBER(300, all, "workers.0.busy_ns");
	EXPECT_NUMBER(2000, all, "workers.0.blocked_ns");
	EXPECT_NUMBER(900, all, "busiest_busy_ns");
	EXPECT_NUMBER(300, all, "median_busy_ns");
}

TEST(hardware_readings_and_gaps_have_their_reasons)
{
	json_object *file;

	sample_with("", "collectors",
		    "[{\"name\": \"hardware-counters\", \"availability\": \"available\", "
		    "\"detail\": null, \"readings\": {\"cycles\": 900, \"instructions\": 600}},"
		    "{\"name\": \"pressure-thermal\", \"availability\": \"permission-denied\", "
		    "\"detail\": \"no\", \"readings\": {}}]");
	edit("", "timeline", NULL);
	file = written();
	EXPECT_NUMBER(1500, file, "hardware.value.counters.cpi_milli.value");
	EXPECT_TEXT("unavailable", file, "hardware.value.counters.cache_misses.value.reason");
	EXPECT_TEXT("permission-denied", file, "system.value.thermal.throttle_events.value.reason");
	EXPECT_TEXT("collector-disabled", file, "events.availability.reason");
	EXPECT_NUMBER(900, row_with(file, "typed_metrics", "metric_id", "hardware-cycles"),
		      "value");
}

TEST(identity_that_does_not_fit_keeps_the_default)
{
	json_object *identity;

	sample_with(
		"", "identity",
		"{\"scanner_threads\": \"-1\", \"reader_threads\": \"18446744073709551616\", "
		"\"logical_cpus\": \"4294967296\", \"outcome.error_count\": \"3x\", "
		"\"cache_state\": \"Warm\", \"daemon.ready_age_ns\": \"18446744073709551615\"}");
	identity = document_from(SHOW("keyhog-v2") "in.json");
	identity = record_at(identity, "identity");
	EXPECT_NUMBER(0, identity, "scanner_threads_requested");
	EXPECT_NUMBER(0, identity, "host.logical_cpus");
	EXPECT_TEXT("unavailable", identity, "reader_threads_requested.status");
	EXPECT_TEXT("unavailable", identity, "outcome.error_count.status");
	EXPECT_TEXT("unknown", identity, "caches.0.state");
	EXPECT_NUMBER(UINT64_MAX, identity, "daemon.ready_age_ns.value");
}

TEST(keyhogs_keys_win_when_the_file_was_changed)
{
	sample_begin();
	output_of(SHOW("keyhog-v2") "-o out.json in.json && mv out.json in.json");
	edit("identity", "later", "1");
	EXPECT_TRUE(survives("keyhog-v2"));
	EXPECT_TEXT("khprof", record_from(SHOW("json") "in.json"), "keyhog.recorded_by");

	edit("", "wall_time_ns", "12345");
	EXPECT_NUMBER(12345, record_from(SHOW("json") "in.json"), "wall_ns");
	row_with(record_from(SHOW("json") "in.json"), "gaps", "what", "khprof-key");
	EXPECT_TRUE(survives("keyhog-v2"));
}

/* Long texts reach the limit with few rows. */
TEST(a_timeline_is_cut_to_fit_keyhogs_limit)
{
	const uint64_t emitted = 20000;
	json_object *route;
	struct stat status;

	sample_begin();
	output_of("python3 -c 'import json; record = json.load(open(\"in.json\")); "
		  "record[\"timeline\"] = {\"routes\": {\"emitted\": 20000, \"dropped\": 15000, "
		  "\"columns\": [\"sequence\", \"workload\", \"requested\", \"selected\", "
		  "\"completed\", \"recovered_from\"], \"kept\": "
		  "[[i, \"w\" * 7000, \"a\", \"b\", \"b\", None] for i in range(15000, 20000)]}}; "
		  "json.dump(record, open(\"in.json\", \"w\"))'");
	output_of(SHOW("keyhog-v2") "-o out.json in.json && mv out.json in.json");
	ASSERT_EQ(0, stat("in.json", &status));
	EXPECT_LE(status.st_size, KEYHOG_LIMIT);
	route = record_at(sample_load(), "identity.route");
	EXPECT_EQ(4096, record_length(route, "batches"));
	EXPECT_NUMBER(emitted - 4096, route, "dropped_batches");
	EXPECT_NUMBER(emitted - 1, route, "batches.4095.batch_sequence");
}

TEST_HARNESS_MAIN
