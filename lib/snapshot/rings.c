// SPDX-License-Identifier: MIT
/*
 * Finishes the tables that come from rings: adds the gaps for dropped rows, and numbers the
 * spans.
 */
#include <stdlib.h>

#include "snapshot/builder.h"
#include "region/ring.h"

/* The ring of switches is the module's, so it is not among the library's KHPROF_RINGS. */
#define SWITCHES KHPROF_RINGS

static const struct {
	const char *what;
	const char *reason;
} gaps[] = {
	[KHPROF_RING_EVENTS] = { "events", "only the newest events and annotations are listed "
					   "(max_events); their totals are exact" },
	[KHPROF_RING_ROUTES] = { "routes", "only the newest batch routes are listed (max_events); "
					   "the backends' totals are exact" },
	[KHPROF_RING_SPANS] = { "timeline-spans", "the timeline has only the newest spans "
						  "(max_spans); the stages' totals are exact" },
	[KHPROF_RING_LINKS] = { "timeline-links", "the timeline has only the newest queue links "
						  "(max_spans); the queues' totals are exact" },
	[SWITCHES] = { "timeline-switches",
		       "the timeline has only the newest switches (max_spans), "
		       "of tasks that still have a row; the totals are exact" },
};

static void add_gap(struct khprof_snapshot *snapshot, int ring, uint64_t emitted, size_t kept)
{
	if (emitted != KHPROF_UNKNOWN)
		khprof_add_drop(snapshot, gaps[ring].what, gaps[ring].reason,
				khprof_minus(emitted, kept));
}

void khprof_add_ring_gaps(struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;

	add_gap(snapshot, KHPROF_RING_EVENTS, summary->events_emitted, snapshot->events.count);
	add_gap(snapshot, KHPROF_RING_ROUTES, summary->routes_emitted, snapshot->routes.count);
	add_gap(snapshot, KHPROF_RING_SPANS, summary->spans_emitted, snapshot->spans.count);
	add_gap(snapshot, KHPROF_RING_LINKS, summary->links_emitted, snapshot->links.count);
	add_gap(snapshot, SWITCHES, summary->switches_emitted, snapshot->switches.count);
}

bool khprof_is_ring_gap(const char *what)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(gaps); i++) {
		if (!strcmp(gaps[i].what, what))
			return true;
	}
	return false;
}

struct renaming {
	uint64_t from;
	uint64_t to;
};

static int by_old_id(const void *a, const void *b)
{
	const struct renaming *left = a, *right = b;

	return khprof_compare(left->from, right->from);
}

void khprof_renumber_spans(struct khprof_snapshot *snapshot)
{
	const size_t count = snapshot->spans.count;
	struct renaming *ids = calloc(count + 1, sizeof(*ids));
	struct khprof_span_row *spans = snapshot->spans.row;
	size_t i;

	if (!ids) {
		snapshot->out_of_memory = true;
		return;
	}
	for (i = 0; i < count; i++) {
		ids[i] = (struct renaming){ spans[i].id, i + 1 };
		spans[i].id = i + 1;
	}
	qsort(ids, count, sizeof(*ids), by_old_id);
	for (i = 0; i < count; i++) {
		const struct renaming key = { spans[i].parent, 0 };
		const struct renaming *parent =
			key.from ? bsearch(&key, ids, count, sizeof(*ids), by_old_id) : NULL;

		/* A parent must come before its child, so a corrupt region cannot make a cycle. */
		spans[i].parent = parent && parent->to < spans[i].id ? parent->to : KHPROF_UNKNOWN;
	}
	free(ids);
}
