// SPDX-License-Identifier: MIT
#include "formats/text/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"

char *text_vprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	return text;
}

char *text_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vprintf(format, args);
	va_end(args);
	return text;
}

static void add_cell(struct table *table, char *text)
{
	table->cells = room_for_another(table->cells, table->count, sizeof(*table->cells));
	table->cells[table->count++] = text;
}

void table_printf(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_cell(table, text_vprintf(format, args));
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

size_t table_columns(const struct table *table)
{
	size_t columns = 0;

	while (table->headings[columns])
		columns++;
	return columns;
}

bool table_fills(const struct table *table, size_t column)
{
	const bool figures = *table->headings[column] == '>';
	const size_t columns = table_columns(table);

	for (size_t i = column; i < table->count; i += columns) {
		if (*table->cells[i] && (!figures || strcmp(table->cells[i], NOT_MEASURED) != 0))
			return true;
	}
	return false;
}

bool table_has_figures(const struct table *table)
{
	for (size_t column = 0; table->headings[column]; column++) {
		if (*table->headings[column] == '>' && table_fills(table, column))
			return true;
	}
	return false;
}

void table_release(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->cells[i]);
	free(table->cells);
}
