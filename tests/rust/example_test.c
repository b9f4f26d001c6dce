// SPDX-License-Identifier: GPL-2.0
/* The record of the Rust example, whose work on rayon's and tokio's threads is known exactly. */
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

#include "harness.h"

#define FILES 12
#define FILE_BYTES 10000
/* Three files have each token. */
#define TOKENS (FILES / 3)

static void make_files(void)
{
	char text[FILE_BYTES], path[32];

	enter_scratch_directory();
	REQUIRE_EQ(0, mkdir("files", 0700));
	for (int i = 0; i < FILES; i++) {
		memset(text, '.', sizeof(text));
		sprintf(text + 5000, "TOKEN=%s%04d", i < 6 ? "LIVE" : "DEAD", i / 3);
		sprintf(path, "files/%d", i);
		file_write(path, text, sizeof(text));
	}
}

/* The example is beside this program. */
static json_object *record_example(void)
{
	char self[PATH_MAX];
	struct command command;

	REQUIRE(realpath("/proc/self/exe", self));
	make_files();
	command_run(&command, "KHPROF_OUTPUT=run.khprof '%s/khprof-example' files", dirname(self));
	if (command.status ||
	    strcmp(command.out, "12 tokens, 2 live\nthe request scanned 120000 bytes\n"))
		FAIL("the example gave %d: %s%s", command.status, command.out, command.err);
	command_free(&command);
	return record_from("khprof-dump show --format json run.khprof");
}

struct expected {
	const char *table; /* or NULL, for a path from the top */
	const char *name;
	const char *path;
	uint64_t value;
};

/* Prints each figure that is wrong. */
static bool record_matches(json_object *record, const struct expected *figures, size_t count)
{
	bool matches = true;

	for (const struct expected *it = figures; it < figures + count; it++) {
		json_object *row = it->table ? record_find(record, it->table, "name", it->name) :
					       record;

		if (!row)
			FAIL("%s has no %s", it->table, it->name);
		if (record_number(row, it->path) == it->value)
			continue;
		fprintf(stderr, "# %s %s is %ju, not %ju\n", it->table ? it->name : "the run's",
			it->path, (uintmax_t)record_number(row, it->path), (uintmax_t)it->value);
		matches = false;
	}
	return matches;
}

TEST(each_stage_gets_exactly_its_calls_reads_faults_and_sleeps)
{
	static const struct expected figures[] = {
		{ "stages", "source-walk", "calls", 1 },
		{ "stages", "source-walk", "serial_calls", 1 },
		{ "stages", "scanner-queue-wait", "blocked_calls", 1 },
		/*
		 * The workers make these reads in this stage's context, with no span of their own.
		 */
		{ "stages", "backend-dispatch", "calls", 1 },
		{ "stages", "backend-dispatch", "kernel.read_syscalls", FILES },
		{ "stages", "backend-dispatch", "kernel.read_chars", FILES * 4UL },
		{ "stages", "source-read", "calls", FILES },
		{ "stages", "source-read", "bytes", FILES * 1UL * FILE_BYTES },
		{ "stages", "source-read", "kernel.read_syscalls", FILES * 4UL },
		{ "stages", "source-read", "kernel.read_chars", FILES * 1UL * FILE_BYTES },
		{ "stages", "preprocess", "calls", FILES },
		{ "stages", "preprocess", "kernel.minor_faults", FILES * 16UL },
		{ "stages", "preprocess", "kernel.read_syscalls", 0 },
		{ "stages", "throttle", "calls", FILES },
		{ "stages", "throttle", "kernel.voluntary_switches", FILES * 3UL },
		{ "stages", "throttle", "kernel.minor_faults", 0 },
		{ "stages", "decode", "calls", FILES },
		{ "stages", "decode", "heap.allocations", FILES },
		{ "stages", "decode", "heap.allocated_bytes", FILES * 1UL * FILE_BYTES },
		{ "stages", "decode", "heap.frees", FILES },
		{ "stages", "decode", "heap.live_bytes", 0 },
		{ "stages", "hot-patterns", "calls", FILES },
		/* Each future reads once before it is suspended, and once after. */
		{ "stages", "live-verification", "calls", TOKENS },
		{ "stages", "live-verification", "kernel.read_syscalls", TOKENS * 2UL },
		{ "stages", "live-verification", "kernel.read_chars", TOKENS * 200UL },
		{ "stages", "silent-service", "calls", 1 },
	};
	json_object *record = record_example();

	EXPECT_STREQ("module", record_string(record, "mode"));
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_TRUE(record_matches(record, figures, ARRAY_SIZE(figures)));
	EXPECT_GT(record_number(record_stage(record, "live-verification"), "suspended_ns"), 0);
	EXPECT_GT(record_number(record_stage(record, "decode"), "derived_ns"), 0);
	EXPECT_EQ(0, record_number(record_stage(record, "hot-patterns"), "derived_ns"));
	json_object_put(record);
}

TEST(what_the_program_records_arrives_whole)
{
	static const struct expected figures[] = {
		{ NULL, NULL, "counters.input-units", FILES },
		{ NULL, NULL, "counters.tokens", FILES },
		{ NULL, NULL, "metrics.file-size.count", FILES },
		{ NULL, NULL, "metrics.file-size.max", FILE_BYTES },
		{ NULL, NULL, "metrics.retained-buffer-bytes.max", FILE_BYTES },
		{ NULL, NULL, "retries.0.attempts", TOKENS },
		{ "queues", "scanner-work", "enqueues", FILES },
		{ "queues", "scanner-work", "links", FILES },
		{ "queues", "scanner-work", "depth", 0 },
		{ "queues", "result-merge", "dequeues", FILES },
		{ "queues", "result-merge", "links", 0 },
		{ "queues", "live-verification", "links", TOKENS },
		{ "caches", "verifier-result", "hits", FILES - TOKENS },
		{ "caches", "verifier-result", "misses", TOKENS },
		{ "indexed_counters", "decoder-subchunks-emitted", "slots.2", FILES },
		{ "event_totals", "decode-depth", "count", FILES },
		{ "event_totals", "coverage-gap", "count", 1 },
		{ "event_totals", "backend-recovered", "count", 1 },
		{ "event_totals", "detailed-diagnostic", "sampled_out", TOKENS - 2 },
		{ "backends", "cpu", "batches", 1 },
	};
	json_object *record = record_example();

	EXPECT_TRUE(record_matches(record, figures, ARRAY_SIZE(figures)));
	EXPECT_STREQ("filesystem", record_string(record, "identity.source_kind"));
	EXPECT_STREQ("rate-limited", record_string(record, "retries.0.cause"));
	EXPECT_GT(record_number(record, "counters.decode-extract-ns"), 0);
	json_object_put(record);
}

TEST_HARNESS_MAIN
