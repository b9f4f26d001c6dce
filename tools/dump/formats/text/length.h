/* SPDX-License-Identifier: MIT */
/* Keeps a report short, unless --all asks for all of it. */
#ifndef DUMP_FORMATS_TEXT_LENGTH_H
#define DUMP_FORMATS_TEXT_LENGTH_H

#include <stdint.h>

#include "formats/text/printer.h"

/* A section's @most is the number of rows that a short report has room for, or this. */
#define ALL_ROWS SIZE_MAX

/*
 * The most rows for each table with which @print stays short on a terminal. A few rows are kept
 * however long the rest is.
 */
size_t rows_that_fit(void (*print)(const struct printer *printer, const void *subject, size_t most),
		     const void *subject);
/* Says how many rows a short report left out, if any. */
void note_rest(const struct printer *printer, size_t shown, size_t count);
/* A short report's last line. */
void note_all(const struct printer *printer);

#endif /* DUMP_FORMATS_TEXT_LENGTH_H */
