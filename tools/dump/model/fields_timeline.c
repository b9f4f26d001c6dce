// SPDX-License-Identifier: MIT
/* The timeline's rings and their columns. As in fields.c, the schema and the docs follow. */
#include "model/fields.h"

#define ROW struct event
static const struct field event_fields[] = {
	{ IS(TEXT, name) },
	{ IS(FLAG, annotation) },
	{ IS(FIGURE, sequence) },
	{ IS(FIGURE, time_ns) },
	{ IS(NUMBER, value), .identifier = true },
	{ IS(FIGURE, tid) },
	{ IS(FIGURE, pid) },
	{ IS(FIGURE, job), .identifier = true },
	{ DIGITS_OF(value) },
	{ DIGITS_OF(job), .nullable = true },
	{ 0 },
};
#undef ROW

#define ROW struct route
static const struct field route_fields[] = {
	{ IS(FIGURE, sequence) },
	{ IS(TEXT, workload) },
	{ IS(TEXT, requested) },
	{ IS(TEXT, selected) },
	{ IS(TEXT, completed) },
	{ IS(TEXT_OR_NULL, recovered_from) },
	{ 0 },
};
#undef ROW

#define ROW struct span
static const struct field span_fields[] = {
	{ IS(TEXT, stage) },
	{ IS(FIGURE, id) },
	{ IS(FIGURE, parent) },
	{ IS(FIGURE, start_ns) },
	{ IS(FIGURE, duration_ns) },
	{ IS(FIGURE, suspended_ns) },
	{ IS(FIGURE, tid) },
	{ IS(FIGURE, pid) },
	{ IS(FIGURE, job), .identifier = true },
	{ CHOICE(origin, origin_names) },
	{ IS(FLAG, blocked) },
	{ IS(FLAG, serial) },
	{ DIGITS_OF(job), .nullable = true },
	{ 0 },
};
#undef ROW

#define ROW struct link
static const struct field link_fields[] = {
	{ IS(TEXT, queue) },	      { IS(NUMBER, item), .identifier = true },
	{ IS(FIGURE, enqueue_ns) },   { IS(FIGURE, dequeue_ns) },
	{ IS(FIGURE, producer_tid) }, { IS(FIGURE, consumer_tid) },
	{ DIGITS_OF(item) },	      { 0 },
};
#undef ROW

#define ROW struct task_switch
static const struct field task_switch_fields[] = {
	{ IS(FIGURE, tid) },
	{ IS(FIGURE, pid) },
	{ IS(TEXT_OR_NULL, stage) },
	{ IS(FIGURE, left_ns) },
	{ IS(FIGURE, woken_ns) },
	{ IS(FIGURE, back_ns) },
	{ IS(FIGURE, cpu) },
	{ IS(FLAG, slept) },
	{ IS(FLAG, lock) },
	{ IS(FLAG, unfinished) },
	{ CHOICE(waker, cause_names) },
	{ IS(FIGURE, waker_tid) },
	{ IS(TEXT_OR_NULL, waker_stage) },
	{ 0 },
};
#undef ROW

/* Rings differ only in the type of their rows. */
#define ROW __typeof__(((struct timeline *)0)->events)
#define RING_FIELDS(item)                                                                      \
	static const struct field item##_ring_fields[] = {                                     \
		{ IS(FIGURE, emitted) },                                                       \
		{ IS(FIGURE, dropped) },                                                       \
		{ IS(TABLE, kept), .fields = item##_fields, .row_size = sizeof(struct item) }, \
		{ 0 },                                                                         \
	}
RING_FIELDS(event);
RING_FIELDS(route);
RING_FIELDS(span);
RING_FIELDS(link);
RING_FIELDS(task_switch);
#undef ROW

#define ROW struct timeline
const struct field timeline_fields[] = {
	{ GROUP(events, event_ring_fields) },	      { GROUP(routes, route_ring_fields) },
	{ GROUP(spans, span_ring_fields) },	      { GROUP(links, link_ring_fields) },
	{ GROUP(switches, task_switch_ring_fields) }, { 0 },
};
#undef ROW
