/* SPDX-License-Identifier: MIT */
/*
 * Sums the views of any number of records into trees of calls, one tree for each kind of view.
 * Weights are kept for two sides, so that a comparison can hold A and B in one tree.
 */
#ifndef DUMP_VIEWS_CALL_TREE_H
#define DUMP_VIEWS_CALL_TREE_H

#include "base/string_pool.h"
#include "views/view.h"

#define CALL_SIDES 2

/*
 * One function, as reached by one chain of callers. Links are indexes into the tree's calls, where
 * a caller comes before its callees. Index 0 is the root, and as a child or sibling means none.
 */
struct call {
	uint32_t name; /* its number in the trees' pool of names */
	uint32_t parent;
	uint32_t child;
	uint32_t sibling;
	uint64_t self[CALL_SIDES];
	/* Like self, but with the language's runtime charged to its caller: see own_depth. */
	uint64_t own[CALL_SIDES];
	uint64_t total[CALL_SIDES];
};

/* The root's children are the stages, or what stands in for them: see sample_stand_in(). */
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
/* Adds nothing if the record lacks the view. @record may be freed afterwards. */
void call_trees_add(struct call_trees *trees, const struct record *record, enum view_kind kind,
		    int side);
/* Accepts NULL. */
void call_trees_free(struct call_trees *trees);

/* A position in a walk over a tree. A zeroed one is at the root. */
struct call_walk {
	uint32_t at;
	bool leaving;
};

/* Goes depth first, entering and then leaving each call but the root. False at the end. */
bool call_tree_step(const struct call_tree *tree, struct call_walk *walk);

/* The mean of one side's sum over that side's records. */
static inline double per_run(const struct call_tree *tree, const uint64_t sums[CALL_SIDES],
			     int side)
{
	return tree->runs[side] ? (double)sums[side] / (double)tree->runs[side] : 0;
}

#endif /* DUMP_VIEWS_CALL_TREE_H */
