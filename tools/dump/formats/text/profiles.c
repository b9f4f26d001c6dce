// SPDX-License-Identifier: MIT
/* The profiles' sections: how each was taken, what it missed, and the tables that have no stacks. */
#include <stdlib.h>

#include "formats/text/report.h"
#include "views/hotspots.h"

#define SPANS_SHOWN 5
#define LABELLED_SHOWN 15
#define FULL_ROWS 100

static void print_sampling(const struct printer *printer, const struct stack_profile *profile)
{
	struct clauses text = { 0 };

	counted(&text, profile->extent.event_total, " sample", " samples");
	clause(&text, "one for every ", as_duration(profile->period_ns), " on a CPU");
	if (profile->period != profile->period_ns)
		clause(&text, "a period of ", as_count(profile->period), " events");
	if (*text.text)
		print_paragraph(printer, REPORT_INDENT, "%s%s%s.", text.text,
				profile->event ? ", by " : "", profile->event ?: "");
}

static void print_losses(const struct printer *printer, const struct stack_profile *profile)
{
	const struct extent *extent = &profile->extent;
	const uint64_t length = known(extent->end_ns) && extent->end_ns >= extent->start_ns ?
					extent->end_ns - extent->start_ns :
					KHPROF_UNKNOWN;
	uint64_t throttles = 0;

	for_each_row(disruption, profile->disruptions)
		throttles += disruption->kind == DISRUPTION_THROTTLE;
	if (or_zero(profile->lost_records))
		print_paragraph(printer, REPORT_INDENT,
				"Records lost: %s, over %s, which is %s of the run.",
				as_count(profile->lost_records).text,
				as_duration(profile->lost_ns).text,
				as_percent(profile->lost_ns, length).text);
	if (throttles || or_zero(profile->throttled_ns))
		print_paragraph(printer, REPORT_INDENT,
				"The kernel throttled sampling for %s, which is %s of the run.",
				as_duration(profile->throttled_ns).text,
				as_percent(profile->throttled_ns, length).text);
}

static void add_labels(struct table *table, const struct labels *labels)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = allocated(open_memstream(&text, &size));

	for_each_row(label, *labels)
		fprintf(out, "%s%s=%s", label == labels->row ? "" : " ", label->key, label->value);
	if (ferror(out) || fclose(out))
		out_of_memory();
	table_text(table, text);
	free(text);
}

static void print_heap_sampling(const struct printer *printer, const struct heap_profile *heap)
{
	const struct heap_snapshot *highest = NULL;
	struct clauses text = { 0 };

	if (or_zero(heap->sample_bytes) > 1)
		print_paragraph(printer, REPORT_INDENT,
				"Estimated from one stack for every %s allocated.",
				as_bytes(heap->sample_bytes).text);
	for_each_row(snapshot, heap->snapshots) {
		if (!highest || or_zero(snapshot->live_bytes) > or_zero(highest->live_bytes))
			highest = snapshot;
	}
	if (!highest)
		return;
	clause(&text, "", as_bytes(highest->live_bytes), " live");
	clause(&text, "", as_bytes(highest->resident_bytes), " resident");
	clause(&text, "at ", as_duration(highest->time_ns), "");
	if (heap->snapshots.count == 1)
		print_paragraph(printer, REPORT_INDENT, "The only heap snapshot: %s.", text.text);
	else
		print_paragraph(printer, REPORT_INDENT, "The highest of %s heap snapshots: %s.",
				as_count(heap->snapshots.count).text, text.text);
}

static uint64_t span_live_bytes(const void *row)
{
	return ((const struct heap_span *)row)->live_bytes;
}

static void print_heap_spans(const struct printer *printer, const struct heap_profile *heap,
			     size_t most)
{
	static const char *const headings[] = {
		"~stage", "~labels", ">thread", ">began", "<span", ">allocated", ">live", NULL,
	};
	struct ranked *ranking = rank(heap->spans, span_live_bytes);
	struct table table = { headings };
	size_t count = 0;

	for (; count < heap->spans.count && ranking[count].weight; count++) {
		const struct heap_span *span = ranking[count].row;

		if (count >= most)
			continue;
		table_text(&table, stage_in_words(span->stage));
		add_labels(&table, &span->labels);
		table_text(&table, known(span->tid) ? as_id(span->tid).text : NOT_MEASURED);
		table_figure(&table, as_duration(span->start_ns));
		table_text(&table, span->closed ? "closed" : "open");
		table_figure(&table, as_bytes(span->allocated_bytes));
		table_figure(&table, as_bytes(span->live_bytes));
	}
	print_table(printer, &table, "Spans whose memory is still live");
	note_more(printer, most, count);
	if (count && or_zero(heap->evicted_spans))
		print_paragraph(printer, REPORT_INDENT,
				"Closed spans with less that were not followed: %s.",
				as_count(heap->evicted_spans).text);
	free(ranking);
}

static uint64_t labelled_time(const void *row)
{
	const struct labelled_stage *stage = row;

	return known(stage->total_ns) ? stage->total_ns : stage->calls;
}

static void print_labelled_stages(const struct printer *printer, const struct record *record,
				  size_t most)
{
	static const char *const headings[] = {
		"~stage", "~labels", ">calls", ">total", ">mean", NULL,
	};
	struct ranked *ranking = rank(record->labelled_stages, labelled_time);
	struct table table = { headings };

	for (size_t i = 0; i < record->labelled_stages.count && i < most; i++) {
		const struct labelled_stage *row = ranking[i].row;

		table_text(&table, row->stage);
		add_labels(&table, &row->labels);
		table_figure(&table, as_count(row->calls));
		table_figure(&table, as_duration(row->total_ns));
		table_figure(&table, as_mean(row->total_ns, row->calls, KHPROF_UNIT_NANOSECONDS));
	}
	print_table(printer, &table, "Stages by label");
	note_more(printer, most, record->labelled_stages.count);
	free(ranking);
}

void report_view(const struct printer *printer, const struct record *record, enum view_kind kind,
		 bool full)
{
	const struct profiles *profiles = &record->profiles;

	if (!view_exists(record, kind))
		return;
	if (kind == VIEW_STAGES) {
		print_labelled_stages(printer, record, full ? FULL_ROWS : LABELLED_SHOWN);
		return;
	}
	report_hotspots(printer, record, kind, full);
	if (kind == VIEW_CPU)
		print_sampling(printer, &profiles->cpu);
	if (kind == VIEW_CPU || (kind == VIEW_WALL && full))
		print_losses(printer, &profiles->cpu);
	if (kind == VIEW_OFFCPU || (kind == VIEW_WALL && full))
		print_losses(printer, &profiles->offcpu);
	if (kind == VIEW_ALLOCATED || (kind == VIEW_LIVE && full))
		print_heap_sampling(printer, &profiles->heap);
	if (kind == VIEW_LIVE)
		print_heap_spans(printer, &profiles->heap, full ? FULL_ROWS : SPANS_SHOWN);
}
