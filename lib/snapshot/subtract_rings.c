// SPDX-License-Identifier: MIT
/* The events, routes, spans and links of an interval: those that were emitted in it. */
#include "snapshot/subtract.h"

static void copy_events(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->events.count; i++) {
		struct khprof_event_row row = later->events.row[i];

		if (row.sequence < pair->earlier->summary.row->events_emitted)
			continue;
		row.name = khprof_keep_text(pair->to, row.name);
		khprof_append(pair->to, events, row);
	}
}

static void copy_routes(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->routes.count; i++) {
		const struct khprof_route_row *row = &later->routes.row[i];

		if (row->sequence >= pair->earlier->summary.row->routes_emitted)
			khprof_append(pair->to, routes,
				      (struct khprof_route_row){
					      khprof_keep_text(pair->to, row->workload),
					      khprof_keep_text(pair->to, row->requested),
					      khprof_keep_text(pair->to, row->selected),
					      khprof_keep_text(pair->to, row->completed),
					      khprof_keep_text(pair->to, row->recovered_from),
					      row->sequence });
	}
}

static void copy_timeline(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->spans.count; i++) {
		struct khprof_span_row row = later->spans.row[i];

		if (khprof_plus(row.start_ns, row.duration_ns) <= pair->from_ns)
			continue;
		row.stage = khprof_keep_text(pair->to, row.stage);
		khprof_append(pair->to, spans, row);
	}
	khprof_renumber_spans(pair->to);
	for (i = 0; i < later->links.count; i++) {
		struct khprof_link_row row = later->links.row[i];

		if (row.dequeue_ns <= pair->from_ns)
			continue;
		row.queue = khprof_keep_text(pair->to, row.queue);
		khprof_append(pair->to, links, row);
	}
}

static void copy_switches(const struct khprof_pair *pair)
{
	size_t i;

	for (i = 0; i < pair->later->switches.count; i++) {
		struct khprof_switch_row row = pair->later->switches.row[i];

		if (row.back_ns <= pair->from_ns)
			continue;
		row.stage = khprof_keep_text(pair->to, row.stage);
		row.waker_stage = khprof_keep_text(pair->to, row.waker_stage);
		khprof_append(pair->to, switches, row);
	}
}

/* A row that came while the earlier snapshot was being taken is in both intervals. */
static void subtract_emitted(uint64_t *emitted, uint64_t earlier, size_t kept)
{
	*emitted = khprof_minus(*emitted, earlier);
	if (*emitted < kept)
		*emitted = kept;
}

void khprof_subtract_rings(const struct khprof_pair *pair)
{
	const struct khprof_summary_row *old = pair->earlier->summary.row;
	struct khprof_snapshot *to = pair->to;

	copy_events(pair);
	copy_routes(pair);
	copy_timeline(pair);
	copy_switches(pair);
	subtract_emitted(&to->summary.row->events_emitted, old->events_emitted, to->events.count);
	subtract_emitted(&to->summary.row->routes_emitted, old->routes_emitted, to->routes.count);
	subtract_emitted(&to->summary.row->spans_emitted, old->spans_emitted, to->spans.count);
	subtract_emitted(&to->summary.row->links_emitted, old->links_emitted, to->links.count);
	subtract_emitted(&to->summary.row->switches_emitted, old->switches_emitted,
			 to->switches.count);
	khprof_add_ring_gaps(to);
}
