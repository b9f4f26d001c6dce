// SPDX-License-Identifier: MIT
#include "formats/html/strips.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/string_pool.h"

/* The room for notes, for each piece that a plot may have. */
#define NOTE_BYTES 8
#define MERGED_WORDS "several short pieces"

/* The first two notes of every plot. */
enum {
	NOTE_NONE,
	NOTE_MERGED
};

struct piece {
	double from;
	double to;
	struct split heights;
	size_t note; /* its number in the plot's pool */
};

struct strip {
	struct strips *plot;
	struct strip *next;
	LIST(struct piece) pieces;
	bool scaled;
	enum khprof_unit unit;
	double full;
};

struct strips {
	struct window run;
	struct window window;
	struct strip *first;
	size_t limit;
	size_t pieces;
	double grain; /* neighbours that fit in this time together are merged */
	LIST(struct window) favoured;
	struct string_pool *notes;
	struct string_pool
		*kept_notes; /* those that survived the merging, as the page numbers them */
};

static struct string_pool *notes_new(void)
{
	struct string_pool *notes = string_pool_new();

	string_pool_add(notes, "");
	string_pool_add(notes, MERGED_WORDS);
	return notes;
}

struct strips *strips_new(const struct record *record, size_t limit)
{
	struct strips *strips = allocated(malloc(sizeof(*strips)));

	*strips = (struct strips){ record_window(record), .limit = limit, .notes = notes_new() };
	return strips;
}

void strips_favour(struct strips *strips, struct window window)
{
	if (window.length > 0)
		APPEND(strips->favoured, window);
}

struct strip *strip_new(struct strips *strips)
{
	struct strip *strip = allocated(malloc(sizeof(*strip)));

	*strip = (struct strip){ strips, strips->first, .full = 1 };
	strips->first = strip;
	return strip;
}

void strip_set_scale(struct strip *strip, enum khprof_unit unit, double full)
{
	strip->scaled = true;
	strip->unit = unit;
	strip->full = full;
}

static bool fits_grain(const struct strips *strips, double from, double to)
{
	if (to - from > strips->grain)
		return false;
	for_each_row(window, strips->favoured) {
		const double share = (double)strips->favoured.count * window->length /
				     strips->run.length;

		if (from < window_end(window) && to > window->start &&
		    to - from > share * strips->grain)
			return false;
	}
	return true;
}

/* Merges @piece into @last if they are short enough. Each fill keeps its area. */
static bool absorb(const struct strips *strips, struct piece *last, const struct piece *piece)
{
	const double length = piece->to - last->from;

	if (!fits_grain(strips, last->from, piece->to))
		return false;
	for (int fill = 0; fill < FILLS; fill++) {
		const double area = last->heights.share[fill] * (last->to - last->from) +
				    piece->heights.share[fill] * (piece->to - piece->from);

		last->heights.share[fill] = area / length;
	}
	last->to = piece->to;
	last->note = NOTE_MERGED;
	return true;
}

static void coarsen(struct strips *strips)
{
	strips->grain = fmax(1.25 * strips->grain, 2);
	strips->pieces = 0;
	for (struct strip *strip = strips->first; strip; strip = strip->next) {
		struct piece *kept = strip->pieces.row;
		size_t count = 0;

		for_each_row(piece, strip->pieces) {
			if (!count || !absorb(strips, &kept[count - 1], piece))
				kept[count++] = *piece;
		}
		strip->pieces.count = count;
		strips->pieces += count;
	}
}

void strip_add_split(struct strip *strip, double from, double to, const struct split *heights,
		     const char *note)
{
	struct strips *strips = strip->plot;
	struct piece *last = strip->pieces.count ? &strip->pieces.row[strip->pieces.count - 1] :
						   NULL;
	struct piece piece = { fmax(round(from), last ? last->to : strips->run.start),
			       fmin(round(to), window_end(&strips->run)), *heights };

	if (piece.from >= piece.to || (last && absorb(strips, last, &piece)))
		return;
	piece.note = note ? string_pool_index(strips->notes, note) : NOTE_NONE;
	APPEND(strip->pieces, piece);
	strips->pieces++;
	while (strips->pieces > strips->limit)
		coarsen(strips);
}

void strip_add(struct strip *strip, double from, double to, enum fill fill, const char *note)
{
	struct split heights = { 0 };

	heights.share[fill] = 1;
	strip_add_split(strip, from, to, &heights, note);
}

unsigned int strip_fills(const struct strip *strip, const struct window *window)
{
	unsigned int used = 0;

	for_each_row(piece, strip->pieces) {
		if (piece->to > window->start)
			used |= split_fills(&piece->heights);
	}
	return used;
}

