/* SPDX-License-Identifier: MIT */
/*
 * The plots over the run's time. Each row is a strip of pieces. A strip is written twice: as a
 * picture, which needs no script, and as the pieces themselves, from which timeline.js zooms and
 * tells what is pointed at. A plot keeps to a limit by merging the shortest neighbouring pieces.
 */
#ifndef DUMP_FORMATS_HTML_STRIPS_H
#define DUMP_FORMATS_HTML_STRIPS_H

#include "formats/html/chart.h"

/* The limit of a plot whose pieces do not come from the record's timeline. */
#define FEW_PIECES 10000

struct strips;
struct strip;

/* A plot of at most @limit pieces, which must be several for each strip. */
struct strips *strips_new(const struct record *record, size_t limit);
/*
 * Merges less within @window, which the reader is likely to zoom to. All such windows together get
 * about as many pieces as the rest of the run.
 */
void strips_favour(struct strips *strips, struct window window);
/* The strip lasts as long as the plot. Its heights are shares, unless strip_set_scale() is called. */
struct strip *strip_new(struct strips *strips);
/* Makes the heights amounts of @unit, of which @full fills the row. */
void strip_set_scale(struct strip *strip, enum khprof_unit unit, double full);

/*
 * Adds a piece, less whatever of it lies before the end of the last, so add them in order of
 * start. @note says more about it, and may be NULL.
 */
void strip_add_split(struct strip *strip, double from, double to, const struct split *heights,
		     const char *note);
void strip_add(struct strip *strip, double from, double to, enum fill fill, const char *note);

/* A weight by which rank() puts rows in that order. */
static inline uint64_t earlier_first(uint64_t start_ns)
{
	return ~start_ns - 1;
}

/* The fills that show in @window, as chart_legend() takes them. */
unsigned int strip_fills(const struct strip *strip, const struct window *window);

/* Opens the plot, which shows @window until it is zoomed. No piece may be added afterwards. */
void strips_begin(FILE *out, struct strips *strips, const struct window *window, const char *title);
/* Writes what follows a row's label: the strip, and a figure with the words that say what it is. */
void strip_draw(FILE *out, const struct strip *strip, struct quantity figure, const char *meaning);
/* Writes a whole row. */
void strip_row(FILE *out, const char *label, const struct strip *strip, struct quantity figure,
	       const char *meaning);
void strips_end(FILE *out, const struct strips *strips);
void strips_free(struct strips *strips);

#endif /* DUMP_FORMATS_HTML_STRIPS_H */
