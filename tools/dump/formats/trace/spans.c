// SPDX-License-Identifier: MIT
/*
 * Draws what the program recorded on its threads: spans, events, annotations, an arrow for each
 * item that went through a queue, and each queue's depth.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"
#include "formats/trace/parts.h"

/*
 * Makes a span of each open span, with the id 0, which no ended span has. The caller frees the
 * result.
 */
static struct span *add_open_spans(struct trace *trace, struct intervals *rows)
{
	const struct record *record = trace->record;
	struct span *spans, *span;
	size_t count = 0;

	for_each_row(task, record->tasks)
		count += task->open_spans.count;
	span = spans = allocated(calloc(count + 1, sizeof(*spans)));
	for_each_row(task, record->tasks) {
		const uint64_t end_ns = task->alive ? figure_add(record->interval_start_ns,
								 record->wall_ns) :
						      figure_add(task->start_ns, task->wall_ns);

		for_each_row(open, task->open_spans) {
			*span = (struct span){ .stage = open->stage, .pid = task->pid };
			add_interval(trace, rows,
				     (struct interval){ task->tid, open->start_ns, end_ns,
							span++ });
		}
	}
	return spans;
}

static void describe_span(struct trace *trace, const struct span *span)
{
	if (!span->id) {
		add_flag(trace, "open", true);
		return;
	}
	add_figure(trace, "id", span->id);
	add_figure(trace, "parent", span->parent);
	add_figure(trace, "job", span->job);
	if (span->suspended_ns)
		add_figure(trace, "suspended_ns", span->suspended_ns);
	if (span->origin != KHPROF_ORIGIN_ROOT)
		add_text(trace, "origin", origin_names[span->origin]);
	add_flag(trace, "blocked", span->blocked);
	add_flag(trace, "serial", span->serial);
}

static void write_spans(struct trace *trace, const struct intervals *rows)
{
	struct slice slice = { .category = "span" };
	struct nesting nesting = { 0 };

	for_each_row(interval, *rows) {
		const struct span *span = interval->row;

		if (begins_group(rows, interval)) {
			slice.track = thread_of(trace, interval->group, span->pid)->track;
			nesting.depth = 0;
		}
		slice.name = span->stage;
		slice.start_ns = interval->start_ns;
		slice.end_ns = interval->end_ns;
		/*
		 * A span that was suspended did not have its thread to itself, and may have changed
		 * threads.
		 */
		slice.async = or_zero(span->suspended_ns) || !nesting_admits(&nesting, &slice);
		begin_slice(trace, &slice);
		describe_span(trace, span);
		end_slice(trace, &slice);
	}
}

static void write_event(struct trace *trace, const struct khprof_event_row *event)
{
	const struct track track = thread_of(trace, event->tid, event->pid)->track;
	const char *category = event->annotation ? "annotation" : "event";

	begin_instant(trace, track, category, event->name, event->time_ns);
	add_number(trace, "value", event->value);
	add_figure(trace, "job", event->job);
	end_event(trace);
	if (!event->annotation)
		return;
	begin_counter(trace, track.pid, category, event->name, event->time_ns);
	add_level(trace, "value", event->value);
	end_event(trace);
}

void trace_spans(struct trace *trace)
{
	const struct timeline *timeline = &trace->record->timeline;
	struct intervals rows = { 0 };
	struct span *open_spans = add_open_spans(trace, &rows);

	for_each_row(span, timeline->spans.kept)
		add_interval(trace, &rows,
			     (struct interval){ span->tid, span->start_ns,
						figure_add(span->start_ns, span->duration_ns),
						span });
	sort_intervals(&rows);
	write_spans(trace, &rows);
	free(rows.row);
	free(open_spans);

	for_each_row(event, timeline->events.kept) {
		if (drawable(trace, event->time_ns))
			write_event(trace, event);
	}
}

/* An arrow needs a slice at each end, and the call may have been made outside any span. */
static struct slice write_call(struct trace *trace, const struct khprof_link_row *link,
			       const char *name, uint64_t tid, uint64_t time_ns)
{
	const struct slice call = { thread_of(trace, tid, trace->record->pid)->track, "queue", name,
				    time_ns, time_ns };

	begin_slice(trace, &call);
	add_text(trace, "queue", link->queue);
	add_number(trace, "item", link->item);
	end_slice(trace, &call);
	return call;
}

static void write_link(struct trace *trace, const struct khprof_link_row *link)
{
	const struct slice from = write_call(trace, link, "enqueue", link->producer_tid,
					     link->enqueue_ns);
	const uint64_t arrow = write_arrow_tail(trace, &from);
	const struct slice to = write_call(trace, link, "dequeue", link->consumer_tid,
					   link->dequeue_ns);

	write_arrow_head(trace, arrow, &from, &to);
}

static const char *queue_of(const struct interval *interval)
{
	return ((const struct khprof_link_row *)interval->row)->queue;
}

static int by_queue(const void *left, const void *right)
{
	return strcmp(queue_of(left), queue_of(right));
}

static void write_depths(struct trace *trace, struct intervals *links, uint64_t from_ns)
{
	struct intervals queue = { links->row };

	qsort(links->row, links->count, sizeof(*links->row), by_queue);
	for (size_t next = 1; next <= links->count; next++) {
		queue.count++;
		if (next < links->count && !by_queue(queue.row, &links->row[next]))
			continue;
		write_overlap(trace, &queue, from_ns, "queue", queue_of(queue.row), "queued");
		queue.row = links->row + next;
	}
}

void trace_queues(struct trace *trace)
{
	const struct timeline *timeline = &trace->record->timeline;
	struct intervals links = { 0 };
	uint64_t first_ns = LATEST_NS;

	for_each_row(link, timeline->links.kept)
		add_interval(trace, &links,
			     (struct interval){ 0, link->enqueue_ns, link->dequeue_ns, link });
	for_each_row(interval, links) {
		write_link(trace, interval->row);
		first_ns = MIN(first_ns, interval->end_ns);
	}
	/* The items that the ring dropped had all left by the first dequeue that it kept. */
	if (links.count)
		write_depths(trace, &links, timeline->links.dropped ? first_ns : 0);
	free(links.row);
}
