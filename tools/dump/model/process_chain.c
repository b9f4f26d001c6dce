// SPDX-License-Identifier: MIT
/*
 * Walks back in time from the end of the record. The process that the walk is in has the time for
 * itself, except in two cases:
 *
 *  - Where a child that it waited for has exited, the child has the time back to its own birth.
 *    Children that exited meanwhile are passed over, since they held nothing up.
 *  - A process that waited for no child gives the time that it slept to the one that woke it last,
 *    and all its time if it slept for most of it. That leads from the end of a pipeline to the
 *    member that does the work. Where wakers are not known, such a process is passed over instead.
 *
 * Either takes each process at most once, so the walk ends whatever the rows say.
 */
#include "model/process_chain.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/errors.h"
#include "lib/snapshot/builder.h"
#include "model/lists.h"

#define LONGEST_PIPELINE 16

struct node {
	const struct khprof_process_row *row;
	struct node *parent;
	/* The children that it waited for and that the walk has yet to pass, the latest first. */
	struct node *children;
	struct node *next_sibling;
	uint64_t exit_ns;
	uint64_t end_ns;
	uint64_t family_awake_ns; /* its own time awake, and its descendants' */
	bool entered;
};

/* The walk is in @node until it has come back to @since_ns. */
struct stay {
	struct node *node;
	uint64_t since_ns;
};

struct walk {
	struct record *record;
	struct node *nodes; /* by row */
	struct stay *stays; /* a stack */
	size_t depth;
	uint64_t now_ns;
};

static struct node *node_numbered(const struct walk *walk, uint64_t number)
{
	const struct khprof_process_row *row = record_process(walk->record, number);

	return row ? &walk->nodes[row - walk->record->processes.row] : NULL;
}

static uint64_t awake_ns(const struct khprof_process_row *row)
{
	const struct khprof_kernel *kernel = &row->kernel;

	return figure_add(or_zero(kernel->cpu_ns), figure_add(or_zero(khprof_ready_time(kernel)),
							      or_zero(kernel->io_wait_ns)));
}

static bool mostly_slept(const struct node *node)
{
	return awake_ns(node->row) < or_zero(node->row->wall_ns) / 2;
}

/* In a live run, a sleeping parent is taken to be waiting for the children that it still has. */
static bool is_awaited(const struct node *node)
{
	if (!node->parent)
		return false;
	if (known(node->row->exit_ns))
		return node->row->awaited;
	return node->row->alive && mostly_slept(node->parent);
}

/* Of children that are still alive, the busiest comes last. */
static int by_exit(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return khprof_compare(a->exit_ns, b->exit_ns)			      ?:
		       khprof_compare(a->family_awake_ns, b->family_awake_ns) ?:
										(a > b) - (a < b);
}

static void build_tree(const struct walk *walk)
{
	const size_t count = walk->record->processes.count;
	struct node **order = allocated(calloc(count, sizeof(struct node *)));

	for (size_t i = count; i--;) {
		const struct khprof_process_row *row = &walk->record->processes.row[i];
		struct node *node = order[i] = &walk->nodes[i];
		struct node *parent = node_numbered(walk, row->parent_number);

		node->row = row;
		node->end_ns = figure_add(MAX(row->start_ns, walk->record->interval_start_ns),
					  row->wall_ns);
		node->exit_ns = MIN(row->exit_ns, walk->now_ns);
		node->family_awake_ns = figure_add(node->family_awake_ns, awake_ns(row));
		if (parent && parent < node) {
			node->parent = parent;
			parent->family_awake_ns = figure_add(parent->family_awake_ns,
							     node->family_awake_ns);
		}
	}
	qsort(order, count, sizeof(struct node *), by_exit);
	for (size_t i = 0; i < count; i++) {
		if (is_awaited(order[i])) {
			order[i]->next_sibling = order[i]->parent->children;
			order[i]->parent->children = order[i];
		}
	}
	free(order);
}

/* Gives @node the time back to @since_ns. The links are made in reverse. */
static void hold(struct walk *walk, const struct node *node, uint64_t since_ns)
{
	struct record *record = walk->record;
	const struct khprof_process_row *row = node->row;
	struct chain_link *link = record->process_chain.row + record->process_chain.count;

	if (since_ns >= walk->now_ns)
		return;
	if (record->process_chain.count && link[-1].number == row->number)
		link--;
	else
		*append(record->process_chain) = (struct chain_link){ row->name, row->number,
								      row->pid };
	link->start_ns = since_ns;
	link->wall_ns += walk->now_ns - since_ns;
	walk->now_ns = since_ns;
}

