// SPDX-License-Identifier: MIT
#include "formats/html/chart.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/snapshot/builder.h"

/* Heights are rounded to this many levels, so that similar neighbouring slices merge. */
#define LEVELS 25
#define LEAST_LEVEL 2
/* A height below this is only the rounding error of adding and subtracting. */
#define NOTHING 1e-6
#define MAX_TICKS 6
/* A label further right than this would not fit on a narrow screen. */
#define LAST_LABEL 0.86

const struct fill_name fill_names[FILLS] = {
	[FILL_RUNNING] = { "running", "running" },
	[FILL_RUNQUEUE] = { "runqueue", "waiting for a CPU" },
	[FILL_IO] = { "io", "waiting for I/O" },
	[FILL_ASLEEP] = { "asleep", "asleep" },
	[FILL_BLOCKED] = { "asleep", "blocked" },
	[FILL_UNDIVIDED] = { "undivided", "not known which" },
	[FILL_SPAN] = { "span", "in a span" },
	[FILL_PLAIN] = { "solid", "" },
};

void chart_legend(FILE *out, unsigned int used)
{
	fputs("<ul class=legend aria-label=Key>", out);
	for (int fill = 0; fill < FILLS; fill++) {
		if (used & 1U << fill && fill != FILL_PLAIN)
			markup(out, "<li><i class=%s></i>%s", fill_names[fill].class,
			       fill_names[fill].label);
	}
	fputs("</ul>\n", out);
}

double fraction(double part, double whole)
{
	/* fmax() takes the number over a NaN. */
	return whole > 0 ? fmin(fmax(part / whole, 0), 1) : 0;
}

uint64_t to_figure(double number)
{
	return (uint64_t)fmin(fmax(round(number), 0), 0x1.fffffp63);
}

struct quantity as_tick(double value, enum khprof_unit unit)
{
	struct quantity tick = as_value(to_figure(value), unit);
	char *point = strchr(tick.text, '.');

	if (point) {
		const char *suffix = point + 1 + strspn(point + 1, "0");

		if (*suffix < '1' || *suffix > '9')
			memmove(point, suffix, strlen(suffix) + 1);
	}
	return tick;
}

struct split split_time(const struct khprof_kernel *kernel, uint64_t ns)
{
	struct split split = { {
		[FILL_RUNNING] = (double)or_zero(kernel->cpu_ns),
		[FILL_RUNQUEUE] = (double)or_zero(khprof_ready_time(kernel)),
		[FILL_IO] = (double)or_zero(kernel->io_wait_ns),
		[FILL_ASLEEP] = (double)or_zero(kernel->sleep_ns),
		[FILL_BLOCKED] = (double)or_zero(kernel->blocked_ns),
	} };
	double sum = 0;

	for (int fill = 0; fill < FILL_UNDIVIDED; fill++)
		sum += split.share[fill];
	if (sum == 0 || !known(kernel_time(kernel))) {
		split.share[FILL_UNDIVIDED] = fmax((double)or_zero(ns) - sum, sum == 0);
		sum += split.share[FILL_UNDIVIDED];
	}
	for (int fill = 0; fill < FILLS; fill++)
		split.share[fill] = fraction(split.share[fill], sum);
	return split;
}

unsigned int split_fills(const struct split *split)
{
	unsigned int used = 0;

	for (int fill = 0; fill < FILLS; fill++)
		used |= (unsigned int)(split->share[fill] > 0) << fill;
	return used;
}

void chart_bar(FILE *out, const struct split *split, double length)
{
	markup(out, "<span class=bar style=\"width:%g%%\">", 100 * fraction(length, 1));
	for (int fill = 0; fill < FILLS; fill++) {
		if (split->share[fill] * length > 0)
			markup(out, "<i class=%s style=\"width:%g%%\" title=\"%s: %g%%\"></i>",
			       fill_names[fill].class, 100 * split->share[fill],
			       fill_names[fill].label, round(100 * split->share[fill]));
	}
	fputs("</span>", out);
}

/*
 * Raises the track by @height from @position on. The slice that holds @position rises in
 * proportion.
 */
