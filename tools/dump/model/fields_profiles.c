// SPDX-License-Identifier: MIT
/* The profiles and the labelled stages. As in fields.c, the schema and the docs follow. */
#include "model/fields.h"

/* An object has one set of columns, so each table gets an object to itself. */
#define TABLE_OF(item, ...)                          \
	static const struct field item##_table[] = { \
		{ .key = "rows",                     \
		  .type = FIELD_TABLE,               \
		  .fields = item##_fields,           \
		  .row_size = sizeof(struct item),   \
		  __VA_ARGS__ },                     \
		{ 0 },                               \
	}
#define WITHIN(outer, kind, member) AS(#member, kind, outer.member)
#define LABELS(member)                                                                       \
	AS("labels", MAP, member), .fields = label_fields, .row_size = sizeof(struct label), \
				   .bare = true
#define SITE_FIELDS                                                     \
	{ WITHIN(site, TEXT_OR_NULL, stage) }, { LABELS(site.labels) }, \
		{ WITHIN(site, FIGURE, stack) },                        \
	{                                                               \
		WITHIN(site, FLAG, overflow)                            \
	}
#define EXTENT_FIELDS                                                             \
	{ WITHIN(extent, FIGURE, start_ns) }, { WITHIN(extent, FIGURE, end_ns) }, \
	{                                                                         \
		WITHIN(extent, FIGURE, event_total)                               \
	}

static const struct field number_fields[] = {
	{ .key = "value", .type = FIELD_NUMBER },
	{ 0 },
};

#define ROW struct label
static const struct field label_fields[] = {
	{ IS(TEXT, value) },
	{ 0 },
};
#undef ROW

#define ROW struct labelled_stage
const struct field labelled_stage_fields[] = {
	{ IS(TEXT, stage) },
	{ LABELS(labels) },
	{ IS(FIGURE, calls) },
	{ IS(FIGURE, total_ns) },
	{ 0 },
};
#undef ROW

#define ROW struct code_module
static const struct field code_module_fields[] = {
	{ IS(TEXT, path) },
	{ IS(TEXT_OR_NULL, build_id) },
	{ 0 },
};
#undef ROW
TABLE_OF(code_module);

#define ROW struct frame
static const struct field frame_fields[] = {
	{ IS(FIGURE, module) },
	{ IS(NUMBER, address) },
	{ IS(TEXT_OR_NULL, function), .pooled = true },
	{ IS(TEXT_OR_NULL, file), .pooled = true },
	{ IS(FIGURE, line) },
	{ IS(FLAG, inlined) },
	{ 0 },
};
#undef ROW
TABLE_OF(frame, .pooled = true);

#define ROW struct stack
static const struct field stack_fields[] = {
	{ ROWS(ARRAY, frames, number_fields), .bare = true },
	{ IS(FLAG, truncated) },
	{ 0 },
};
#undef ROW
TABLE_OF(stack);

#define ROW struct stack_sample
static const struct field stack_sample_fields[] = {
	SITE_FIELDS, { IS(TEXT_OR_NULL, thread) }, { IS(FIGURE, count) }, { IS(FIGURE, weight_ns) },
	{ 0 },
};
#undef ROW
TABLE_OF(stack_sample);

static const char *const disruption_names[] = {
	[DISRUPTION_LOST] = "lost",
	[DISRUPTION_THROTTLE] = "throttle",
	[DISRUPTION_UNTHROTTLE] = "unthrottle",
	NULL,
};

#define ROW struct disruption
static const struct field disruption_fields[] = {
	{ CHOICE(kind, disruption_names) },
	{ IS(FIGURE, time_ns) },
	{ IS(FIGURE, id) },
	{ IS(FIGURE, stream_id) },
	{ IS(FIGURE, pid) },
	{ IS(FIGURE, tid) },
	{ IS(FIGURE, cpu) },
	{ IS(FIGURE, lost) },
	{ 0 },
};
#undef ROW
TABLE_OF(disruption);

#define ROW struct stack_profile
static const struct field stack_profile_fields[] = {
	EXTENT_FIELDS,
	{ IS(TEXT_OR_NULL, event) },
	{ IS(FIGURE, period) },
	{ IS(FIGURE, period_ns) },
	{ IS(FIGURE, lost_records) },
	{ IS(FIGURE, lost_ns) },
	{ IS(FIGURE, throttled_ns) },
	{ OBJECT(disruptions, disruption_table) },
	{ OBJECT(samples, stack_sample_table) },
	{ 0 },
};
#undef ROW

