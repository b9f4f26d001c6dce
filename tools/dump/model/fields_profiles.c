// SPDX-License-Identifier: MIT
/* Describes the profiles and the labelled stages. fields.h explains the notation. */
#include "model/fields.h"

/* clang-format off */
/* An object has one key TABLE_COLUMNS, so each table gets an object to itself. */
#define TABLE_OF(item, ...) \
	static const struct field item##_table_fields[] = { \
		{ .key = "rows", .meaning = "The table's rows", .type = FIELD_TABLE, \
		  MADE_OF(item##_fields), .row_size = sizeof(ROW), __VA_ARGS__ }, \
		{ 0 }, \
	}
#define LABELS(member, text) \
	AS("labels", MAP, member, text), MADE_OF(label_fields), .row_size = sizeof(struct label), \
	.bare = true
/* The columns of a row's struct site, and the keys of a profile's struct extent. */
#define SITE_FIELDS \
	{ AS("stage", TEXT_OR_NULL, site.stage, "The stage of the innermost open span") }, \
	{ LABELS(site.labels, "That span's labels, by key") }, \
	{ AS("stack", FIGURE, site.stack, "An index into `stacks`, or null for no stack") }, \
	{ AS("overflow", FLAG, site.overflow, OVERFLOW_MEANING) }
#define EXTENT_FIELDS(events) \
	{ AS("start_ns", FIGURE, extent.start_ns, "When the profile begins") }, \
	{ AS("end_ns", FIGURE, extent.end_ns, "When it ends") }, \
	{ AS("event_total", FIGURE, extent.event_total, "How many " events " went into it") }
/* clang-format on */
#define OVERFLOW_MEANING "Whether this is the row for all that a full table had no room for"

static const struct field number_fields[] = {
	{ .key = "value", .type = FIELD_NUMBER },
	{ 0 },
};

#define ROW struct label
static const struct field label_fields[] = {
	{ IS(TEXT, value, NULL) },
	{ 0 },
};
#undef ROW

#define ROW struct labelled_stage
const struct field labelled_stage_fields[] = {
	{ IS(TEXT, stage, "The stage's name") },
	{ LABELS(labels, "The labels, by key") },
	{ TOTAL(calls, "The part of the stage's `calls` that had exactly these labels") },
	{ TOTAL(total_ns, "The part of its `total_ns` that had exactly these labels") },
	{ 0 },
};
#undef ROW

#define ROW struct code_module
static const struct field module_fields[] = {
	{ IS(TEXT, path,
	     "The base name of a program or library, or `[jit]` for code made at "
	     "run time") },
	{ IS(TEXT_OR_NULL, build_id, "The file's build id, in hexadecimal") },
	{ 0 },
};
TABLE_OF(module);
#undef ROW

#define ROW struct frame
static const struct field frame_fields[] = {
	{ IS(FIGURE, module, "An index into `modules`, or null") },
	{ IS(NUMBER, address,
	     "The address in the module's file or, without a module, in the process") },
	{ IS(TEXT_OR_NULL, function, "The function's demangled name, as an index into `strings`"),
	  .pooled = true },
	{ IS(TEXT_OR_NULL, file, "The source file, as an index into `strings`"), .pooled = true },
	{ IS(FIGURE, line, "The line in that file") },
	{ IS(FLAG, inlined,
	     "Whether the function was inlined into the stack's next frame, "
	     "which has the same address") },
	{ 0 },
};
TABLE_OF(frame, .pooled = true);
#undef ROW

#define ROW struct stack
static const struct field stack_fields[] = {
	{ ROWS(ARRAY, frames, number_fields, "Indexes into `frames`, the innermost first"),
	  .bare = true },
	{ IS(FLAG, truncated, "Whether the stack stops short of the thread's root") },
	{ 0 },
};
TABLE_OF(stack);
#undef ROW

#define ROW struct stack_sample
static const struct field stack_sample_fields[] = {
	SITE_FIELDS,
	{ IS(TEXT_OR_NULL, thread, "The thread's name") },
	{ IS(FIGURE, count, "How many samples the row holds") },
	{ IS(FIGURE, weight_ns, "The time on the CPU, or blocked, that they stand for") },
	{ IS(TEXT_OR_NULL, program, "The name of the thread's process"), .optional = true },
	{ 0 },
};
TABLE_OF(stack_sample);
#undef ROW

static const char *const disruption_kind_names[] = {
	[DISRUPTION_LOST] = "lost",
	[DISRUPTION_THROTTLE] = "throttle",
	[DISRUPTION_UNTHROTTLE] = "unthrottle",
	NULL,
};

#define ROW struct disruption
static const struct field disruption_fields[] = {
	{ CHOICE(kind, disruption_kind_names, "The kind of perf's record") },
	{ IS(FIGURE, time_ns, "When perf wrote it") },
	{ IS(FIGURE, id, "The id of perf's event") },
	{ IS(FIGURE, stream_id, "The stream id that perf gave") },
	{ IS(FIGURE, pid, "The process that perf named, or null if it is another program's") },
	{ IS(FIGURE, tid, "The thread that perf named, or null if it is another program's") },
	{ IS(FIGURE, cpu, "The CPU that perf named") },
	{ IS(FIGURE, lost, "How many records were lost, or null for the other two kinds") },
	{ 0 },
};
TABLE_OF(disruption);
#undef ROW

#define ROW struct stack_profile
static const struct field stack_profile_fields[] = {
	EXTENT_FIELDS("samples"),
	{ IS(TEXT_OR_NULL, event, "The event that perf sampled") },
	{ IS(FIGURE, period, "How many of those events one sample stands for") },
	{ IS(FIGURE, period_ns, "The time that one sample stands for, which is null in `offcpu`") },
	{ IS(FIGURE, lost_records, "How many records did not fit into perf's rings") },
	{ IS(FIGURE, lost_ns, "How much of the run those losses cover") },
	{ IS(FIGURE, throttled_ns, "How much of the run the kernel held sampling back for") },
	{ OBJECT(disruptions, disruption_table_fields,
		 "The records that perf wrote of losses and throttling") },
	{ OBJECT(samples, stack_sample_table_fields,
		 "The samples, summed by stack, stage, labels, program and thread") },
	{ 0 },
};
#undef ROW

#define ROW struct lock_wait
static const struct field lock_wait_fields[] = {
	SITE_FIELDS,
	{ IS(FIGURE, pid, "The process that the futex is in") },
	{ IS(FIGURE, address, "The futex's address") },
	{ IS(FLAG, parked, "Whether the wait was for work or a signal rather than for a lock") },
	{ IS(TEXT_OR_NULL, releaser,
	     "The stage that ended the wait: null outside any span, and "
	     "`unattributed` if no thread of the run did") },
	{ IS(FIGURE, count, "How many such waits there were") },
	{ IS(FIGURE, total_ns, "How long they took in all") },
	{ IS(FIGURE, min_ns, "The shortest of them") },
	{ IS(FIGURE, max_ns, "The longest of them") },
	{ IS(TEXT_OR_NULL, program, "The name of the process"), .optional = true },
	{ 0 },
};
TABLE_OF(lock_wait);
#undef ROW

#define ROW struct lock_profile
static const struct field lock_profile_fields[] = {
	EXTENT_FIELDS("waits"),
	{ OBJECT(waits, lock_wait_table_fields,
		 "The futex waits: first those for contended locks, and then the "
		 "parked ones") },
	{ 0 },
};
#undef ROW

#define ROW struct syscall_row
static const struct field syscall_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The stage of the innermost open span") },
	{ IS(FIGURE, number, "The system call's number") },
	{ IS(TEXT_OR_NULL, name, "Its name, or null if khprof does not know it") },
	{ IS(FLAG, compat, "Whether 32-bit code made the call, which has numbers of its own") },
	{ IS(FLAG, overflow, OVERFLOW_MEANING) },
	{ IS(FIGURE, count, "How many calls there were") },
	{ IS(FIGURE, errors, "How many of them failed") },
	{ IS(FIGURE, total_ns, "How long the calls took in all") },
	{ IS(FIGURE, min_ns, "The shortest call") },
	{ IS(FIGURE, max_ns, "The longest call") },
	{ ROWS(ARRAY, buckets, number_fields, "The calls by their length, in 30 counts"),
	  .bare = true },
	{ 0 },
};
TABLE_OF(syscall);
#undef ROW

