// SPDX-License-Identifier: MIT
#include "formats/html/lanes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/containers.h"
#include "findings/findings.h"

#define MAX_PIECES 100000

static uint64_t activity(const void *row)
{
	const struct task *task = row;
	const struct khprof_kernel *kernel = &task->kernel;

	if (!known(kernel->cpu_ns))
		return task->busy_ns;
	return figure_add(kernel->cpu_ns,
			  figure_add(or_zero(kernel->runqueue_ns), or_zero(kernel->io_wait_ns)));
}

static struct lane *add_lane(struct lanes *lanes, const struct task *task, uint64_t tid)
{
	struct lane *lane = &lanes->row[lanes->count++];

	*lane = (struct lane){ task, tid, strip_new(lanes->strips) };
	for (int i = 0; i < LANE_STAGES; i++)
		lane->stage_strips[i] = strip_new(lanes->strips);
	return lane;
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
		if (chosen[task - record->tasks.row])
			add_lane(lanes, task, task->tid);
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

/* Says where the thread left its CPU, and what ended its sleep. */
static void describe_sleep(char *note, size_t size, struct lanes *lanes,
			   const struct task_switch *off)
{
	const struct lane *waker = find_lane(lanes, off->waker_tid, off->woken_ns);
	const char *by = cause_in_words(off->waker);
	const char *in = off->stage ? "in " : "", *comma = off->stage ? ", " : "";

	if (off->waker == KHPROF_CAUSE_TASK)
		by = off->waker_stage ?: waker && waker->task ? waker->task->name : by;
	snprintf(note, size, "%s%s%s%s%s%s", in, off->stage ?: "", comma,
		 off->lock ? "for a lock, " : "", off->unfinished ? "never woken" : "woken by ",
		 off->unfinished ? "" : by);
}

static void add_switch(struct lanes *lanes, struct lane *lane, const struct task_switch *off,
		       double born)
{
	const double left = (double)off->left_ns, back = (double)off->back_ns;
	char note[512];

	strip_add(lane->strip, born, left, FILL_RUNNING, NULL);
	if (off->slept) {
		describe_sleep(note, sizeof(note), lanes, off);
		strip_add(lane->strip, left, fmin((double)off->woken_ns, back),
			  off->waker == KHPROF_CAUSE_STORAGE ? FILL_IO : FILL_ASLEEP, note);
	}
	snprintf(note, sizeof(note), "in %s", off->stage ?: "");
	strip_add(lane->strip, left, back, FILL_RUNQUEUE, off->stage ? note : NULL);
}

static uint64_t switch_start(const void *row)
{
	return earlier_first(((const struct task_switch *)row)->left_ns);
}

/* From @from on no switch is missing, so a thread was running whenever it was not switched out. */
static void add_switches(struct lanes *lanes, const struct record *record, double from)
{
	struct ranked *order = rank(record->timeline.switches.kept, switch_start);

	for (struct lane *lane = lanes->row; lane < lanes->row + lanes->tasks; lane++) {
		const struct window life = life_of(record, lane->task);

		if (!lane->task->folded)
			strip_add(lane->strip, life.start, fmin(from, window_end(&life)),
				  FILL_UNDIVIDED, NULL);
	}
	for (size_t i = 0; i < record->timeline.switches.kept.count; i++) {
		const struct task_switch *off = order[i].row;
		struct lane *lane = find_lane(lanes, off->tid, off->back_ns);

		if (lane && lane->task)
			add_switch(lanes, lane, off, (double)lane->task->start_ns);
	}
	for (struct lane *lane = lanes->row; lane < lanes->row + lanes->tasks; lane++) {
		const struct window life = life_of(record, lane->task);
		/* A wait that is still going on has no row yet. */
		const bool live = record->status == STATUS_RUNNING && lane->task->alive;

		if (!lane->task->folded)
			strip_add(lane->strip, life.start, window_end(&life),
				  live ? FILL_UNDIVIDED : FILL_RUNNING, NULL);
	}
	free(order);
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
			strip_add_split(lanes->row[i].strip, life.start, window_end(&life), &split,
					NULL);
	}
}

/* A span of the timeline or one that is still open, on a thread that has a lane. */
struct lane_span {
	struct lane *lane;
	const char *stage;
	uint64_t job;
	uint64_t start_ns;
	double end;
};

