// SPDX-License-Identifier: MIT
#include "keyhog/mapping.h"

#include <stdlib.h>
#include <string.h>

#include "keyhog/vocabulary.h"

/* clang-format off */
#define AS(path, member) { path, offsetof(ROW, member) }
#define IS(member) AS(#member, member)
#define TEXT(path, member) { path, offsetof(ROW, member), true }
#define BINDINGS(name, ...) const struct binding name##_bindings[] = { __VA_ARGS__, { 0 } }

#define ROW struct stage
BINDINGS(stage, TEXT("stage", name), AS("elapsed_ns", total_ns), IS(calls),
	 AS("attributed_ns", derived_ns));
BINDINGS(latency, AS("minimum_ns", duration_ns.min), AS("maximum_ns", duration_ns.max),
	 AS("p50_ns", duration_ns.p50), AS("p90_ns", duration_ns.p90),
	 AS("p95_ns", duration_ns.p95), AS("p99_ns", duration_ns.p99));
BINDINGS(concurrency, IS(first_start_ns), IS(last_end_ns), AS("worker_count", thread_count),
	 AS("max_worker_elapsed_ns", busiest_thread_ns), AS("declared_serial_ns", serial_ns),
	 AS("declared_serial_calls", serial_calls), IS(bytes));
BINDINGS(blocked, AS("calls", blocked_calls), IS(blocked_ns));
#undef ROW

#define ROW struct bucket
BINDINGS(bucket, AS("lower_bound_ns", low), AS("upper_bound_ns", high), IS(count));
#undef ROW

#define ROW struct khprof_heap
BINDINGS(heap, IS(allocations), IS(allocated_bytes), IS(live_bytes), IS(peak_live_bytes));
#undef ROW

#define ROW struct khprof_resources
BINDINGS(snapshot, IS(resident_bytes), IS(virtual_bytes), IS(thread_count),
	 IS(resident_high_water_bytes), IS(swap_bytes));
#undef ROW

#define ROW struct khprof_state_row
BINDINGS(state, AS("elapsed_ns", wall_ns), AS("resident_start_bytes", at_start.resident_bytes),
	 AS("resident_end_bytes", at_end.resident_bytes),
	 AS("threads_start", at_start.thread_count), AS("threads_end", at_end.thread_count));
#undef ROW

#define ROW struct task
BINDINGS(worker, AS("worker_id", tid), IS(busy_ns), IS(blocked_ns), AS("calls", span_calls));
#undef ROW

#define ROW struct queue
BINDINGS(queue, TEXT("queue", name), AS("current", depth), IS(high_water), IS(enqueues),
	 IS(dequeues));
#undef ROW

#define ROW struct khprof_cache_row
BINDINGS(cache, TEXT("cache", name), IS(hits), IS(misses));
#undef ROW

#define ROW struct khprof_retry_row
BINDINGS(retry, TEXT("cause", cause), IS(attempts));
#undef ROW

#define ROW struct span
BINDINGS(span, AS("span_id", id), AS("parent_span_id", parent), TEXT("metric_id", stage),
	 IS(start_ns), AS("inclusive_ns", duration_ns), AS("task_id", job));
#undef ROW

#define ROW struct khprof_event_row
BINDINGS(event, IS(sequence), AS("elapsed_ns", time_ns), AS("task_id", job));
#undef ROW

#define ROW struct khprof_route_row
BINDINGS(route, AS("batch_sequence", sequence), TEXT("workload_key_digest", workload),
	 TEXT("requested_backend", requested), TEXT("selected_backend", selected),
	 TEXT("completed_backend", completed), TEXT("recovered_from_backend", recovered_from));
#undef ROW

#define MEMBER(name) offsetof(struct record, name)
#define COUNTER(key, metric) { "hardware.counters." #key, "hardware-" metric, "perf-event-open", \
	COLLECTOR_HARDWARE, true, #key }
#define SCHEDULER(path, metric, source, reading, member) { "hardware.scheduler." path, metric, \
	source, COLLECTOR_SCHEDULER, true, reading, member }
#define THREADS(key) { "hardware.utilization." #key, NULL, NULL, \
	COLLECTOR_UTILIZATION, false, #key }
