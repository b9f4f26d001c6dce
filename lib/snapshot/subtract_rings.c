// SPDX-License-Identifier: MIT
/* Gives an interval those rows of the timeline and of the critical path that arose in it. */
#include "snapshot/subtract.h"

/* Copies the later snapshot's rows for which @condition, an expression of `row`, holds. */
#define COPY_ROWS_WHERE(pair, table, condition)                                                  \
	for (size_t i = 0; i < (pair)->later->table.count; i++) {                                \
		const __typeof__(*(pair)->later->table.row) *row = &(pair)->later->table.row[i]; \
                                                                                                 \
		if (condition)                                                                   \
			khprof_append_copy((pair)->to, table, *row);                             \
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

	COPY_ROWS_WHERE(pair, events, row->sequence >= old->events_emitted);
	COPY_ROWS_WHERE(pair, routes, row->sequence >= old->routes_emitted);
	COPY_ROWS_WHERE(pair, spans, khprof_plus(row->start_ns, row->duration_ns) > pair->from_ns);
	COPY_ROWS_WHERE(pair, links, row->dequeue_ns > pair->from_ns);
	COPY_ROWS_WHERE(pair, switches, row->back_ns > pair->from_ns);
	COPY_ROWS_WHERE(pair, samples, row->time_ns > pair->from_ns);
	khprof_renumber_spans(to);
	subtract_emitted(&to->summary.row->events_emitted, old->events_emitted, to->events.count);
	subtract_emitted(&to->summary.row->routes_emitted, old->routes_emitted, to->routes.count);
	subtract_emitted(&to->summary.row->spans_emitted, old->spans_emitted, to->spans.count);
	subtract_emitted(&to->summary.row->links_emitted, old->links_emitted, to->links.count);
	subtract_emitted(&to->summary.row->switches_emitted, old->switches_emitted,
			 to->switches.count);
	khprof_add_ring_gaps(to);
}
