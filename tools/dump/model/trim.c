// SPDX-License-Identifier: MIT
#include "model/trim.h"

#include <json-c/json.h>

size_t timeline_rows(const struct timeline *timeline)
{
	return timeline->events.kept.count + timeline->routes.kept.count +
	       timeline->spans.kept.count + timeline->links.kept.count +
	       timeline->switches.kept.count;
}

#define keep_share(ring, share) keep_newest(ring, (size_t)((double)(ring).kept.count * (share)))

/* Ids rise with the rows, so a parent was dropped if its id is below the first row's. */
static void forget_dropped_parents(struct record *copy)
{
	const struct span *from = copy->timeline.spans.kept.row;
	const size_t count = copy->timeline.spans.kept.count;
	struct span *to = record_alloc(copy, count, sizeof(*to));

	for (size_t i = 0; i < count; i++) {
		to[i] = from[i];
		if (to[i].parent < from[0].id)
			to[i].parent = KHPROF_UNKNOWN;
	}
	copy->timeline.spans.kept.row = to;
}

static void note_gap(struct record *copy, uint64_t dropped)
{
	struct khprof_gap_row *gaps = record_alloc(copy, copy->gaps.count + 1, sizeof(*gaps)),
			      *next = gaps;

	for_each_row(gap, copy->gaps)
		*next++ = *gap;
	*next = (struct khprof_gap_row){
		"record-size",
		"the timeline has only the newest rows that fit in a file that can "
		"be read again; the totals are exact",
		dropped
	};
	copy->gaps.row = gaps;
	copy->gaps.count++;
}

struct record *record_trimmed(const struct record *record, double share)
{
	struct record *copy = record_new();

	*copy = *record;
	copy->blocks = NULL;
	json_object_get(copy->keyhog);
	keep_share(copy->timeline.events, share);
	keep_share(copy->timeline.routes, share);
	keep_share(copy->timeline.spans, share);
	keep_share(copy->timeline.links, share);
	keep_share(copy->timeline.switches, share);
	forget_dropped_parents(copy);
	note_gap(copy, timeline_rows(&record->timeline) - timeline_rows(&copy->timeline));
	return copy;
}
