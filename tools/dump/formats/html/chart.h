/* SPDX-License-Identifier: MIT */
/*
 * Bars, and areas over an axis. They are boxes sized in percent, not drawings of a fixed size,
 * so that patterns and labels keep their shape at any width. Any double may be passed.
 */
#ifndef DUMP_FORMATS_HTML_CHART_H
#define DUMP_FORMATS_HTML_CHART_H

#include "formats/html/page.h"

/* Each has a colour and a pattern. Stacks are in this order, from the bottom or the left. */
enum fill {
	FILL_RUNNING,
	FILL_RUNQUEUE,
	FILL_IO,
	FILL_ASLEEP,
	FILL_UNDIVIDED, /* the record does not say which of those */
	FILL_SPAN,
	FILLS
};

#define KERNEL_FILLS (1U << FILL_RUNNING | 1U << FILL_RUNQUEUE | 1U << FILL_IO | 1U << FILL_ASLEEP)

/* @used has a bit for each fill. */
void chart_legend(FILE *out, unsigned int used);

/* @part of @whole, from 0 to 1. */
double fraction(double part, double whole);

/* The nearest figure that is not unknown. */
uint64_t to_figure(double number);
/* A round value, without the zeros that a measured one has. */
struct quantity as_tick(double value, enum khprof_unit unit);

/* The shares of some time. They add up to 1. */
struct split {
	double share[FILLS];
};

struct split split_time(const struct khprof_kernel *kernel, uint64_t ns);
unsigned int split_fills(const struct split *split);

/* @length is a fraction of the room. */
void chart_bar(FILE *out, const struct split *split, double length);

/* Each is about two pixels wide. A track's size, and its markup's, depend on nothing else. */
#define SLICES 400

/* The mean height of each fill in each slice. Zeroed, it is empty. */
struct track {
	/* How much higher each slice is than the one before, so that any stretch costs the same. */
	double rise[FILLS][SLICES + 2];
};

/* What a track's width stands for. */
struct window {
	double start;
	double length;
};

void track_add(struct track *track, const struct window *window, enum fill fill, double from,
	       double to, double height);
void track_add_split(struct track *track, const struct window *window, const struct split *split,
		     double from, double to);
/* The tallest stack. */
double track_peak(const struct track *track);
unsigned int track_fills(const struct track *track);
/* @full is the height of the box. A stack that is taller is squeezed. */
void track_draw(FILE *out, const struct track *track, double full);

/* Rows over one axis of time, each with a label and a figure. */
void plot_begin(FILE *out, const struct window *window, const char *figure_heading);
void plot_row(FILE *out, const char *label, const struct track *track, struct quantity figure);
void plot_end(FILE *out);

/* The run, or the interval, in nanoseconds. */
struct window record_window(const struct record *record);

#endif /* DUMP_FORMATS_HTML_CHART_H */
