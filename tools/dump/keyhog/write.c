// SPDX-License-Identifier: MIT
/* Writes the model as a v2 document, leaving out every name that KeyHog does not have. */
#include "keyhog/parts.h"

static void write_queues(const struct record *record, struct node document)
{
	for (const char *const *name = keyhog_queues; *name; name++) {
		const struct queue *queue = row_named(record->queues, *name);

		if (queue)
			bindings_write(node_append(document, "queue_depths"), queue_bindings,
				       queue);
	}
}

static void write_caches(const struct record *record, struct node document)
{
	for (const char *const *name = keyhog_caches; *name; name++) {
		const struct khprof_cache_row *cache = row_named(record->caches, *name);
		struct node row;

		if (!cache)
			continue;
		row = node_append(document, "caches");
		bindings_write(row, cache_bindings, cache);
		node_put_figure(row, "hit_rate_ppm",
				scaled_ratio(cache->hits, figure_add(cache->hits, cache->misses),
					     1000000));
	}
}

static void write_retries(const struct record *record, struct node document)
{
	for (const char *const *name = keyhog_retries; *name; name++) {
		const struct khprof_retry_row *retry = row_named(record->retries, *name);

		if (retry)
			bindings_write(node_append(document, "retries"), retry_bindings, retry);
	}
}

/* KeyHog has one count of drops for all indexed counters, and repeats it in each row. */
static void write_indexed(const struct record *record, struct node document)
{
	uint64_t dropped = 0;

	for_each_row(counter, record->indexed_counters) {
		if (name_index(keyhog_indexed, counter->name) >= 0)
			dropped = figure_add(dropped, or_zero(counter->out_of_range));
	}
	for (const char *const *name = keyhog_indexed; *name; name++) {
		const struct indexed_counter *counter = row_named(record->indexed_counters, *name);
		const size_t used = counter ? counter->slots.count : 0;
		struct node row;

		if (!counter && !dropped)
			continue;
		row = node_append(document, "indexed_counters");
		node_put_text(row, "counter", *name);
		for (size_t slot = 0; slot < KHPROF_INDEXED_SLOTS; slot++)
			json_push(node_at(row, "slots").json,
				  json_number(slot < used ? counter->slots.row[slot] : 0));
		node_put_number(row, "dropped_out_of_range", dropped);
	}
}

struct node write_v2(const struct record *record, bool foreign)
{
	const struct writer writer = { record, v2_new(GAP_UNAVAILABLE), foreign, id_table_new() };

	node_put_figure(writer.document, "wall_time_ns", record->wall_ns);
	write_states(&writer);
	write_identity(&writer);
	write_stages(&writer);
	write_workers(&writer);
	write_evidence(&writer);
	write_queues(record, writer.document);
	write_caches(record, writer.document);
	write_indexed(record, writer.document);
	write_retries(record, writer.document);
	write_timeline(&writer);
	htab_delete(writer.workers);
	return writer.document;
}
