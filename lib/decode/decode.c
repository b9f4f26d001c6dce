// SPDX-License-Identifier: MIT
/* Decodes a region's open spans, metrics, CPUs and identity, and calls the other files for the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decode/decode.h"
#include "region/names.h"

#define FRAME_TIME_MASK (UINT64_MAX >> KHPROF_ROW_BITS)

static bool is_taken(const struct khprof_decoder *decoder, int kind, const char *name)
{
	uint32_t row;

	if (kind != KHPROF_KIND_STAGE)
		return khprof_snapshot_find_metric(decoder->snapshot, name);
	for (row = 0; row < decoder->stage_rows; row++) {
		if (decoder->stage[row].name && !strcmp(decoder->stage[row].name, name))
			return true;
	}
	return false;
}

/*
 * Two processes may have given one name to metrics of different kinds, so a repeat becomes
 * "name#2".
 */
static const char *keep_distinct(struct khprof_decoder *decoder, int kind, const char *name)
{
	char numbered[KHPROF_NAME_MAX + 16];
	const char *text = name;
	unsigned int number = 1;

	while (is_taken(decoder, kind, text) &&
	       snprintf(numbered, sizeof(numbered), "%.*s#%u", KHPROF_NAME_MAX, name, ++number) > 0)
		text = numbered;
	return khprof_keep_text(decoder->snapshot, text);
}

void khprof_describe_run(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	struct khprof_run_stats *run = snapshot->run.row;
	const bool io = region->module ? region->layout.flags & KHPROF_RUN_IO :
					 region->app.flags & KHPROF_APP_WANTED_IO;

	run->id = region->layout.id;
	run->mode = region->module ? KHPROF_MODE_MODULE : KHPROF_MODE_USERSPACE;
	run->detail = io ? KHPROF_DETAIL_IO : KHPROF_DETAIL_BASIC;
	if (!region->module)
		snapshot->summary.row->source = khprof_uses_perf(region) ? KHPROF_SOURCE_PERF :
									   KHPROF_SOURCE_PROCFS;
}

/* Returns false if @row is neither a stage's home nor a path. A home comes before its paths. */
static bool name_row(struct khprof_decoder *decoder, uint32_t row)
{
	struct khprof_stage_sums *sums = &decoder->stage[row], *home;
	const uint32_t word = khprof_path_word(decoder->region, row);
	struct khprof_name name;

	if (khprof_read_name(decoder->region, KHPROF_KIND_STAGE, row, &name)) {
		sums->name = keep_distinct(decoder, KHPROF_KIND_STAGE, name.text);
		sums->home = (uint16_t)row;
	} else {
		home = &decoder->stage[word & KHPROF_WORD_ROW_MASK];
		if (!home->name || &decoder->stage[home->home] != home)
			return false;
		sums->name = home->name;
		sums->home = home->home;
		sums->next_path = home->next_path;
		home->next_path = (uint16_t)row;
	}
	sums->path_word = word;
	return true;
}

struct khprof_decoder *khprof_decode_begin(const struct khprof_region *region, uint64_t start_ns)
{
	struct khprof_decoder *decoder = calloc(1, sizeof(*decoder));
	uint32_t row;

	if (decoder)
		decoder->snapshot = khprof_snapshot_new();
	if (!decoder || !decoder->snapshot) {
		free(decoder);
		return NULL;
	}
	decoder->region = region;
	decoder->start_ns = start_ns;
	khprof_describe_run(decoder->snapshot, region);
	/*
	 * Self times are read before the slots. So if a thread makes an edge in between, this
	 * snapshot misses the time that the edge charged, but never counts it twice.
	 */
	decoder->stage_rows = khprof_stage_rows_used(region);
	for (row = 0; row < decoder->stage_rows; row++) {
		struct khprof_stage_sums *stage = &decoder->stage[row];

		if (row >= khprof_first_row(KHPROF_KIND_STAGE) && !name_row(decoder, row))
			continue;
		decoder->stage[khprof_path_parent(stage->path_word)].has_callees = true;
		stage->self_ns = khprof_sum_cells(region, KHPROF_TABLE_STAGES, row,
						  offsetof(struct khprof_cells, self_ns));
		if (khprof_is_from_perf(decoder->snapshot))
			khprof_read_perf_stage(region, row, stage);
		else
			stage->cpu_ns =
				khprof_load(&khprof_stage_extras(region, row)->cpu_clock_ns);
	}
	return decoder;
}

/*
 * Adds the time since a thread's last edge to its stage, since in userspace mode nobody charges
 * that until the next edge. The thread may have been preempted within an edge, after reading the
 * clock. Setting NOTIFY in its stage word makes it read the clock again, so that the time counted
 * here stays counted.
 */
