// SPDX-License-Identifier: MIT
/* A key added here also goes into docs/khprof-run.schema.json and docs/fields.md. */
#include "model/fields.h"

#define ROW struct khprof_kernel
#define KERNEL_FIELD(symbol, name, ...) \
	{ IS(FIGURE, name), .optional = KHPROF_FIELD_##symbol >= KHPROF_FIRST_KERNEL_FIELDS },
static const struct field kernel_fields[] = {
	KHPROF_KERNEL_FIGURES(KERNEL_FIELD){ 0 },
};
#undef ROW

#define ROW struct khprof_heap
static const struct field heap_fields[] = {
	{ IS(FIGURE, allocations) },
	{ IS(FIGURE, frees) },
	{ IS(FIGURE, allocated_bytes) },
	{ IS(FIGURE, freed_bytes) },
	{ IS(FIGURE, live_bytes) },
	{ IS(FIGURE, peak_live_bytes) },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_resources
static const struct field resource_fields[] = {
	{ IS(FIGURE, resident_bytes) },
	{ IS(FIGURE, virtual_bytes) },
	{ IS(FIGURE, resident_high_water_bytes) },
	{ IS(FIGURE, swap_bytes) },
	{ IS(FIGURE, thread_count) },
	{ 0 },
};
#undef ROW

#define ROW struct identity
static const struct field identity_fields[] = {
	{ IS(TEXT, value) },
	{ 0 },
};
#undef ROW

#define ROW struct ending
static const struct field exit_fields[] = {
	{ IS(FIGURE, code) },
	{ IS(FIGURE, signal) },
	{ 0 },
};
#undef ROW

#define ROW struct bucket
static const struct field bucket_fields[] = {
	{ IS(NUMBER, low) },
	{ IS(NUMBER, high) },
	{ IS(NUMBER, count) },
	{ 0 },
};
#undef ROW

#define ROW struct stage_so_far
static const struct field so_far_fields[] = {
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, first_start_ns) },
	{ IS(FIGURE, thread_count) },
	{ IS(FIGURE, busiest_thread_ns) },
	{ 0 },
};
#undef ROW

#define ROW struct stage
static const struct field stage_fields[] = {
	{ IS(TEXT, name) },
	{ IS(TEXT_OR_NULL, macro_stage), .optional = true },
	{ IS(FIGURE, calls) },
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, self_ns) },
	{ SPREAD_NS(duration_ns, min) },
	{ SPREAD_NS(duration_ns, max) },
	{ SPREAD_NS(duration_ns, p50) },
	{ SPREAD_NS(duration_ns, p90) },
	{ SPREAD_NS(duration_ns, p95) },
	{ SPREAD_NS(duration_ns, p99) },
	{ IS(FIGURE, suspended_ns), .optional = true },
	{ IS(FIGURE, blocked_calls), .optional = true },
	{ IS(FIGURE, blocked_ns), .optional = true },
	{ IS(FIGURE, serial_calls), .optional = true },
	{ IS(FIGURE, serial_ns), .optional = true },
	{ IS(FIGURE, derived_ns), .optional = true },
	{ IS(FIGURE, bytes), .optional = true },
	{ IS(FIGURE, first_start_ns), .optional = true },
	{ IS(FIGURE, last_end_ns), .optional = true },
	{ IS(FIGURE, thread_count), .optional = true },
	{ IS(FIGURE, busiest_thread_ns), .optional = true },
	{ GROUP(so_far, so_far_fields), .sparse = true },
	{ OBJECT(kernel, kernel_fields) },
	{ GROUP(heap, heap_fields) },
	{ ROWS(ARRAY, histogram, bucket_fields), .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct state
static const struct field state_fields[] = {
	{ CHOICE(state, state_names) },	    { IS(NUMBER, pid) },
	{ IS(FIGURE, start_ns) },	    { IS(FIGURE, wall_ns) },
	{ OBJECT(kernel, kernel_fields) },  { GROUP(at_start, resource_fields) },
	{ GROUP(at_end, resource_fields) }, { 0 },
};
#undef ROW

#define ROW struct state_total
static const struct field state_total_fields[] = {
	{ CHOICE(state, state_names) },
	{ IS(FIGURE, count) },
	{ IS(FIGURE, wall_ns) },
	{ OBJECT(kernel, kernel_fields) },
	{ 0 },
};
#undef ROW

#define ROW struct open_span
static const struct field open_span_fields[] = {
	{ IS(TEXT, stage) },
	{ IS(FIGURE, start_ns) },
	{ 0 },
};
#undef ROW

#define ROW struct task
static const struct field task_fields[] = {
	{ IS(NUMBER, tid) },
	{ IS(NUMBER, pid) },
	{ IS(TEXT, name) },
	{ IS(FIGURE, start_ns), .optional = true },
	{ IS(FIGURE, wall_ns), .optional = true },
	{ IS(FLAG, alive), .optional = true },
	{ IS(NUMBER, folded), .optional = true },
	{ IS(FIGURE, span_calls), .optional = true },
	{ IS(FIGURE, busy_ns), .optional = true },
	{ IS(FIGURE, blocked_ns), .optional = true },
	{ ROWS(ARRAY, open_spans, open_span_fields), .optional = true },
	{ OBJECT(kernel, kernel_fields) },
	{ 0 },
};
#undef ROW

#define ROW struct cpu
static const struct field cpu_fields[] = {
	{ IS(NUMBER, cpu) },
	{ OBJECT(kernel, kernel_fields) },
	{ 0 },
};
#undef ROW

static bool is_gauge(const void *row)
{
	return ((const struct metric *)row)->kind == KHPROF_KIND_GAUGE;
}

static bool is_distribution(const void *row)
{
	return ((const struct metric *)row)->kind == KHPROF_KIND_DISTRIBUTION;
}

static bool has_max(const void *row)
{
	return is_gauge(row) || is_distribution(row);
}

#define ROW struct metric
static const struct field metric_fields[] = {
	{ CHOICE(kind, kind_names) },
	{ CHOICE(unit, unit_names) },
	{ IS(NUMBER, value), .applies = is_gauge },
	{ IS(FIGURE, count), .applies = is_distribution },
	{ IS(FIGURE, sum), .applies = is_distribution },
	{ AS("min", FIGURE, spread.min), .applies = is_distribution },
	{ AS("max", FIGURE, spread.max), .applies = has_max },
	{ AS("p50", FIGURE, spread.p50), .applies = is_distribution },
	{ AS("p90", FIGURE, spread.p90), .applies = is_distribution },
	{ AS("p95", FIGURE, spread.p95), .applies = is_distribution },
	{ AS("p99", FIGURE, spread.p99), .applies = is_distribution },
	{ ROWS(ARRAY, histogram, bucket_fields), .applies = is_distribution },
	{ 0 },
};
#undef ROW

#define ROW struct job_stage
static const struct field job_stage_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FIGURE, calls) },
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, self_ns) },
	{ 0 },
};
#undef ROW

