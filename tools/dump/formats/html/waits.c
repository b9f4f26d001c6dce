// SPDX-License-Identifier: MIT
/* The wait graph: ribbons from the stages that waited to whatever ended their waits. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "findings/findings.h"
#include "formats/html/name_sums.h"
#include "formats/html/sections.h"

/* The most names on each side of the graph. One more node takes in the rest. */
#define NODES 8
/*
 * In pixels: all ribbons together, the thinnest ribbon, a node's label, and the space between
 * nodes.
 */
#define FLOW_HEIGHT 200
#define THINNEST 1
#define LABEL_HEIGHT 40
#define NODE_GAP 6
#define WAITS_SHOWN 8

struct node {
	uint64_t ns;
	double flow; /* the thickness of its ribbons together */
	double top; /* where its ribbons begin; while they are drawn, where the next one begins */
};

struct column {
	struct name_sums names;
	struct node node[NODES + 1];
	double height;
};

struct ribbon {
	uint64_t ns;
	uint64_t lock_ns;
	bool storage;
};

struct graph {
	struct column sleepers;
	struct column wakers;
	struct ribbon ribbon[NODES + 1][NODES + 1];
	uint64_t all_ns;
};

/* A waker that is not a stage is in brackets, since a stage may be called "storage" too. */
static const char *waker_label(const struct khprof_wait_row *wait)
{
	static char labels[__KHPROF_CAUSE_COUNT][40];

	if (wait->waker == KHPROF_CAUSE_TASK)
		return stage_label(wait->waker_stage);
	snprintf(labels[wait->waker], sizeof(*labels), "(%s)", cause_in_words(wait->waker));
	return labels[wait->waker];
}

static double thickness(const struct graph *graph, uint64_t ns)
{
	return ns ? fmax(FLOW_HEIGHT * fraction((double)ns, (double)graph->all_ns), THINNEST) : 0;
}

static double node_height(const struct node *node)
{
	return round(fmax(node->flow, LABEL_HEIGHT)) + NODE_GAP;
}

static size_t node_count(const struct column *column)
{
	return MIN(column->names.count, NODES + 1);
}

static void lay_out_nodes(struct column *column)
{
	for (size_t i = 0; i < node_count(column); i++) {
		struct node *node = &column->node[i];

		node->top = column->height + (node_height(node) - node->flow) / 2;
		column->height += node_height(node);
	}
}

static void add_to_node(struct node *node, uint64_t ns, double flow)
{
	node->ns = figure_add(node->ns, ns);
	node->flow += flow;
}

static void build(struct graph *graph, const struct record *record)
{
	for_each_row(wait, record->waits) {
		name_sums_add(&graph->sleepers.names, stage_label(wait->stage), wait->wait_ns);
		name_sums_add(&graph->wakers.names, waker_label(wait), wait->wait_ns);
		graph->all_ns = figure_add(graph->all_ns, or_zero(wait->wait_ns));
	}
	name_sums_sort(&graph->sleepers.names);
	name_sums_sort(&graph->wakers.names);
	for_each_row(wait, record->waits) {
		const size_t from = name_sums_index(&graph->sleepers.names,
						    stage_label(wait->stage), NODES);
		const size_t to = name_sums_index(&graph->wakers.names, waker_label(wait), NODES);
		struct ribbon *ribbon = &graph->ribbon[from][to];

		ribbon->ns = figure_add(ribbon->ns, or_zero(wait->wait_ns));
		if (wait->lock)
			ribbon->lock_ns = figure_add(ribbon->lock_ns, or_zero(wait->wait_ns));
		ribbon->storage = wait->waker == KHPROF_CAUSE_STORAGE && to < NODES;
	}
	for (size_t from = 0; from <= NODES; from++) {
		for (size_t to = 0; to <= NODES; to++) {
			const uint64_t ns = graph->ribbon[from][to].ns;

			add_to_node(&graph->sleepers.node[from], ns, thickness(graph, ns));
			add_to_node(&graph->wakers.node[to], ns, thickness(graph, ns));
		}
	}
	lay_out_nodes(&graph->sleepers);
	lay_out_nodes(&graph->wakers);
}

static const char *node_name(const struct column *column, size_t index)
{
	return index == NODES && column->names.count > NODES + 1 ? "(the rest)" :
								   column->names.row[index].name;
}

static void draw_column(FILE *out, const struct graph *graph, const struct column *column)
{
	fputs("<ul>\n", out);
	for (size_t i = 0; i < node_count(column); i++) {
		const struct node *node = &column->node[i];

		markup(out,
		       "<li style=\"height:%gpx;--flow:%gpx\"><span title=\"%s\">%s</span>"
		       "<small>%s, %s</small>\n",
		       node_height(node), node->flow, node_name(column, i), node_name(column, i),
		       as_duration(node->ns).text, as_percent(node->ns, graph->all_ns).text);
	}
	fputs("</ul>\n", out);
}

