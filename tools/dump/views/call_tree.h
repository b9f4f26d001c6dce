/* SPDX-License-Identifier: MIT */
/* The views of any number of records, each summed into one tree of calls, on two sides. */
#ifndef DUMP_VIEWS_CALL_TREE_H
#define DUMP_VIEWS_CALL_TREE_H

#include "base/string_pool.h"
#include "views/view.h"

#define CALL_SIDES 2

/* Links are indexes, and a caller comes before its callees. The root is 0, which also means none. */
struct call {
	uint32_t name; /* an index */
	uint32_t parent;
	uint32_t child;
	uint32_t sibling;
	uint64_t self[CALL_SIDES];
	uint64_t own[CALL_SIDES]; /* as self, but by the rows' own_depth */
	uint64_t total[CALL_SIDES];
};

/* The root's children are the stages. */
struct call_tree {
	const char *title;
	enum khprof_unit unit;
	size_t runs[CALL_SIDES]; /* how many records had the view */
	LIST(struct call) calls;
	struct htab *callees; /* finds a call by its parent and its name */
};

struct call_trees {
	struct call_tree view[VIEW_KINDS];
	struct string_pool *names;
	struct record *memory; /* owns the entries of each tree's table */
};

struct call_trees *call_trees_new(void);
/* Adds nothing if the record lacks the view. The record need not outlive the call. */
void call_trees_add(struct call_trees *trees, const struct record *record, enum view_kind kind,
		    int side);
/* Accepts NULL. */
void call_trees_free(struct call_trees *trees);

/* Zeroed, it is at the root. */
struct call_walk {
	uint32_t at;
	bool leaving;
};

/* Goes depth first, entering and then leaving each call but the root. False at the end. */
bool call_tree_step(const struct call_tree *tree, struct call_walk *walk);

static inline double per_run(const struct call_tree *tree, const uint64_t sums[CALL_SIDES],
			     int side)
{
	return tree->runs[side] ? (double)sums[side] / (double)tree->runs[side] : 0;
}

#endif /* DUMP_VIEWS_CALL_TREE_H */
