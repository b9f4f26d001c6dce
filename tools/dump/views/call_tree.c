// SPDX-License-Identifier: MIT
#include "views/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"

/* An entry of a tree's table of callees. The calls themselves move as their array grows. */
struct callee {
	struct {
		uint32_t parent;
		uint32_t name;
	} key;
	uint32_t index;
};

struct call_trees *call_trees_new(void)
{
	struct call_trees *trees = allocated(calloc(1, sizeof(*trees)));

	trees->names = string_pool_new();
	trees->memory = record_new();
	return trees;
}

static hashval_t hash_callee(const void *entry)
{
	const struct callee *callee = entry;

	return hash_bytes(&callee->key, sizeof(callee->key));
}

static int same_callee(const void *left, const void *right)
{
	const struct callee *a = left, *b = right;

	return a->key.parent == b->key.parent && a->key.name == b->key.name;
}

/* Returns the index of the call of @name from the call @parent, and adds that call if it is new. */
static uint32_t find_callee(struct call_trees *trees, struct call_tree *tree, uint32_t parent,
			    uint32_t name)
{
	const struct callee wanted = { { parent, name }, (uint32_t)tree->calls.count };
	void **slot = htab_find_slot(tree->callees, &wanted, INSERT);

	if (*slot)
		return ((const struct callee *)*slot)->index;
	if (tree->calls.count > INT32_MAX)
		out_of_memory();
	*slot = memcpy(record_alloc(trees->memory, 1, sizeof(wanted)), &wanted, sizeof(wanted));
	APPEND(tree->calls, (struct call){ .name = name,
					   .parent = parent,
					   .sibling = tree->calls.row[parent].child });
	tree->calls.row[parent].child = wanted.index;
	return wanted.index;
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
		at = find_callee(trees, tree, at,
				 (uint32_t)string_pool_index(trees->names, row->names[depth]));
	}
}

void call_trees_add(struct call_trees *trees, const struct record *record, enum view_kind kind,
		    int side)
{
	struct call_tree *tree = &trees->view[kind];
	struct view *view;

	if (!view_exists(record, kind))
		return;
	view = view_new(record, kind, UNNAMED_BY_MODULE);
	if (!tree->calls.count) {
		tree->title = view->title;
		tree->unit = view->unit;
		tree->callees = hash_table_new(hash_callee, same_callee, NULL);
		APPEND(tree->calls, (struct call){ 0 });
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
		if (trees->view[kind].callees)
			htab_delete(trees->view[kind].callees);
	}
	string_pool_free(trees->names);
	record_free(trees->memory);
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
