// SPDX-License-Identifier: MIT
/* Writes KeyHog's lists that have a row for each stage, or for each worker. */
#include <stdlib.h>
#include <sys/param.h>

#include "keyhog/parts.h"

#define KEYHOG_BUCKETS 65

struct folded {
	uint64_t count[KEYHOG_BUCKETS];
	uint64_t total;
};

static uint64_t bucket_high(unsigned int bits)
{
	return bits ? UINT64_MAX >> (64 - bits) : 0;
}

/*
 * Sums khprof's buckets into KeyHog's, which double in width. No bucket of khprof's straddles a
 * power of two.
 */
static struct folded fold(const struct histogram *histogram)
{
	struct folded folded = { 0 };

	for_each_row(bucket, *histogram) {
		uint64_t *count =
			&folded.count[bucket->low ? 64 - __builtin_clzll(bucket->low) : 0];

		*count = figure_add(*count, or_zero(bucket->count));
		folded.total = figure_add(folded.total, or_zero(bucket->count));
	}
	return folded;
}

static uint64_t percentile(const struct folded *folded, unsigned int percent, uint64_t max)
{
	const uint64_t rank = folded->total - scaled_ratio(folded->total, 100, 100 - percent);
	uint64_t seen = 0;

	for (unsigned int bits = 0; bits < KEYHOG_BUCKETS; bits++) {
		seen = figure_add(seen, folded->count[bits]);
		if (seen >= rank)
			return MIN(bucket_high(bits), max);
	}
	return max;
}

static struct node append_stage(struct node document, const char *list,
				const struct binding *bindings, const struct stage *stage)
{
	const struct node row = node_append(document, list);

	node_put_text(row, "metric_id", stage->name);
	node_put_text(row, "macro_stage_id", macro_stage_of(stage->name));
	bindings_write(row, bindings, stage);
	return row;
}

static void write_latency(struct node document, struct stage stage)
{
	const struct folded folded = fold(&stage.histogram);
	struct khprof_spread *spread = &stage.duration_ns;
	struct node row;

	if (!folded.total)
		return;
	/* An interval may not know its extremes, and KeyHog has no way to say so. */
	spread->min = first_known(spread->min, stage.histogram.row[0].low);
	spread->max = first_known(spread->max, stage.histogram.row[stage.histogram.count - 1].high);
	spread->p50 = percentile(&folded, 50, spread->max);
	spread->p90 = percentile(&folded, 90, spread->max);
	spread->p95 = percentile(&folded, 95, spread->max);
	spread->p99 = percentile(&folded, 99, spread->max);

	row = append_stage(document, "latency_distributions", latency_bindings, &stage);
	node_put_number(row, "call_count", folded.total);
	for (unsigned int bits = 0; bits < KEYHOG_BUCKETS; bits++) {
		const struct bucket bucket = { bits ? bucket_high(bits - 1) + 1 : 0,
					       bucket_high(bits), folded.count[bits] };
		struct node to;

		if (!bucket.count)
			continue;
		to = node_append(row, "buckets");
		bindings_write(to, bucket_bindings, &bucket);
		/*
		 * The last bucket's bound is UINT64_MAX, which bindings_write() takes for unknown.
		 */
		node_put_number(to, "upper_bound_ns", bucket.high);
	}
}

static void write_concurrency(const struct writer *writer, struct stage stage)
{
	uint64_t window_ns, milli;
	struct node row;

	stage.first_start_ns = offset_of(writer->record, stage.first_start_ns);
	stage.last_end_ns = offset_of(writer->record, stage.last_end_ns);
	window_ns = figure_less(stage.last_end_ns, stage.first_start_ns);
	if (!known(window_ns) || !known(stage.thread_count))
		return;
	milli = MIN(scaled_ratio(stage.total_ns, window_ns, 1000),
		    scaled_ratio(stage.thread_count, 1, 1000));

	row = append_stage(writer->document, "stage_concurrency", concurrency_bindings, &stage);
	node_put_figure(row, "calls", stage.calls);
	node_put_figure(row, "elapsed_ns", stage.total_ns);
	node_put_number(row, "window_ns", window_ns);
	node_put_number(row, "concurrency_milli", window_ns ? milli : 1000);
}

void write_stages(const struct writer *writer)
{
	for (const char *const *name = keyhog_stages; *name; name++) {
		const struct stage *stage = row_named(writer->record->stages, *name);

		if (!stage)
			continue;
		bindings_write(node_append(writer->document, "stages"), stage_bindings, stage);
		write_latency(writer->document, *stage);
		write_concurrency(writer, *stage);
		if (or_zero(stage->blocked_calls))
			append_stage(writer->document, "blocked_waits", blocked_bindings, stage);
	}
}

/* A thread that slept in a span was not busy, whether or not the span said so. */
static struct task as_worker(struct task task, uint64_t id)
{
	const uint64_t awake_ns = figure_add(task.kernel.cpu_ns, task.kernel.runqueue_ns);

	task.tid = id;
	task.busy_ns = or_zero(task.busy_ns);
	task.blocked_ns = or_zero(task.blocked_ns);
	if (known(task.kernel.sleep_ns) && awake_ns < task.busy_ns) {
		task.blocked_ns = figure_add(task.blocked_ns, task.busy_ns - awake_ns);
		task.busy_ns = awake_ns;
	}
	return task;
}

static int rising(const void *a, const void *b)
{
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static void add_to(struct node node, const char *path, uint64_t amount)
{
	node_put_number(node, path, figure_add(node_number(node, path), amount));
}

/* Every thread of a process that has spans is a worker. Those of a shell around it are not. */
void write_workers(const struct writer *writer)
{
	const struct record *record = writer->record;
	uint64_t *busy_ns = allocated(calloc(record->tasks.count + 1, sizeof(*busy_ns)));
	htab_t pids = id_table_new();
	struct node all = { 0 };
	size_t count = 0;

	for_each_row(task, record->tasks) {
		if (or_zero(task->span_calls))
			id_table_set(pids, task->pid, 1);
	}
	for_each_row(task, record->tasks) {
		struct task worker;

		if (!known(task->span_calls) || !known(id_table_get(pids, task->pid)))
			continue;
		worker = as_worker(*task, count + 1);
		busy_ns[count++] = worker.busy_ns;
		id_table_set(writer->workers, task->tid, worker.tid);

		all = node_open(writer->document, "worker_occupancy");
		bindings_write(node_append(all, "workers"), worker_bindings, &worker);
		add_to(all, "active_worker_count", worker.span_calls != 0);
		add_to(all, "busy_ns", worker.busy_ns);
		add_to(all, "blocked_ns", worker.blocked_ns);
		add_to(all, "calls", worker.span_calls);
	}
	if (count) {
		qsort(busy_ns, count, sizeof(*busy_ns), rising);
		node_put_number(all, "worker_count", count);
		node_put_number(all, "busiest_busy_ns", busy_ns[count - 1]);
		node_put_number(all, "median_busy_ns", busy_ns[count / 2]);
	}
	htab_delete(pids);
	free(busy_ns);
}
