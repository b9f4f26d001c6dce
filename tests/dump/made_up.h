/* SPDX-License-Identifier: GPL-2.0 */
/* The sample record with made-up queues, events and collectors, whose figures can be told apart. */
#ifndef KHPROF_TESTS_MADE_UP_H
#define KHPROF_TESTS_MADE_UP_H

#include "sample.h"

#define MIB (1 << 20)
#define ODD_NAME "a\"\\\n\xc2\x9b/"

#define SET_TABLE(table, ...)                                             \
	do {                                                              \
		static __typeof__(*(table).row) rows[] = { __VA_ARGS__ }; \
		(table).row = rows;                                       \
		(table).count = ARRAY_SIZE(rows);                         \
	} while (0)

static inline void make_up_stages(struct khprof_snapshot *snapshot)
{
	SET_TABLE(snapshot->stages,
		  { "source-read", 10, 4000000000, 3000000000, .suspended_ns = 11000,
		    .blocked_calls = 2, .blocked_ns = 12000, .serial_calls = 3, .serial_ns = 13000,
		    .derived_ns = 14000, .bytes = 8 * MIB, .first_start_ns = 500000000,
		    .last_end_ns = 1500000000, .thread_count = 4, .busiest_thread_ns = 15,
		    .heap = { 9, 7, 5 * MIB, 4 * MIB, MIB, 2 * MIB } },
		  { "source-walk", 5, 4500000000, 3000000000 },
		  { "parse", 1, 2000000000, 2000000000 });
	snapshot->stage_buckets.count = 0;
	snapshot->run.row->heap = (struct khprof_heap){ 29, 27, 8 * MIB, 7 * MIB, MIB, 3 * MIB };
	snapshot->run.row->outside_heap = (struct khprof_heap){ 20, 20, 3 * MIB, 3 * MIB, 0, MIB };
	snapshot->states.row->at_start = (struct khprof_resources){ 1, 2, 3, 4, 5 };
	snapshot->states.row->at_end = (struct khprof_resources){ 6, 7, 8, 9, 10 };
	snapshot->tasks.row->span_calls = 31;
	snapshot->tasks.row->busy_ns = 32;
	snapshot->tasks.row->blocked_ns = 33;
}

static inline void make_up_work(struct khprof_snapshot *snapshot)
{
	SET_TABLE(snapshot->queues,
		  { "files", 1, 8, 41, 40, 38, 2, 76000, { 1, 9000, 2000, 5000, 6000, 7000 } });
	SET_TABLE(snapshot->queue_buckets, { 0, 1024, 2047, 38 });
	SET_TABLE(snapshot->caches, { "files", 75, 25 });
	SET_TABLE(snapshot->retries, { "timeout", 6 });
	SET_TABLE(snapshot->indexed,
		  { "by-depth", KHPROF_UNIT_BYTES, 3, { [1] = 2048, [15] = 7 } });
	SET_TABLE(snapshot->event_totals, { "mark", 0, 12, 88 }, { "mark", 1, 4, 0 });
	SET_TABLE(snapshot->backends, { "cpu", 19, 1 });
}

static inline void make_up_timeline(struct khprof_snapshot *snapshot)
{
	struct khprof_summary_row *summary = snapshot->summary.row;

	SET_TABLE(snapshot->events, { ODD_NAME, 1, 15, 16, UINT64_MAX, 17, 18, KHPROF_UNKNOWN });
	SET_TABLE(snapshot->routes, { "", "auto", "gpu", "cpu", "gpu", 17 },
		  { "text", "auto", "cpu", "cpu", "", 18 });
	SET_TABLE(snapshot->spans,
		  { "parse", 1, KHPROF_UNKNOWN, 2, 3, 4, 5, 6, 7, KHPROF_ORIGIN_ROOT,
		    KHPROF_SPAN_SERIAL },
		  { "parse", 2, 1, 2, 3, 0, 5, 6, 7, KHPROF_ORIGIN_DECODED, KHPROF_SPAN_BLOCKED });
	SET_TABLE(snapshot->links, { "files", 1, 2, 3, 4, 5 });
	summary->events_emitted = 16;
	summary->routes_emitted = 19;
	summary->spans_emitted = 1002;
	summary->links_emitted = 38;
	summary->verbosity = 3;
}

static inline void make_up_collectors(struct khprof_snapshot *snapshot)
{
	SET_TABLE(snapshot->collectors, { "hardware-counters", "", KHPROF_AVAILABLE },
		  { "cpu-topology", "", KHPROF_AVAILABLE },
		  { "system-io", "closed to us", KHPROF_PERMISSION_DENIED },
		  { "pressure-thermal", "", KHPROF_AVAILABLE });
	SET_TABLE(snapshot->readings, { "cycles", 0, 2000000 }, { "instructions", 0, 3000000 },
		  { "cache_misses", 0, KHPROF_UNKNOWN }, { "time_coverage_ppm", 0, 750000 },
		  { "thread_coverage_ppm", 0, 1000000 }, { "logical_cpus", 1, 8 },
		  { "physical_cores", 1, 4 }, { "packages", 1, 1 }, { "cpu_quota_milli", 1, 1500 },
		  { "throttled_periods", 1, 2 }, { "throttled_ns", 1, 30000000 },
		  { "cpu_some_avg10_milli", 3, 12000 });
}

/* Enters a scratch directory, and leaves the made-up run there as "saved" and as "in.json". */
static inline void made_up_begin(void)
{
	struct khprof_snapshot *snapshot;

	enter_scratch_directory();
	output_of("cat " SAMPLE_SNAPSHOT " >saved");
	snapshot = snapshot_load("saved");
	make_up_stages(snapshot);
	make_up_work(snapshot);
	make_up_timeline(snapshot);
	make_up_collectors(snapshot);
	REQUIRE_EQ(0, khprof_save(snapshot, "saved"));
	output_of("khprof-dump show --format json -o in.json saved");
}

#endif /* KHPROF_TESTS_MADE_UP_H */
