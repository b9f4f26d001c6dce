/* SPDX-License-Identifier: MIT */
/*
 * A view presents any profile of a record as weighted stacks of names, as folded text and flame
 * graphs show them.
 */
#ifndef DUMP_VIEWS_VIEW_H
#define DUMP_VIEWS_VIEW_H

#include "model/record.h"

enum view_kind {
	VIEW_CPU,
	VIEW_OFFCPU,
	VIEW_WALL, /* the cpu and offcpu views joined */
	VIEW_LOCKS, /* waits for contended locks */
	VIEW_PARKED, /* the lock profile's other waits: for work or for a signal */
	VIEW_SYSCALLS,
	VIEW_ALLOCATED,
	VIEW_LIVE,
	VIEW_STAGES, /* the stages' self time, which needs no profile */
	VIEW_KINDS
};

/* The views' names as the command line spells them. The list ends with NULL. */
extern const char *const view_names[];

struct view_row {
	/*
	 * From the root. The first is the stage or what stands in for it, in brackets. Other names
	 * that are not code, such as [truncated], have brackets too.
	 */
	const char **names;
	size_t depth;
	/*
	 * How many names lead to the function that is charged with the weight. Waits and
	 * allocations all end in the same runtime code, so that code's caller is charged.
	 */
	size_t own_depth;
	uint64_t weight;
};

/* The rows are distinct and sorted by their names. None has a weight of 0. */
struct view {
	enum view_kind kind;
	const char *title;
	enum khprof_unit unit;
	uint64_t total;
	LIST(struct view_row) rows;
};

bool view_exists(const struct record *record, enum view_kind kind);

/* What a view calls code that has no name. */
enum unnamed_code {
	UNNAMED_BY_ADDRESS,
	UNNAMED_BY_MODULE /* and a run of such frames in one module is one call */
};

/* The result points into @record. */
struct view *view_new(const struct record *record, enum view_kind kind, enum unnamed_code unnamed);
/* Accepts NULL. */
void view_free(struct view *view);

#endif /* DUMP_VIEWS_VIEW_H */
