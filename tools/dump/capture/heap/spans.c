// SPDX-License-Identifier: MIT
/*
 * Collects the spans that have allocated: all open ones, and the closed ones with most live bytes.
 */
#include <stdlib.h>

#include "capture/heap/heap.h"

struct tracked {
	struct heap_span_row row;
	bool closed;
};

static int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int by_live_bytes(const void *left, const void *right)
{
	const struct heap_span_row *a = left, *b = right;

	if ((a->state ^ b->state) & HEAP_SPAN_LIVE)
		return descending(a->state & HEAP_SPAN_LIVE, b->state & HEAP_SPAN_LIVE);
	return descending(a->allocated_bytes, b->allocated_bytes) ?: descending(b->frame, a->frame);
}

static struct heap_span to_span(const struct profile_context *context, struct record *record,
				const struct tracked *span)
{
	const struct site site = profile_site(context, record,
					      span->row.frame & KHPROF_WORD_ROW_MASK,
					      span->row.label_set, STACK_NONE);

	return (struct heap_span){ .stage = site.stage,
				   .labels = site.labels,
				   .tid = span->row.tid,
				   .start_ns = khprof_observer_frame_start(context->observer,
									   span->row.frame,
									   context->run_start_ns),
				   .closed = span->closed,
				   .allocated_bytes = span->row.allocated_bytes,
				   .live_bytes = span->row.state & HEAP_SPAN_LIVE };
}

void heap_spans_collect(const struct profile_context *context, const struct heap_channel *channel,
			struct record *record)
{
	const uint64_t limit = context->options.heap_max_spans, room = heap_span_room(limit);
	const uint64_t turns = khprof_load(&channel->next_span), used = turns < room ? turns : room;
	struct tracked *spans = allocated(calloc(used + 1, sizeof(*spans)));
	struct heap_profile *profile = &record->profiles.heap;
	uint64_t count = 0, closed = 0;

	for (uint64_t i = 0; i < used; i++) {
		struct tracked *span = &spans[count];

		if (!(khprof_acquire(&channel->spans[i].state) & HEAP_SPAN_READY))
			continue;
		span->row = channel->spans[i];
		span->closed = span->row.state & HEAP_SPAN_CLOSED ||
			       !khprof_observer_frame_is_open(context->observer, span->row.slot,
							      span->row.level, span->row.frame);
		count++;
	}
	qsort(spans, count, sizeof(*spans), by_live_bytes);
	profile->spans.row = record_alloc(record, count, sizeof(struct heap_span));
	profile->spans.count = 0;
	for (uint64_t i = 0; i < count; i++) {
		if (!spans[i].closed || closed++ < limit)
			profile->spans.row[profile->spans.count++] = to_span(context, record,
									     &spans[i]);
	}
	profile->evicted_spans = figure_add(khprof_load(&channel->evicted_spans),
					    count - profile->spans.count);
	free(spans);
}
