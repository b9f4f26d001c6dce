// SPDX-License-Identifier: MIT
/* The report's call tree, and in a short report the paths of the stages that have several. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "formats/text/report.h"
#include "model/paths.h"
#include "model/sum.h"

/* Past this depth, a row is indented no further and gives its depth instead. */
#define DEEPEST_INDENT 12
#define LEAST_SHARE 0.05

/* A row of the tree, in the order of names. The rows under it follow it, up to @end. */
struct node {
	const struct stage_path *row;
	const struct node *end;
	size_t depth; /* as it is shown */
	size_t shown_stages; /* how many of its stages the rows above it have named */
};

static int by_path(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return compare_paths(&a->row->path, &b->row->path);
}

/* The next row comes off the end of a stack, so the longest goes there. */
static int shortest_first(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return compare_figures(or_zero(a->row->total_ns), or_zero(b->row->total_ns)) ?:
										       by_path(b, a);
}

static void add_figures_of(struct table *table, const struct stage_path *row)
{
	table_figure(table, as_count(row->calls));
	table_figure(table, as_duration(row->total_ns));
	table_figure(table, as_duration(row->self_ns));
	add_times(table, &row->kernel);
}

static void add_node(struct table *table, struct record *memory, const struct node *node)
{
	const struct call_path *whole = &node->row->path;
	const struct call_path rest = { whole->row + node->shown_stages,
					whole->count - node->shown_stages };

	if (node->depth > DEEPEST_INDENT)
		table_printf(table, "%*s[%zu] %s", 2 * DEEPEST_INDENT, "", whole->count,
			     path_text(memory, &rest));
	else
		table_printf(table, "%*s%s", 2 * (int)node->depth, "", path_text(memory, &rest));
	add_figures_of(table, node->row);
}

/* Puts the topmost rows from @first to @end on the stack, and returns its new top. */
static struct node *push_rows(struct node *top, const struct node *first, const struct node *end,
			      size_t depth, size_t shown_stages)
{
	struct node *const start = top;

	for (; first < end; first = first->end)
		*top++ = (struct node){ first->row, first + 1, depth, shown_stages };
	qsort(start, (size_t)(top - start), sizeof(*start), shortest_first);
	return top;
}

void report_stage_tree(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~path", ">calls",	">total",
						">self", TIME_HEADINGS, NULL };
	const size_t count = record->stage_tree.count;
	struct record *memory = record_new();
	struct node *nodes = record_alloc(memory, count + 1, sizeof(*nodes));
	struct node *stack = record_alloc(memory, count + 1, sizeof(*stack)), *top;
	struct table table = { headings };
	bool nested = false;

	for (size_t i = 0; i < count; i++) {
		nodes[i].row = &record->stage_tree.row[i];
		nested |= nodes[i].row->path.count > 1;
	}
	qsort(nodes, count, sizeof(*nodes), by_path);
	for (struct node *node = nodes + count; node-- > nodes;) {
		node->end = node + 1;
		while (node->end < nodes + count &&
		       is_under(&node->end->row->path, &node->row->path))
			node->end = node->end->end;
	}
	/* On the stack, @end is where a row's own callees begin. */
	for (top = push_rows(stack, nodes, nodes + (nested ? count : 0), 0, 0); top > stack;) {
		const struct node node = *--top;

		add_node(&table, memory, &node);
		top = push_rows(top, node.end, node.end[-1].end, node.depth + 1,
				node.row->path.count);
	}
	print_table(printer, &table, "Call tree, summed over threads");
	record_free(memory);
}

static uint64_t self_time(const void *row)
{
	return ((const struct stage_path *)row)->self_ns;
}

/* Whether the stage has several paths, and enough of the time to be worth a short report's lines. */
static bool is_worth_dividing(const struct record *record, const char *name)
{
	double all_ns = 0, own_ns = 0;

	for_each_row(stage, record->stages) {
		all_ns += (double)or_zero(stage->self_ns);
		own_ns += strcmp(stage->name, name) ? 0 : (double)or_zero(stage->self_ns);
	}
	return own_ns > LEAST_SHARE * all_ns && count_paths(record, name) > 1;
}

void report_shared_stages(const struct printer *printer, const struct record *record, size_t most)
{
	static const char *const headings[] = { "~path", ">calls",	">total",
						">self", TIME_HEADINGS, NULL };
	struct ranked *ranking = rank(record->stage_tree, self_time);
	struct record *memory = record_new();
	struct table table = { headings };
	size_t shown = 0;

	for (size_t i = 0; i < MIN(record->stage_tree.count, KHPROF_MAX_PATHS) && shown < most;
	     i++) {
		const struct stage_path *row = ranking[i].row;

		if (!is_worth_dividing(record, stage_of_path(&row->path)))
			continue;
		table_text(&table, path_text(memory, &row->path));
		add_figures_of(&table, row);
		shown++;
	}
	print_table(printer, &table, "Longest paths of the stages that have several callers");
	record_free(memory);
	free(ranking);
}
