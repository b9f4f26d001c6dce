/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold of a record that was made without the module, by its source. */
#ifndef KHPROF_TESTS_SOURCES_H
#define KHPROF_TESTS_SOURCES_H

#include <stdio.h>
#include <string.h>

#include "command.h"
#include "kselftest_harness.h"
#include "stock_work.h"

static inline bool has_source(json_object *record, const char *source)
{
	return !strcmp(record_string(record, "source"), source);
}

/* All of a row's time, on a CPU and off one. */
static inline uint64_t time_in(json_object *row)
{
	const bool has_queue = !record_is_null(row, "kernel.runqueue_ns");

	return record_number(row, "kernel.cpu_ns") + record_number(row, "kernel.blocked_ns") +
	       record_number(row, has_queue ? "kernel.runqueue_ns" : "kernel.preempted_ns");
}

static inline void expect_sums(struct __test_metadata *_metadata, json_object *record)
{
	static const char *const figures[] = {
		"cpu_ns",	"preempted_ns",	      "blocked_ns",
		"minor_faults", "voluntary_switches", "major_faults"
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		char member[40];

		snprintf(member, sizeof(member), "kernel.%s", figures[i]);
		EXPECT_EQ(record_number(record_at(record, "totals"), figures[i]),
			  record_sum(record, "stages", member) +
				  record_number(record_at(record, "outside"), figures[i]) +
				  record_number(record_at(record, "unattributed"), figures[i]))
		TH_LOG("%s", figures[i]);
	}
}

/* For a record of "stock_work counts". */
static inline void expect_counts(struct __test_metadata *_metadata, json_object *record)
{
	json_object *touch = record_stage(record, "touch"), *nap = record_stage(record, "nap");

	EXPECT_TRUE(record_is_null(nap, "kernel.sleep_ns"));
	EXPECT_TRUE(record_is_null(nap, "kernel.io_wait_ns"));
	EXPECT_EQ(has_source(record, "tracepoints"), !record_is_null(nap, "kernel.runqueue_ns"));
	EXPECT_STREQ("stock_work", record_string(record, "processes.0.name"));
	EXPECT_LE(FAULTS, record_number(record, "processes.0.kernel.minor_faults"));
	EXPECT_LE(NAPS / 2, record_number(record, "tasks.0.kernel.voluntary_switches"));
	if (has_source(record, "procfs")) {
		EXPECT_TRUE(record_is_null(touch, "kernel.minor_faults"));
		EXPECT_FALSE(record_has(nap, "kernel.blocked_ns"));
		EXPECT_FALSE(record_is_null(record, "tasks.0.kernel.runqueue_ns"));
		EXPECT_TRUE(record_has(record, "tasks.0.kernel.system_ns"));
		return;
	}
	EXPECT_EQ(FAULTS, record_number(touch, "kernel.minor_faults"));
	EXPECT_EQ(0, record_number(touch, "kernel.blocked_ns"));
	/* A thread that is preempted until its timer has fired never blocks. */
	EXPECT_GE(NAPS, record_number(nap, "kernel.voluntary_switches"));
	EXPECT_LE(NAPS, record_number(nap, "kernel.voluntary_switches") +
				record_number(nap, "kernel.involuntary_switches") + NAPS / 10);
	EXPECT_EQ(record_number(nap, "self_ns"), time_in(nap));
	EXPECT_EQ(record_number(record, "tasks.0.wall_ns"), time_in(record_at(record, "tasks.0")));
	expect_sums(_metadata, record);
}

/* The first finding of this kind, which must be there. */
static inline json_object *finding_of(struct __test_metadata *_metadata, json_object *record,
				      const char *kind)
{
	json_object *finding = record_find(record, "findings", "kind", kind);

	ASSERT_NE(NULL, finding)
	TH_LOG("%s", json_object_to_json_string(record_at(record, "findings")));
	return finding;
}

#endif /* KHPROF_TESTS_SOURCES_H */
