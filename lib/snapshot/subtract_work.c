// SPDX-License-Identifier: MIT
/* The growth of queues, caches, retries, indexed counters, events, backends and readings. */
#include "snapshot/readings.h"
#include "region/region.h"
#include "snapshot/subtract.h"

/* Every row here begins with its name. Returns the earlier row of that name, or NULL. */
static const void *find_named(const void *rows, size_t count, size_t size, const char *name)
{
	size_t i;

	for (i = 0; i < count; i++) {
		const char *const *row = (const void *)((const char *)rows + i * size);

		if (!strcmp(*row, name))
			return row;
	}
	return NULL;
}

#define earlier_row(pair, table, name)                                       \
	find_named((pair)->earlier->table.row, (pair)->earlier->table.count, \
		   sizeof(*(pair)->earlier->table.row), name)

static void subtract_queue(const struct khprof_pair *pair, size_t index)
{
	const struct khprof_snapshot *later = pair->later, *earlier = pair->earlier;
	struct khprof_queue_row row = later->queues.row[index];
	const struct khprof_queue_row *old = earlier_row(pair, queues, row.name);
	uint64_t buckets[KHPROF_BUCKETS] = { 0 };

	khprof_spread_out(buckets, later->queue_buckets.row, later->queue_buckets.count, index, 1);
	if (old) {
		khprof_spread_out(buckets, earlier->queue_buckets.row, earlier->queue_buckets.count,
				  (size_t)(old - earlier->queues.row), -1);
		row.enqueues -= old->enqueues;
		row.dequeues -= old->dequeues;
		row.links -= old->links;
		row.unmatched -= old->unmatched;
		row.wait_ns -= old->wait_ns;
		khprof_subtract_extremes(&row.latency_ns, &old->latency_ns);
	}
	row.name = khprof_keep_text(pair->to, row.name);
	khprof_add_histogram(pair->to, KHPROF_KIND_QUEUE, buckets, &row.latency_ns);
	khprof_append(pair->to, queues, row);
}

static void subtract_cache(const struct khprof_pair *pair, struct khprof_cache_row row)
{
	const struct khprof_cache_row *old = earlier_row(pair, caches, row.name);

	if (old) {
		row.hits -= old->hits;
		row.misses -= old->misses;
	}
	row.name = khprof_keep_text(pair->to, row.name);
	khprof_append(pair->to, caches, row);
}

static void subtract_retry(const struct khprof_pair *pair, struct khprof_retry_row row)
{
	const struct khprof_retry_row *old = earlier_row(pair, retries, row.cause);

	row.attempts -= old ? old->attempts : 0;
	row.cause = khprof_keep_text(pair->to, row.cause);
	khprof_append(pair->to, retries, row);
}

static void subtract_indexed(const struct khprof_pair *pair, struct khprof_indexed_row row)
{
	const struct khprof_indexed_row *old = earlier_row(pair, indexed, row.name);
	size_t i;

	for (i = 0; old && i < KHPROF_INDEXED_SLOTS; i++)
		row.slot[i] -= old->slot[i];
	row.out_of_range -= old ? old->out_of_range : 0;
	row.name = khprof_keep_text(pair->to, row.name);
	khprof_append(pair->to, indexed, row);
}

/* An event and an annotation may have one name. */
static void subtract_event_total(const struct khprof_pair *pair, struct khprof_event_total_row row)
{
	size_t i;

	for (i = 0; i < pair->earlier->event_totals.count; i++) {
		const struct khprof_event_total_row *old = &pair->earlier->event_totals.row[i];

		if (old->annotation == row.annotation && !strcmp(old->name, row.name)) {
			row.count -= old->count;
			row.sampled_out -= old->sampled_out;
		}
	}
	row.name = khprof_keep_text(pair->to, row.name);
	khprof_append(pair->to, event_totals, row);
}

static void subtract_backend(const struct khprof_pair *pair, struct khprof_backend_row row)
{
	const struct khprof_backend_row *old = earlier_row(pair, backends, row.name);

	if (old) {
		row.batches -= old->batches;
		row.recovered -= old->recovered;
	}
	row.name = khprof_keep_text(pair->to, row.name);
	khprof_append(pair->to, backends, row);
}

static bool is_growth(const char *key)
{
	enum {
		LEVEL,
		GROWTH
	};
	static const struct {
		const char *key;
		int kind;
	} kinds[] = {
#define KIND_OF(collector, key, kind) { #key, kind },
		KHPROF_READING_LIST(KIND_OF)
	};
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(kinds); i++) {
		if (!strcmp(kinds[i].key, key))
			return kinds[i].kind == GROWTH;
	}
	return false;
}

static void subtract_collectors(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->collectors.count; i++) {
		struct khprof_collector_row row = later->collectors.row[i];

		row.name = khprof_keep_text(pair->to, row.name);
		row.detail = khprof_keep_text(pair->to, row.detail);
		khprof_append(pair->to, collectors, row);
	}
	for (i = 0; i < later->readings.count; i++) {
		struct khprof_reading_row row = later->readings.row[i];
		const struct khprof_reading_row *old = earlier_row(pair, readings, row.key);

		if (is_growth(row.key))
			row.value = khprof_minus(row.value, old ? old->value : KHPROF_UNKNOWN);
		row.key = khprof_keep_text(pair->to, row.key);
		khprof_append(pair->to, readings, row);
	}
}

void khprof_subtract_tallies(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->queues.count; i++)
		subtract_queue(pair, i);
	for (i = 0; i < later->caches.count; i++)
		subtract_cache(pair, later->caches.row[i]);
	for (i = 0; i < later->retries.count; i++)
		subtract_retry(pair, later->retries.row[i]);
	for (i = 0; i < later->indexed.count; i++)
		subtract_indexed(pair, later->indexed.row[i]);
	for (i = 0; i < later->event_totals.count; i++)
		subtract_event_total(pair, later->event_totals.row[i]);
	for (i = 0; i < later->backends.count; i++)
		subtract_backend(pair, later->backends.row[i]);
	subtract_collectors(pair);
}
