/* SPDX-License-Identifier: MIT */
/* Prints tables and paragraphs that stay within the text report's width. */
#ifndef DUMP_FORMATS_TEXT_TABLE_H
#define DUMP_FORMATS_TEXT_TABLE_H

#include <stdio.h>

#include "base/errors.h"
#include "model/quantity.h"

#define REPORT_WIDTH 100
#define REPORT_INDENT 2
#define TABLE_MAX_COLUMNS 12

/*
 * Cells are added row by row. Each heading begins with its column's kind:
 *
 *   '>'  a figure. If no row has one, the column is left out.
 *   '<'  short text of the tool's own.
 *   '~'  a name. These columns are cut to make the table fit, the widest first.
 */
struct table {
	const char *const *headings; /* ends with NULL */
	char **cells;
	size_t count;
	/* Lines to print under the title; NULL, or a list that ends with NULL. */
	char *const *notes;
};

void table_text(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_figure(struct table *table, struct quantity figure);

/* Prints a section and frees the cells. A table without rows or figures prints nothing. */
void table_finish(struct table *table, FILE *out, const char *title);

/* These wrap a text to the report's width. Lines after the first are indented one step more. */
void plain_paragraph(FILE *out, size_t indent, const char *text);
void paragraph(FILE *out, size_t indent, const char *format, ...) PRINTF_LIKE(3);

/*
 * Where tables and paragraphs go, and how they are written. A section that the text report and
 * the HTML page both have takes a printer instead of a stream.
 */
struct printer {
	FILE *out;
	void (*table)(struct table *table, FILE *out, const char *title);
	void (*paragraph)(FILE *out, size_t indent, const char *text);
};

/* A printer of plain text, which lasts until the end of the enclosing block. */
#define TEXT_PRINTER(out) (&(const struct printer){ out, table_finish, plain_paragraph })

/* table_finish() and paragraph(), in the printer's format. */
void print_table(const struct printer *printer, struct table *table, const char *title);
void print_paragraph(const struct printer *printer, size_t indent, const char *format, ...)
	PRINTF_LIKE(3);

#endif /* DUMP_FORMATS_TEXT_TABLE_H */
