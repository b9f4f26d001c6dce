// SPDX-License-Identifier: MIT
/*
 * KeyHog's stages have only total times. Its spans give the rest, if it kept them all: a span's
 * exclusive_ns is its time less that of its direct children, on whatever thread, and at least 0.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/containers.h"
#include "keyhog/parts.h"
#include "model/quantity.h"

struct stretch {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The time of a child that was not kept is still in its parent's exclusive_ns. */
static bool sum_exclusive_times(struct record *record, struct node spans,
				const struct string_pool *stages)
{
	uint64_t *calls = allocated(calloc(record->stages.count + 1, sizeof(*calls)));
	bool whole = true;

	for_each_mutable(stage, record->stages)
		stage->self_ns = 0;
	for_each_node(span, spans) {
		const size_t index = string_pool_find(stages, node_text(span, "metric_id"));
		struct stage *stage;

		if (index == NOT_IN_POOL)
			continue;
		stage = &record->stages.row[index];
		stage->self_ns = figure_add(stage->self_ns, node_number(span, "exclusive_ns"));
		calls[index]++;
	}
	for (size_t i = 0; i < record->stages.count; i++)
		whole &= calls[i] == record->stages.row[i].calls;
	free(calls);
	return whole;
}

static int by_start(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The wall time in which no thread was in a span. */
static uint64_t time_outside(const struct record *record)
{
	LIST(struct stretch) spans = { 0 };
	uint64_t outside_ns = record->wall_ns, reached_ns = 0;

	for_each_row(span, record->timeline.spans.kept)
		APPEND(spans, (struct stretch){ span->start_ns,
						MIN(figure_add(span->start_ns, span->duration_ns),
						    record->wall_ns) });
	if (spans.count)
		qsort(spans.row, spans.count, sizeof(*spans.row), by_start);
	for_each_row(span, spans) {
		outside_ns -= or_zero(figure_less(span->end_ns, MAX(span->start_ns, reached_ns)));
		reached_ns = MAX(reached_ns, span->end_ns);
	}
	free(spans.row);
	return outside_ns;
}

void read_self_times(struct record *record, struct node document, const struct string_pool *stages)
{
	const struct node spans = node_at(document, "events.spans");
	uint64_t outside_ns;

	if (!node_count(spans) || record->timeline.spans.dropped ||
	    !sum_exclusive_times(record, spans, stages)) {
		for_each_mutable(stage, record->stages)
			stage->self_ns = KHPROF_UNKNOWN;
		add_gap(record, "self-time",
			"the file does not keep every span, so stages have no self time, and the time outside every span is unknown",
			KHPROF_UNKNOWN);
		return;
	}
	outside_ns = or_zero(record->wall_ns) ? time_outside(record) : 0;
	if (outside_ns)
		add_gap(record, "outside-spans",
			record_printf(
				record,
				"%s of the wall time (%s of %s) is outside every span, so no stage accounts for it",
				as_percent(outside_ns, record->wall_ns).text,
				as_duration(outside_ns).text, as_duration(record->wall_ns).text),
			KHPROF_UNKNOWN);
}
