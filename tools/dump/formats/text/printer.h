/* SPDX-License-Identifier: MIT */
/*
 * A report is made of headings, paragraphs, items and tables. A printer writes those for a
 * terminal, as Markdown or as HTML, so that each section is written once.
 */
#ifndef DUMP_FORMATS_TEXT_PRINTER_H
#define DUMP_FORMATS_TEXT_PRINTER_H

#include <stdbool.h>

#include "formats/text/table.h"

/* The indent of a paragraph that belongs to the item before it. */
#define ITEM_INDENT (2 * (size_t)REPORT_INDENT)

struct printer {
	FILE *out;
	void (*table)(struct table *table, FILE *out, const char *title);
	void (*paragraph)(FILE *out, size_t indent, const char *text);
	/* The sections that the HTML page has need none of the rest. */
	void (*title)(FILE *out, const char *text);
	void (*heading)(FILE *out, const char *text);
	/* One of a list, written as "@lead: @text". @lead may be NULL. */
	void (*item)(FILE *out, const char *lead, const char *text);
	bool is_terminal; /* it shows bars, and its title is a line like any other */
};

typedef struct printer printer_maker(FILE *out);

struct printer terminal_printer(FILE *out);
/* GitHub's flavour. No text that it is given becomes markup, a link or a mention. */
struct printer markdown_printer(FILE *out);

/* Prints a section and frees the cells. A table without rows or figures prints nothing. */
void print_table(const struct printer *printer, struct table *table, const char *title);
void print_paragraph(const struct printer *printer, size_t indent, const char *format, ...)
	PRINTF_LIKE(3);
void print_title(const struct printer *printer, const char *format, ...) PRINTF_LIKE(2);
void print_heading(const struct printer *printer, const char *text);
void print_item(const struct printer *printer, const char *lead, const char *format, ...)
	PRINTF_LIKE(3);
/* Sets the next paragraph apart from the section before it. */
void print_break(const struct printer *printer);

#endif /* DUMP_FORMATS_TEXT_PRINTER_H */