/* Returns the size of the notes that pieces still have. */
static size_t keep_notes(struct strips *strips)
{
	size_t bytes = 0;

	string_pool_free(strips->kept_notes);
	strips->kept_notes = notes_new();
	for (const struct strip *strip = strips->first; strip; strip = strip->next) {
		for_each_row(piece, strip->pieces) {
			const char *note = strips->notes->strings[piece->note];

			if (string_pool_add(strips->kept_notes, note))
				bytes += strlen(note);
		}
	}
	return bytes;
}

static void print_controls(FILE *out)
{
	fputs("<div class=zoom hidden><div>"
	      "<button data-does=in>Zoom in</button><button data-does=out>Zoom out</button>"
	      "<button data-does=earlier aria-label=Earlier>\u2190</button>"
	      "<button data-does=later aria-label=Later>\u2192</button>"
	      "<button data-does=reset>Reset</button></div><p role=status></p></div>\n",
	      out);
}

void strips_begin(FILE *out, struct strips *strips, const struct window *window, const char *title)
{
	while (keep_notes(strips) > NOTE_BYTES * strips->limit &&
	       strips->grain < strips->run.length)
		coarsen(strips);
	strips->window = *window;
	markup(out, "<div class=timeline role=group aria-label=\"%s\" ", title);
	fprintf(out, "data-run=\"%.0f %.0f\" data-window=\"%.0f %.0f\" data-fills=\"",
		strips->run.start, window_end(&strips->run), window->start, window_end(window));
	for (int fill = 0; fill < FILLS; fill++)
		markup(out, "%s%s:%s", fill ? ";" : "", fill_names[fill].class,
		       fill_names[fill].label);
	fputs("\">\n", out);
	print_controls(out);
	plot_begin(out, window, "");
}

/*
 * Writes a piece for timeline.js to parse. GAP is the time since the end of the piece before, and
 * HEIGHT is left out if it is 1:
 *
 *   GAP LENGTH NOTE FILL[=HEIGHT]...;
 */
static void write_piece(FILE *out, const struct strips *strips, const struct piece *piece,
			double last_end)
{
	fprintf(out, "%.0f %.0f %zu", piece->from - last_end, piece->to - piece->from,
		string_pool_find(strips->kept_notes, strips->notes->strings[piece->note]));
	for (int fill = 0; fill < FILLS; fill++) {
		const double height = piece->heights.share[fill];

		if (height > 0)
			fprintf(out, " %d", fill);
		if (height > 0 && height != 1)
			fprintf(out, height < 100 ? "=%.2g" : "=%.0f", height);
	}
	fputc(';', out);
}

void strip_draw(FILE *out, const struct strip *strip, struct quantity figure, const char *meaning)
{
	struct track track = { 0 };
	double last_end = 0;

	fputs("<span class=track ", out);
	if (strip->scaled)
		fprintf(out, "data-unit=%s data-full=%.0f ", unit_names[strip->unit], strip->full);
	fputs("data-pieces=\"", out);
	for_each_row(piece, strip->pieces) {
		write_piece(out, strip->plot, piece, last_end);
		last_end = piece->to;
		for (int fill = 0; fill < FILLS; fill++)
			track_add(&track, &strip->plot->window, fill, piece->from, piece->to,
				  piece->heights.share[fill]);
	}
	fputs("\">", out);
	track_draw_areas(out, &track, strip->full);
	if (strcmp(figure.text, NOT_MEASURED) != 0)
		markup(out, "</span><span>%s <small>%s</small></span>", figure.text, meaning);
	else
		fputs("</span><span></span>", out);
}

void strip_row(FILE *out, const char *label, const struct strip *strip, struct quantity figure,
	       const char *meaning)
{
	markup(out, "<div class=row><span class=name>%s</span>", label);
	strip_draw(out, strip, figure, meaning);
	fputs("</div>\n", out);
}

void strips_end(FILE *out, const struct strips *strips)
{
	plot_end(out);
	/* Notes are the text of an element, and never reach the script's source. */
	fputs("<div class=notes hidden>", out);
	for (size_t i = 0; i < strips->kept_notes->count; i++)
		markup(out, "%s\n", strips->kept_notes->strings[i]);
	fputs("</div>\n</div>\n", out);
	if (strips->grain > 0)
		page_note(out,
			  "To keep the page small, pieces that fit in %s together are merged. "
			  "--format trace has each of them.",
			  as_duration(to_figure(strips->grain)).text);
}

void strips_free(struct strips *strips)
{
	for (struct strip *strip = strips->first, *next; strip; strip = next) {
		next = strip->next;
		free(strip->pieces.row);
		free(strip);
	}
	free(strips->favoured.row);
	string_pool_free(strips->notes);
	string_pool_free(strips->kept_notes);
	free(strips);
}
