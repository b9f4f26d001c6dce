// SPDX-License-Identifier: MIT
/*
 * Reads a v2 document that KeyHog wrote into the model. Of rows with the same name, the first
 * counts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

#include "base/string_pool.h"
#include "keyhog/parts.h"

#define GAP_ROOM 24

struct reader {
	struct record *record;
	struct node document;
	struct string_pool *stages; /* their names, numbered as the record's rows are */
};

void add_gap(struct record *record, const char *what, const char *reason, uint64_t count)
{
	*append_row(record->gaps) = (struct khprof_gap_row){ what, reason, count };
}

/* KeyHog's own ids are "PID-NANOSECONDS-COUNTER", but any text is allowed. */
static void read_run_id(struct record *record, const char *id)
{
	const unsigned int length = strlen(id);
	char pid[11], seconds[11], micros[7], text[64] = "1970-01-01T00:00:00Z";
	int end = 0;

	if (sscanf(id, "%10[0-9]-%10[0-9]%6[0-9]%*1[0-9]%*1[0-9]%*1[0-9]-%*[0-9]%n", pid, seconds,
		   micros, &end) == 3 &&
	    end && !id[end]) {
		const time_t start = strtoll(seconds, NULL, 10);
		struct tm utc;
		const size_t used = strftime(text, sizeof(text), "%FT%T", gmtime_r(&start, &utc));

		snprintf(text + used, sizeof(text) - used, ".%sZ", micros);
		record->pid = strtoull(pid, NULL, 10);
	} else {
		add_gap(record, "start", "the run's id does not tell its process or its start",
			KHPROF_UNKNOWN);
	}
	record->started_at = record_text(record, text);
	snprintf(text, sizeof(text), "%04lx%08lx", adler32(1, (const Bytef *)id, length) & 0xffff,
		 crc32(0, (const Bytef *)id, length));
	record->id = record_text(record, text);
}

static struct stage *stage_named(const struct reader *reader, const char *name)
{
	const size_t index = name ? string_pool_find(reader->stages, name) : NOT_IN_POOL;

	return index == NOT_IN_POOL ? NULL : &reader->record->stages.row[index];
}

static void read_histogram(struct record *record, struct node buckets, struct histogram *histogram)
{
	histogram->row = record_alloc(record, node_count(buckets), sizeof(*histogram->row));
	histogram->count = 0;
	for_each_node(bucket, buckets)
		bindings_read(record, bucket, bucket_bindings, append_row(*histogram));
}

static void read_by_stage(const struct reader *reader, const char *path,
			  const struct binding *bindings)
{
	const struct node rows = node_at(reader->document, path);

	for_each_node(row, rows) {
		const char *name = node_text(row, "metric_id");
		struct stage *stage = stage_named(reader, name);

		if (bindings == heap_bindings) {
			if (stage || !name)
				bindings_read(reader->record, row, bindings,
					      name ? &stage->heap : &reader->record->outside_heap);
		} else if (stage) {
			bindings_read(reader->record, row, bindings, stage);
			if (bindings == latency_bindings)
				read_histogram(reader->record, node_at(row, "buckets"),
					       &stage->histogram);
		}
	}
}

static void read_stages(const struct reader *reader)
{
	struct record *record = reader->record;
	const struct node rows = node_at(reader->document, "stages");
	/*
	 * KeyHog added blocked_waits together with stage_concurrency. A stage that never waited has
	 * no row of waits, so only the second list shows whether waits were measured.
	 */
	const bool has_waits = node_count(node_at(reader->document, "stage_concurrency"));

	record_blank_rows(record, &record->stages, node_count(rows));
	for_each_node(row, rows) {
		struct stage *stage;

		if (!string_pool_add(reader->stages, node_text(row, "stage")))
			continue;
		stage = append_row(record->stages);
		bindings_read(record, row, stage_bindings, stage);
		stage->macro_stage = macro_stage_of(stage->name);
		if (has_waits)
			stage->blocked_calls = stage->blocked_ns = 0;
	}
	read_by_stage(reader, "latency_distributions", latency_bindings);
	read_by_stage(reader, "stage_concurrency", concurrency_bindings);
	read_by_stage(reader, "blocked_waits", blocked_bindings);
	read_by_stage(reader, "system.allocation.stages", heap_bindings);
	if (node_count(node_at(reader->document, "latency_distributions")))
		add_gap(record, "percentiles",
			"KeyHog's buckets double in width, so a percentile can be up to twice the true one",
			KHPROF_UNKNOWN);
}