#define ROW struct syscall_profile
static const struct field syscall_profile_fields[] = {
	EXTENT_FIELDS("calls"),
	{ OBJECT(calls, syscall_table_fields, "A row for each stage and system call") },
	{ 0 },
};
#undef ROW

#define ROW struct heap_sample
static const struct field heap_sample_fields[] = {
	SITE_FIELDS,
	{ IS(FIGURE, allocations, "An estimate of the blocks that were allocated here") },
	{ IS(FIGURE, allocated_bytes, "An estimate of their size") },
	{ IS(FIGURE, live_allocations, "An estimate of the blocks that were never freed") },
	{ IS(FIGURE, live_bytes, "An estimate of the bytes that were never freed") },
	{ 0 },
};
TABLE_OF(heap_sample);
#undef ROW

#define ROW struct heap_share
static const struct field heap_share_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The stage that allocated the blocks") },
	{ IS(FIGURE, live_bytes, "How many of its bytes were live") },
	{ 0 },
};
#undef ROW

#define ROW struct heap_snapshot
static const struct field heap_snapshot_fields[] = {
	{ IS(FIGURE, time_ns, "When the snapshot was taken") },
	{ IS(FIGURE, live_bytes, "The bytes that were allocated and not yet freed") },
	{ IS(FIGURE, resident_bytes, "The resident size at that moment") },
	{ ROWS(ARRAY, stages, heap_share_fields, "The live bytes of each stage") },
	{ 0 },
};
TABLE_OF(heap_snapshot);
#undef ROW

