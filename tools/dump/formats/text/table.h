/* SPDX-License-Identifier: MIT */
/* A table of a report, before a printer writes it. */
#ifndef DUMP_FORMATS_TEXT_TABLE_H
#define DUMP_FORMATS_TEXT_TABLE_H

#include <stdarg.h>
#include <stdbool.h>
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
 *   '~'  a name. On a terminal these columns are cut to make the table fit, the widest first.
 *   '='  a bar made of characters, which only a terminal shows.
 */
struct table {
	const char *const *headings; /* ends with NULL */
	char **cells;
	size_t count;
	/* Lines to print under the title; NULL, or a list that ends with NULL. */
	char *const *notes;
	/* The rows speak for themselves, so a terminal shows neither title nor headings. */
	bool bare;
};

void table_text(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_figure(struct table *table, struct quantity figure);

/* For printers. */
size_t table_columns(const struct table *table);
/* Whether any row has something to say in @column. */
bool table_fills(const struct table *table, size_t column);
bool table_has_figures(const struct table *table);
void table_release(struct table *table);

/* These return a text that the caller frees. */
char *text_printf(const char *format, ...) PRINTF_LIKE(1);
char *text_vprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

#endif /* DUMP_FORMATS_TEXT_TABLE_H */
