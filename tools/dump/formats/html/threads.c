// SPDX-License-Identifier: MIT
/*
 * The page's section on threads: a lane for each thread, which opens to a row for each of its
 * stages.
 */
#include <sys/param.h>

#include "formats/html/lanes.h"
#include "formats/html/sections.h"

/* Lanes are open to begin with, from the top, until they have this many rows of stages. */
#define OPEN_ROWS 12

static void print_label(FILE *out, const struct lane *lane)
{
	const struct task *task = lane->task;
	const char *name = task && *task->name ? task->name : "thread";

	if (task && task->folded)
		markup(out, "<span class=name><bdi>%s</bdi> <small>%s exited</small></span>", name,
		       as_count(task->folded).text);
	else
		markup(out, "<span class=name><bdi>%s</bdi> <small>%s</small></span>", name,
		       as_id(lane->tid).text);
}

/* timeline.js opens the lanes that worked on the job that it shows. */
static void begin_lane(FILE *out, const struct slow_jobs *jobs, const struct lane *lane, bool open)
{
	fputs("<details class=lane data-jobs=\"", out);
	for (size_t i = 0; i < jobs->count; i++) {
		if (lane->worked_on[i])
			markup(out, "job-%s ", as_id(jobs->row[i]->id).text);
	}
	markup(out, "\"%s><summary class=row>", open ? " open" : "");
}

static void draw_lane(FILE *out, const struct lanes *lanes, const struct lane *lane, bool open)
{
	const size_t stages = lane->stages.count;

	if (stages)
		begin_lane(out, &lanes->jobs, lane, open);
	else
		fputs("<div class=row>", out);
	print_label(out, lane);
	strip_draw(out, lane->strip,
		   as_duration(lane->task ? lane->task->kernel.cpu_ns : KHPROF_UNKNOWN), "running");
	if (!stages) {
		fputs("</div>\n", out);
		return;
	}
	fputs("</summary>\n", out);
	for (size_t i = 0; i < MIN(stages, LANE_STAGES); i++)
		strip_row(out, lane->stages.row[i].name, lane->stage_strips[i],
			  as_duration(lane->stages.row[i].sum), "in spans");
	if (stages > LANE_STAGES)
		page_note(out, "and %zu more, shorter", stages - LANE_STAGES);
	fputs("</details>\n", out);
}

static void explain(FILE *out, const struct timeline *timeline, unsigned int used)
{
	if (timeline->switches.kept.count)
		page_note(out, "Each slice of a lane is stacked by what the thread did in it.");
	else if (used & ~(1U << FILL_SPAN))
		page_note(
			out,
			"Each lane is a thread's life, stacked by its shares over the whole of it. %s",
			"With the module, --timeline records when it did what.");
}

static void print_omissions(FILE *out, const struct record *record, const struct lanes *lanes)
{
	const struct timeline *timeline = &record->timeline;
	struct clauses dropped = { 0 };

	if (record->tasks.count > lanes->tasks)
		page_note(out, "Left out: %s threads that were less busy.",
			  as_exact(record->tasks.count - lanes->tasks).text);
	if (lanes->other_spans)
		page_note(out, "Left out: %s spans of threads that have no lane.",
			  as_exact(lanes->other_spans).text);
	if (or_zero(timeline->spans.dropped))
		counted(&dropped, timeline->spans.dropped, " span", " spans");
	if (or_zero(timeline->switches.dropped))
		counted(&dropped, timeline->switches.dropped, " switch", " switches");
	if (*dropped.text)
		page_note(out, "The timeline has dropped %s.%s", dropped.text,
			  lanes->cut ? " The lanes begin where what it kept does, but a "
				       "thread's running time is that of its whole life." :
				       "");
}

static void print_threads(FILE *out, const struct lanes *lanes)
{
	static const char *const headings[] = {
		"~thread", ">tid", ">lifetime", TIME_HEADINGS, ">spans", ">busy", ">blocked", NULL,
	};
	struct table table = { headings };

	for (size_t i = 0; i < lanes->tasks; i++) {
		const struct task *task = lanes->row[i].task;

		table_text(&table, task->name);
		table_text(&table, task->folded ? "exited" : as_id(task->tid).text);
		table_figure(&table, as_duration(task->wall_ns));
		add_times(&table, &task->kernel);
		table_figure(&table, as_count(task->span_calls));
		table_figure(&table, as_duration(task->busy_ns));
		table_figure(&table, as_duration(task->blocked_ns));
	}
	fold_begin(out, "As a table");
	page_bare_table(&table, out, "Threads");
	fold_end(out);
}

static void draw_all(FILE *out, const struct record *record, const struct lanes *lanes)
{
	unsigned int used = 0;
	size_t rows = 0;

	for_each_row(lane, *lanes)
		used |= strip_fills(lane->strip, &lanes->window) |
			(lane->stages.count ? 1U << FILL_SPAN : 0);
	explain(out, &record->timeline, used);
	chart_legend(out, used);
	strips_begin(out, lanes->strips, &lanes->window, "Threads over time");
	for_each_row(lane, *lanes) {
		rows += MIN(lane->stages.count, LANE_STAGES);
		draw_lane(out, lanes, lane, rows <= OPEN_ROWS);
	}
	strips_end(out, lanes->strips);
	print_omissions(out, record, lanes);
	if (lanes->tasks)
		print_threads(out, lanes);
}

void draw_lanes(FILE *out, const struct record *record)
{
	struct lanes *lanes = lanes_new(record);

	if (lanes->count)
		draw_all(out, record, lanes);
	else
		page_note(out, "The record lists no threads.");
	lanes_free(lanes);
}
