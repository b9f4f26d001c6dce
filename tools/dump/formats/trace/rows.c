// SPDX-License-Identifier: MIT
/* Putting rows in order of time, and counting how many overlap. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "formats/trace/parts.h"

void place_row(struct trace *trace, struct placed_rows *rows, struct placed placed)
{
	if (!drawable(trace, placed.start_ns <= placed.end_ns ? placed.end_ns : KHPROF_UNKNOWN))
		return;
	APPEND(*rows, placed);
}

static int by_place(const void *a, const void *b)
{
	const struct placed *left = a, *right = b;

	if (left->group != right->group)
		return order_of(left->group, right->group);
	if (left->start_ns != right->start_ns)
		return order_of(left->start_ns, right->start_ns);
	if (left->end_ns != right->end_ns)
		return order_of(right->end_ns, left->end_ns);
	return order_of((uintptr_t)left->row, (uintptr_t)right->row);
}

void sort_placed(struct placed_rows *rows)
{
	if (rows->count)
		qsort(rows->row, rows->count, sizeof(*rows->row), by_place);
}

bool begins_group(const struct placed_rows *rows, const struct placed *placed)
{
	return placed == rows->row || placed[-1].group != placed->group;
}

static int by_value(const void *left, const void *right)
{
	return order_of(*(const uint64_t *)left, *(const uint64_t *)right);
}

void write_overlap(struct trace *trace, struct placed_rows *stretches, uint64_t from_ns,
		   const char *category, const char *name, const char *series)
{
	/* Each is twice its time, plus 1 for a start. */
	uint64_t *edges = allocated(calloc(2 * stretches->count + 1, sizeof(*edges)));
	uint64_t level = 0, written = KHPROF_UNKNOWN;
	size_t count = 0;

	for_each_row(stretch, *stretches) {
		edges[count++] = 2 * MAX(stretch->start_ns, from_ns) + 1;
		edges[count++] = 2 * MAX(stretch->end_ns, from_ns);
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
	stretches->count = 0;
}
