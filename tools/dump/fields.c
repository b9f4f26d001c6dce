// SPDX-License-Identifier: MIT
/* A key added here also goes into docs/khprof-run.schema.json and docs/fields.md. */
#include "fields.h"

/* These describe members of ROW, which each table defines. */
#define AS(name, kind, member) .key = (name), .type = FIELD_##kind, .offset = offsetof(ROW, member)
#define IS(kind, member) AS(#member, kind, member)
#define CHOICE(member, spellings) IS(CHOICE, member), .names = (spellings)
#define OBJECT(member, table) IS(OBJECT, member), .fields = (table)
#define ROWS(kind, member, table) \
	IS(kind, member), .fields = (table), .row_size = sizeof(*((ROW *)0)->member.row)

#define ROW struct khprof_kernel
static const struct field kernel_fields[] = {
	{ IS(FIGURE, cpu_ns) },
	{ IS(FIGURE, runqueue_ns) },
	{ IS(FIGURE, sleep_ns) },
	{ IS(FIGURE, io_wait_ns) },
	{ IS(FIGURE, voluntary_switches) },
	{ IS(FIGURE, involuntary_switches) },
	{ IS(FIGURE, migrations) },
	{ IS(FIGURE, minor_faults) },
	{ IS(FIGURE, major_faults) },
	{ IS(FIGURE, read_chars) },
	{ IS(FIGURE, write_chars) },
	{ IS(FIGURE, read_syscalls) },
	{ IS(FIGURE, write_syscalls) },
	{ IS(FIGURE, read_bytes) },
	{ IS(FIGURE, write_bytes) },
	{ IS(FIGURE, cancelled_write_bytes) },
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

#define ROW struct stage
static const struct field stage_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FIGURE, calls) },
	{ IS(FIGURE, total_ns) },
	{ IS(FIGURE, self_ns) },
	{ AS("min_ns", FIGURE, duration_ns.min), .optional = true },
	{ AS("max_ns", FIGURE, duration_ns.max), .optional = true },
	{ AS("p50_ns", FIGURE, duration_ns.p50), .optional = true },
	{ AS("p90_ns", FIGURE, duration_ns.p90), .optional = true },
	{ AS("p95_ns", FIGURE, duration_ns.p95), .optional = true },
	{ AS("p99_ns", FIGURE, duration_ns.p99), .optional = true },
	{ OBJECT(kernel, kernel_fields) },
	{ ROWS(ARRAY, histogram, bucket_fields), .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct state
static const struct field state_fields[] = {
	{ CHOICE(state, state_names) },	   { IS(NUMBER, pid) },
	{ IS(FIGURE, start_ns) },	   { IS(FIGURE, wall_ns) },
	{ OBJECT(kernel, kernel_fields) }, { 0 },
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
	{ IS(NUMBER, id) },
	{ IS(FLAG, open) },
	{ IS(FIGURE, start_ns) },
	{ IS(FIGURE, wall_ns) },
	{ OBJECT(kernel, kernel_fields) },
	{ ROWS(ARRAY, stages, job_stage_fields) },
	{ ROWS(MAP, counters, job_counter_fields), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct finding
static const struct field finding_fields[] = {
	{ IS(TEXT, kind) },	   { IS(TEXT_OR_NULL, stage) }, { IS(TEXT_OR_NULL, state) },
	{ IS(FIGURE, impact_ns) }, { IS(TEXT, text) },		{ 0 },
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
	{ ROWS(ARRAY, findings, finding_fields) },
	{ ROWS(ARRAY, gaps, gap_fields) },
	{ 0 },
};
#undef ROW