#define ROW struct heap_span
static const struct field heap_span_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The span's stage") },
	{ LABELS(labels, "The span's labels, by key") },
	{ IS(FIGURE, tid, "The span's thread") },
	{ IS(FIGURE, start_ns, "When the span began") },
	{ IS(FLAG, closed, "Whether the span has ended") },
	{ IS(FIGURE, allocated_bytes, "The bytes that it allocated") },
	{ IS(FIGURE, live_bytes, "How many of those bytes were never freed") },
	{ 0 },
};
TABLE_OF(heap_span);
#undef ROW

#define ROW struct heap_profile
static const struct field heap_profile_fields[] = {
	EXTENT_FIELDS("allocations"),
	{ IS(FIGURE, sample_bytes,
	     "How many bytes are allocated between two sampled stacks, on average") },
	{ IS(FIGURE, interval_ns, "The time between snapshots, or 0 for one at every poll") },
	{ IS(FIGURE, evicted_spans,
	     "How many closed spans were given up to keep within `--heap-spans`") },
	{ OBJECT(samples, heap_sample_table_fields,
		 "The sampled allocations, scaled up to estimate all of them") },
	{ OBJECT(snapshots, heap_snapshot_table_fields, "The size of the heap over time") },
	{ OBJECT(spans, heap_span_table_fields,
		 "Single spans, and what is left of their allocations") },
	{ 0 },
};
#undef ROW

#define ROW struct profiles
const struct field profiles_fields[] = {
	{ GROUP(cpu, stack_profile_fields, "The stacks of threads that were on a CPU"),
	  .promised = true },
	{ GROUP(offcpu, stack_profile_fields, "The stacks of threads that were blocked"),
	  .promised = true },
	{ GROUP(locks, lock_profile_fields, "The waits for futexes"), .promised = true },
	{ GROUP(syscalls, syscall_profile_fields, "The system calls"), .promised = true },
	{ GROUP(heap, heap_profile_fields, "The allocations"), .promised = true },
	{ OBJECT(modules, module_table_fields,
		 "The programs and libraries that the frames are in") },
	{ OBJECT(frames, frame_table_fields, "The frames that the stacks are made of") },
	{ OBJECT(stacks, stack_table_fields, "The stacks of all the profiles") },
	{ 0 },
};
#undef ROW