#define TOPOLOGY(key, source) { "hardware.topology." #key, NULL, source, \
	COLLECTOR_TOPOLOGY, false, #key }
#define HEAP(path, metric, member) { "system.allocation.totals." path, metric, NULL, \
	COLLECTOR_ALLOCATION, false, NULL, MEMBER(heap.member) }
#define FAULTS(key, metric) { "system.faults." #key, metric, "system-call", \
	COLLECTOR_IO, false, NULL, MEMBER(totals.key) }
#define IO(key, metric) { "system.io." #key, "io-" metric, "proc-self-io", \
	COLLECTOR_IO, false, NULL, MEMBER(totals.key) }
#define MEMORY(key, metric) { "system.memory." #key, metric, "proc-self-status", \
	COLLECTOR_RESOURCES, false, #key }
#define PRESSURE(key) { "system.pressure." #key, NULL, "proc-pressure", \
	COLLECTOR_PRESSURE, false, #key }
#define THERMAL(key) { "system.thermal." #key, NULL, "sysfs-thermal", \
	COLLECTOR_PRESSURE, false, #key }
#define SUPPLIED(path, metric) { path, metric, NULL, COLLECTORS }

const struct run_figure run_figures[] = {
	COUNTER(cycles, "cycles"),
	COUNTER(instructions, "instructions"),
	COUNTER(cache_references, "cache-references"),
	COUNTER(cache_misses, "cache-misses"),
	COUNTER(branch_instructions, "branch-instructions"),
	COUNTER(branch_misses, "branch-misses"),
	COUNTER(stalled_cycles_frontend, "stalled-cycles-frontend"),
	COUNTER(stalled_cycles_backend, "stalled-cycles-backend"),
	SCHEDULER("voluntary_context_switches", "scheduler-voluntary-context-switches",
		  "system-call", "voluntary_switches", MEMBER(totals.voluntary_switches)),
	SCHEDULER("involuntary_context_switches", "scheduler-involuntary-context-switches",
		  "system-call", "involuntary_switches", MEMBER(totals.involuntary_switches)),
	SCHEDULER("cpu_migrations", "scheduler-cpu-migrations", "proc-self-sched", "migrations",
		  MEMBER(totals.migrations)),
	SCHEDULER("scheduler_delay_ns", "scheduler-delay-ns", "proc-self-schedstat", "delay_ns",
		  MEMBER(totals.runqueue_ns)),
	SCHEDULER("timeslices", NULL, "proc-self-schedstat", "timeslices", 0),
	THREADS(exited_threads),
	THREADS(joined_threads),
	TOPOLOGY(logical_cpus, NULL),
	TOPOLOGY(physical_cores, "sysfs-cpu"),
	TOPOLOGY(packages, "sysfs-cpu"),
	TOPOLOGY(numa_nodes, "sysfs-cpu"),
	TOPOLOGY(affinity_cpus, "system-call"),
	TOPOLOGY(cpu_quota_milli, "sysfs-cgroup"),
	HEAP("allocations", "allocation-count", allocations),
	HEAP("deallocations", "deallocation-count", frees),
	HEAP("allocated_bytes", "allocation-bytes", allocated_bytes),
	HEAP("deallocated_bytes", "deallocation-bytes", freed_bytes),
	HEAP("live_bytes", "allocation-live-bytes", live_bytes),
	HEAP("peak_live_bytes", "allocation-peak-live-bytes", peak_live_bytes),
	FAULTS(minor_faults, "minor-faults"),
	FAULTS(major_faults, "major-faults"),
	IO(read_bytes, "read-bytes"),
	IO(write_bytes, "write-bytes"),
	IO(read_syscalls, "read-syscalls"),
	IO(write_syscalls, "write-syscalls"),
	IO(cancelled_write_bytes, "cancelled-write-bytes"),
	MEMORY(resident_bytes, "resident-memory"),
	MEMORY(virtual_bytes, "virtual-memory"),
	MEMORY(resident_high_water_bytes, "resident-high-water-bytes"),
	MEMORY(swap_bytes, NULL),
	{ "resources.finish.thread_count", "process-threads", NULL, COLLECTOR_RESOURCES, false,
	  "thread_count" },
	PRESSURE(cpu_some_avg10_milli),
	PRESSURE(cpu_full_avg10_milli),
	PRESSURE(memory_some_avg10_milli),
	PRESSURE(io_some_avg10_milli),
	THERMAL(max_zone_millicelsius),
	THERMAL(throttle_events),
	SUPPLIED("system.decode.retained_bytes", "retained-buffer-bytes"),
	SUPPLIED("system.decode.retained_peak_bytes", "retained-buffer-peak-bytes"),
	SUPPLIED("identity.workload.raw_source_bytes", "input-bytes"),
	SUPPLIED("identity.workload.source_units", "input-units"),
	SUPPLIED("identity.workload.container_bytes", "container-bytes"),
	SUPPLIED("identity.workload.expanded_payload_bytes", "expanded-payload-bytes"),
	SUPPLIED("identity.workload.derived_decoder_bytes", "decode-derived-bytes"),
	SUPPLIED("identity.workload.backend_dispatched_bytes", "backend-dispatched-bytes"),
	{ 0 },
};
/* clang-format on */

