// SPDX-License-Identifier: MIT
#include "formats/text/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/unicode.h"

#define GUTTER 2

struct layout {
	size_t columns;
	size_t width[TABLE_MAX_COLUMNS]; /* 0 for a column that is left out */
};

static void add_cell(struct table *table, char *text)
{
	table->cells = room_for_another(table->cells, table->count, sizeof(*table->cells));
	table->cells[table->count++] = text;
}

static __attribute__((format(printf, 1, 0))) char *format_text(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	return text;
}

void table_printf(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_cell(table, format_text(format, args));
	va_end(args);
}

void table_text(struct table *table, const char *text)
{
	add_cell(table, allocated(strdup(text)));
}

void table_figure(struct table *table, struct quantity figure)
{
	table_text(table, figure.text);
}

static size_t measure_column(const struct table *table, size_t column, size_t columns)
{
	const char *heading = table->headings[column];
	size_t width = strlen(heading + 1);
	bool filled = false;

	for (size_t i = column; i < table->count; i += columns) {
		const char *cell = table->cells[i];
		size_t cell_width = text_width(cell);

		filled |= *cell && (*heading != '>' || strcmp(cell, NOT_MEASURED) != 0);
		width = MAX(width, cell_width);
	}
	return filled ? width : 0;
}

/* Returns whether any column has figures. */
static bool measure(const struct table *table, struct layout *layout)
{
	bool figures = false;

	while (table->headings[layout->columns])
		layout->columns++;
	for (size_t column = 0; column < layout->columns; column++) {
		size_t width = measure_column(table, column, layout->columns);

		layout->width[column] = MIN(width, REPORT_WIDTH);
		figures |= width && *table->headings[column] == '>';
	}
	return figures;
}

static void fit(const struct table *table, struct layout *layout)
{
	for (;;) {
		size_t total = REPORT_INDENT, *widest = NULL;

		for (size_t column = 0; column < layout->columns; column++) {
			size_t *width = &layout->width[column];

			total += *width ? *width + GUTTER : 0;
			if (*table->headings[column] == '~' && *width > (widest ? *widest : 0))
				widest = width;
		}
		if (total <= REPORT_WIDTH + GUTTER || !widest)
			return;
		(*widest)--;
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

void table_finish(struct table *table, FILE *out, const char *title)
{
	struct layout layout = { 0 };

	if (measure(table, &layout)) {
		fit(table, &layout);
		fputc('\n', out);
		paragraph(out, 0, "%s", title);
		for (char *const *note = table->notes; note && *note; note++)
			paragraph(out, REPORT_INDENT, "%s", *note);
		print_row(out, table, &layout, NULL);
		for (size_t i = 0; i + layout.columns <= table->count; i += layout.columns)
			print_row(out, table, &layout, table->cells + i);
	}
	for (size_t i = 0; i < table->count; i++)
		free(table->cells[i]);
	free(table->cells);
}

void plain_paragraph(FILE *out, size_t indent, const char *text)
{
	text_print_wrapped(out, text, indent, indent + REPORT_INDENT, REPORT_WIDTH);
}

void paragraph(FILE *out, size_t indent, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_text(format, args);
	va_end(args);
	plain_paragraph(out, indent, text);
	free(text);
}

void print_table(const struct printer *printer, struct table *table, const char *title)
{
	printer->table(table, printer->out, title);
}

void print_paragraph(const struct printer *printer, size_t indent, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_text(format, args);
	va_end(args);
	printer->paragraph(printer->out, indent, text);
	free(text);
}
