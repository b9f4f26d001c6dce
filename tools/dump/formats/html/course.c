// SPDX-License-Identifier: MIT
/*
 * The page's section that draws the run's states, critical path and active threads on one axis of
 * time.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/html/name_sums.h"
#include "formats/html/sections.h"

#define STATES (KHPROF_STATE_FAILED + 1)
#define PATH_STAGES 8

struct course {
	const struct record *record;
	struct window window;
	struct track states[STATES];
	struct name_sums stages; /* for each stage, the time that its samples stand for */
	uint64_t sampled_ns;
	struct track path[PATH_STAGES + 1]; /* the last is for all other stages */
	struct track active;
	double most_active;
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

static void add_states(struct course *course)
{
	for_each_row(state, course->record->states) {
		/*
		 * CPU time alone gives no share of the threads' time, since their number is not
		 * known.
		 */
		const struct split split = known(kernel_time(&state->kernel)) ?
						   split_time(&state->kernel, 0) :
						   (struct split){ .share[FILL_UNDIVIDED] = 1 };
		const double start = fmax((double)state->start_ns, course->window.start);

		track_add_split(&course->states[state->state], &course->window, &split, start,
				start + (double)or_zero(state->wall_ns));
	}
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

/* Rounds @time to the edge of a slice, since the limits of a sample are no more exact than that. */
static double nearest_edge(const struct window *window, double time)
{
	return window->start + round(SLICES * fraction(time - window->start, window->length)) *
				       window->length / SLICES;
}

static void add_sample(struct course *course, const struct khprof_sample_row *sample)
{
	const struct window span = sample_window(course, sample);
	const double from = nearest_edge(&course->window, span.start);
	const double to = nearest_edge(&course->window, span.start + span.length);
	const size_t row = name_sums_index(&course->stages, stage_label(sample->stage),
					   PATH_STAGES);
	const double tasks[] = {
		[FILL_RUNNING] = (double)or_zero(sample->running),
		[FILL_RUNQUEUE] = (double)or_zero(sample->runnable),
		[FILL_IO] = (double)or_zero(sample->io_waiting),
	};
	double active = 0;

	track_add(&course->path[row], &course->window, fill_of(sample->cause), from, to, 1);
	for (size_t fill = 0; fill < ARRAY_SIZE(tasks); fill++) {
		track_add(&course->active, &course->window, fill, from, to, tasks[fill]);
		active += tasks[fill];
	}
	course->most_active = fmax(course->most_active, active);
}

static void add_samples(struct course *course)
{
	const struct critical_path *path = &course->record->critical_path;

	for_each_row(sample, path->samples) {
		name_sums_add(&course->stages, stage_label(sample->stage),
			      sample_time(course, sample));
		course->sampled_ns = figure_add(course->sampled_ns, sample_time(course, sample));
	}
	name_sums_sort(&course->stages);
	for_each_row(sample, path->samples)
		add_sample(course, sample);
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
		if (or_zero(wall_ns) || track_fills(&course->states[state]))
			plot_row(out, state_names[state], &course->states[state],
				 as_duration(wall_ns));
	}
}

static void draw_path(FILE *out, const struct course *course)
{
	uint64_t left = course->sampled_ns;

	markup(out,
	       "<h3>Critical path <small>what the first thread was held up by, in %zu samples"
	       "</small></h3>\n",
	       course->record->critical_path.samples.count);
	for (size_t i = 0; i < MIN(course->stages.count, PATH_STAGES); i++) {
		const struct name_sum *stage = &course->stages.row[i];

		plot_row(out, stage->name, &course->path[i],
			 as_percent(stage->sum, course->sampled_ns));
		left -= MIN(stage->sum, left);
	}
	if (course->stages.count > PATH_STAGES)
		plot_row(out, "(other stages)", &course->path[PATH_STAGES],
			 as_percent(left, course->sampled_ns));
	fputs("<h3>Parallelism</h3>\n"
	      "<div class=\"row tall\"><span class=name>threads not asleep</span>",
	      out);
	track_draw(out, &course->active, course->most_active);
	markup(out, "<span>up to %s</span></div>\n", as_count(to_figure(course->most_active)).text);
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
	page_bare_table(&table, out, "Time by state");
}

void draw_course(FILE *out, const struct record *record)
{
	struct course *course = allocated(calloc(1, sizeof(*course)));
	const bool sampled = record->critical_path.samples.count;
	unsigned int used = sampled ? KERNEL_FILLS : 0;

	course->record = record;
	course->window = record_window(record);
	add_states(course);
	add_samples(course);
	for (int state = 0; state < STATES; state++)
		used |= track_fills(&course->states[state]);

	chart_legend(out, used);
	plot_begin(out, &course->window, "wall time");
	draw_states(out, course);
	if (sampled)
		draw_path(out, course);
	plot_end(out);
	if (!sampled)
		page_note(out, "The critical path has no samples%s.",
			  record->mode == KHPROF_MODE_MODULE ? "" : ": it needs the module");
	fold_begin(out, "States as a table");
	print_states(out, record);
	fold_end(out);
	name_sums_free(&course->stages);
	free(course);
}
