/* SPDX-License-Identifier: GPL-2.0 */
/* Recording with --profile heap, and reading the result. */
#ifndef TESTS_DUMP_HEAP_PROFILE_H
#define TESTS_DUMP_HEAP_PROFILE_H

#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "harness.h"

#define RECORD "khprof-dump record -o run.json --profile heap "
#define EXACT RECORD "--heap-sample 1 "
#define SAMPLES "profiles.heap.samples"
#define SNAPSHOTS "profiles.heap.snapshots"
#define SPANS "profiles.heap.spans"

FIXTURE(heap) {
	struct command command;
	json_object *record;
};

FIXTURE_SETUP(heap)
{
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(heap)
{
	json_object_put(self->record);
	command_free(&self->command);
}

#define RUN(...)                                                       \
	do {                                                           \
		json_object_put(self->record);                         \
		self->record = NULL;                                   \
		command_free(&self->command);                          \
		ASSERT_EQ(0, command_run(&self->command, __VA_ARGS__)) \
		TH_LOG("%s", self->command.err);                       \
		self->record = record_read("run.json");                \
	} while (0)

#define EXPECT_HEAP(name, allocations, bytes, frees, live)                        \
	do {                                                                      \
		json_object *stage = record_stage(self->record, name);            \
                                                                                  \
		EXPECT_EQ(allocations, record_number(stage, "heap.allocations")); \
		EXPECT_EQ(bytes, record_number(stage, "heap.allocated_bytes"));   \
		EXPECT_EQ(frees, record_number(stage, "heap.frees"));             \
		EXPECT_EQ(live, record_number(stage, "heap.live_bytes"));         \
	} while (0)

static inline size_t rows(json_object *record, const char *table)
{
	return record_length(record_at(record, table), "rows");
}

/* One value of the table at @path, or NULL for a JSON null. */
static inline json_object *cell(json_object *record, const char *path, size_t row,
				const char *column)
{
	json_object *table = record_at(record, path);
	size_t i = 0;

	while (strcmp(json_object_get_string(record_row(table, "columns", i)), column))
		i++;
	return json_object_array_get_idx(record_row(table, "rows", row), i);
}

static inline uint64_t number(json_object *record, const char *table, size_t row,
			      const char *column)
{
	return json_object_get_uint64(cell(record, table, row, column));
}

static inline bool is_in_stage(json_object *record, const char *table, size_t row,
			       const char *stage)
{
	return !strcmp(json_object_get_string(cell(record, table, row, "stage")) ?: "", stage);
}

static inline json_object *frames_of(json_object *record, size_t sample)
{
	return cell(record, "profiles.stacks", number(record, SAMPLES, sample, "stack"), "frames");
}

static inline bool is_truncated(json_object *record, size_t sample)
{
	return json_object_get_boolean(cell(record, "profiles.stacks",
					    number(record, SAMPLES, sample, "stack"), "truncated"));
}

static inline const char *function_at(json_object *record, size_t sample, size_t depth)
{
	json_object *frame = json_object_array_get_idx(frames_of(record, sample), depth);
	json_object *name = cell(record, "profiles.frames", json_object_get_uint64(frame),
				 "function");

	return name ? json_object_get_string(record_row(record, "profiles.frames.strings",
							json_object_get_uint64(name))) :
		      "";
}

/* Sums the samples in @stage, or "" for none, that @function allocated itself. */
static inline uint64_t estimate(json_object *record, const char *stage, const char *function,
				const char *column)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < rows(record, SAMPLES); i++) {
		if (is_in_stage(record, SAMPLES, i, stage) &&
		    strstr(function_at(record, i, 0), function))
			sum += number(record, SAMPLES, i, column);
	}
	return sum;
}

static inline json_object *gap(json_object *record, const char *what)
{
	return record_find(record, "gaps", "what", what);
}

/* The reason of the gap @what, or "" if there is no such gap. */
static inline const char *why(json_object *record, const char *what)
{
	return gap(record, what) ? record_string(gap(record, what), "reason") : "";
}

/* The name of one of the heap's gaps, or "". */
static inline const char *any_gap(json_object *record)
{
	for (size_t i = 0; i < record_length(record, "gaps"); i++) {
		const char *what = record_string(record_row(record, "gaps", i), "what");

		if (!strncmp(what, "heap-", strlen("heap-")))
			return what;
	}
	return "";
}

#endif /* TESTS_DUMP_HEAP_PROFILE_H */
