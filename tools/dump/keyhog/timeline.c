// SPDX-License-Identifier: MIT
/* Reads and writes KeyHog's spans, events and batch routes. */
#include <stdlib.h>

#include "base/string_pool.h"
#include "keyhog/parts.h"

/*
 * KeyHog keeps events and annotations in separate lists. Index 0 is for events, and 1 for
 * annotations.
 */
static const struct point_list {
	const char *list, *id, *dropped;
	const char *const *names;
} point_lists[] = {
	{ "point_events", "event_id", "dropped_point_events", keyhog_events },
	{ "annotations", "annotation_id", "dropped_annotations", keyhog_annotations },
};

/* The tasks of a record from KeyHog go by their worker ids. */
static uint64_t read_tid(struct node row)
{
	return first_known(node_number(row, "worker_id"), node_number(row, "thread_id"));
}

static uint64_t read_drops(struct record *record, const char *what, uint64_t dropped)
{
	if (or_zero(dropped))
		add_gap(record, what, "KeyHog keeps the first ones, up to its limit", dropped);
	return or_zero(dropped);
}

#define close_ring(ring, drops)                                                 \
	do {                                                                    \
		(ring).dropped = (drops);                                       \
		(ring).emitted = figure_add((ring).dropped, (ring).kept.count); \
	} while (0)

static void read_spans(struct record *record, struct node events)
{
	const struct node rows = node_at(events, "spans");

	record_blank_rows(record, &record->timeline.spans.kept, node_count(rows));
	for_each_node(from, rows) {
		const int origin = name_index(origin_names, node_text(from, "work_origin") ?: "");
		struct span *span = append_row(record->timeline.spans.kept);

		bindings_read(record, from, span_bindings, span);
		span->tid = read_tid(from);
		span->pid = record->pid;
		span->origin = origin < 0 ? KHPROF_ORIGIN_ROOT : origin;
	}
	close_ring(record->timeline.spans, read_drops(record, "timeline-spans",
						      node_number(events, "dropped_span_events")));
}

static void read_points(struct record *record, struct node events, bool annotation)
{
	const struct point_list *kind = &point_lists[annotation];
	const struct node rows = node_at(events, kind->list);
	/* KeyHog does not say which names it dropped or sampled out. */
	const bool all_kept = !or_zero(node_number(events, kind->dropped));
	const bool sampled = !annotation && or_zero(node_number(events, "sampled_out_events"));
	const size_t first = record->event_totals.count;
	struct string_pool *names = string_pool_new();

	for_each_node(from, rows) {
		struct khprof_event_row *event = append_row(record->timeline.events.kept);
		const char *name = node_text(from, kind->id);
		const size_t index = first + string_pool_index(names, name);
		struct khprof_event_total_row *total = &record->event_totals.row[index];

		if (index == record->event_totals.count)
			*append_row(record->event_totals) = (struct khprof_event_total_row){
				record_text(record, name), annotation,
				all_kept ? 0 : KHPROF_UNKNOWN, sampled ? KHPROF_UNKNOWN : 0
			};
		total->count = figure_add(total->count, 1);
		bindings_read(record, from, event_bindings, event);
		event->name = total->name;
		event->annotation = annotation;
		event->value = node_number(from, "value");
		event->tid = read_tid(from);
		event->pid = record->pid;
	}
	string_pool_free(names);
}

static int by_sequence(const void *a, const void *b)
{
	const struct khprof_event_row *left = a, *right = b;

	return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

static void read_events(struct record *record, struct node events)
{
	const uint64_t sampled_out = or_zero(node_number(events, "sampled_out_events"));
	uint64_t dropped = 0;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(point_lists); i++) {
		count += node_count(node_at(events, point_lists[i].list));
		dropped = figure_add(dropped, or_zero(node_number(events, point_lists[i].dropped)));
	}
	record_blank_rows(record, &record->timeline.events.kept, count);
	record_blank_rows(record, &record->event_totals, count);
	read_points(record, events, false);
	read_points(record, events, true);
	qsort(record->timeline.events.kept.row, count, sizeof(struct khprof_event_row),
	      by_sequence);
	close_ring(record->timeline.events, read_drops(record, "events", dropped));
	if (sampled_out)
		add_gap(record, "sampled-events",
			"events were sampled out, and KeyHog does not say which", sampled_out);
}

static void read_routes(struct record *record, struct node routes)
{
	const struct node rows = node_at(routes, "batches");
	struct string_pool *names = string_pool_new();

	record_blank_rows(record, &record->timeline.routes.kept, node_count(rows));
	record_blank_rows(record, &record->backends, node_count(rows));
	for_each_node(from, rows) {
		struct khprof_route_row *route = append_row(record->timeline.routes.kept);
		struct khprof_backend_row *backend;

		bindings_read(record, from, route_bindings, route);
		if (string_pool_add(names, route->completed))
			*append_row(record->backends) =
				(struct khprof_backend_row){ route->completed };
		backend = &record->backends.row[string_pool_find(names, route->completed)];
		backend->batches++;
		backend->recovered += route->recovered_from != NULL;
	}
	string_pool_free(names);
	close_ring(record->timeline.routes,
		   read_drops(record, "routes", node_number(routes, "dropped_batches")));
}

