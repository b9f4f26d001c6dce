// SPDX-License-Identifier: MIT
#include "formats/text/length.h"

#include <stdlib.h>

#define SHORT_LINES 40
#define MOST_ROWS 12
#define FEWEST_ROWS 3

size_t rows_that_fit(void (*print)(const struct printer *printer, const void *subject, size_t most),
		     const void *subject)
{
	size_t rows = MOST_ROWS;

	for (; rows > FEWEST_ROWS; rows--) {
		char *text = NULL;
		size_t size = 0, lines = 0;
		const struct printer trial =
			terminal_printer(allocated(open_memstream(&text, &size)));

		print(&trial, subject, rows);
		if (ferror(trial.out) || fclose(trial.out))
			out_of_memory();
		for (size_t i = 0; i < size; i++)
			lines += text[i] == '\n';
		free(text);
		if (lines <= SHORT_LINES)
			break;
	}
	return rows;
}

void note_rest(const struct printer *printer, size_t shown, size_t count)
{
	if (count > shown)
		print_paragraph(printer, REPORT_INDENT, "and %s more",
				as_exact(count - shown).text);
}

void note_all(const struct printer *printer)
{
	print_break(printer);
	print_paragraph(printer, 0, "This is the short report; --all prints the rest.");
}
