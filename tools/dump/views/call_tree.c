// SPDX-License-Identifier: MIT
#include "views/call_tree.h"

#include <stdlib.h>

#include "base/errors.h"

/* A power of two. */
#define FIRST_ROOM 64
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct call_trees *call_trees_new(void)
{
	struct call_trees *trees = allocated(calloc(1, sizeof(*trees)));

	trees->names = string_pool_new();
	return trees;
}

/* The slot that holds the call, or else the empty one that is to. */
static uint32_t *find_slot(const struct call_tree *tree, uint32_t parent, uint32_t name)
{
	for (size_t i = ((uint64_t)name << 32 | parent) * GOLDEN_RATIO >> 32;; i++) {
		uint32_t *slot = &tree->slots[i & (2 * tree->room - 1)];
		const struct call *call = &tree->calls.row[*slot];

		if (!*slot || (call->parent == parent && call->name == name))
			return slot;
	}
}

static void grow(struct call_tree *tree)
{
	tree->room = tree->room ? tree->room * 2 : FIRST_ROOM;
	if (tree->room > INT32_MAX)
		out_of_memory();
	tree->calls.row = allocated(reallocarray(tree->calls.row, tree->room, sizeof(struct call)));
	free(tree->slots);
	tree->slots = allocated(calloc(2 * tree->room, sizeof(*tree->slots)));
	for (uint32_t i = 1; i < tree->calls.count; i++)
		*find_slot(tree, tree->calls.row[i].parent, tree->calls.row[i].name) = i;
}

static uint32_t callee(struct call_tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t *slot;

	if (tree->calls.count == tree->room)
		grow(tree);
	slot = find_slot(tree, parent, name);
	if (!*slot) {
		*slot = (uint32_t)tree->calls.count++;
		tree->calls.row[*slot] = (struct call){ .name = name,
							.parent = parent,
							.sibling = tree->calls.row[parent].child };
		tree->calls.row[parent].child = *slot;
	}
	return *slot;
}

static void add_row(struct call_trees *trees, struct call_tree *tree, const struct view_row *row,
		    int side)
{
	const uint64_t weight = or_zero(row->weight);
	uint32_t at = 0;

	for (size_t depth = 0;; depth++) {
		struct call *call = &tree->calls.row[at];

		call->total[side] = figure_add(call->total[side], weight);
		if (depth == row->own_depth)
			call->own[side] = figure_add(call->own[side], weight);
		if (depth == row->depth) {
			call->self[side] = figure_add(call->self[side], weight);
			return;
		}
		at = callee(tree, at, (uint32_t)string_pool_index(trees->names, row->names[depth]));
	}
}

void call_trees_add(struct call_trees *trees, const struct record *record, enum view_kind kind,
		    int side)
{
	struct call_tree *tree = &trees->view[kind];
	struct view *view;

	if (!view_exists(record, kind))
		return;
	view = view_new(record, kind);
	if (!tree->calls.count) {
		tree->title = view->title;
		tree->unit = view->unit;
		grow(tree);
		tree->calls.row[tree->calls.count++] = (struct call){ 0 };
	}
	tree->runs[side]++;
	for_each_row(row, view->rows)
		add_row(trees, tree, row, side);
	view_free(view);
}

void call_trees_free(struct call_trees *trees)
{
	if (!trees)
		return;
	for (int kind = 0; kind < VIEW_KINDS; kind++) {
		free(trees->view[kind].calls.row);
		free(trees->view[kind].slots);
	}
	string_pool_free(trees->names);
	free(trees);
}

bool call_tree_step(const struct call_tree *tree, struct call_walk *walk)
{
	const struct call *call = &tree->calls.row[walk->at];

	if (!walk->leaving && call->child)
		walk->at = call->child;
	else if (!walk->leaving)
		walk->leaving = true;
	else if (call->sibling)
		*walk = (struct call_walk){ call->sibling };
	else
		walk->at = call->parent;
	return walk->at;
}
