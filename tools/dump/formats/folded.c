// SPDX-License-Identifier: MIT
#include "formats/folded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/unicode.h"
#include "views/shortfall.h"

/* The format has no quoting, so a ";" in a name becomes ":". */
static void print_name(FILE *out, const char *name)
{
	char *copy = allocated(strdup(name));

	for (char *at = copy; (at = strchr(at, ';'));)
		*at = ':';
	text_print(out, copy);
	free(copy);
}

void write_folded(FILE *out, const struct record *record, enum view_kind kind)
{
	struct view *view = view_new(record, kind, UNNAMED_BY_ADDRESS);
	char **caveats = view_caveats(record, kind);

	for_each_row(row, view->rows) {
		for (size_t i = 0; i < row->depth; i++) {
			if (i)
				fputc(';', out);
			print_name(out, row->names[i]);
		}
		fprintf(out, " %" PRIu64 "\n", row->weight);
	}
	if (!view->rows.count)
		complain("the %s view is empty", view_names[kind]);
	/* The format cannot hold the caveats, so they go to standard error. */
	for (char **caveat = caveats; *caveat; caveat++)
		complain("%s", *caveat);
	free(caveats);
	view_free(view);
}
