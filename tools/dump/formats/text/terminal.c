// SPDX-License-Identifier: MIT
/* The printer for a terminal, which keeps everything within the report's width. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/unicode.h"
#include "formats/text/printer.h"

#define GUTTER 2

struct layout {
	size_t columns;
	size_t width[TABLE_MAX_COLUMNS]; /* 0 for a column that is left out */
};

static struct layout measure(const struct table *table)
{
	struct layout layout = { table_columns(table) };

	for (size_t column = 0; column < layout.columns; column++) {
		size_t width = table->bare ? 0 : strlen(table->headings[column] + 1);

		for (size_t i = column; i < table->count; i += layout.columns) {
			const size_t cell_width = text_width(table->cells[i]);

			width = MAX(width, cell_width);
		}
		layout.width[column] = table_fills(table, column) ? MIN(width, REPORT_WIDTH) : 0;
	}
	return layout;
}

/* Names are cut first. Only a damaged run has figures so wide that its last columns must go too. */
static void fit(const struct table *table, struct layout *layout)
{
	for (;;) {
		size_t total = REPORT_INDENT, *widest = NULL, *last = layout->width;

		for (size_t column = 0; column < layout->columns; column++) {
			size_t *width = &layout->width[column];

			total += *width ? *width + GUTTER : 0;
			last = *width ? width : last;
			if (*table->headings[column] == '~' && *width > (widest ? *widest : 0))
				widest = width;
		}
		if (total <= REPORT_WIDTH + GUTTER)
			return;
		if (widest)
			(*widest)--;
		else
			*last = 0;
	}
}

/* Spaces are held back until something follows them, so that no line ends in one. */
static void print_row(FILE *out, const struct table *table, const struct layout *layout,
		      char *const *cells)
{
	size_t spaces = REPORT_INDENT;

	for (size_t column = 0; column < layout->columns; column++) {
		const char *heading = table->headings[column];
		const char *text = cells ? cells[column] : heading + 1;
		size_t left = layout->width[column];

		if (!left)
			continue;
		if (*text) {
			if (*heading == '>') {
				spaces += left - strlen(text);
				left = strlen(text);
			}
			fprintf(out, "%*s", (int)spaces, "");
			spaces = 0;
			left -= text_print_fitted(out, text, left);
		}
		spaces += left + GUTTER;
	}
	fputc('\n', out);
}

/* Lines after the first are indented one step more. */
static void write_paragraph(FILE *out, size_t indent, const char *text)
{
	text_print_wrapped(out, text, indent, indent + REPORT_INDENT, REPORT_WIDTH);
}

static void write_title(FILE *out, const char *text)
{
	write_paragraph(out, 0, text);
}

static void write_heading(FILE *out, const char *text)
{
	fputc('\n', out);
	write_paragraph(out, 0, text);
}

static void write_item(FILE *out, const char *lead, const char *text)
{
	char *whole = text_printf("%s%s%s", lead ?: "", lead ? ": " : "", text);

	write_paragraph(out, REPORT_INDENT, whole);
	free(whole);
}

static void write_table(struct table *table, FILE *out, const char *title)
{
	struct layout layout = measure(table);

	if (table_has_figures(table)) {
		fit(table, &layout);
		write_heading(out, table->bare ? "" : title);
		for (char *const *note = table->notes; note && *note; note++)
			write_paragraph(out, REPORT_INDENT, *note);
		if (!table->bare)
			print_row(out, table, &layout, NULL);
		for (size_t i = 0; i + layout.columns <= table->count; i += layout.columns)
			print_row(out, table, &layout, table->cells + i);
	}
	table_release(table);
}

struct printer terminal_printer(FILE *out)
{
	return (struct printer){
		out, write_table, write_paragraph, write_title, write_heading, write_item, true,
	};
}