#define ROW struct job_counter
static const struct field job_counter_fields[] = {
	{ IS(NUMBER, value) },
	{ 0 },
};
#undef ROW

#define ROW struct job
static const struct field job_fields[] = {
	{ IS(NUMBER, id), .identifier = true },
	{ DIGITS_OF(id) },
	{ IS(FLAG, open) },
	{ IS(FIGURE, start_ns) },
	{ IS(FIGURE, wall_ns) },
	{ OBJECT(kernel, kernel_fields) },
	{ ROWS(ARRAY, stages, job_stage_fields) },
	{ ROWS(MAP, counters, job_counter_fields), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct queue
static const struct field queue_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FIGURE, depth) },
	{ IS(FIGURE, high_water) },
	{ IS(FIGURE, enqueues) },
	{ IS(FIGURE, dequeues) },
	{ IS(FIGURE, links) },
	{ IS(FIGURE, unmatched) },
	{ IS(FIGURE, wait_ns) },
	{ SPREAD_NS(latency_ns, min) },
	{ SPREAD_NS(latency_ns, max) },
	{ SPREAD_NS(latency_ns, p50) },
	{ SPREAD_NS(latency_ns, p90) },
	{ SPREAD_NS(latency_ns, p95) },
	{ SPREAD_NS(latency_ns, p99) },
	{ ROWS(ARRAY, histogram, bucket_fields), .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct cache
static const struct field cache_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FIGURE, hits) },
	{ IS(FIGURE, misses) },
	{ 0 },
};
#undef ROW

#define ROW struct retry
static const struct field retry_fields[] = {
	{ IS(TEXT, cause) },
	{ IS(FIGURE, attempts) },
	{ 0 },
};
#undef ROW

static const struct field slot_fields[] = {
	{ .key = "value", .type = FIELD_NUMBER },
	{ 0 },
};

#define ROW struct indexed_counter
static const struct field indexed_counter_fields[] = {
	{ IS(TEXT, name) },
	{ CHOICE(unit, unit_names) },
	{ IS(FIGURE, out_of_range) },
	{ ROWS(ARRAY, slots, slot_fields), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct event_total
static const struct field event_total_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FLAG, annotation) },
	{ IS(FIGURE, count) },
	{ IS(FIGURE, sampled_out) },
	{ 0 },
};
#undef ROW

