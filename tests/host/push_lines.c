// SPDX-License-Identifier: GPL-2.0
/*
 * watch's outbox without the module. It takes watch's options for pushing, and
 * queues each line of its input as a profile. Then it prints the line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "push/outbox.h"

int main(int argc, char **argv)
{
	static const struct option table[] = { PUSH_OPTIONS, { 0 } };
	struct push_options options = push_defaults();
	struct outbox *outbox;
	char line[256];
	int option;

	while ((option = next_option(argc, argv, ":", table)) != -1)
		push_option_take(&options, option);
	outbox = outbox_start(&options);
	if (!outbox)
		return EXIT_TROUBLE;
	while (fgets(line, sizeof(line), stdin)) {
		const struct upload upload = {
			.name = series_name(&options.series, "odd {name},=\xc3\xa9"),
			.from_ns = 1700000000 * SECOND_NS + 1,
			.until_ns = 1700000009 * SECOND_NS + 1,
			.pprof = allocated(strdup(line)),
			.size = strcspn(line, "\n"),
		};

		outbox_add(outbox, upload);
		fputs(line, stdout);
		fflush(stdout);
	}
	return outbox_finish(outbox) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
