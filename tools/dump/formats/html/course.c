// SPDX-License-Identifier: MIT
/*
 * The page's section that draws the run's states, critical path, active threads and slowest jobs on
 * one axis of time.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "findings/findings.h"
#include "formats/html/jobs.h"
#include "formats/html/name_sums.h"
#include "formats/html/sections.h"

#define STATES (KHPROF_STATE_FAILED + 1)
#define PATH_PLACES 8

struct course {
	const struct record *record;
	struct window window;
	struct strips *strips;
	bool has_states;
	struct strip *states[STATES];
	struct name_sums places; /* for each, the time that its samples stand for */
	uint64_t sampled_ns;
	struct strip *path[PATH_PLACES + 1]; /* the last is for all other places */
	struct strip *active;
	double most_active;
	struct slow_jobs jobs;
	struct strip *job_strips[SLOW_JOBS];
};

static enum fill fill_of(enum khprof_cause cause)
{
	switch (cause) {
	case KHPROF_CAUSE_CPU:
		return FILL_RUNNING;
	case KHPROF_CAUSE_RUNQUEUE:
	case KHPROF_CAUSE_THROTTLED:
		return FILL_RUNQUEUE;
	case KHPROF_CAUSE_STORAGE:
		return FILL_IO;
	default:
		return FILL_ASLEEP;
	}
}

static uint64_t state_start(const void *row)
{
	return earlier_first(((const struct khprof_state_row *)row)->start_ns);
}

static void add_states(struct course *course)
{
	struct ranked *order = rank(course->record->states, state_start);

	for (int state = 0; state < STATES; state++)
		course->states[state] = strip_new(course->strips);
	for (size_t i = 0; course->has_states && i < course->record->states.count; i++) {
		const struct khprof_state_row *state = order[i].row;
		/*
		 * CPU time alone gives no share of the threads' time, since their number is not
		 * known.
		 */
		const struct split split = known(kernel_time(&state->kernel)) ?
						   split_time(&state->kernel, 0) :
						   (struct split){ .share[FILL_UNDIVIDED] = 1 };
		const double start = fmax((double)state->start_ns, course->window.start);

		strip_add_split(course->states[state->state], start,
				start + (double)or_zero(state->wall_ns), &split, NULL);
	}
	free(order);
}

/* Samples are not evenly spaced. Each stands for the time that is nearer to it than to another. */
static struct window sample_window(const struct course *course,
				   const struct khprof_sample_row *sample)
{
	const struct critical_path *path = &course->record->critical_path;
	double from = course->window.start, to = from + course->window.length;

	if (sample > path->samples.row)
		from = ((double)sample[-1].time_ns + (double)sample->time_ns) / 2;
	if (sample + 1 < path->samples.row + path->samples.count)
		to = ((double)sample->time_ns + (double)sample[1].time_ns) / 2;
	return (struct window){ from, to - from };
}

static uint64_t sample_time(const struct course *course, const struct khprof_sample_row *sample)
{
	return to_figure(sample_window(course, sample).length);
}

static struct words place_of(const struct khprof_sample_row *sample)
{
	return place_in_words(sample->stage, sample->program, sample->thread);
}

static void add_sample(struct course *course, const struct khprof_sample_row *sample)
{
	const struct window span = sample_window(course, sample);
	const struct words place = place_of(sample);
	const struct words call = wait_in_words(
		&(struct khprof_wait_row){ .call = sample->call, .object = sample->object });
	const size_t row = name_sums_index(&course->places, place.text, PATH_PLACES);
	const struct split tasks = { {
		[FILL_RUNNING] = (double)or_zero(sample->running),
		[FILL_RUNQUEUE] = (double)or_zero(sample->runnable),
		[FILL_IO] = (double)or_zero(sample->io_waiting),
	} };
	char note[3 * sizeof(struct words)];

	snprintf(note, sizeof(note), "%s%sheld up by %s%s%s", row < PATH_PLACES ? "" : place.text,
		 row < PATH_PLACES ? "" : ", ", cause_in_words(sample->cause),
		 *call.text ? ", in " : "", call.text);
	strip_add(course->path[row], span.start, window_end(&span), fill_of(sample->cause), note);
	strip_add_split(course->active, span.start, window_end(&span), &tasks, NULL);
	course->most_active = fmax(course->most_active, tasks.share[FILL_RUNNING] +
								tasks.share[FILL_RUNQUEUE] +
								tasks.share[FILL_IO]);
}

