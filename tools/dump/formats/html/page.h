/* SPDX-License-Identifier: MIT */
/*
 * Writes HTML in which a record's text can never become markup, and the parts that every page has.
 */
#ifndef DUMP_FORMATS_HTML_PAGE_H
#define DUMP_FORMATS_HTML_PAGE_H

#include "formats/text/report.h"

#define OUTSIDE_NAME "(outside)"

/*
 * fprintf() that escapes each %s, for an element's text or a quoted attribute. Control characters
 * are spelled as on a terminal. It also knows %d, %zu, %% and %g, which has two decimals at most.
 */
void markup(FILE *out, const char *format, ...) PRINTF_LIKE(2);

static inline const char *stage_label(const char *stage)
{
	return stage ? stage : OUTSIDE_NAME;
}

/* The heading of a column of place_in_words(). */
static inline const char *place_heading(const struct record *record)
{
	return record->stages.count ? "~stage" : "~program/thread";
}

struct section {
	const char *id;
	const char *title;
};

enum script {
	SCRIPT_FLAMES = 1 << 0,
	SCRIPT_TIMELINE = 1 << 1
};

/* Opens the page and its header, up to the heading. Its security policy admits only @scripts. */
void page_begin(FILE *out, const char *title, const char *outcome, unsigned int scripts);
void page_script(FILE *out, enum script script);
/* Writes one figure of a <dl class=tiles>, or nothing if the figure is unknown. */
void page_tile(FILE *out, const char *label, struct quantity figure, const char *note);
/* Closes the header with links to @sections, a list that ends with NULL. */
void page_body(FILE *out, const struct section *const *sections);
void page_end(FILE *out);

void section_begin(FILE *out, const struct section *section);
void section_end(FILE *out);

/* A paragraph in small print, escaped as a whole. */
void page_note(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* What is written between these two calls is hidden until the reader opens it. */
void fold_begin(FILE *out, const char *format, ...) PRINTF_LIKE(2);
void fold_end(FILE *out);

/*
 * Tables are those of table.h with two more kinds of column:
 *
 *   '*'  a chart, whose markup is written between cell_begin() and cell_end().
 *   '#'  a link. Under the heading "#job", the cell "7" leads to the element "job-7".
 */
struct cell {
	FILE *out;
	char *text;
	size_t size;
};

FILE *cell_begin(struct cell *cell);
void cell_end(struct cell *cell, struct table *table);

/*
 * Like table_finish(). page_table() shows @title as a caption, and page_bare_table() gives it only
 * to screen readers.
 */
void page_table(struct table *table, FILE *out, const char *title);
void page_bare_table(struct table *table, FILE *out, const char *title);

/* Opens a block for sections of the text report, and returns a printer that writes them as markup. */
struct printer page_report_begin(FILE *out);
void page_report_end(const struct printer *printer);

#endif /* DUMP_FORMATS_HTML_PAGE_H */
