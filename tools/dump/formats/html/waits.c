// SPDX-License-Identifier: MIT
/* The wait graph: ribbons from the places that waited to whatever ended their waits. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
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
#define WAITS_LISTED 256

/* The sum of the record's waits that read the same, such as each thread's in one stage. */
struct wait {
	struct words place;
	struct words waker;
	struct words call;
	bool lock;
	bool storage;
	uint64_t count;
	uint64_t wait_ns;
};

struct waits {
	struct wait *row;
	size_t count;
};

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

/* A waker that is not a place is in brackets, since a stage may be called "storage" too. */
static struct words waker_label(const struct khprof_wait_row *wait)
{
	struct words label;

	if (wait->waker == KHPROF_CAUSE_TASK)
		return place_in_words(wait->waker_stage, wait->waker_program, wait->waker_thread);
	snprintf(label.text, sizeof(label.text), "(%s)", waker_in_words(wait));
	return label;
}

static int by_words(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return strcmp(a->place.text, b->place.text)	    ?:
		       strcmp(a->waker.text, b->waker.text) ?:
		       strcmp(a->call.text, b->call.text)   ?:
							      a->lock - b->lock;
}

static void add_wait(void *to, const void *from)
{
	struct wait *sum = to;
	const struct wait *wait = from;

	sum->count = figure_add(sum->count, wait->count);
	sum->wait_ns = figure_add(sum->wait_ns, wait->wait_ns);
}

static struct waits sum_waits(const struct record *record)
{
	struct waits waits = { 0 };

	for_each_row(row, record->waits)
		APPEND(waits, (struct wait){ place_in_words(row->stage, row->program, row->thread),
					     waker_label(row), wait_in_words(row), row->lock,
					     row->waker == KHPROF_CAUSE_STORAGE, row->count,
					     row->wait_ns });
	MERGE_ROWS(waits, by_words, add_wait);
	return waits;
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

static void build(struct graph *graph, const struct waits *waits)
{
	for_each_row(wait, *waits) {
		name_sums_add(&graph->sleepers.names, wait->place.text, wait->wait_ns);
		name_sums_add(&graph->wakers.names, wait->waker.text, wait->wait_ns);
		graph->all_ns = figure_add(graph->all_ns, or_zero(wait->wait_ns));
	}
	name_sums_sort(&graph->sleepers.names);
	name_sums_sort(&graph->wakers.names);
	for_each_row(wait, *waits) {
		const size_t from = name_sums_index(&graph->sleepers.names, wait->place.text,
						    NODES);
		const size_t to = name_sums_index(&graph->wakers.names, wait->waker.text, NODES);
		struct ribbon *ribbon = &graph->ribbon[from][to];

		ribbon->ns = figure_add(ribbon->ns, or_zero(wait->wait_ns));
		if (wait->lock)
			ribbon->lock_ns = figure_add(ribbon->lock_ns, or_zero(wait->wait_ns));
		ribbon->storage = wait->storage && to < NODES;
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

	fputs("<div class=graph><h3>Waiter</h3><span></span><h3>Woken by</h3>\n", out);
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
	return ((const struct wait *)row)->wait_ns;
}

static void print_waits(FILE *out, const struct ranked *ranking, size_t count, uint64_t all_ns)
{
	static const char *const headings[] = {
		"~waiter", "~woken by", "<for", "~in", ">time", ">share", ">waits", ">mean", NULL,
	};
	struct table table = { headings };

	for (size_t i = 0; i < count; i++) {
		const struct wait *wait = ranking[i].row;

		table_text(&table, wait->place.text);
		table_text(&table, wait->waker.text);
		table_text(&table, wait->lock ? "a lock" : "");
		table_text(&table, wait->call.text);
		table_figure(&table, as_duration(wait->wait_ns));
		table_figure(&table, as_percent(wait->wait_ns, all_ns));
		table_figure(&table, as_count(wait->count));
		table_figure(&table, as_mean(wait->wait_ns, wait->count, KHPROF_UNIT_NANOSECONDS));
	}
	page_table(&table, out, "Waits, summed over threads");
}

static void print_roots(FILE *out, const struct record *record)
{
	const char *const headings[] = { place_heading(record), "<needed", ">wall time", ">share",
					 NULL };
	const struct roots roots = find_roots(record);
	struct table table = { headings };
	struct waits sums = { 0 };
	struct ranked *ranking;

	for_each_row(root, roots) {
		struct wait sum = { place_in_words(root->stage, root->program, root->thread),
				    .wait_ns = root->wall_ns };

		snprintf(sum.waker.text, sizeof(sum.waker.text), "%s", cause_in_words(root->cause));
		APPEND(sums, sum);
	}
	MERGE_ROWS(sums, by_words, add_wait);
	ranking = rank(sums, wait_time);
	for (size_t i = 0; i < MIN(sums.count, WAITS_SHOWN); i++) {
		const struct wait *sum = ranking[i].row;

		table_text(&table, sum->place.text);
		table_text(&table, sum->waker.text);
		table_figure(&table, as_duration(sum->wait_ns));
		table_figure(&table, as_percent(sum->wait_ns, record->wall_ns));
	}
	page_table(&table, out, "Followed to the root");
	free(ranking);
	free(sums.row);
	free(roots.row);
}

static void print_tables(FILE *out, const struct record *record, const struct waits *waits,
			 uint64_t all_ns)
{
	const size_t listed = MIN(waits->count, WAITS_LISTED);
	struct ranked *ranking = rank(*waits, wait_time);
	const struct printer printer = page_report_begin(out);

	print_waits(out, ranking, MIN(listed, WAITS_SHOWN), all_ns);
	print_roots(out, record);
	report_wait_targets(&printer, record, ALL_ROWS);
	page_report_end(&printer);
	if (listed > WAITS_SHOWN) {
		fold_begin(out, "Shorter waits (%zu)", waits->count - WAITS_SHOWN);
		print_waits(out, ranking + WAITS_SHOWN, listed - WAITS_SHOWN, all_ns);
		note_more(&printer, listed, waits->count);
		fold_end(out);
	}
	free(ranking);
}

void draw_waits(FILE *out, const struct record *record)
{
	const struct waits waits = sum_waits(record);
	struct graph graph = { 0 };

	if (!waits.count) {
		page_note(out, "%s",
			  knows_wakers(record) ?
				  "The record has no waits." :
				  "Only the module and tracepoints see who woke whom.");
		return;
	}
	build(&graph, &waits);
	page_note(out, "A ribbon is as thick as the time waited, and has a dashed edge if that was "
		       "mostly for a lock.");
	draw_graph(out, &graph);
	print_tables(out, record, &waits, graph.all_ns);
	name_sums_free(&graph.sleepers.names);
	name_sums_free(&graph.wakers.names);
	free(waits.row);
}
