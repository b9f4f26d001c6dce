/* SPDX-License-Identifier: MIT */
/* The parts that a trace is written in, and the lists of intervals that they share. */
#ifndef DUMP_FORMATS_TRACE_PARTS_H
#define DUMP_FORMATS_TRACE_PARTS_H

#include "formats/trace/tracks.h"

void trace_run(struct trace *trace);
void trace_spans(struct trace *trace);
void trace_scheduling(struct trace *trace);
void trace_queues(struct trace *trace);

static inline int order_of(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

/* intervals.c */

/* The time that a row of the record covers. Rows of one group, such as a thread, share a track. */
struct interval {
	uint64_t group;
	uint64_t start_ns;
	uint64_t end_ns;
	const void *row;
};

struct intervals {
	struct interval *row; /* the caller frees it */
	size_t count;
};

/* An interval whose times are unknown or out of order is counted as left out, and not added. */
void add_interval(struct trace *trace, struct intervals *rows, struct interval interval);
/* Sorts by group, and within a group in the order that nesting_admits() needs. */
void sort_intervals(struct intervals *rows);
bool begins_group(const struct intervals *rows, const struct interval *interval);

/*
 * Writes a counter of how many of @intervals overlap at each time from @from_ns on, and empties the
 * list.
 */
void write_overlap(struct trace *trace, struct intervals *intervals, uint64_t from_ns,
		   const char *category, const char *name, const char *series);

#endif /* DUMP_FORMATS_TRACE_PARTS_H */
