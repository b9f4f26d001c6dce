// SPDX-License-Identifier: MIT
#include "formats/html/lanes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t activity(const void *row)
{
	const struct task *task = row;
	const struct khprof_kernel *kernel = &task->kernel;

	if (!known(kernel->cpu_ns))
		return task->busy_ns;
	return figure_add(kernel->cpu_ns,
			  figure_add(or_zero(kernel->runqueue_ns), or_zero(kernel->io_wait_ns)));
}

/*
 * Gives lanes to the busiest threads, and to the first thread, from which the critical path starts.
 * The lanes are in the record's order.
 */
static void choose_tasks(struct lanes *lanes, const struct record *record)
{
	struct ranked *ranking = rank(record->tasks, activity);
	bool *chosen = allocated(calloc(record->tasks.count + 1, sizeof(*chosen)));
	size_t room = MAX_LANES;

	for (size_t i = 0; i < record->tasks.count && room == MAX_LANES; i++) {
		chosen[i] = record->tasks.row[i].tid == record->pid;
		room -= chosen[i];
	}
	for (size_t i = 0; i < record->tasks.count && room; i++) {
		bool *is_chosen = &chosen[(const struct task *)ranking[i].row - record->tasks.row];

		room -= !*is_chosen;
		*is_chosen = true;
	}
	for_each_row(task, record->tasks) {
		if (!chosen[task - record->tasks.row])
			continue;
		lanes->row[lanes->count].task = task;
		lanes->row[lanes->count++].tid = task->tid;
	}
	lanes->tasks = lanes->count;
	free(chosen);
	free(ranking);
}

/*
 * A tid can be used again. Of several lanes with that tid, returns the last that had begun by
 * @time_ns.
 */
static struct lane *find_lane(struct lanes *lanes, uint64_t tid, uint64_t time_ns)
{
	struct lane *found = NULL;

	for (struct lane *lane = lanes->row; lane < lanes->row + lanes->count; lane++) {
		if (lane->tid != tid || (lane->task && lane->task->folded))
			continue;
		if (!found || (lane->task && lane->task->start_ns <= time_ns))
			found = lane;
	}
	return found;
}

static double end_of(const struct window *window)
{
	return window->start + window->length;
}

/*
 * The time from which no span is missing. A ring drops its oldest rows, so it holds everything that
 * ended after the earliest end in it.
 */
static double spans_complete_from(const struct timeline *timeline)
{
	double from = INFINITY;

	for_each_row(span, timeline->spans.kept)
		from = fmin(from, (double)span->start_ns + (double)span->duration_ns);
	return timeline->spans.kept.count && !or_zero(timeline->spans.dropped) ? 0 : from;
}

static double switches_complete_from(const struct timeline *timeline)
{
	double from = INFINITY;

	for_each_row(off, timeline->switches.kept)
		from = fmin(from, (double)off->back_ns);
	return timeline->switches.kept.count && !or_zero(timeline->switches.dropped) ? 0 : from;
}

static struct window life_of(const struct record *record, const struct task *task)
{
	const struct window run = record_window(record);

	/* KeyHog does not say when a thread lived. */
	if (!known(task->start_ns) || !known(task->wall_ns))
		return (struct window){ 0 };
	return (struct window){ fmax((double)task->start_ns, run.start), (double)task->wall_ns };
}

static void add_switch(struct lane *lane, const struct window *window,
		       const struct task_switch *off, double from)
{
	const double left = fmax((double)off->left_ns, from), back = (double)off->back_ns;
	const double woken = off->slept ? fmin(fmax((double)off->woken_ns, left), back) : left;

	track_add(&lane->track, window, FILL_RUNNING, left, back, -1);
	track_add(&lane->track, window, off->waker == KHPROF_CAUSE_STORAGE ? FILL_IO : FILL_ASLEEP,
		  left, woken, 1);
	track_add(&lane->track, window, FILL_RUNQUEUE, woken, back, 1);
}