struct lane_spans {
	struct lane_span *row;
	size_t count;
};

static struct lane_spans collect_spans(struct lanes *lanes, const struct record *record)
{
	struct lane_spans spans = { 0 };

	for (struct lane *lane = lanes->row; lane < lanes->row + lanes->tasks; lane++) {
		const struct window life = life_of(record, lane->task);

		for_each_row(span, lane->task->open_spans)
			APPEND(spans, (struct lane_span){ lane, span->stage, KHPROF_UNKNOWN,
							  span->start_ns, window_end(&life) });
	}
	for_each_row(span, record->timeline.spans.kept) {
		struct lane *lane = find_lane(lanes, span->tid, span->start_ns);
		const double end = (double)span->start_ns + (double)or_zero(span->duration_ns);

		if (!lane && lanes->count < MAX_LANES)
			lane = add_lane(lanes, NULL, span->tid);
		if (lane)
			APPEND(spans, (struct lane_span){ lane, span->stage, span->job,
							  span->start_ns, end });
		lanes->other_spans += !lane;
	}
	return spans;
}

static uint64_t span_start(const void *row)
{
	return earlier_first(((const struct lane_span *)row)->start_ns);
}

static void add_span(struct lanes *lanes, const struct lane_span *span)
{
	struct lane *lane = span->lane;
	const size_t row = name_sums_index(&lane->stages, span->stage, LANE_STAGES);
	const char *name = NULL;
	char *note = NULL;

	for (size_t i = 0; i < lanes->jobs.count && known(span->job); i++) {
		const struct job *job = lanes->jobs.row[i];

		if (job->id != span->job)
			continue;
		lane->worked_on[i] = true;
		/* A program may use an id again, for a job of another name. */
		if (span->end >= (double)job->start_ns &&
		    span->start_ns <= figure_add(job->start_ns, job->wall_ns))
			name = job->name;
	}
	if (row >= LANE_STAGES)
		return;
	if (known(span->job))
		note = text_printf("job %s%s%s", as_id(span->job).text, name ? ": " : "",
				   name ?: "");
	strip_add(lane->stage_strips[row], (double)span->start_ns, span->end, FILL_SPAN, note);
	free(note);
}

static void add_spans(struct lanes *lanes, const struct record *record)
{
	const struct lane_spans spans = collect_spans(lanes, record);
	struct ranked *order = rank(spans, span_start);

	for_each_row(span, spans) {
		const double shown = fmin(span->end, window_end(&lanes->window)) -
				     fmax((double)span->start_ns, lanes->window.start);

		if (shown >= 0)
			name_sums_add(&span->lane->stages, span->stage, to_figure(shown));
	}
	for (size_t i = 0; i < lanes->count; i++)
		name_sums_sort(&lanes->row[i].stages);
	for (size_t i = 0; i < spans.count; i++)
		add_span(lanes, order[i].row);
	free(order);
	free(spans.row);
}

struct lanes *lanes_new(const struct record *record)
{
	struct lanes *lanes = allocated(calloc(1, sizeof(*lanes)));
	const struct window run = record_window(record);
	const double switches_from = switches_complete_from(&record->timeline);
	const double from = fmin(switches_from, spans_complete_from(&record->timeline));

	/* KeyHog drops its newest spans, not its oldest, so the start of its timeline is whole. */
	lanes->cut = !record->keyhog && from > run.start && from < window_end(&run);
	lanes->window = lanes->cut ? (struct window){ from, window_end(&run) - from } : run;
	lanes->strips = strips_new(record, MAX_PIECES);
	lanes->jobs = find_slow_jobs(record);
	for (size_t i = 0; i < lanes->jobs.count; i++)
		strips_favour(lanes->strips, job_window(lanes->jobs.row[i]));
	choose_tasks(lanes, record);
	add_lives(lanes, record);
	if (record->timeline.switches.kept.count)
		add_switches(lanes, record, switches_from);
	add_spans(lanes, record);
	return lanes;
}

void lanes_free(struct lanes *lanes)
{
	for (size_t i = 0; i < lanes->count; i++)
		name_sums_free(&lanes->row[i].stages);
	strips_free(lanes->strips);
	free(lanes);
}
