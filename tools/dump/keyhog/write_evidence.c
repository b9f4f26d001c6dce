// SPDX-License-Identifier: MIT
/*
 * Writes KeyHog's collectors, its hardware and system evidence, and the typed metrics that repeat
 * them.
 */
#include <string.h>

#include "keyhog/parts.h"

static void write_collectors(const struct writer *writer)
{
	static const struct collector absent = { .availability = KHPROF_UNAVAILABLE,
						 .detail = "the record has no such collector" };

	for (unsigned int index = 0; index < COLLECTORS; index++) {
		const struct collector *collector = find_collector(writer->record, index) ?:
											    &absent;
		const struct node row = node_append(writer->document, "collectors");

		node_put_text(row, "collector", keyhog_collectors[index]);
		node_put_text(row, "availability", availability_names[collector->availability]);
		node_put_text(row, "detail", collector->detail);
	}
}

/* Why a collector's figure is missing. */
static const char *reason_of(const struct record *record, enum collector_index index)
{
	const struct collector *collector = find_collector(record, index);

	if (!collector || collector->availability == KHPROF_AVAILABLE)
		return GAP_UNAVAILABLE;
	return collector->availability == KHPROF_DISABLED ?
		       GAP_DISABLED :
		       availability_names[collector->availability];
}

static uint64_t member_of(const struct record *record, const struct run_figure *figure)
{
	uint64_t value = KHPROF_UNKNOWN;

	if (figure->member)
		memcpy(&value, (const char *)record + figure->member, sizeof(value));
	return value;
}

static uint64_t measurement(const struct record *record, const struct run_figure *figure)
{
	if (known(member_of(record, figure)) || !figure->reading)
		return member_of(record, figure);
	return find_reading(record, figure->collector, figure->reading);
}

/*
 * KeyHog's hardware evidence has a total of CPU time that cannot be a gap. If the module did not
 * give that time, the whole of the evidence is a gap.
 */
static bool is_withheld(const struct writer *writer, const struct run_figure *figure)
{
	return writer->record->mode == KHPROF_MODE_MODULE && !writer->foreign &&
	       !known(writer->record->totals.cpu_ns) &&
	       !strncmp(figure->path, "hardware.", strlen("hardware."));
}

static void write_run_figure(const struct writer *writer, const struct run_figure *figure)
{
	const struct metric *metric;

	if (is_withheld(writer, figure))
		return;
	if (figure->collector != COLLECTORS) {
		node_put_figure(writer->document, figure->path,
				measurement(writer->record, figure));
		return;
	}
	metric = find_scalar(writer->record, figure->metric);
	/* The record leaves out a predefined counter that is 0. */
	if (metric || keyhog_scalar_kind(figure->metric) == KHPROF_KIND_COUNTER)
		node_put_number(writer->document, figure->path, metric ? metric->value : 0);
}

/* KeyHog has no name for a kernel module as a source. */
static const char *source_of(const struct record *record, const struct run_figure *figure)
{
	const bool by_module = record->mode == KHPROF_MODE_MODULE &&
			       (figure->member || figure->collector == COLLECTOR_SCHEDULER);

	return by_module ? "system-call" : figure->source;
}

static void write_derived(struct node node, const char *path, uint64_t value, const char *reason)
{
	node_put_figure(node, path, value);
	node_explain(node, path, reason, NULL);
}

static void write_ratio(struct node counters, const char *path, const char *a, const char *b,
			const char *reason)
{
	const uint64_t above = node_number(counters, a), below = node_number(counters, b);

	write_derived(counters, path, scaled_ratio(above, below, 1000),
		      known(above) && known(below) ? GAP_UNAVAILABLE : reason);
}

static void write_frequency(const struct record *record, struct node to)
{
	static const char *const keys[][2] = {
		{ "min_khz", "frequency_min_khz" },
		{ "max_khz", "frequency_max_khz" },
		{ "mean_khz", "frequency_mean_khz" },
		{ "cpu_count", "frequency_cpus" },
	};
	struct node sample;

	if (!known(find_reading(record, COLLECTOR_UTILIZATION, keys[0][1])))
		return;
	sample = node_append(to, "frequency_samples");
	node_put_figure(sample, "elapsed_ns", record->wall_ns);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		node_put_figure(sample, keys[i][0],
				find_reading(record, COLLECTOR_UTILIZATION, keys[i][1]));
	node_put_text(to, "frequency_availability", "sysfs-cpu");
}

static void write_utilization(const struct writer *writer, struct node to, uint64_t cpus)
{
	const struct record *record = writer->record;
	const uint64_t cpu_ns = record->totals.cpu_ns;

	node_put_figure(to, "wall_ns", record->wall_ns);
	node_put_figure(to, "logical_cpus", cpus);
	node_put_figure(to, "total_thread_cpu_ns", cpu_ns);
	node_put_figure(to, "effective_parallelism_milli",
			scaled_ratio(cpu_ns, record->wall_ns, 1000));
	node_put_figure(to, "capacity_utilization_milli",
			scaled_ratio(cpu_ns, scaled_ratio(record->wall_ns, 1, cpus), 1000));
	node_put_number(to, "samples_retained",
			node_count(node_at(writer->document, "resource_samples")));
	for_each_row(task, record->tasks) {
		struct node thread;

		if (task->folded || !known(task->kernel.cpu_ns))
			continue;
		thread = node_append(to, "threads");
		node_put_number(thread, "thread_id", task->tid);
		node_put_number(thread, "cpu_time_ns", task->kernel.cpu_ns);
		node_put_figure(thread, "utilization_milli",
				scaled_ratio(task->kernel.cpu_ns, record->wall_ns, 1000));
	}
	write_frequency(record, to);
}

