// SPDX-License-Identifier: MIT
/* Puts the intervals of a record's rows in order of time, and counts how many overlap. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "formats/trace/parts.h"

void add_interval(struct trace *trace, struct intervals *rows, struct interval interval)
{
	if (!drawable(trace,
		      interval.start_ns <= interval.end_ns ? interval.end_ns : KHPROF_UNKNOWN))
		return;
	APPEND(*rows, interval);
}

static int by_group_and_time(const void *a, const void *b)
{
	const struct interval *left = a, *right = b;

	if (left->group != right->group)
		return order_of(left->group, right->group);
	if (left->start_ns != right->start_ns)
		return order_of(left->start_ns, right->start_ns);
	if (left->end_ns != right->end_ns)
		return order_of(right->end_ns, left->end_ns);
	return order_of((uintptr_t)left->row, (uintptr_t)right->row);
}

void sort_intervals(struct intervals *rows)
{
	if (rows->count)
		qsort(rows->row, rows->count, sizeof(*rows->row), by_group_and_time);
}

bool begins_group(const struct intervals *rows, const struct interval *interval)
{
	return interval == rows->row || interval[-1].group != interval->group;
}

static int by_value(const void *left, const void *right)
{
	return order_of(*(const uint64_t *)left, *(const uint64_t *)right);
}

void write_overlap(struct trace *trace, struct intervals *intervals, uint64_t from_ns,
		   const char *category, const char *name, const char *series)
{
	/*
	 * An edge is packed so that sorting orders edges by time:
	 *
	 *    63                            1   0
	 *   +-------------------------------+-------+
	 *   |            time_ns            | start |
	 *   +-------------------------------+-------+
	 */
	uint64_t *edges = allocated(calloc(2 * intervals->count + 1, sizeof(*edges)));
	uint64_t level = 0, written = KHPROF_UNKNOWN;
	size_t count = 0;

	for_each_row(interval, *intervals) {
		edges[count++] = 2 * MAX(interval->start_ns, from_ns) + 1;
		edges[count++] = 2 * MAX(interval->end_ns, from_ns);
	}
	qsort(edges, count, sizeof(*edges), by_value);
	for (size_t i = 0; i < count; i++) {
		level += edges[i] % 2 ? 1 : -1;
		if (level == written || (i + 1 < count && edges[i + 1] / 2 == edges[i] / 2))
			continue;
		begin_counter(trace, RUN_PID, category, name, edges[i] / 2);
		add_level(trace, series, level);
		end_event(trace);
		written = level;
	}
	free(edges);
	intervals->count = 0;
}