static void add_open_self_time(struct khprof_decoder *decoder, struct khprof_slot *slot,
			       uint64_t until_ns)
{
	const uint64_t word = decoder->self_floor ?
				      __atomic_fetch_or(&slot->word, KHPROF_WORD_NOTIFY,
							__ATOMIC_ACQUIRE) :
				      khprof_acquire(&slot->word);
	const uint64_t edge_ns =
		khprof_load(khprof_slot_part(decoder->region, slot, KHPROF_TABLE_EDGE, 0));

	if (khprof_in_stage_since(word, edge_ns) && until_ns > edge_ns)
		decoder->stage[word & KHPROF_WORD_ROW_MASK].self_ns += until_ns - edge_ns;
}

/* Adds the spans that are open in a slot, with their time up to @until_ns. */
static void decode_slot(struct khprof_decoder *decoder, uint32_t number, uint64_t until_ns)
{
	const struct khprof_region *region = decoder->region;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	const size_t first = snapshot->open_spans.count;
	uint64_t closed_ns, depth, i;
	struct khprof_slot *slot;

	if (number >= region->layout.slots.count)
		return;
	slot = khprof_slot(region, number);
	closed_ns = khprof_load(&slot->closed_ns);
	if (closed_ns && closed_ns < until_ns)
		until_ns = closed_ns;
	if (!region->module)
		add_open_self_time(decoder, slot, until_ns);
	depth = khprof_acquire(&slot->depth);
	for (i = 0; i < depth && i < khprof_rows(region, KHPROF_TABLE_FRAMES); i++) {
		const uint64_t frame =
			khprof_load(khprof_slot_part(region, slot, KHPROF_TABLE_FRAMES, i));
		struct khprof_stage_sums *stage = &decoder->stage[frame & KHPROF_WORD_ROW_MASK];
		const uint64_t elapsed_ns = khprof_minus(until_ns, decoder->start_ns);
		uint64_t age_ns = (until_ns - (frame >> KHPROF_ROW_BITS)) & FRAME_TIME_MASK;
		size_t outer = first;

		if (!stage->name)
			continue;
		/* The span began after the moment that the snapshot is of. */
		if (age_ns > elapsed_ns)
			age_ns = 0;
		while (outer < snapshot->open_spans.count &&
		       snapshot->open_spans.row[outer].stage != stage->name)
			outer++;
		if (outer == snapshot->open_spans.count)
			stage->open_ns += age_ns;
		stage->open = true;
		khprof_append(snapshot, open_spans,
			      (struct khprof_open_span_row){
				      stage->name, snapshot->tasks.count,
				      khprof_wall_time(region, elapsed_ns - age_ns) });
	}
}

void khprof_decode_task(struct khprof_decoder *decoder, struct khprof_task_row task, uint32_t slot,
			uint64_t until_ns)
{
	khprof_decode_occupancy(decoder, slot, &task);
	if (khprof_is_from_perf(decoder->snapshot))
		khprof_decode_perf_task(decoder, slot, &task);
	decode_slot(decoder, slot, until_ns);
	khprof_append(decoder->snapshot, tasks, task);
}

static void balance(struct khprof_snapshot *snapshot)
{
	if (!khprof_balance(snapshot) && snapshot->run.row->mode == KHPROF_MODE_MODULE)
		khprof_add_gap(snapshot, "region",
			       "the program wrote over its region, so its stages, metrics and jobs "
			       "cannot be trusted; totals, tasks and states can");
	if (khprof_is_from_perf(snapshot))
		khprof_balance_perf(snapshot);
}

