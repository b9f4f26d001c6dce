/* SPDX-License-Identifier: MIT */
/* What a trace is made of. docs/trace.md describes the result. */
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

/* rows.c */

/* A row of the record, with what it is sorted by. */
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

/* Leaves out a row that cannot be drawn. */
void add_interval(struct trace *trace, struct intervals *rows, struct interval interval);
/* By group, and in each as nesting_admits() wants them. */
void sort_intervals(struct intervals *rows);
bool begins_group(const struct intervals *rows, const struct interval *interval);

/* Writes how many of @intervals go on at each time from @from_ns on, and empties the list. */
void write_overlap(struct trace *trace, struct intervals *intervals, uint64_t from_ns,
		   const char *category, const char *name, const char *series);

#endif /* DUMP_FORMATS_TRACE_PARTS_H */
