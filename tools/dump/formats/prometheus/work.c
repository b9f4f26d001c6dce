// SPDX-License-Identifier: MIT
#include "formats/prometheus/work.h"

#include <stdlib.h>
#include <string.h>

/*
 * Writes a family for each figure of the stages, beginning with the bytes. Self time is left out,
 * since it is written earlier, with the stages' histograms.
 */
static void write_stage_work(const struct streams *out, const struct labelled_rows *stages)
{
	const struct field *fields = field_named(record_fields, "stages")->fields;
	const struct field *self = field_named(fields, "self_ns"),
			   *bytes = field_named(fields, "bytes");

	write_field(out, "", bytes, stages, 0);
	for (const struct field *field = fields; field->key; field++) {
		if (field->series && field != self && field != bytes)
			write_field(out, "", field, stages, 0);
	}
}

static void write_waits(const struct streams *out, const struct labelled_rows *queues)
{
	struct family waits = family_of(out, "queue_wait_seconds", "histogram",
					"Time from an item's enqueue to its dequeue");

	for_each_row(item, *queues) {
		const struct queue *queue = item->row;

		put_histogram(&waits, item->labels, &queue->histogram, queue->links, queue->wait_ns,
			      nanoseconds);
	}
}

/* The label is "index" because "slot" tells runs apart. */
static void write_indexed(const struct streams *out, const struct labelled_rows *counters,
			  const char *unit_suffix)
{
	struct family family = family_of(out, "", "counter", "The application's indexed counters");

	snprintf(family.name, sizeof(family.name), "khprof_app_indexed%s_total", unit_suffix);
	for_each_row(item, *counters) {
		const struct indexed_counter *counter = item->row;
		const struct scale *scale = &scales[counter->unit];
		char label[sizeof(",index=\"18446744073709551615\"")];

		if (strcmp(scale->suffix, unit_suffix) != 0)
			continue;
		for (size_t i = 0; i < counter->slots.count; i++) {
			snprintf(label, sizeof(label), ",index=\"%zu\"", i);
			put_number(&family, "", item->labels, label, counter->slots.row[i], scale);
		}
	}
}

static void write_indexed_counters(const struct streams *out, const struct exposition *exposition)
{
	const struct field *list = field_named(record_fields, "indexed_counters");
	const struct labelled_rows counters = label_list(exposition, list, "counter", NULL);

	write_indexed(out, &counters, "");
	write_indexed(out, &counters, "_bytes");
	write_indexed(out, &counters, "_seconds");
	write_fields(out, "", list->fields, &counters, 0);
	free(counters.row);
}

static bool is_annotation(const void *row)
{
	return ((const struct khprof_event_total_row *)row)->annotation;
}

static bool is_point_event(const void *row)
{
	return !is_annotation(row);
}

/* Annotations share a list with the point events, but have a family and a label of their own. */
static void write_annotations(const struct streams *out, const struct exposition *exposition,
			      const struct field *list)
{
	const struct labelled_rows rows = label_list(exposition, list, "annotation", is_annotation);

	write_member(family_of(out, "annotation_emitted_total", "counter", "Annotations made"),
		     &rows, offsetof(struct khprof_event_total_row, count), plain);
	free(rows.row);
}

static void write_list(const struct streams *out, const struct exposition *exposition,
		       const struct field *list)
{
	const bool events = list->offset == offsetof(struct record, event_totals);
	const struct labelled_rows rows = label_list(exposition, list, list->label,
						     events ? is_point_event : NULL);

	write_fields(out, "", list->fields, &rows, 0);
	if (list->offset == offsetof(struct record, queues))
		write_waits(out, &rows);
	if (events)
		write_annotations(out, exposition, list);
	free(rows.row);
}

void write_work(const struct streams *out, const struct exposition *exposition)
{
	const struct field *heap = field_named(record_fields, "heap");

	write_stage_work(out, &exposition->stages);
	write_fields(out, "run_heap_", heap->fields, &exposition->runs, heap->offset);
	write_fields(out, "stage_heap_", heap->fields, &exposition->stage_heaps, 0);
	for (const struct field *list = record_fields; list->key; list++) {
		if (list->label)
			write_list(out, exposition, list);
	}
	write_indexed_counters(out, exposition);
}