/* From @from on no switch is missing, so a thread was running whenever it was not switched out. */
static void add_switches(struct lanes *lanes, const struct record *record, double from)
{
	double last_back[MAX_LANES] = { 0 };

	for_each_row(off, record->timeline.switches.kept) {
		struct lane *lane = find_lane(lanes, off->tid, off->back_ns);

		if (!lane || !lane->task)
			continue;
		add_switch(lane, &lanes->window, off, from);
		last_back[lane - lanes->row] = fmax(last_back[lane - lanes->row],
						    (double)off->back_ns);
	}
	for (size_t i = 0; i < lanes->tasks; i++) {
		struct lane *lane = &lanes->row[i];
		const struct window life = life_of(record, lane->task);
		const double first = fmin(fmax(life.start, from), end_of(&life));
		/* A wait that is still going on has no row yet. */
		const bool live = record->status == STATUS_RUNNING && lane->task->alive;
		const double last = live ? fmax(first, last_back[i]) : end_of(&life);

		if (lane->task->folded)
			continue;
		track_add(&lane->track, &lanes->window, FILL_UNDIVIDED, life.start, first, 1);
		track_add(&lane->track, &lanes->window, FILL_RUNNING, first, last, 1);
		track_add(&lane->track, &lanes->window, FILL_UNDIVIDED, last, end_of(&life), 1);
	}
}

static void add_lives(struct lanes *lanes, const struct record *record)
{
	for (size_t i = 0; i < lanes->tasks; i++) {
		const struct task *task = lanes->row[i].task;
		struct split split = split_time(&task->kernel, task->wall_ns);
		struct window life = life_of(record, task);

		/* A folded row is a sum of lives, and is spread over the run. */
		if (task->folded) {
			const struct window run = record_window(record);

			for (int fill = 0; fill < FILLS; fill++)
				split.share[fill] *= fraction(life.length, run.length);
			life = run;
		}
		if (task->folded || !record->timeline.switches.kept.count)
			track_add_split(&lanes->row[i].track, &lanes->window, &split, life.start,
					end_of(&life));
	}
}

typedef void visit_span(struct lane *lane, const struct window *window, const char *stage,
			struct window span);

static void weigh_span(struct lane *lane, const struct window *window, const char *stage,
		       struct window span)
{
	const double shown = fmin(end_of(&span), end_of(window)) - fmax(span.start, window->start);

	if (shown >= 0)
		name_sums_add(&lane->stages, stage, to_figure(shown));
}

static void draw_span(struct lane *lane, const struct window *window, const char *stage,
		      struct window span)
{
	const size_t row = name_sums_index(&lane->stages, stage, LANE_STAGES);

	if (row == LANE_STAGES ||
	    (span.start >= lane->latest[row].start && end_of(&span) <= end_of(&lane->latest[row])))
		return;
	lane->latest[row] = span;
	track_add(&lane->stage_tracks[row], window, FILL_SPAN, span.start, end_of(&span), 1);
}

/* Returns how many spans belong to threads that have no lane. */
static size_t visit_spans(struct lanes *lanes, const struct record *record, visit_span *visit)
{
	size_t others = 0;

	for_each_row(span, record->timeline.spans.kept) {
		struct lane *lane = find_lane(lanes, span->tid, span->start_ns);

		if (!lane && lanes->count < MAX_LANES) {
			lane = &lanes->row[lanes->count++];
			lane->tid = span->tid;
		}
		if (lane)
			visit(lane, &lanes->window, span->stage,
			      (struct window){ (double)span->start_ns,
					       (double)or_zero(span->duration_ns) });
		others += !lane;
	}
	for (size_t i = 0; i < lanes->tasks; i++) {
		const struct window life = life_of(record, lanes->row[i].task);

		for_each_row(span, lanes->row[i].task->open_spans)
			visit(&lanes->row[i], &lanes->window, span->stage,
			      (struct window){ (double)span->start_ns,
					       end_of(&life) - (double)span->start_ns });
	}
	return others;
}

struct lanes *lanes_new(const struct record *record)
{
	struct lanes *lanes = allocated(calloc(1, sizeof(*lanes)));
	const struct window run = record_window(record);
	const double switches_from = switches_complete_from(&record->timeline);
	const double from = fmin(switches_from, spans_complete_from(&record->timeline));

	/* KeyHog drops its newest spans, not its oldest, so the start of its timeline is whole. */
	lanes->cut = !record->keyhog && from > run.start && from < end_of(&run);
	lanes->window = lanes->cut ? (struct window){ from, end_of(&run) - from } : run;
	choose_tasks(lanes, record);
	add_lives(lanes, record);
	if (record->timeline.switches.kept.count)
		add_switches(lanes, record, switches_from);
	lanes->other_spans = visit_spans(lanes, record, weigh_span);
	for (size_t i = 0; i < lanes->count; i++)
		name_sums_sort(&lanes->row[i].stages);
	visit_spans(lanes, record, draw_span);
	return lanes;
}

void lanes_free(struct lanes *lanes)
{
	for (size_t i = 0; i < lanes->count; i++)
		name_sums_free(&lanes->row[i].stages);
	free(lanes);
}