static void write_hardware(const struct writer *writer, struct node hardware)
{
	const char *reason = reason_of(writer->record, COLLECTOR_HARDWARE);
	const struct node counters = node_at(hardware, "counters");
	const struct node scheduler = node_at(hardware, "scheduler");
	const uint64_t cpus = node_number(hardware, "topology.logical_cpus") ?:
				      node_number(writer->document, "identity.host.logical_cpus");

	write_ratio(counters, "cpi_milli", "cycles", "instructions", reason);
	write_ratio(counters, "cache_miss_ratio_milli", "cache_misses", "cache_references", reason);
	write_ratio(counters, "branch_miss_ratio_milli", "branch_misses", "branch_instructions",
		    reason);
	node_explain(counters, "stalled_cycles_memory", GAP_UNSUPPORTED, "perf-event-open");
	write_derived(scheduler, "total_context_switches",
		      figure_add(node_number(scheduler, "voluntary_context_switches"),
				 node_number(scheduler, "involuntary_context_switches")),
		      reason_of(writer->record, COLLECTOR_SCHEDULER));
	node_put_number(hardware, "topology.logical_cpus", cpus);
	write_utilization(writer, node_at(hardware, "utilization"), cpus);
	node_explain(hardware, "span_aggregation", GAP_UNSUPPORTED, NULL);
}

/* What khprof's own stages allocated is outside any span that KeyHog knows of. */
static void write_allocation_rows(const struct record *record, struct node allocation)
{
	struct khprof_heap rest = record->outside_heap;

	for (const char *const *name = keyhog_stages; *name; name++) {
		const struct stage *stage = row_named(record->stages, *name);
		const struct node row = node_append(allocation, "stages");

		node_put_text(row, "metric_id", *name);
		if (stage)
			bindings_write(row, heap_bindings, &stage->heap);
	}
	for_each_row(stage, record->stages) {
		const struct khprof_heap *own = &stage->heap;

		if (macro_stage_of(stage->name))
			continue;
		rest.allocations = figure_add(rest.allocations, or_zero(own->allocations));
		rest.allocated_bytes = figure_add(rest.allocated_bytes,
						  or_zero(own->allocated_bytes));
		rest.live_bytes = figure_add(rest.live_bytes, or_zero(own->live_bytes));
		rest.peak_live_bytes = figure_max(
			figure_max(rest.peak_live_bytes, own->peak_live_bytes), rest.live_bytes);
	}
	bindings_write(node_append(allocation, "stages"), heap_bindings, &rest);
}

static void write_system(const struct writer *writer, struct node to)
{
	const struct record *record = writer->record;
	const struct node workload = node_at(writer->document, "identity.workload");
	uint64_t retries = 0;

	if (known(record->heap.allocations))
		write_allocation_rows(record, node_at(to, "allocation"));
	node_explain(to, "allocation.totals", reason_of(record, COLLECTOR_ALLOCATION), NULL);
	if (!node_at(to, "memory.resident_high_water_bytes").json)
		node_put_figure(to, "memory.resident_high_water_bytes",
				record->peak_resident_bytes);
	node_explain(to, "network.process_counters", GAP_UNSUPPORTED, "proc-self-io");
	for_each_row(total, record->event_totals) {
		if (total->annotation && !strcmp(total->name, "retry-attempt"))
			retries = total->count;
	}
	node_put_figure(to, "network.retry_annotations", retries);
	node_put_figure(to, "decode.expansion_ratio_milli",
			scaled_ratio(node_number(workload, "derived_decoder_bytes"),
				     node_number(workload, "raw_source_bytes"), 1000));
}

static uint64_t repeated_figure(const struct writer *writer, const char *metric)
{
	if (!strcmp(metric, "process-cpu-time"))
		return scaled_ratio(writer->record->totals.cpu_ns, NS_PER_MS, 1);
	for (const struct run_figure *figure = run_figures; figure->path; figure++) {
		if (figure->metric && !strcmp(figure->metric, metric))
			return node_number(writer->document, figure->path);
	}
	return KHPROF_UNKNOWN;
}

/* What the application itself recorded under an id comes before what khprof measured. */
static void write_typed_metrics(const struct writer *writer)
{
	for (const char *const *name = keyhog_metrics; *name; name++) {
		const struct metric *metric = find_scalar(writer->record, *name);
		const int kind = keyhog_scalar_kind(*name);
		const uint64_t value = metric ? metric->value : repeated_figure(writer, *name);
		struct node row;

		if (kind < 0 || (!metric && !known(value)) ||
		    (kind == KHPROF_KIND_COUNTER && !value))
			continue;
		row = node_append(writer->document, "typed_metrics");
		node_put_text(row, "metric_id", *name);
		node_put_text(row, "kind", keyhog_kinds[kind]);
		node_put_number(row, "value", value);
	}
}

void write_evidence(const struct writer *writer)
{
	const struct record *record = writer->record;
	const struct node document = writer->document;
	const struct run_figure *figure;

	write_collectors(writer);
	for (figure = run_figures; figure->path; figure++)
		write_run_figure(writer, figure);
	/*
	 * Reasons come in a second pass, since writing a figure can create the object around other
	 * figures.
	 */
	for (figure = run_figures; figure->path; figure++)
		node_explain(document, figure->path, reason_of(record, figure->collector),
			     source_of(record, figure));
	write_workload_buckets(node_at(document, "identity.workload"));

	if (node_at(document, "hardware").json)
		write_hardware(writer, node_at(document, "hardware"));
	if (node_at(document, "system").json)
		write_system(writer, node_at(document, "system"));
	node_explain(document, "hardware", reason_of(record, COLLECTOR_HARDWARE), NULL);
	node_explain(document, "system", reason_of(record, COLLECTOR_IO), NULL);
	write_typed_metrics(writer);
}