static void add_samples(struct course *course)
{
	const struct critical_path *path = &course->record->critical_path;

	for (int row = 0; row <= PATH_PLACES; row++)
		course->path[row] = strip_new(course->strips);
	course->active = strip_new(course->strips);
	for_each_row(sample, path->samples) {
		name_sums_add(&course->places, place_of(sample).text, sample_time(course, sample));
		course->sampled_ns = figure_add(course->sampled_ns, sample_time(course, sample));
	}
	name_sums_sort(&course->places);
	for_each_row(sample, path->samples)
		add_sample(course, sample);
	strip_set_scale(course->active, KHPROF_UNIT_COUNT, course->most_active);
}

static void draw_states(FILE *out, const struct course *course)
{
	fputs("<h3>State <small>and how its threads' time was divided</small></h3>\n", out);
	for (int state = 0; state < STATES; state++) {
		uint64_t wall_ns = KHPROF_UNKNOWN;

		for_each_row(total, course->record->state_totals) {
			if ((int)total->state == state)
				wall_ns = total->wall_ns;
		}
		if (or_zero(wall_ns) || strip_fills(course->states[state], &course->window))
			strip_row(out, state_names[state], course->states[state],
				  as_duration(wall_ns), "wall time");
	}
}

static void draw_path(FILE *out, const struct course *course)
{
	uint64_t left = course->sampled_ns;

	markup(out,
	       "<h3>Critical path <small>the work and the waits that decided the run's length, in "
	       "%zu samples</small></h3>\n",
	       course->record->critical_path.samples.count);
	for (size_t i = 0; i < MIN(course->places.count, PATH_PLACES); i++) {
		const struct name_sum *place = &course->places.row[i];

		strip_row(out, place->name, course->path[i],
			  as_percent(place->sum, course->sampled_ns), "of the path");
		left -= MIN(place->sum, left);
	}
	if (course->places.count > PATH_PLACES)
		strip_row(out, "(the rest)", course->path[PATH_PLACES],
			  as_percent(left, course->sampled_ns), "of the path");
	fputs("<h3>Parallelism</h3>\n"
	      "<div class=\"row tall\"><span class=name>threads not asleep</span>",
	      out);
	strip_draw(out, course->active, as_count(to_figure(course->most_active)), "most seen");
	fputs("</div>\n", out);
}

static void draw_slow_jobs(FILE *out, const struct course *course)
{
	fputs("<h3>Slowest jobs <small>and how each one's time was divided</small></h3>\n", out);
	for (size_t i = 0; i < course->jobs.count; i++)
		draw_job_row(out, course->jobs.row[i], course->job_strips[i]);
}

static void print_states(FILE *out, const struct record *record)
{
	static const char *const headings[] = {
		"<state", ">entered", ">wall time", ">CPUs busy", TIME_HEADINGS, NULL,
	};
	struct table table = { headings };

	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		table_figure(&table, as_count(total->count));
		table_figure(&table, as_duration(total->wall_ns));
		table_figure(&table, as_ratio(total->kernel.cpu_ns, total->wall_ns));
		add_times(&table, &total->kernel);
	}
	fold_begin(out, "States as a table");
	page_bare_table(&table, out, "Time by state");
	fold_end(out);
}

static void draw_plot(FILE *out, const struct course *course)
{
	const bool sampled = course->record->critical_path.samples.count;
	unsigned int used = sampled ? KERNEL_FILLS : 0;

	for (int state = 0; state < STATES; state++)
		used |= strip_fills(course->states[state], &course->window);
	for (size_t i = 0; i < course->jobs.count; i++)
		used |= strip_fills(course->job_strips[i], &course->window);
	chart_legend(out, used);
	strips_begin(out, course->strips, &course->window, "The run over time");
	if (course->has_states)
		draw_states(out, course);
	if (sampled)
		draw_path(out, course);
	if (course->jobs.count)
		draw_slow_jobs(out, course);
	strips_end(out, course->strips);
}

void draw_course(FILE *out, const struct record *record)
{
	struct course course = { record, record_window(record), strips_new(record, FEW_PIECES),
				 state_was_set(record, KHPROF_STATE_CREATED),
				 .jobs = find_slow_jobs(record) };

	add_states(&course);
	add_samples(&course);
	for (size_t i = 0; i < course.jobs.count; i++)
		course.job_strips[i] = job_strip(course.strips, course.jobs.row[i]);
	if (course.has_states || record->critical_path.samples.count || course.jobs.count)
		draw_plot(out, &course);
	if (!record->critical_path.samples.count)
		page_note(out, "The critical path has no samples%s.",
			  record->mode == KHPROF_MODE_MODULE ?
				  "" :
				  ": it needs the module, or khprof-dump record");
	if (course.has_states)
		print_states(out, record);
	name_sums_free(&course.places);
	strips_free(course.strips);
}