#define ROW struct lock_wait
static const struct field lock_wait_fields[] = {
	SITE_FIELDS,
	{ IS(FIGURE, pid) },
	{ IS(FIGURE, address) },
	{ IS(FLAG, parked) },
	{ IS(TEXT_OR_NULL, releaser) },
	{ IS(FIGURE, count) },
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, min_ns) },
	{ IS(FIGURE, max_ns) },
	{ 0 },
};
#undef ROW
TABLE_OF(lock_wait);

#define ROW struct lock_profile
static const struct field lock_profile_fields[] = {
	EXTENT_FIELDS,
	{ OBJECT(waits, lock_wait_table) },
	{ 0 },
};
#undef ROW

#define ROW struct syscall_row
static const struct field syscall_row_fields[] = {
	{ IS(TEXT_OR_NULL, stage) },
	{ IS(FIGURE, number) },
	{ IS(TEXT_OR_NULL, name) },
	{ IS(FLAG, compat) },
	{ IS(FLAG, overflow) },
	{ IS(FIGURE, count) },
	{ IS(FIGURE, errors) },
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, min_ns) },
	{ IS(FIGURE, max_ns) },
	{ ROWS(ARRAY, buckets, number_fields), .bare = true },
	{ 0 },
};
#undef ROW
TABLE_OF(syscall_row);

#define ROW struct syscall_profile
static const struct field syscall_profile_fields[] = {
	EXTENT_FIELDS,
	{ OBJECT(calls, syscall_row_table) },
	{ 0 },
};
#undef ROW

#define ROW struct heap_sample
static const struct field heap_sample_fields[] = {
	SITE_FIELDS,
	{ IS(FIGURE, allocations) },
	{ IS(FIGURE, allocated_bytes) },
	{ IS(FIGURE, live_allocations) },
	{ IS(FIGURE, live_bytes) },
	{ 0 },
};
#undef ROW
TABLE_OF(heap_sample);

#define ROW struct heap_share
static const struct field heap_share_fields[] = {
	{ IS(TEXT_OR_NULL, stage) },
	{ IS(FIGURE, live_bytes) },
	{ 0 },
};
#undef ROW

#define ROW struct heap_snapshot
static const struct field heap_snapshot_fields[] = {
	{ IS(FIGURE, time_ns) },
	{ IS(FIGURE, live_bytes) },
	{ IS(FIGURE, resident_bytes) },
	{ ROWS(ARRAY, stages, heap_share_fields) },
	{ 0 },
};
#undef ROW
TABLE_OF(heap_snapshot);

#define ROW struct heap_span
static const struct field heap_span_fields[] = {
	{ IS(TEXT_OR_NULL, stage) }, { LABELS(labels) },
	{ IS(FIGURE, tid) },	     { IS(FIGURE, start_ns) },
	{ IS(FLAG, closed) },	     { IS(FIGURE, allocated_bytes) },
	{ IS(FIGURE, live_bytes) },  { 0 },
};
#undef ROW
TABLE_OF(heap_span);

#define ROW struct heap_profile
static const struct field heap_profile_fields[] = {
	EXTENT_FIELDS,
	{ IS(FIGURE, sample_bytes) },
	{ IS(FIGURE, interval_ns) },
	{ IS(FIGURE, evicted_spans) },
	{ OBJECT(samples, heap_sample_table) },
	{ OBJECT(snapshots, heap_snapshot_table) },
	{ OBJECT(spans, heap_span_table) },
	{ 0 },
};
#undef ROW

#define ROW struct profiles
const struct field profiles_fields[] = {
	{ GROUP(cpu, stack_profile_fields) },
	{ GROUP(offcpu, stack_profile_fields) },
	{ GROUP(locks, lock_profile_fields) },
	{ GROUP(syscalls, syscall_profile_fields) },
	{ GROUP(heap, heap_profile_fields) },
	{ OBJECT(modules, code_module_table) },
	{ OBJECT(frames, frame_table) },
	{ OBJECT(stacks, stack_table) },
	{ 0 },
};
#undef ROW
