// SPDX-License-Identifier: MIT
/* Decodes queues, caches, retries, indexed counters, and the totals of events and backends. */
#include "decode/decode.h"
#include "region/names.h"

static const char *const retry_causes[KHPROF_RETRY_CAUSES] = {
#define KHPROF_PREDEFINED_RETRY(number, symbol, name) [number] = (name),
#include "khprof_predefined.h"
};

/* A row's name as the snapshot keeps it, or NULL if the row is to be left out. */
static const char *keep_name(struct khprof_decoder *decoder, int kind, uint32_t row, bool used)
{
	struct khprof_name name;

	if (!khprof_read_name(decoder->region, kind, row, &name) ||
	    (!used && name.flags & KHPROF_NAME_PREDEFINED))
		return NULL;
	return khprof_keep_text(decoder->snapshot, name.text);
}

/*
 * The cells are read in the reverse of the order of writing, so that a live snapshot has no figure
 * ahead of its cause. Returns how many latencies are in no bucket.
 */
static uint64_t decode_queue(struct khprof_decoder *decoder, uint32_t row)
{
	const struct khprof_queue_cells *cells = khprof_shared(decoder->region, KHPROF_TABLE_QUEUES,
							       row);
	struct khprof_histogram histogram;
	const uint64_t unbucketed = khprof_read_latency(decoder->region, cells, &histogram);
	struct khprof_queue_row queue = { .links = histogram.count,
					  .wait_ns = histogram.sum,
					  .latency_ns = histogram.spread };

	queue.unmatched = khprof_acquire(&cells->unmatched);
	queue.dequeues = khprof_acquire(&cells->dequeues);
	queue.depth = khprof_acquire(&cells->depth);
	queue.high_water = khprof_load(&cells->high_water);
	queue.enqueues = khprof_load(&cells->enqueues);
	/* Raising the high water instead could make it fall in the next snapshot. */
	if (queue.depth > queue.high_water)
		queue.depth = queue.high_water;
	queue.name = keep_name(decoder, KHPROF_KIND_QUEUE, row,
			       queue.enqueues || queue.dequeues || queue.high_water);
	decoder->queue_name[row] = queue.name;
	if (!queue.name)
		return 0;
	khprof_add_histogram(decoder->snapshot, KHPROF_KIND_QUEUE, histogram.bucket,
			     &queue.latency_ns);
	khprof_append(decoder->snapshot, queues, queue);
	return unbucketed;
}

static void decode_cache(struct khprof_decoder *decoder, uint32_t row)
{
	struct khprof_cache_row cache = {
		.hits = khprof_sum_cells(decoder->region, KHPROF_TABLE_CACHES, row,
					 offsetof(struct khprof_cache_cells, hits)),
		.misses = khprof_sum_cells(decoder->region, KHPROF_TABLE_CACHES, row,
					   offsetof(struct khprof_cache_cells, misses)),
	};

	cache.name = keep_name(decoder, KHPROF_KIND_CACHE, row, cache.hits || cache.misses);
	if (cache.name)
		khprof_append(decoder->snapshot, caches, cache);
}

static void decode_indexed(struct khprof_decoder *decoder, uint32_t row)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_name *name =
		khprof_shared(region, KHPROF_TABLE_NAMES + KHPROF_KIND_INDEXED, row);
	struct khprof_indexed_row counter = {
		.out_of_range =
			khprof_sum_cells(region, KHPROF_TABLE_INDEXED, row,
					 offsetof(struct khprof_indexed_cells, out_of_range)),
	};
	bool used = counter.out_of_range;
	size_t i;

	for (i = 0; i < KHPROF_INDEXED_SLOTS; i++) {
		counter.slot[i] = khprof_sum_cells(region, KHPROF_TABLE_INDEXED, row,
						   i * sizeof(uint64_t));
		used |= counter.slot[i] != 0;
	}
	counter.name = keep_name(decoder, KHPROF_KIND_INDEXED, row, used);
	counter.unit = khprof_load(&name->unit) % (KHPROF_UNIT_MILLISECONDS + 1);
	if (counter.name)
		khprof_append(decoder->snapshot, indexed, counter);
}

static void decode_event_totals(struct khprof_decoder *decoder, bool annotation)
{
	const int table = khprof_event_table(annotation);
	const int kind = annotation ? KHPROF_KIND_ANNOTATION : KHPROF_KIND_EVENT;
	const uint32_t end = khprof_rows_named(decoder->region, kind);
	uint32_t row;

	for (row = 1; row < end; row++) {
		const struct khprof_event_cells *cells = khprof_shared(decoder->region, table, row);
		struct khprof_event_total_row total = { NULL, annotation,
							khprof_load(&cells->count),
							khprof_load(&cells->sampled_out) };

		total.name = keep_name(decoder, kind, row, total.count || total.sampled_out);
		decoder->event_name[annotation][row] = total.name;
		if (total.name)
			khprof_append(decoder->snapshot, event_totals, total);
	}
}

static void decode_backend(struct khprof_decoder *decoder, uint32_t row)
{
	const struct khprof_backend_cells *cells = khprof_shared(decoder->region,
								 KHPROF_TABLE_BACKENDS, row);
	struct khprof_backend_row backend;
	struct khprof_name name;

	if (!khprof_name_read(&cells->name, &name))
		return;
	backend.name = khprof_keep_text(decoder->snapshot, name.text);
	backend.recovered = khprof_acquire(&cells->recovered);
	backend.batches = khprof_load(&cells->batches);
	decoder->backend_name[row] = backend.name;
	if (backend.batches)
		khprof_append(decoder->snapshot, backends, backend);
}

uint64_t khprof_decode_work(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	uint64_t unbucketed = 0;
	uint32_t row, end;

	for (row = 1, end = khprof_rows_named(region, KHPROF_KIND_QUEUE); row < end; row++)
		unbucketed += decode_queue(decoder, row);
	for (row = 1, end = khprof_rows_named(region, KHPROF_KIND_CACHE); row < end; row++)
		decode_cache(decoder, row);
	for (row = 1, end = khprof_rows_named(region, KHPROF_KIND_INDEXED); row < end; row++)
		decode_indexed(decoder, row);
	for (row = 0, end = khprof_names_end(region, KHPROF_TABLE_BACKENDS, 0); row < end; row++)
		decode_backend(decoder, row);
	for (row = 0; row < KHPROF_RETRY_CAUSES && row < khprof_rows(region, KHPROF_TABLE_RETRIES);
	     row++) {
		const uint64_t *cell = khprof_shared(region, KHPROF_TABLE_RETRIES, row);
		const struct khprof_retry_row retry = { retry_causes[row], khprof_load(cell) };

		if (retry.attempts)
			khprof_append(decoder->snapshot, retries, retry);
	}
	decode_event_totals(decoder, false);
	decode_event_totals(decoder, true);
	return unbucketed;
}
