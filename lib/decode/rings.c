// SPDX-License-Identifier: MIT
/*
 * Decodes the rings. An entry whose name the snapshot lacks came after the totals were read, or was
 * written over, and counts as dropped.
 */
#include <stdlib.h>

#include "decode/decode.h"
#include "region/names.h"
#include "region/ring.h"

union entry {
	struct khprof_event_entry event;
	struct khprof_route_entry route;
	struct khprof_span_entry span;
	struct khprof_link_entry link;
};

static uint64_t since_start(const struct khprof_decoder *decoder, uint64_t time_ns)
{
	return khprof_minus(time_ns, decoder->start_ns);
}

static void add_event(struct khprof_decoder *decoder, const union entry *entry, uint64_t sequence)
{
	const struct khprof_source source = entry->event.source;
	const bool annotation = source.flags & 1;
	const char *name = decoder->event_name[annotation][source.row];

	if (name)
		khprof_append(decoder->snapshot, events,
			      (struct khprof_event_row){ name, annotation, sequence,
							 since_start(decoder, entry->event.time_ns),
							 entry->event.value, source.tid, source.pid,
							 entry->event.job });
}

static void add_route(struct khprof_decoder *decoder, const union entry *entry, uint64_t sequence)
{
	const char *names[KHPROF_ROUTE_BACKENDS];
	char workload[KHPROF_NAME_MAX + 1];
	int i;

	for (i = 0; i < KHPROF_ROUTE_BACKENDS; i++) {
		const uint32_t row = entry->route.backend[i] - 1U;

		names[i] = row < KHPROF_MAX_ROWS ? decoder->backend_name[row] : NULL;
		if (!entry->route.backend[i] && i == KHPROF_ROUTE_RECOVERED_FROM)
			names[i] = "";
		if (!names[i])
			return;
	}
	khprof_text_read(workload, entry->route.workload, sizeof(workload));
	khprof_append(decoder->snapshot, routes,
		      (struct khprof_route_row){ khprof_keep_text(decoder->snapshot, workload),
						 names[0], names[1], names[2], names[3],
						 sequence });
}

static void add_span(struct khprof_decoder *decoder, const union entry *entry, uint64_t sequence)
{
	const struct khprof_span_entry *from = &entry->span;
	const struct khprof_span_row span = {
		.stage = decoder->stage[from->source.row].name,
		.id = from->id,
		.parent = from->parent,
		.start_ns = since_start(decoder, from->start_ns),
		.duration_ns = from->duration_ns,
		.suspended_ns = from->suspended_ns,
		.tid = from->source.tid,
		.pid = from->source.pid,
		.job = from->job,
		.origin = (uint32_t)from->source.flags >> KHPROF_ORIGIN_SHIFT & KHPROF_ORIGIN_MASK,
		.flags = from->source.flags & KHPROF_SPAN_FLAGS,
	};

	if (span.stage)
		khprof_append(decoder->snapshot, spans, span);
}

static void add_link(struct khprof_decoder *decoder, const union entry *entry, uint64_t sequence)
{
	const struct khprof_link_entry *from = &entry->link;
	const char *queue = decoder->queue_name[from->consumer.row];

	if (queue)
		khprof_append(decoder->snapshot, links,
			      (struct khprof_link_row){ queue, from->item,
							since_start(decoder, from->enqueue_ns),
							since_start(decoder, from->dequeue_ns),
							from->producer_tid, from->consumer.tid });
}

/* Calls @add on each entry that is kept. Returns how many were emitted, or KHPROF_UNKNOWN. */
static uint64_t read_ring(struct khprof_decoder *decoder, struct khprof_ring_view ring, size_t size,
			  void (*add)(struct khprof_decoder *, const union entry *, uint64_t))
{
	const uint64_t head = khprof_load(ring.head), emitted = head - (head == KHPROF_UNKNOWN);
	union entry entry;
	uint64_t sequence;

	if (!ring.room || decoder->region->without_rings)
		return KHPROF_UNKNOWN;
	for (sequence = emitted > ring.room ? emitted - ring.room : 0; sequence < emitted;
	     sequence++) {
		if (khprof_entry_read(khprof_ring_row(&ring, sequence), sequence, &entry, size))
			add(decoder, &entry, sequence);
	}
	return emitted;
}

/* Of two spans that start at once on a thread, the outer has the lower id. */
static int by_start(const void *a, const void *b)
{
	const struct khprof_span_row *left = a, *right = b;
	const int order = khprof_compare(left->start_ns, right->start_ns);

	return order ? order : khprof_compare(left->id, right->id);
}

static int by_dequeue(const void *a, const void *b)
{
	const struct khprof_link_row *left = a, *right = b;

	return khprof_compare(left->dequeue_ns, right->dequeue_ns);
}

void khprof_decode_spans(struct khprof_decoder *decoder, struct khprof_ring_view ring)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;

	snapshot->summary.row->spans_emitted =
		read_ring(decoder, ring, sizeof(struct khprof_span_entry), add_span);
	if (snapshot->spans.count)
		qsort(snapshot->spans.row, snapshot->spans.count, sizeof(*snapshot->spans.row),
		      by_start);
	khprof_renumber_spans(snapshot);
}

void khprof_decode_rings(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	struct khprof_summary_row *summary = snapshot->summary.row;

	summary->events_emitted = read_ring(decoder, khprof_ring_view(region, KHPROF_RING_EVENTS),
					    sizeof(struct khprof_event_entry), add_event);
	summary->routes_emitted = read_ring(decoder, khprof_ring_view(region, KHPROF_RING_ROUTES),
					    sizeof(struct khprof_route_entry), add_route);
	khprof_decode_spans(decoder, khprof_ring_view(region, KHPROF_RING_SPANS));
	summary->links_emitted = read_ring(decoder, khprof_ring_view(region, KHPROF_RING_LINKS),
					   sizeof(struct khprof_link_entry), add_link);
	if (snapshot->links.count)
		qsort(snapshot->links.row, snapshot->links.count, sizeof(*snapshot->links.row),
		      by_dequeue);
	khprof_add_ring_gaps(snapshot);
}
