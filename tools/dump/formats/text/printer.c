// SPDX-License-Identifier: MIT
#include "formats/text/printer.h"

#include <stdlib.h>

void print_table(const struct printer *printer, struct table *table, const char *title)
{
	printer->table(table, printer->out, title);
}

void print_paragraph(const struct printer *printer, size_t indent, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vprintf(format, args);
	va_end(args);
	printer->paragraph(printer->out, indent, text);
	free(text);
}

void print_title(const struct printer *printer, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vprintf(format, args);
	va_end(args);
	printer->title(printer->out, text);
	free(text);
}

void print_heading(const struct printer *printer, const char *text)
{
	printer->heading(printer->out, text);
}

void print_item(const struct printer *printer, const char *lead, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vprintf(format, args);
	va_end(args);
	printer->item(printer->out, lead, text);
	free(text);
}

void print_break(const struct printer *printer)
{
	fputc('\n', printer->out);
}