/* Appends the metric if it is to be shown. Returns how many of its values are in no bucket. */
static uint64_t decode_metric(struct khprof_decoder *decoder, int kind, uint32_t row)
{
	const struct khprof_region *region = decoder->region;
	struct khprof_metric_stats metric = { .kind = (uint64_t)kind,
					      .count = KHPROF_UNKNOWN,
					      .spread = khprof_unknown_spread };
	struct khprof_histogram histogram;
	uint64_t unbucketed = 0;
	struct khprof_name name;

	if (!khprof_read_name(region, kind, row, &name))
		return 0;
	if (kind == KHPROF_KIND_COUNTER) {
		metric.value = khprof_sum_cells(region, KHPROF_TABLE_COUNTERS, row, 0);
		if (!metric.value && (name.flags & KHPROF_NAME_PREDEFINED))
			return 0;
	} else if (kind == KHPROF_KIND_GAUGE) {
		const struct khprof_gauge *gauge = khprof_shared(region, KHPROF_TABLE_GAUGES, row);

		if (!khprof_acquire(&gauge->is_set))
			return 0;
		metric.value = khprof_acquire(&gauge->value);
		metric.spread.max = khprof_load(&gauge->max);
	} else {
		unbucketed = khprof_read_histogram(region, KHPROF_TABLE_DISTRIBUTIONS, row,
						   &histogram);
		if (!histogram.count && (name.flags & KHPROF_NAME_PREDEFINED))
			return 0;
		metric.value = histogram.sum;
		metric.count = histogram.count;
		metric.spread = histogram.spread;
		khprof_add_histogram(decoder->snapshot, KHPROF_KIND_DISTRIBUTION, histogram.bucket,
				     &metric.spread);
	}
	metric.name = keep_distinct(decoder, kind, name.text);
	metric.unit = name.unit <= KHPROF_UNIT_MILLISECONDS ? name.unit : KHPROF_UNIT_COUNT;
	if (kind == KHPROF_KIND_COUNTER)
		decoder->counter_name[row] = metric.name;
	khprof_append(decoder->snapshot, metrics, metric);
	return unbucketed;
}

static void decode_cpus(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	const struct khprof_table *totals = &region->layout.cpu_totals;
	const struct khprof_kernel unused = khprof_zero_columns(region);
	uint32_t cpu, row;

	for (cpu = 0; cpu < region->layout.cpus.count; cpu++) {
		struct khprof_kernel kernel = khprof_zero_columns(region);

		for (row = 0; row < totals->count; row++)
			khprof_add_columns(&kernel, region,
					   khprof_table_row(khprof_cpu_page(region, cpu), totals,
							    row));
		/* A CPU that was used only during a suspend has counts, but no time. */
		if (memcmp(&kernel, &unused, sizeof(kernel)) != 0)
			khprof_append(snapshot, cpus, (struct khprof_cpu_row){ cpu, kernel });
	}
}

static void add_identity(struct khprof_snapshot *snapshot, const char *key, const char *value)
{
	size_t i;

	for (i = 0; i < snapshot->identity.count; i++) {
		if (!strcmp(snapshot->identity.row[i].key, key))
			return;
	}
	khprof_append(snapshot, identity,
		      (struct khprof_identity_row){ khprof_keep_text(snapshot, key),
						    khprof_keep_text(snapshot, value) });
}

static void decode_identity(struct khprof_snapshot *snapshot, const struct khprof_region *region,
			    const char *program)
{
	const uint32_t end = khprof_names_end(region, KHPROF_TABLE_IDENTITY, 0);
	uint32_t row;

	for (row = 0; row < end; row++) {
		const struct khprof_identity *shared = khprof_shared(region, KHPROF_TABLE_IDENTITY,
								     row);
		struct khprof_identity copy;

		if (!khprof_name_read(&shared->key, &copy.key))
			continue;
		khprof_text_read(copy.value, shared->value, sizeof(copy.value));
		add_identity(snapshot, copy.key.text, copy.value);
	}
	if (*program)
		add_identity(snapshot, "program", program);
}

int khprof_decode_end(struct khprof_decoder *decoder, const char *program,
		      struct khprof_snapshot **result)
{
	const struct khprof_region *region = decoder->region;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint64_t unbucketed;
	uint32_t row;
	int kind;

	khprof_decode_heap(decoder);
	khprof_decode_stages(decoder);
	unbucketed = decoder->unbucketed;
	if (snapshot->summary.row->ended || !region->module)
		balance(snapshot);
	for (kind = 0; kind < KHPROF_KIND_STAGE; kind++) {
		const uint32_t end = khprof_rows_named(region, kind);

		for (row = khprof_first_row(kind); row < end; row++)
			unbucketed += decode_metric(decoder, kind, row);
	}
	if (region->module)
		decode_cpus(snapshot, region);
	decode_identity(snapshot, region, program);
	khprof_decode_labelled(decoder);
	khprof_decode_jobs(decoder);
	unbucketed += khprof_decode_work(decoder);
	khprof_decode_rings(decoder);
	khprof_decode_gaps(snapshot, region);
	khprof_add_drop(snapshot, "histogram-values",
			"the histogram pool was used up, so percentiles leave these values out",
			unbucketed);
	khprof_add_drop(snapshot, "nameless-amounts",
			"this much was added to counters whose names had been refused",
			khprof_sum_cells(region, KHPROF_TABLE_COUNTERS, 0, 0));
	free(decoder);
	return khprof_snapshot_complete(snapshot, result);
}
