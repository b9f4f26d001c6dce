/* SPDX-License-Identifier: MIT */
/* Tables and paragraphs that stay within the report's width. */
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
	size_t room;
	char *const *notes; /* to stand under the title; NULL, or it ends with NULL */
};

void table_text(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_figure(struct table *table, struct quantity figure);

/* Prints a section and frees the cells. A table without rows or figures prints nothing. */
void table_finish(struct table *table, FILE *out, const char *title);

/* Wrapped lines. Those after the first are indented a step more. */
void paragraph(FILE *out, size_t indent, const char *format, ...) PRINTF_LIKE(3);

/* Another way to write those two, so that another format can have the report's sections. */
struct report_style {
	void (*table)(struct table *table, FILE *out, const char *title);
	void (*paragraph)(FILE *out, const char *text);
};

/* NULL goes back to text. */
void report_use_style(const struct report_style *style);

#endif /* DUMP_FORMATS_TEXT_TABLE_H */
