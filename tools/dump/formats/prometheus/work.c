// SPDX-License-Identifier: MIT
#include "formats/prometheus/work.h"

#include <string.h>

static const struct member_family stage_families[] = {
	{ "stage_processed_bytes_total", "counter",
	  "Bytes that the stage says it moved or examined", offsetof(struct stage, bytes) },
	{ "stage_suspended_seconds_total", "counter", "Time that spans were suspended",
	  offsetof(struct stage, suspended_ns), KHPROF_UNIT_NANOSECONDS },
	{ "stage_blocked_seconds_total", "counter", "Time in spans declared blocked",
	  offsetof(struct stage, blocked_ns), KHPROF_UNIT_NANOSECONDS },
	{ "stage_serial_seconds_total", "counter", "Time in spans declared serial",
	  offsetof(struct stage, serial_ns), KHPROF_UNIT_NANOSECONDS },
	{ 0 },
};

static const struct member_family queue_families[] = {
	{ "queue_depth", "gauge", "Items in the queue now", offsetof(struct queue, depth) },
	{ "queue_peak_depth", "gauge", "The most items that the queue has held",
	  offsetof(struct queue, high_water) },
	{ "queue_enqueues_total", "counter", "Items put in", offsetof(struct queue, enqueues) },
	{ "queue_dequeues_total", "counter", "Items taken out", offsetof(struct queue, dequeues) },
	{ 0 },
};

static const struct member_family cache_families[] = {
	{ "cache_hits_total", "counter", "Look-ups that the cache answered",
	  offsetof(struct cache, hits) },
	{ "cache_misses_total", "counter", "Look-ups that it did not answer",
	  offsetof(struct cache, misses) },
	{ 0 },
};

static const struct member_family retry_families[] = {
	{ "retry_attempts_total", "counter", "Attempts made again, by cause",
	  offsetof(struct retry, attempts) },
	{ 0 },
};

static const struct member_family event_families[] = {
	{ "event_emitted_total", "counter", "Point events emitted",
	  offsetof(struct event_total, count) },
	{ "event_sampled_out_total", "counter", "Point events left out by sampling",
	  offsetof(struct event_total, sampled_out) },
	{ 0 },
};

static const struct member_family annotation_families[] = {
	{ "annotation_emitted_total", "counter", "Annotations made",
	  offsetof(struct event_total, count) },
	{ 0 },
};

static const struct member_family backend_families[] = {
	{ "backend_batches_total", "counter", "Batches that completed on the backend",
	  offsetof(struct backend, batches) },
	{ "backend_recovered_batches_total", "counter",
	  "Batches that completed on it after another failed",
	  offsetof(struct backend, recovered) },
	{ 0 },
};

static const struct member_family indexed_families[] = {
	{ "app_indexed_out_of_range_total", "counter", "Adds to an index past the last",
	  offsetof(struct indexed_counter, out_of_range) },
	{ 0 },
};

static const struct member_family heap_families[] = {
	{ "allocations_total", "counter", "Blocks allocated",
	  offsetof(struct khprof_heap, allocations) },
	{ "frees_total", "counter", "Blocks freed", offsetof(struct khprof_heap, frees) },
	{ "allocated_bytes_total", "counter", "Bytes allocated",
	  offsetof(struct khprof_heap, allocated_bytes) },
	{ "freed_bytes_total", "counter", "Bytes freed",
	  offsetof(struct khprof_heap, freed_bytes) },
	{ "live_bytes", "gauge", "Bytes allocated and not yet freed",
	  offsetof(struct khprof_heap, live_bytes) },
	{ "peak_live_bytes", "gauge", "The most bytes that were live at once",
	  offsetof(struct khprof_heap, peak_live_bytes) },
	{ 0 },
};

static void write_heap(const struct streams *out, const char *scope,
		       const struct labelled_rows *heaps)
{
	for (const struct member_family *kind = heap_families; kind->name; kind++) {
		struct family family = family_of(out, "", kind->type, kind->help);

		snprintf(family.name, sizeof(family.name), "khprof_%s_heap_%s", scope, kind->name);
		write_member(family, heaps, kind->offset, plain);
	}
}

static void write_waits(const struct streams *out, const struct labelled_rows *queues)
{
	struct family waits = family_of(out, "queue_wait_seconds", "histogram",
					"Time from an item's enqueue to its dequeue");

	for_each_row(item, *queues) {
		const struct queue *queue = item->row;

		put_histogram(&waits, item->labels, &queue->histogram, queue->links, queue->wait_ns,
			      nanoseconds);
	}
}

/* The label is "index" because "slot" tells runs apart. */
static void write_indexed(const struct streams *out, const struct labelled_rows *counters,
			  const char *unit_suffix)
{
	struct family family = family_of(out, "", "counter", "The application's indexed counters");

	snprintf(family.name, sizeof(family.name), "khprof_app_indexed%s_total", unit_suffix);
	for_each_row(item, *counters) {
		const struct indexed_counter *counter = item->row;
		const struct scale *scale = &scales[counter->unit];
		char label[sizeof(",index=\"18446744073709551615\"")];

		if (strcmp(scale->suffix, unit_suffix) != 0)
			continue;
		for (size_t i = 0; i < counter->slots.count; i++) {
			snprintf(label, sizeof(label), ",index=\"%zu\"", i);
			put_number(&family, "", item->labels, label, counter->slots.row[i], scale);
		}
	}
}

void write_work(const struct streams *out, const struct exposition *exposition)
{
	write_members(out, stage_families, &exposition->stages);
	write_heap(out, "run", &exposition->run_heaps);
	write_heap(out, "stage", &exposition->stage_heaps);
	write_members(out, queue_families, &exposition->queues);
	write_waits(out, &exposition->queues);
	write_members(out, cache_families, &exposition->caches);
	write_members(out, retry_families, &exposition->retries);
	write_members(out, event_families, &exposition->events);
	write_members(out, annotation_families, &exposition->annotations);
	write_members(out, backend_families, &exposition->backends);
	write_indexed(out, &exposition->indexed, "");
	write_indexed(out, &exposition->indexed, "_bytes");
	write_indexed(out, &exposition->indexed, "_seconds");
	write_members(out, indexed_families, &exposition->indexed);
}
