/* SPDX-License-Identifier: MIT */
/*
 * The HTML page's charts: bars, and areas over an axis. They are boxes sized in percent, not
 * drawings of a fixed size, so that patterns and labels keep their shape at any width. Every
 * function accepts any double, even NAN or an infinity.
 */
#ifndef DUMP_FORMATS_HTML_CHART_H
#define DUMP_FORMATS_HTML_CHART_H

#include "formats/html/page.h"

/*
 * What an area stands for. Each fill has a colour and a pattern. Fills are stacked in this order,
 * from the bottom or the left.
 */
enum fill {
	FILL_RUNNING,
	FILL_RUNQUEUE,
	FILL_IO,
	FILL_ASLEEP,
	FILL_BLOCKED, /* either of the last two */
	FILL_UNDIVIDED, /* the record does not say which of the above */
	FILL_SPAN,
	FILL_PLAIN, /* its row says what it is, so it has no label */
	FILLS
};

struct fill_name {
	const char *class;
	const char *label;
};

extern const struct fill_name fill_names[FILLS];

#define KERNEL_FILLS (1U << FILL_RUNNING | 1U << FILL_RUNQUEUE | 1U << FILL_IO | 1U << FILL_ASLEEP)

/* Draws the key for each fill whose bit, 1 << fill, is set in @used. */
void chart_legend(FILE *out, unsigned int used);

/* @part divided by @whole, held between 0 and 1. */
double fraction(double part, double whole);

/* Rounds @number to a figure, which is never KHPROF_UNKNOWN. */
uint64_t to_figure(double number);
/* The label of a tick on an axis: "2 ms", where a measured value would be "2.00 ms". */
struct quantity as_tick(double value, enum khprof_unit unit);

/* How a length of time was spent. The shares add up to 1. */
struct split {
	double share[FILLS];
};

/* Divides @ns as the kernel's four times do. What unknown times leave over is FILL_UNDIVIDED. */
struct split split_time(const struct khprof_kernel *kernel, uint64_t ns);
unsigned int split_fills(const struct split *split);

/* Draws a stacked bar. @length is its share of the available width. */
void chart_bar(FILE *out, const struct split *split, double length);

/*
 * A track's width is cut into this many slices of about two pixels. The size of a track, and of its
 * markup, does not depend on how much is added to it.
 */
#define SLICES 400

/* One row of a plot: the mean height of each fill in each slice. A zeroed track is empty. */
struct track {
	/*
	 * How much higher each slice is than the one before, so that adding an interval of any
	 * length costs the same.
	 */
	double rise[FILLS][SLICES + 2];
};

/* The range of values, usually times, that a track's width stands for. */
struct window {
	double start;
	double length;
};

static inline double window_end(const struct window *window)
{
	return window->start + window->length;
}

void track_add(struct track *track, const struct window *window, enum fill fill, double from,
	       double to, double height);
/* The height of the tallest slice, with all its fills stacked. */
double track_peak(const struct track *track);
/* @full is the height that fills the box. A taller slice is squeezed to fit. */
void track_draw(FILE *out, const struct track *track, double full);
/* The same without the box. */
void track_draw_areas(FILE *out, const struct track *track, double full);

/* A plot is rows over one axis of time. Each row has a label, a track and a figure. */
void plot_begin(FILE *out, const struct window *window, const char *figure_heading);
void plot_end(FILE *out);

/* The time that the record covers, in nanoseconds. */
struct window record_window(const struct record *record);

#endif /* DUMP_FORMATS_HTML_CHART_H */