/* Fills a LIST whose rows begin with their name, which the first binding gives. */
#define read_named(reader, key, list, bindings)                                                    \
	do {                                                                                       \
		const struct node rows = node_at((reader)->document, key);                         \
		struct string_pool *seen = string_pool_new();                                      \
                                                                                                   \
		record_blank_rows((reader)->record, &(list), node_count(rows));                    \
		for_each_node(from, rows) {                                                        \
			if (string_pool_add(seen, node_text(from, (bindings)->path)))              \
				bindings_read((reader)->record, from, bindings, append_row(list)); \
		}                                                                                  \
		string_pool_free(seen);                                                            \
	} while (0)

static size_t count_run_figures(void)
{
	size_t count = 0;

	while (run_figures[count].path)
		count++;
	return count;
}

static void read_collectors(struct record *record, struct node rows)
{
	record_blank_rows(record, &record->collectors, COLLECTORS);
	for_each_node(row, rows) {
		const int index = name_index(keyhog_collectors, node_text(row, "collector"));
		const int availability = name_index(availability_names,
						    node_text(row, "availability"));
		const char *detail = node_text(row, "detail");

		if (index < 0 || find_collector(record, index))
			continue;
		if (availability < 0)
			detail =
				"the file gives an availability that this khprof-dump does not know";
		*append_row(record->collectors) = (struct collector){
			.name = keyhog_collectors[index],
			.availability = availability < 0 ? KHPROF_UNAVAILABLE : availability,
			.detail = detail ? record_text(record, detail) : NULL,
			.readings.row = record_alloc(record, count_run_figures(),
						     sizeof(struct reading)),
		};
	}
}

static void add_metric(struct record *record, const char *name, int kind, uint64_t value)
{
	struct metric *metric = append_row(record->metrics);

	metric->name = record_text(record, name);
	metric->kind = kind;
	metric->unit = keyhog_unit(name);
	metric->value = value;
}

static void read_metrics(struct record *record, struct node rows)
{
	struct string_pool *seen = string_pool_new();

	record_blank_rows(record, &record->metrics, node_count(rows) + count_run_figures());
	for_each_node(row, rows) {
		const int kind = name_index(keyhog_kinds, node_text(row, "kind"));
		const char *name = node_text(row, "metric_id");

		if ((kind == KHPROF_KIND_COUNTER || kind == KHPROF_KIND_GAUGE) &&
		    string_pool_add(seen, name))
			add_metric(record, name, kind, node_number(row, "value"));
	}
	string_pool_free(seen);
}

static void read_supplied(struct record *record, const char *name, uint64_t value)
{
	const int kind = keyhog_scalar_kind(name);

	/* As in khprof's own records, a predefined counter that is 0 is left out. */
	if (find_scalar(record, name) || (!value && kind == KHPROF_KIND_COUNTER))
		return;
	add_metric(record, name, kind < 0 ? KHPROF_KIND_COUNTER : kind, value);
	if (kind < 0)
		record->metrics.row[record->metrics.count - 1].unit = KHPROF_UNIT_BYTES;
}

static void read_run_figures(struct record *record, struct node document)
{
	for (const struct run_figure *figure = run_figures; figure->path; figure++) {
		struct collector *collector = find_collector(record, figure->collector);
		const uint64_t value = node_number(document, figure->path);

		if (figure->one_thread || !node_at(document, figure->path).json)
			continue;
		if (figure->collector == COLLECTORS)
			read_supplied(record, figure->metric, value);
		else if (figure->member)
			memcpy((char *)record + figure->member, &value, sizeof(value));
		else if (collector)
			*append_row(collector->readings) = (struct reading){ figure->reading,
									     value };
	}
	record->unattributed = record->totals;
	record->peak_resident_bytes = figure_max(
		figure_max(node_number(document, "system.memory.resident_high_water_bytes"),
			   node_number(document, "resources.finish.resident_high_water_bytes")),
		node_number(document, "resources.max_observed_resident_bytes"));
}

static void read_indexed(struct record *record, struct node rows)
{
	const uint64_t dropped = or_zero(node_number(node_row(rows, 0), "dropped_out_of_range"));
	struct string_pool *seen = string_pool_new();

	record_blank_rows(record, &record->indexed_counters, node_count(rows));
	for_each_node(row, rows) {
		const struct node slots = node_at(row, "slots");
		struct indexed_counter *counter;

		if (!string_pool_add(seen, node_text(row, "counter")))
			continue;
		counter = append_row(record->indexed_counters);
		counter->name = record_text(record, node_text(row, "counter"));
		counter->unit = keyhog_unit(counter->name);
		counter->out_of_range = dropped ? KHPROF_UNKNOWN : 0;
		counter->slots.row = record_alloc(record, node_count(slots), sizeof(uint64_t));
		for_each_node(slot, slots)
			*append_row(counter->slots) = json_object_get_uint64(slot.json);
	}
	string_pool_free(seen);
	if (dropped)
		add_gap(record, "indexed-slots",
			"adds were out of range, and KeyHog does not say of which counter",
			dropped);
}

