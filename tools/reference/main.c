// SPDX-License-Identifier: MIT
/* The command line of khprof-reference. See reference.h. */
#include "base/errors.h"
#include "reference.h"

int main(int argc, char **argv)
{
	const char *document = argc == 2 ? argv[1] : "";

	if (!strcmp(document, "schema")) {
		write_schema(stdout);
	} else if (strcmp(document, "page") != 0) {
		fputs("usage: khprof-reference schema\n"
		      "       khprof-reference page <docs/record.md\n",
		      stderr);
		return EXIT_TROUBLE;
	} else if (!write_page(stdout, stdin)) {
		return EXIT_TROUBLE;
	}
	exit_after_printing();
}