static void add_step(double *rise, double position, double height)
{
	const int slice = (int)position;

	rise[slice] += height * (slice + 1 - position);
	rise[slice + 1] += height * (position - slice);
}

void track_add(struct track *track, const struct window *window, enum fill fill, double from,
	       double to, double height)
{
	const double left = SLICES * fraction(from - window->start, window->length);
	const double right = SLICES * fraction(to - window->start, window->length);

	if (left < right) {
		add_step(track->rise[fill], left, height);
		add_step(track->rise[fill], right, -height);
	}
}

/* Sets top[fill][slice] to the height of that fill and those under it. Returns the fills in use. */
static unsigned int stack(const struct track *track, double top[FILLS][SLICES])
{
	unsigned int used = 0;

	for (int fill = 0; fill < FILLS; fill++) {
		double height = 0;

		for (int slice = 0; slice < SLICES; slice++) {
			height += track->rise[fill][slice];
			top[fill][slice] = fill ? top[fill - 1][slice] : 0;
			if (height > NOTHING) {
				top[fill][slice] += height;
				used |= 1U << fill;
			}
		}
	}
	return used;
}

double track_peak(const struct track *track)
{
	double top[FILLS][SLICES], peak = 0;

	stack(track, top);
	for (int slice = 0; slice < SLICES; slice++)
		peak = fmax(peak, top[FILLS - 1][slice]);
	return peak;
}

static void draw_area(FILE *out, enum fill fill, const double *top, const double *all, double full)
{
	int before = 0;

	markup(out, "<i class=%s style=\"clip-path:polygon(0 100%%", fill_names[fill].class);
	for (int slice = 0; slice <= SLICES; slice++) {
		const double x = 100.0 * slice / SLICES;
		int level = 0;

		if (slice < SLICES) {
			level = (int)round(LEVELS * fraction(top[slice], fmax(full, all[slice])));
			/* However little there is in a slice, it shows. */
			if (top[slice] > 0 && top[slice] == all[slice])
				level = MAX(level, LEAST_LEVEL);
		}
		if (level != before)
			markup(out, ",%g%% %d%%,%g%% %d%%", x, 100 - before * 100 / LEVELS, x,
			       100 - level * 100 / LEVELS);
		before = level;
	}
	fputs(")\"></i>", out);
}

void track_draw_areas(FILE *out, const struct track *track, double full)
{
	double top[FILLS][SLICES];
	const unsigned int used = stack(track, top);

	/* Each area reaches the bottom, and the lower ones are painted over it. */
	for (int fill = FILLS - 1; fill >= 0; fill--) {
		if (used & 1U << fill)
			draw_area(out, fill, top[fill], top[FILLS - 1], full);
	}
}

void track_draw(FILE *out, const struct track *track, double full)
{
	fputs("<span class=track>", out);
	track_draw_areas(out, track, full);
	fputs("</span>", out);
}

/* The distance between ticks, which is 1, 2 or 5 times a power of ten. */
static double tick_step(double length)
{
	const double least = fmax(length / MAX_TICKS, 1), power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void plot_begin(FILE *out, const struct window *window, const char *figure_heading)
{
	const double step = tick_step(window->length);

	markup(out, "<div class=plot style=\"--tick:%g%%\">\n<div class=\"row head\"><span>",
	       100 * fraction(step, window->length));
	/* Three digits could not tell the ticks of a short, late window apart. */
	if (window->start > 0)
		markup(out, "time after %s", as_duration(to_figure(window->start)).text);
	else
		fputs("time into the run", out);
	fputs("</span><span class=axis>", out);
	for (int tick = 0; tick * step < LAST_LABEL * window->length; tick++)
		markup(out, "<span style=\"left:%g%%\">%s</span>",
		       100 * fraction(tick * step, window->length),
		       as_tick(tick * step, KHPROF_UNIT_NANOSECONDS).text);
	markup(out, "</span><span>%s</span></div>\n", figure_heading);
}

void plot_end(FILE *out)
{
	fputs("</div>\n", out);
}

struct window record_window(const struct record *record)
{
	return (struct window){ (double)or_zero(record->interval_start_ns),
				(double)or_zero(record->wall_ns) };
}
