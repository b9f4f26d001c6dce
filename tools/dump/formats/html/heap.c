// SPDX-License-Identifier: MIT
/*
 * Draws the heap profile's snapshots over time: resident memory, live bytes, and live bytes by
 * stage.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/html/name_sums.h"
#include "formats/html/sections.h"

#define HEAP_STAGES 8
#define MAX_LISTED 200

enum {
	ROW_OTHER_STAGES = HEAP_STAGES,
	ROW_LIVE,
	ROW_RESIDENT,
	ROWS
};

struct heap_plot {
	struct window window;
	struct name_sums stages; /* their live bytes, summed over the snapshots */
	struct track tracks[ROWS];
	uint64_t peaks[ROWS];
};

static void add_snapshot(struct heap_plot *plot, const struct heap_snapshot *snapshot, double from)
{
	uint64_t bytes[ROWS] = {
		[ROW_LIVE] = or_zero(snapshot->live_bytes),
		[ROW_RESIDENT] = or_zero(snapshot->resident_bytes),
	};

	for_each_row(share, snapshot->stages) {
		const size_t row = name_sums_index(&plot->stages, stage_label(share->stage),
						   HEAP_STAGES);

		bytes[row] = figure_add(bytes[row], or_zero(share->live_bytes));
	}
	for (int row = 0; row < ROWS; row++) {
		track_add(&plot->tracks[row], &plot->window, FILL_RUNNING, from,
			  (double)or_zero(snapshot->time_ns), (double)bytes[row]);
		plot->peaks[row] = MAX(plot->peaks[row], bytes[row]);
	}
}

/* @scale is the row whose peak fills the height. */
static void draw_row(FILE *out, const struct heap_plot *plot, const char *label, int row, int scale)
{
	if (!plot->peaks[row])
		return;
	markup(out, "<div class=\"row%s\"><span class=name>%s</span>",
	       row >= ROW_LIVE ? " tall" : "", label);
	track_draw(out, &plot->tracks[row], (double)plot->peaks[scale]);
	markup(out, "<span>%s</span></div>\n", as_bytes(plot->peaks[row]).text);
}

static void draw_plot(FILE *out, const struct heap_plot *plot)
{
	const int whole = plot->peaks[ROW_RESIDENT] > plot->peaks[ROW_LIVE] ? ROW_RESIDENT :
									      ROW_LIVE;
	int largest = 0;

	for (int row = 0; row <= ROW_OTHER_STAGES; row++) {
		if (plot->peaks[row] > plot->peaks[largest])
			largest = row;
	}
	plot_begin(out, &plot->window, "at most");
	draw_row(out, plot, "resident memory", ROW_RESIDENT, whole);
	draw_row(out, plot, "live in the heap", ROW_LIVE, whole);
	for (size_t row = 0; row < MIN(plot->stages.count, HEAP_STAGES); row++)
		draw_row(out, plot, plot->stages.row[row].name, (int)row, largest);
	draw_row(out, plot, "(other stages)", ROW_OTHER_STAGES, largest);
	plot_end(out);
}

static void print_snapshots(FILE *out, const struct heap_profile *heap)
{
	static const char *const headings[] = { ">time", ">live", ">resident", NULL };
	const size_t count = heap->snapshots.count, listed = MIN(count, MAX_LISTED);
	struct table table = { headings };

	for (size_t i = 1; i <= listed; i++) {
		const struct heap_snapshot *snapshot = &heap->snapshots.row[i * count / listed - 1];

		table_figure(&table, as_duration(snapshot->time_ns));
		table_figure(&table, as_bytes(snapshot->live_bytes));
		table_figure(&table, as_bytes(snapshot->resident_bytes));
	}
	fold_begin(out, "%zu of %zu snapshots as a table", listed, count);
	page_bare_table(&table, out, "Heap snapshots");
	fold_end(out);
}

void draw_heap_snapshots(FILE *out, const struct record *record)
{
	const struct heap_profile *heap = &record->profiles.heap;
	struct heap_plot *plot;
	double from;

	if (!heap->snapshots.count)
		return;
	plot = allocated(calloc(1, sizeof(*plot)));
	plot->window = record_window(record);
	for_each_row(snapshot, heap->snapshots) {
		for_each_row(share, snapshot->stages)
			name_sums_add(&plot->stages, stage_label(share->stage), share->live_bytes);
	}
	name_sums_sort(&plot->stages);
	from = plot->window.start;
	for_each_row(snapshot, heap->snapshots) {
		add_snapshot(plot, snapshot, from);
		from = fmax(from, (double)or_zero(snapshot->time_ns));
	}
	fputs("<h3>The heap over time <small>each snapshot is drawn back to the one before</small>"
	      "</h3>\n",
	      out);
	draw_plot(out, plot);
	print_snapshots(out, heap);
	name_sums_free(&plot->stages);
	free(plot);
}