void read_timeline(struct record *record, struct node document)
{
	const struct node events = node_at(document, "events");
	const struct node routes = node_at(document, "identity.route");
	const bool kept = json_object_get_boolean(node_at(events, "availability").json);

	if (kept || node_count(node_at(events, "spans")))
		read_spans(record, events);
	if (kept || node_count(node_at(events, "point_events")) ||
	    node_count(node_at(events, "annotations")))
		read_events(record, events);
	if (kept || node_count(node_at(routes, "batches")))
		read_routes(record, routes);
}

/* A worker's thread has the worker's number. @others numbers the remaining threads after them. */
static void write_thread(const struct writer *writer, htab_t others, struct node to, uint64_t tid)
{
	const uint64_t worker = id_table_get(writer->workers, tid);

	if (!known(worker) && !known(id_table_get(others, tid)))
		id_table_set(others, tid,
			     node_count(node_at(writer->document, "worker_occupancy.workers")) +
				     htab_elements(others) + 1);
	node_put_figure(to, "worker_id", worker);
	node_put_number(to, "thread_id", first_known(worker, id_table_get(others, tid)));
}

/* To KeyHog, task 0 is no task. */
static uint64_t task_of(uint64_t job)
{
	return job ? job : KHPROF_UNKNOWN;
}

static void subtract_children(struct node rows, htab_t child_ns)
{
	for_each_node(span, rows) {
		const uint64_t children =
			or_zero(id_table_get(child_ns, node_number(span, "span_id")));

		node_put_figure(span, "exclusive_ns",
				figure_less(node_number(span, "inclusive_ns"), children));
	}
}

static void write_spans(const struct writer *writer, htab_t others, struct node events)
{
	/*
	 * By a span's id: the id that its children take as their parent's, and its children's
	 * summed time.
	 */
	htab_t parents = id_table_new();
	htab_t child_ns = id_table_new();
	uint64_t written = 0;

	for_each_row(from, writer->record->timeline.spans.kept) {
		struct span span = *from;
		struct node row;

		span.parent = id_table_get(parents, from->parent);
		/* A span of a stage that KeyHog lacks hands its children to its own parent. */
		if (!macro_stage_of(span.stage)) {
			id_table_set(parents, from->id, span.parent);
			continue;
		}
		span.id = writer->foreign ? from->id : ++written;
		span.start_ns = offset_of(writer->record, from->start_ns);
		span.job = task_of(from->job);
		id_table_set(parents, from->id, span.id);
		if (known(span.parent))
			id_table_set(child_ns, span.parent,
				     figure_add(or_zero(id_table_get(child_ns, span.parent)),
						or_zero(span.duration_ns)));

		row = node_append(events, "spans");
		bindings_write(row, span_bindings, &span);
		node_put_text(row, "work_origin", origin_names[span.origin]);
		write_thread(writer, others, row, span.tid);
	}
	subtract_children(node_at(events, "spans"), child_ns);
	htab_delete(parents);
	htab_delete(child_ns);
}

/* Writes the events or the annotations. Returns how many of them the timeline had dropped. */
static uint64_t write_points(const struct writer *writer, htab_t others, struct node events,
			     bool annotation)
{
	const struct point_list *kind = &point_lists[annotation];
	uint64_t emitted = 0, dropped;

	for_each_row(from, writer->record->timeline.events.kept) {
		struct khprof_event_row event = *from;
		struct node row;

		if (event.annotation != annotation || name_index(kind->names, event.name) < 0)
			continue;
		event.time_ns = offset_of(writer->record, event.time_ns);
		event.job = task_of(event.job);
		row = node_append(events, kind->list);
		bindings_write(row, event_bindings, &event);
		node_put_text(row, kind->id, event.name);
		node_put_number(row, "value", event.value);
		write_thread(writer, others, row, event.tid);
	}
	for_each_row(total, writer->record->event_totals) {
		if (total->annotation != annotation || name_index(kind->names, total->name) < 0)
			continue;
		emitted = figure_add(emitted, or_zero(total->count));
		node_put_number(events, "sampled_out_events",
				figure_add(node_number(events, "sampled_out_events"),
					   or_zero(total->sampled_out)));
	}
	dropped = figure_less(emitted, node_count(node_at(events, kind->list)));
	node_put_number(events, kind->dropped, dropped);
	return dropped;
}

void write_timeline(const struct writer *writer)
{
	const struct node events = node_at(writer->document, "events");
	const struct timeline *timeline = &writer->record->timeline;
	htab_t others = id_table_new();
	uint64_t dropped = or_zero(timeline->spans.dropped);

	if (known(timeline->spans.emitted))
		node_put(events, "availability", allocated(json_object_new_boolean(true)));
	node_explain(events, "availability", GAP_DISABLED, NULL);
	node_put_number(events, "dropped_span_events", dropped);
	write_spans(writer, others, events);
	dropped = figure_add(dropped, write_points(writer, others, events, false));
	dropped = figure_add(dropped, write_points(writer, others, events, true));
	node_put_number(events, "dropped_events", dropped);
	htab_delete(others);
}
