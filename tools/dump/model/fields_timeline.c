// SPDX-License-Identifier: MIT
/* Describes the timeline's rings and their columns. fields.h explains the notation. */
#include "model/fields.h"

#define ROW struct khprof_event_row
static const struct field event_fields[] = {
	{ IS(TEXT, name, "The name of the event or annotation") },
	{ IS(FLAG, annotation, "Whether it is an annotation rather than a point event") },
	{ IS(FIGURE, sequence, "Its number among all events and annotations, counted from 0") },
	{ IS(FIGURE, time_ns, "When it was emitted") },
	{ IS(NUMBER, value, "The value that it was emitted with"), .identifier = true },
	{ IS(FIGURE, tid, "The thread that emitted it") },
	{ IS(FIGURE, pid, "That thread's process") },
	{ IS(FIGURE, job, "The id of the job that the thread was in, or null outside any"),
	  .identifier = true },
	{ DIGITS_OF(value) },
	{ DIGITS_OF(job), .nullable = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_route_row
static const struct field route_fields[] = {
	{ IS(FIGURE, sequence, "The batch's number among all batches, counted from 0") },
	{ IS(TEXT, workload, "The kind of batch") },
	{ IS(TEXT, requested, "The backend that the batch asked for") },
	{ IS(TEXT, selected, "The backend that it was given") },
	{ IS(TEXT, completed, "The backend that it completed on") },
	{ IS(TEXT_OR_NULL, recovered_from, "The backend that failed, or null if none did") },
	{ 0 },
};
#undef ROW

#define ROW struct span
static const struct field span_fields[] = {
	{ IS(TEXT, stage, "The span's stage") },
	{ IS(FIGURE, id, "The span's number, counted from 1 in order of start") },
	{ IS(FIGURE, parent,
	     "The `id` of the span around it, or null if there is none or it was "
	     "not kept") },
	{ IS(FIGURE, start_ns, "When the span began") },
	{ IS(FIGURE, duration_ns, "How long it lasted, including the time suspended") },
	{ IS(FIGURE, suspended_ns, "How long it was suspended") },
	{ IS(FIGURE, tid, "The thread that it ended on") },
	{ IS(FIGURE, pid, "That thread's process") },
	{ IS(FIGURE, job, "The id of the job that it ended in, or null outside any"),
	  .identifier = true },
	{ CHOICE(origin, origin_names, "Why the thread was doing this work") },
	{ IS(FLAG, blocked, "Whether the span was declared blocked") },
	{ IS(FLAG, serial, "Whether the span was declared serial") },
	{ DIGITS_OF(job), .nullable = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_link_row
static const struct field link_fields[] = {
	{ IS(TEXT, queue, "The queue's name") },
	{ IS(NUMBER, item, "The item that the program gave to `khprof_enqueue()`"),
	  .identifier = true },
	{ IS(FIGURE, enqueue_ns, "When the item was put in") },
	{ IS(FIGURE, dequeue_ns, "When it was taken out") },
	{ IS(FIGURE, producer_tid, "The thread that put it in") },
	{ IS(FIGURE, consumer_tid, "The thread that took it out") },
	{ DIGITS_OF(item) },
	{ 0 },
};
#undef ROW

#define ROW struct task_switch
static const struct field switch_fields[] = {
	{ IS(FIGURE, tid, "The thread that left its CPU") },
	{ IS(FIGURE, pid, "That thread's process") },
	{ IS(TEXT_OR_NULL, stage, "The stage that the thread was in, or null outside any span") },
	{ IS(FIGURE, left_ns, "When the thread left its CPU") },
	{ IS(FIGURE, woken_ns, "When its sleep ended, and its wait for a CPU began") },
	{ IS(FIGURE, back_ns, "When it was on a CPU again") },
	{ IS(FIGURE, cpu, "The CPU that it came back on") },
	{ IS(FLAG, slept, "Whether the thread slept at all") },
	{ IS(FLAG, lock, "Whether the sleep seems to have been for a lock") },
	{ IS(FLAG, unfinished, "Whether counting ended before the thread was back") },
	{ CHOICE(waker, cause_names, "What ended the wait") },
	{ IS(FIGURE, waker_tid, "If the waker was a `task`, its thread") },
	{ IS(TEXT_OR_NULL, waker_stage, "If the waker was a `task`, the stage that it was in") },
	{ 0 },
};
#undef ROW

/* Rings differ only in the type of their rows. */
#define ROW __typeof__(((struct timeline *)0)->events)
/* clang-format off */
#define RING_FIELDS(item, type) \
	static const struct field item##_ring_fields[] = { \
		{ IS(FIGURE, emitted, "How many rows there have been in all") }, \
		{ IS(FIGURE, dropped, "How many of them are not in `kept`") }, \
		{ IS(TABLE, kept, "The newest rows, the oldest of them first"), \
		  MADE_OF(item##_fields), .row_size = sizeof(type) }, \
		{ 0 }, \
	}
/* clang-format on */
RING_FIELDS(event, struct khprof_event_row);
RING_FIELDS(route, struct khprof_route_row);
RING_FIELDS(span, struct span);
RING_FIELDS(link, struct khprof_link_row);
RING_FIELDS(switch, struct task_switch);
#undef ROW

#define ROW struct timeline
const struct field timeline_fields[] = {
	{ GROUP(events, event_ring_fields, "Point events and annotations"), .promised = true },
	{ GROUP(routes, route_ring_fields, "The batches that `khprof_route_batch()` noted"),
	  .promised = true },
	{ GROUP(spans, span_ring_fields, "Ended spans, in order of start"), .promised = true },
	{ GROUP(links, link_ring_fields, "Items that went through a queue, in order of dequeue"),
	  .promised = true },
	{ GROUP(switches, switch_ring_fields,
		"The intervals that tasks spent off every CPU, in order of their end") },
	{ 0 },
};
#undef ROW