/* Nothing ties a worker to the kernel's id of its thread, so each has a row of its own. */
static void read_tasks(struct record *record, struct node document)
{
	const struct node workers = node_at(document, "worker_occupancy.workers");
	const struct node threads = node_at(document, "hardware.utilization.threads");
	struct task *task;

	record_blank_rows(record, &record->tasks, node_count(workers) + node_count(threads));
	for_each_node(worker, workers) {
		task = append_row(record->tasks);
		task->name = "worker";
		task->pid = record->pid;
		bindings_read(record, worker, worker_bindings, task);
	}
	for_each_node(thread, threads) {
		task = append_row(record->tasks);
		task->name = "thread";
		task->pid = record->pid;
		task->tid = node_number(thread, "thread_id");
		task->kernel.cpu_ns = node_number(thread, "cpu_time_ns");
	}
}

static void read_findings(const struct reader *reader)
{
	const struct node rows = node_at(reader->document, "insight.findings");
	struct record *record = reader->record;

	record_blank_rows(record, &record->findings, node_count(rows));
	for_each_node(row, rows) {
		const struct stage *stage = stage_named(reader, node_text(row, "subject"));
		const int state = name_index(state_names, node_text(row, "subject"));
		const char *kind = node_text(row, "kind");
		/* The subjects of other kinds are caches and causes, whose names can be a stage's. */
		const bool placed = !strcmp(kind, "serial-phase") || !strcmp(kind, "stage-bound");

		*append_row(record->findings) = (struct finding){
			.kind = record_text(record, kind),
			.stage = placed && stage ? stage->name : NULL,
			.state = placed && !stage && state >= 0 ? state_names[state] : NULL,
			.impact_ns = node_number(row, "impact_ns"),
			.text = record_text(record, node_text(row, "statement")),
		};
	}
}

static void add_standing_gaps(struct record *record, struct node document)
{
	static const struct khprof_gap_row standing[] = {
		{ "keyhog",
		  "KeyHog's profiler made this record, and what it does not measure is null" },
		{ "stage-kernel", "KeyHog has no kernel statistics for a stage" },
		{ "waits", "KeyHog counts switches, migrations, run-queue time and hardware events "
			   "for the starting thread at most, so the run's totals lack them" },
		{ "cpu-ticks", "KeyHog reads CPU time in clock ticks, usually of 10 ms, so a short "
			       "state can show far too little or too much" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(standing); i++)
		add_gap(record, standing[i].what, standing[i].reason, KHPROF_UNKNOWN);
	if (node_count(node_at(document, "worker_occupancy.workers")))
		add_gap(record, "task-rows",
			"a worker's id is KeyHog's serial number, and a wait inside another span counts as busy",
			KHPROF_UNKNOWN);
	if (!known(record->totals.read_bytes))
		add_gap(record, "io", "KeyHog did not record the process's I/O", KHPROF_UNKNOWN);
	if (!known(record->exit.code))
		add_gap(record, "exit", "KeyHog did not record an exit code", KHPROF_UNKNOWN);
}

struct record *read_v2(struct node document)
{
	struct record *record = record_blank();
	const struct reader reader = { record, document, string_pool_new() };

	record_blank_rows(record, &record->gaps, GAP_ROOM);
	record->wall_ns = node_number(document, "wall_time_ns");
	read_run_id(record, node_text(document, "identity.run_id"));
	read_identity(record, document);
	read_states(record, document);
	read_collectors(record, node_at(document, "collectors"));
	read_metrics(record, node_at(document, "typed_metrics"));
	read_run_figures(record, document);
	add_standing_gaps(record, document);
	read_stages(&reader);
	read_named(&reader, "queue_depths", record->queues, queue_bindings);
	read_named(&reader, "caches", record->caches, cache_bindings);
	read_named(&reader, "retries", record->retries, retry_bindings);
	read_indexed(record, node_at(document, "indexed_counters"));
	read_tasks(record, document);
	read_timeline(record, document);
	read_self_times(record, document, reader.stages);
	read_findings(&reader);
	record_sort_maps(record);
	string_pool_free(reader.stages);
	return record;
}
