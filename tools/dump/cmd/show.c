// SPDX-License-Identifier: MIT
/* khprof-dump show: reads a record from a file, a directory or a run, and writes it out. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "cmd/shared_options.h"
#include "formats/output.h"
#include "input/input.h"
#include "predict/prediction.h"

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

/* Releases @document. */
static bool show_prediction(struct json_object *document, const char *path, const char *format,
			    const char *output)
{
	document_writer *write_to = prediction_writer(format);
	struct cause cause;
	struct prediction *prediction = prediction_from_json(document, &cause);
	bool ok = prediction && write_to;

	if (!prediction)
		complain("cannot read %s: %s", strcmp(path, "-") ? path : "standard input",
			 cause.text);
	else if (!write_to)
		complain("a prediction has no format '%s': use " PREDICTION_FORMATS, format);
	ok = ok && output_document(output, write_to, prediction);
	prediction_free(prediction);
	return ok;
}

static int run(int argc, char **argv)
{
	const struct format *format = format_named("text");
	const char *output = "-";
	struct selection selection = { 0 };
	struct json_object *prediction = NULL;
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
	record = optind < argc ? input_choice(argv[optind], id, &prediction) : input_from_run(id);
	if (prediction && (id || !selection_is_empty(&selection)))
		usage_error("%s holds a prediction, which has no runs or views to choose from",
			    argv[optind]);
	if (prediction)
		return show_prediction(prediction, argv[optind], format->name, output) ?
			       EXIT_SUCCESS :
			       EXIT_TROUBLE;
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
