// SPDX-License-Identifier: MIT
/* khprof-dump show: reads a record from a file, a directory or the module, and writes it out. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "cmd/shared_options.h"
#include "formats/output.h"
#include "input/input.h"

enum {
	OPTION_FORMAT = UCHAR_MAX + 1,
	OPTION_RUN
};

static const struct option options[] = {
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "run", required_argument, NULL, OPTION_RUN },
	VIEW_OPTION,
	FILTER_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void tell_headings(const struct record *record)
{
	for_each_row(gap, record->gaps) {
		if (gap_is_heading(gap))
			complain("%s", gap->reason);
	}
}

static int run(int argc, char **argv)
{
	const struct format *format = format_named("text");
	const char *output = "-";
	struct selection selection = { 0 };
	struct record *record;
	uint64_t id = 0;
	int option;
	bool ok;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == OPTION_FORMAT)
			format = format_named(optarg);
		else if (option == OPTION_RUN)
			id = parse_run_id(optarg);
		else if (!selection_take(&selection, option))
			output = optarg;
	}
	format_check_selection(format, &selection);
	if (argc - optind > 1)
		usage_error("show reads one file, but '%s' is a second", argv[optind + 1]);
	if (optind < argc && !output_spares_input(output, argv[optind]))
		return EXIT_TROUBLE;

	require_memory(true);
	record = optind < argc ? input_choice(argv[optind], id) : input_from_run(id);
	ok = record && output_selection(output, format, record, &selection);
	/* A report on standard output opens with these notes. Otherwise they go to stderr. */
	if (ok && (!format->printer || strcmp(output, "-") != 0))
		tell_headings(record);
	record_free(record);
	return ok ? EXIT_SUCCESS : EXIT_TROUBLE;
}

const struct command show_command = {
	.name = "show",
	.summary = "report on a run or a saved record, or convert it",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};