static void enter(struct walk *walk, struct node *node, uint64_t since_ns)
{
	walk->stays[walk->depth++] = (struct stay){ node, MAX(node->row->start_ns, since_ns) };
}

/* Returns the stay of the process that has time of @stay's sleep, or one without a node. */
static struct stay take_waker(const struct walk *walk, const struct stay *stay)
{
	struct node *node = stay->node, *waker = node_numbered(walk, node->row->waker_number);
	const uint64_t slept_ns = khprof_minus(node->row->wall_ns, awake_ns(node->row));
	uint64_t since_ns = stay->since_ns, until_ns;

	if (node->entered || node->children || !waker)
		return (struct stay){ NULL };
	until_ns = MIN(waker->end_ns, walk->now_ns);
	if (!mostly_slept(node))
		since_ns = MAX(since_ns, khprof_minus(until_ns, or_zero(slept_ns)));
	return (struct stay){ MAX(since_ns, waker->row->start_ns) < until_ns ? waker : NULL,
			      since_ns };
}

/* Whether the child mostly slept beside a busier sibling, which may well have been its waker. */
static bool sleeps_beside_work(const struct node *child)
{
	const struct node *sibling = child->next_sibling;

	for (int left = LONGEST_PIPELINE;
	     left && sibling && sibling->exit_ns > child->row->start_ns && !child->children &&
	     mostly_slept(child);
	     left--, sibling = sibling->next_sibling) {
		if (sibling->family_awake_ns > 2 * child->family_awake_ns)
			return true;
	}
	return false;
}

static struct node *take_child(const struct walk *walk, const struct stay *stay)
{
	struct node **children = &stay->node->children, *child;

	while (*children && ((*children)->exit_ns > walk->now_ns ||
			     (!knows_wakers(walk->record) && sleeps_beside_work(*children))))
		*children = (*children)->next_sibling;
	child = *children;
	if (!child || child->exit_ns <= stay->since_ns)
		return NULL;
	*children = child->next_sibling;
	return child;
}

static void step(struct walk *walk)
{
	const struct stay stay = walk->stays[walk->depth - 1];
	struct stay next = take_waker(walk, &stay);

	stay.node->entered = true;
	if (!next.node && walk->now_ns > stay.since_ns)
		next = (struct stay){ take_child(walk, &stay), stay.since_ns };
	if (next.node) {
		hold(walk, stay.node, MAX(next.node->end_ns, stay.since_ns));
		enter(walk, next.node, next.since_ns);
	} else {
		hold(walk, stay.node, stay.since_ns);
		walk->depth--;
	}
}

/* The run ends with its first process, unless it has passed to a daemon. */
static struct node *last_process(const struct walk *walk)
{
	for (size_t i = walk->record->processes.count; i-- && walk->record->pid;) {
		if (walk->nodes[i].row->pid == walk->record->pid)
			return &walk->nodes[i];
	}
	return walk->nodes;
}

static void reverse_links(struct record *record)
{
	struct chain_link *links = record->process_chain.row;

	for (size_t i = 0, j = record->process_chain.count; i + 1 < j; i++, j--) {
		const struct chain_link link = links[i];

		links[i] = links[j - 1];
		links[j - 1] = link;
	}
}

void record_chain_processes(struct record *record)
{
	const size_t count = record->processes.count;
	struct walk walk = { record, .now_ns = record_end_ns(record) };

	record->process_chain.count = 0;
	/* An older module does not tell who made whom. */
	if (!count || !known(record->processes.row->parent_pid))
		return;
	/* A process is entered at most as a child, as an ancestor, and for the one that it woke. */
	walk.stays = allocated(calloc(3 * count, sizeof(*walk.stays)));
	make_room(record, record->process_chain, 6 * count + 1);
	walk.nodes = allocated(calloc(count, sizeof(*walk.nodes)));
	build_tree(&walk);
	for (struct node *node = last_process(&walk); node; node = node->parent) {
		enter(&walk, node, record->interval_start_ns);
		while (walk.depth)
			step(&walk);
	}
	hold(&walk, walk.nodes, record->interval_start_ns);
	reverse_links(record);
	free(walk.nodes);
	free(walk.stays);
}