void bindings_read(struct record *record, struct node from, const struct binding *bindings,
		   void *row)
{
	for (const struct binding *binding = bindings; binding->path; binding++) {
		json_object *value = node_at(from, binding->path).json;
		void *member = (char *)row + binding->offset;

		if (value && binding->text)
			*(const char **)member = record_text(record, json_object_get_string(value));
		else if (value)
			*(uint64_t *)member = json_object_get_uint64(value);
	}
}

void bindings_write(struct node to, const struct binding *bindings, const void *row)
{
	for (const struct binding *binding = bindings; binding->path; binding++) {
		const void *member = (const char *)row + binding->offset;

		if (binding->text)
			node_put_text(to, binding->path, *(const char *const *)member);
		else
			node_put_figure(to, binding->path, *(const uint64_t *)member);
	}
}

void *find_row(void *rows, size_t count, size_t size, const char *name)
{
	for (char *row = rows; count; count--, row += size) {
		if (!strcmp(*(const char **)(void *)row, name))
			return row;
	}
	return NULL;
}

struct collector *find_collector(const struct record *record, enum collector_index index)
{
	return index < COLLECTORS ? row_named(record->collectors, keyhog_collectors[index]) : NULL;
}

uint64_t find_reading(const struct record *record, enum collector_index index, const char *key)
{
	const struct collector *collector = find_collector(record, index);
	const struct reading *reading = collector ? row_named(collector->readings, key) : NULL;

	return reading ? reading->value : KHPROF_UNKNOWN;
}

const struct metric *find_scalar(const struct record *record, const char *name)
{
	const struct metric *metric = row_named(record->metrics, name);

	return metric && metric->kind != KHPROF_KIND_DISTRIBUTION ? metric : NULL;
}

struct id_entry {
	uint64_t id;
	uint64_t figure;
};

static hashval_t hash_id(const void *entry)
{
	return hash_bytes(&((const struct id_entry *)entry)->id, sizeof(uint64_t));
}

static int same_id(const void *left, const void *right)
{
	const struct id_entry *a = left, *b = right;

	return a->id == b->id;
}

htab_t id_table_new(void)
{
	return hash_table_new(hash_id, same_id, free);
}

uint64_t id_table_get(htab_t table, uint64_t id)
{
	const struct id_entry *entry = htab_find(table, &(struct id_entry){ id });

	return entry ? entry->figure : KHPROF_UNKNOWN;
}

void id_table_set(htab_t table, uint64_t id, uint64_t figure)
{
	const struct id_entry entry = { id, figure };
	void **slot = htab_find_slot(table, &entry, INSERT);

	if (!*slot)
		*slot = allocated(malloc(sizeof(entry)));
	memcpy(*slot, &entry, sizeof(entry));
}

uint64_t scaled_ratio(uint64_t a, uint64_t b, uint64_t scale)
{
	unsigned __int128 result;

	if (!known(a) || !or_zero(b))
		return KHPROF_UNKNOWN;
	result = (unsigned __int128)a * scale / b;
	return result < KHPROF_UNKNOWN ? (uint64_t)result : KHPROF_UNKNOWN - 1;
}

uint64_t figure_less(uint64_t a, uint64_t b)
{
	if (!known(a) || !known(b))
		return KHPROF_UNKNOWN;
	return a > b ? a - b : 0;
}
