/* SPDX-License-Identifier: MIT */
/* Any profile of a record as weighted stacks of names: what folded text and flame graphs show. */
#ifndef DUMP_VIEWS_VIEW_H
#define DUMP_VIEWS_VIEW_H

#include "model/record.h"

enum view_kind {
	VIEW_CPU,
	VIEW_OFFCPU,
	VIEW_WALL, /* the first two joined */
	VIEW_LOCKS, /* those that were fought over */
	VIEW_PARKED, /* the rest of that profile */
	VIEW_SYSCALLS,
	VIEW_ALLOCATED,
	VIEW_LIVE,
	VIEW_STAGES, /* their self time, which needs no profile */
	VIEW_KINDS
};

/* As the command line spells them; ends with NULL. */
extern const char *const view_names[];

struct view_row {
	/* From the root. The first names the stage, in brackets; so may others that are no code. */
	const char **names;
	size_t depth;
	/* Of the name that answers for it: waits and allocations all end in the same runtime code. */
	size_t own_depth;
	uint64_t weight;
};

/* Rows are distinct, sorted by their names, and have weight. */
struct view {
	enum view_kind kind;
	const char *title;
	enum khprof_unit unit;
	uint64_t total;
	LIST(struct view_row) rows;
};

bool view_exists(const struct record *record, enum view_kind kind);
/* It points into @record. */
struct view *view_new(const struct record *record, enum view_kind kind);
/* Accepts NULL. */
void view_free(struct view *view);

#endif /* DUMP_VIEWS_VIEW_H */
