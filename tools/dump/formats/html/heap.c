// SPDX-License-Identifier: MIT
/*
 * Draws the heap profile's snapshots over time: resident memory, live bytes, and live bytes by
 * stage.
 */
#include <sys/param.h>

#include "formats/html/name_sums.h"
#include "formats/html/sections.h"
#include "formats/html/strips.h"

#define HEAP_STAGES 8
#define MAX_LISTED 200

enum {
	ROW_OTHER_STAGES = HEAP_STAGES,
	ROW_LIVE,
	ROW_RESIDENT,
	ROWS
};

struct heap_plot {
	struct strips *strips;
	struct name_sums stages; /* their live bytes, summed over the snapshots */
	struct strip *rows[ROWS];
	uint64_t highest[ROWS]; /* among the snapshots; the true peak may lie between two */
};

static void add_snapshot(struct heap_plot *plot, const struct heap_snapshot *snapshot)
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
		const struct split heights = { .share[FILL_PLAIN] = (double)bytes[row] };

		strip_add_split(plot->rows[row], 0, (double)or_zero(snapshot->time_ns), &heights,
				NULL);
		plot->highest[row] = MAX(plot->highest[row], bytes[row]);
	}
}

/* @full is the number of bytes that fills the height. */
static void draw_row(FILE *out, const struct heap_plot *plot, const char *label, size_t row,
		     uint64_t full)
{
	if (!plot->highest[row])
		return;
	markup(out, "<div class=\"row%s\"><span class=name>%s</span>",
	       row >= ROW_LIVE ? " tall" : "", label);
	strip_set_scale(plot->rows[row], KHPROF_UNIT_BYTES, (double)full);
	strip_draw(out, plot->rows[row], as_bytes(plot->highest[row]), "most seen");
	fputs("</div>\n", out);
}

static void draw_plot(FILE *out, const struct heap_plot *plot, struct window window)
{
	const uint64_t whole = MAX(plot->highest[ROW_RESIDENT], plot->highest[ROW_LIVE]);
	uint64_t largest = 0;

	for (int row = 0; row <= ROW_OTHER_STAGES; row++)
		largest = MAX(largest, plot->highest[row]);
	fputs("<h3>The heap over time <small>each snapshot is drawn back to the one before, and a "
	      "peak between two is not seen</small></h3>\n",
	      out);
	strips_begin(out, plot->strips, &window, "The heap over time");
	draw_row(out, plot, "resident memory", ROW_RESIDENT, whole);
	draw_row(out, plot, "live in the heap", ROW_LIVE, whole);
	for (size_t row = 0; row < MIN(plot->stages.count, HEAP_STAGES); row++)
		draw_row(out, plot, plot->stages.row[row].name, row, largest);
	draw_row(out, plot, "(other stages)", ROW_OTHER_STAGES, largest);
	strips_end(out, plot->strips);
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

/* One moment says nothing of the time before it. */
static void print_only_snapshot(FILE *out, const struct heap_snapshot *snapshot)
{
	static const char *const headings[] = { "~memory", ">size", NULL };
	struct table table = { headings };
	char title[96];

	table_text(&table, "resident memory");
	table_figure(&table, as_bytes(snapshot->resident_bytes));
	table_text(&table, "live in the heap");
	table_figure(&table, as_bytes(snapshot->live_bytes));
	for_each_row(share, snapshot->stages) {
		table_printf(&table, "  %s", stage_label(share->stage));
		table_figure(&table, as_bytes(share->live_bytes));
	}
	snprintf(title, sizeof(title), "The heap's only snapshot, at %s",
		 as_duration(snapshot->time_ns).text);
	page_table(&table, out, title);
}

static void plot_snapshots(FILE *out, const struct record *record)
{
	const struct heap_profile *heap = &record->profiles.heap;
	struct heap_plot plot = { strips_new(record, FEW_PIECES) };

	for (int row = 0; row < ROWS; row++)
		plot.rows[row] = strip_new(plot.strips);
	for_each_row(snapshot, heap->snapshots) {
		for_each_row(share, snapshot->stages)
			name_sums_add(&plot.stages, stage_label(share->stage), share->live_bytes);
	}
	name_sums_sort(&plot.stages);
	for_each_row(snapshot, heap->snapshots)
		add_snapshot(&plot, snapshot);
	draw_plot(out, &plot, record_window(record));
	print_snapshots(out, heap);
	name_sums_free(&plot.stages);
	strips_free(plot.strips);
}

void draw_heap_snapshots(FILE *out, const struct record *record)
{
	const struct heap_profile *heap = &record->profiles.heap;

	if (heap->snapshots.count == 1)
		print_only_snapshot(out, heap->snapshots.row);
	else if (heap->snapshots.count)
		plot_snapshots(out, record);
}
