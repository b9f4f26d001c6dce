// SPDX-License-Identifier: MIT
/* An arrow for each item that went through a queue, and how many were in it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formats/trace/parts.h"

/* An arrow needs a slice at each end, and the call may have been made outside any span. */
static struct slice write_call(struct trace *trace, const struct link *link, const char *name,
			       uint64_t tid, uint64_t time_ns)
{
	const struct slice call = { thread_of(trace, tid, trace->record->pid)->track, "queue", name,
				    time_ns, time_ns };

	begin_slice(trace, &call);
	add_text(trace, "queue", link->queue);
	add_number(trace, "item", link->item);
	end_slice(trace, &call);
	return call;
}

static void write_link(struct trace *trace, const struct link *link)
{
	const struct slice from = write_call(trace, link, "enqueue", link->producer_tid,
					     link->enqueue_ns);
	const uint64_t arrow = write_arrow_tail(trace, &from);
	const struct slice to = write_call(trace, link, "dequeue", link->consumer_tid,
					   link->dequeue_ns);

	write_arrow_head(trace, arrow, &from, &to);
}

static const char *queue_of(const struct placed *placed)
{
	return ((const struct link *)placed->row)->queue;
}

static int by_queue(const void *left, const void *right)
{
	return strcmp(queue_of(left), queue_of(right));
}

static void write_depths(struct trace *trace, struct placed_rows *links, uint64_t from_ns)
{
	struct placed_rows queue = { links->row };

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
	struct placed_rows links = { 0 };
	uint64_t first_ns = LATEST_NS;

	for_each_row(link, timeline->links.kept)
		place_row(trace, &links,
			  (struct placed){ 0, link->enqueue_ns, link->dequeue_ns, link });
	for_each_row(placed, links) {
		write_link(trace, placed->row);
		first_ns = MIN(first_ns, placed->end_ns);
	}
	/* The items that the ring dropped had all left by the first dequeue that it kept. */
	if (links.count)
		write_depths(trace, &links, timeline->links.dropped ? first_ns : 0);
	free(links.row);
}
