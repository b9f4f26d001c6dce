// SPDX-License-Identifier: MIT
/* Joins the timelines of a run's intervals, and the samples of their critical paths. */
#include <stdlib.h>

#include "base/errors.h"
#include "model/sum.h"

#define MOST_SAMPLES 512

#define join_ring(parts, ring)                                                            \
	do {                                                                              \
		__typeof__(last_part(parts)->timeline.ring) *to =                         \
			&last_part(parts)->timeline.ring;                                 \
                                                                                          \
		for (size_t i = 0; i + 1 < (parts)->count; i++)                           \
			to->dropped = figure_add(to->dropped,                             \
						 (parts)->row[i]->timeline.ring.dropped); \
		join_list(parts, timeline.ring.kept);                                     \
		to->emitted = figure_add(to->dropped, to->kept.count);                    \
	} while (0)

/* A row that came while the snapshot was being taken is in the next interval too. */
static void drop_late_rows(struct record *earlier)
{
	struct timeline *timeline = &earlier->timeline;
	const uint64_t end_ns = record_end_ns(earlier);

	keep_rows_where(span, timeline->spans.kept,
			figure_add(span->start_ns, span->duration_ns) <= end_ns);
	keep_rows_where(link, timeline->links.kept, link->dequeue_ns <= end_ns);
	keep_rows_where(change, timeline->switches.kept, change->back_ns <= end_ns);
}

/*
 * Each interval counts its spans from 1. This makes each id the span's index among the spans of all
 * the intervals, and returns how many there are.
 */
static size_t number_spans_through(const struct records *parts)
{
	uint64_t before = 0;

	for_each_row(part, *parts) {
		const struct span *first = (*part)->timeline.spans.kept.row;
		const size_t count = (*part)->timeline.spans.kept.count;
		const uint64_t first_id = count ? first->id : 0;

		for_each_mutable(span, (*part)->timeline.spans.kept) {
			span->id = before + (uint64_t)(span - first);
			span->parent = known(span->parent) && span->parent - first_id < count ?
					       before + span->parent - first_id :
					       KHPROF_UNKNOWN;
		}
		before += count;
	}
	return before;
}

static int by_start(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_figures(a->start_ns, b->start_ns) ?: compare_figures(a->id, b->id);
}

/* A span is in the interval that it ended in, but the record has them in order of start. */
static void sort_spans(struct timeline *timeline, size_t id_count)
{
	uint64_t *new_id = allocated(calloc(id_count + 1, sizeof(*new_id)));
	uint64_t next = 1;

	sort_list(timeline->spans.kept, by_start);
	for_each_mutable(span, timeline->spans.kept) {
		new_id[span->id] = next;
		span->id = next++;
	}
	for_each_mutable(span, timeline->spans.kept) {
		if (known(span->parent))
			span->parent = new_id[span->parent] ?: KHPROF_UNKNOWN;
	}
	free(new_id);
}

/*
 * Thins the critical path's samples, of which early intervals have more than later ones. It cuts
 * the time into equal parts, and keeps the first sample of each.
 */
static void thin_samples(struct record *sum)
{
	const struct khprof_sample_row *first = sum->critical_path.samples.row;
	const size_t count = sum->critical_path.samples.count;
	uint64_t start_ns, step_ns, next = 0;
	size_t kept = 0;

	if (count <= MOST_SAMPLES)
		return;
	start_ns = first->time_ns;
	step_ns = (first[count - 1].time_ns - start_ns) / MOST_SAMPLES + 1;
	for_each_row(sample, sum->critical_path.samples) {
		const uint64_t step = (sample->time_ns - start_ns) / step_ns;

		if (step >= next) {
			sum->critical_path.samples.row[kept++] = *sample;
			next = step + 1;
		}
	}
	sum->critical_path.samples.count = kept;
}

void sum_timelines(const struct records *parts)
{
	const size_t id_count = number_spans_through(parts);

	for (size_t i = 0; i + 1 < parts->count; i++)
		drop_late_rows(parts->row[i]);
	join_ring(parts, events);
	join_ring(parts, routes);
	join_ring(parts, spans);
	join_ring(parts, links);
	join_ring(parts, switches);
	sort_spans(&last_part(parts)->timeline, id_count);
	join_list(parts, critical_path.samples);
	thin_samples(last_part(parts));
}