static void draw_ribbon(FILE *out, struct graph *graph, size_t from, size_t to)
{
	const struct ribbon *ribbon = &graph->ribbon[from][to];
	const double width = thickness(graph, ribbon->ns);
	const double left = graph->sleepers.node[from].top, right = graph->wakers.node[to].top;
	const char *class = ribbon->storage		     ? "storage" :
			    ribbon->lock_ns > ribbon->ns / 2 ? "lock" :
							       "other";

	markup(out, "<path class=%s d=\"M0 %gC50 %g 50 %g 100 %gV%gC50 %g 50 %g 0 %gZ\">", class,
	       left, left, right, right, right + width, right + width, left + width, left + width);
	markup(out, "<title>%s waited %s for %s</title></path>\n",
	       node_name(&graph->sleepers, from), as_duration(ribbon->ns).text,
	       node_name(&graph->wakers, to));
	graph->sleepers.node[from].top += width;
	graph->wakers.node[to].top += width;
}

static void draw_graph(FILE *out, struct graph *graph)
{
	const double height = fmax(graph->sleepers.height, graph->wakers.height);

	fputs("<div class=graph><h3>Waited in</h3><span></span><h3>Woken by</h3>\n", out);
	draw_column(out, graph, &graph->sleepers);
	markup(out,
	       "<svg role=img aria-label=\"The waits in the table below\" height=%g "
	       "viewBox=\"0 0 100 %g\" preserveAspectRatio=none>\n",
	       height, height);
	for (size_t from = 0; from < node_count(&graph->sleepers); from++) {
		for (size_t to = 0; to < node_count(&graph->wakers); to++) {
			if (graph->ribbon[from][to].ns)
				draw_ribbon(out, graph, from, to);
		}
	}
	fputs("</svg>\n", out);
	draw_column(out, graph, &graph->wakers);
	fputs("</div>\n", out);
}

static uint64_t wait_time(const void *row)
{
	return ((const struct khprof_wait_row *)row)->wait_ns;
}

static void print_waits(FILE *out, const struct ranked *ranking, size_t count, uint64_t all_ns)
{
	static const char *const headings[] = {
		"~waited in", "~woken by", "<for", ">time", ">share", ">waits", ">mean", NULL,
	};
	struct table table = { headings };

	for (size_t i = 0; i < count; i++) {
		const struct khprof_wait_row *wait = ranking[i].row;

		table_text(&table, stage_label(wait->stage));
		table_text(&table, waker_label(wait));
		table_text(&table, wait->lock ? "a lock" : "");
		table_figure(&table, as_duration(wait->wait_ns));
		table_figure(&table, as_percent(wait->wait_ns, all_ns));
		table_figure(&table, as_count(wait->count));
		table_figure(&table, as_mean(wait->wait_ns, wait->count, KHPROF_UNIT_NANOSECONDS));
	}
	page_table(&table, out, "Waits, summed over threads");
}

static uint64_t root_time(const void *row)
{
	return ((const struct root *)row)->wall_ns;
}

static void print_roots(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "~stage", "<needed", ">wall time", ">share", NULL };
	const struct roots roots = find_roots(record);
	struct ranked *ranking = rank(roots, root_time);
	struct table table = { headings };

	for (size_t i = 0; i < MIN(roots.count, WAITS_SHOWN); i++) {
		const struct root *root = ranking[i].row;

		table_text(&table, stage_label(root->stage));
		table_text(&table, cause_in_words(root->cause));
		table_figure(&table, as_duration(root->wall_ns));
		table_figure(&table, as_percent(root->wall_ns, record->wall_ns));
	}
	page_table(&table, out, "Followed to the root");
	free(ranking);
	free(roots.row);
}

void draw_waits(FILE *out, const struct record *record)
{
	const size_t count = record->waits.count;
	struct graph graph = { 0 };
	struct ranked *ranking;

	if (!count) {
		page_note(out, "%s",
			  record->mode == KHPROF_MODE_MODULE ?
				  "The record has no waits." :
				  "Only the module sees who woke whom.");
		return;
	}
	build(&graph, record);
	page_note(out, "A ribbon is as thick as the time waited, and has a dashed edge if that was "
		       "mostly for a lock.");
	draw_graph(out, &graph);
	ranking = rank(record->waits, wait_time);
	fputs("<div class=tables>\n", out);
	print_waits(out, ranking, MIN(count, WAITS_SHOWN), graph.all_ns);
	print_roots(out, record);
	fputs("</div>\n", out);
	if (count > WAITS_SHOWN) {
		fold_begin(out, "Shorter waits (%zu)", count - WAITS_SHOWN);
		print_waits(out, ranking + WAITS_SHOWN, count - WAITS_SHOWN, graph.all_ns);
		fold_end(out);
	}
	free(ranking);
	name_sums_free(&graph.sleepers.names);
	name_sums_free(&graph.wakers.names);
}