#define ROW struct backend
static const struct field backend_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FIGURE, batches) },
	{ IS(FIGURE, recovered) },
	{ 0 },
};
#undef ROW

#define ROW struct reading
static const struct field reading_fields[] = {
	{ IS(FIGURE, value) },
	{ 0 },
};
#undef ROW

#define ROW struct collector
static const struct field collector_fields[] = {
	{ IS(TEXT, name) },
	{ CHOICE(availability, availability_names) },
	{ IS(TEXT_OR_NULL, detail) },
	{ ROWS(MAP, readings, reading_fields), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct finding
static const struct field finding_fields[] = {
	{ IS(TEXT, kind) },
	{ IS(TEXT_OR_NULL, stage) },
	{ IS(TEXT_OR_NULL, state) },
	{ IS(FIGURE, impact_ns) },
	{ IS(TEXT, text) },
	{ IS(TEXT_OR_NULL, advice), .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct gap
static const struct field gap_fields[] = {
	{ IS(TEXT, what) },
	{ IS(TEXT, reason) },
	{ IS(FIGURE, count), .optional = true, .sparse = true },
	{ 0 },
};
#undef ROW

#define ROW struct record
const struct field record_fields[] = {
	{ IS(TEXT, id) },
	{ IS(TIME, started_at) },
	{ ROWS(MAP, identity, identity_fields), .bare = true },
	{ CHOICE(mode, mode_names) },
	{ CHOICE(detail, detail_names) },
	{ CHOICE(status, status_names) },
	{ CHOICE(state, state_names), .optional = true },
	{ OBJECT(exit, exit_fields) },
	{ IS(NUMBER, pid), .optional = true },
	{ IS(NUMBER, interval_start_ns), .optional = true },
	{ IS(FIGURE, wall_ns) },
	{ IS(FIGURE, task_count) },
	{ IS(FIGURE, peak_resident_bytes) },
	{ IS(FIGURE, peak_total_resident_bytes), .optional = true },
	{ IS(FIGURE, machine_suspended_ns), .optional = true },
	{ IS(FIGURE, steal_ns), .optional = true },
	{ IS(FIGURE, interrupt_ns), .optional = true },
	{ OBJECT(totals, kernel_fields) },
	{ OBJECT(outside, kernel_fields) },
	{ OBJECT(unattributed, kernel_fields) },
	{ ROWS(ARRAY, stages, stage_fields) },
	{ ROWS(ARRAY, states, state_fields) },
	{ ROWS(ARRAY, state_totals, state_total_fields), .optional = true },
	{ ROWS(ARRAY, tasks, task_fields) },
	{ ROWS(ARRAY, cpus, cpu_fields), .optional = true },
	{ ROWS(MAP, metrics, metric_fields) },
	/* After the metrics, whose rows it fills in. */
	{ .key = "counters", .type = FIELD_COUNTERS },
	{ IS(FIGURE, job_count), .optional = true },
	{ ROWS(ARRAY, jobs, job_fields), .optional = true },
	{ GROUP(heap, heap_fields) },
	{ GROUP(outside_heap, heap_fields) },
	{ ROWS(ARRAY, queues, queue_fields), .optional = true },
	{ ROWS(ARRAY, caches, cache_fields), .optional = true },
	{ ROWS(ARRAY, retries, retry_fields), .optional = true },
	{ ROWS(ARRAY, indexed_counters, indexed_counter_fields), .optional = true },
	{ ROWS(ARRAY, event_totals, event_total_fields), .optional = true },
	{ ROWS(ARRAY, backends, backend_fields), .optional = true },
	{ ROWS(ARRAY, collectors, collector_fields), .optional = true },
	{ IS(FIGURE, verbosity), .optional = true },
	{ ROWS(ARRAY, waits, wait_fields), .optional = true },
	{ ROWS(ARRAY, cpu_ticks, cpu_ticks_fields), .optional = true },
	{ GROUP(critical_path, critical_path_fields) },
	{ GROUP(run_critical_path, critical_path_fields), .sparse = true },
	{ ROWS(ARRAY, labelled_stages, labelled_stage_fields), .optional = true },
	{ ROWS(ARRAY, findings, finding_fields) },
	{ ROWS(ARRAY, gaps, gap_fields) },
	{ IS(OPAQUE, keyhog), .optional = true, .sparse = true },
	/* Last, so that the head of a long file shows all the rest. */
	{ GROUP(profiles, profiles_fields) },
	{ OBJECT(timeline, timeline_fields), .optional = true },
	{ 0 },
};
#undef ROW
