// SPDX-License-Identifier: MIT
/*
 * khprof-dump compare: the command's options, output and exit status. compare/ does the comparing.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "compare/compare.h"
#include "formats/output.h"

typedef void writer_t(FILE *out, const struct comparison *comparison);

struct request {
	writer_t *write;
	const char *output;
	double margin_percent;
	LIST(const char *) rules;
	char **paths;
};

enum {
	OPTION_FORMAT = UCHAR_MAX + 1,
	OPTION_ALL,
	OPTION_FAIL_ABOVE,
	OPTION_MARGIN
};

static const struct option options[] = {
	{ "all", no_argument, NULL, OPTION_ALL },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	{ "margin", required_argument, NULL, OPTION_MARGIN },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static writer_t *writer_named(const char *name)
{
	if (!strcmp(name, "text"))
		return write_comparison_text;
	if (!strcmp(name, "markdown"))
		return write_comparison_short_markdown;
	if (!strcmp(name, "json"))
		return write_comparison_json;
	if (!strcmp(name, "html"))
		return write_comparison_html;
	usage_error("unknown format '%s': use text, markdown, json or html", name);
}

static double parse_margin(const char *text)
{
	const double percent = parse_percent(text);

	if (!(percent >= 0 && percent < 100))
		usage_error("--margin must be a percentage from 0 to below 100, not '%s'", text);
	return percent;
}

static void parse_request(struct request *request, int argc, char **argv)
{
	bool all = false;
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == OPTION_FAIL_ABOVE) {
			gate_check_rule(optarg);
			APPEND(request->rules, optarg);
		} else if (option == OPTION_MARGIN) {
			request->margin_percent = parse_margin(optarg);
		} else if (option == OPTION_ALL) {
			all = true;
		} else if (option == OPTION_FORMAT) {
			request->write = writer_named(optarg);
		} else {
			request->output = optarg;
		}
	}
	if (all && request->write == write_comparison_short_markdown)
		request->write = write_comparison_markdown;
	if (argc - optind != SIDES)
		usage_error("compare takes two records or directories, not %d", argc - optind);
	request->paths = argv + optind;
	if (!strcmp(request->paths[SIDE_A], "-") && !strcmp(request->paths[SIDE_B], "-"))
		usage_error("only one of A and B can be standard input");
}

struct report {
	writer_t *write;
	const struct comparison *comparison;
};

static void write_report(FILE *out, const void *document)
{
	const struct report *report = document;

	report->write(out, report->comparison);
}

/*
 * Returns the exit status. The cause of any but 0 also goes to stderr, since the report may have
 * gone to a file.
 */
static int conclude(const struct request *request, struct comparison *comparison)
{
	const bool comparable = comparison->verdict != VERDICT_NOT_COMPARABLE;

	if (comparable && !gates_apply(comparison, request->rules.row, request->rules.count))
		return EXIT_TROUBLE;
	if (!output_document(request->output, write_report,
			     &(struct report){ request->write, comparison }))
		return EXIT_TROUBLE;
	if (!comparable) {
		complain("%s", comparison->summary);
		return EXIT_NOT_COMPARABLE;
	}
	for_each_row(gate, comparison->gates) {
		if (gate->result != GATE_PASSED)
			gate_report(gate);
	}
	return gates_status(comparison);
}

static int run(int argc, char **argv)
{
	struct request request = {
		.write = write_comparison_text,
		.output = "-",
		.margin_percent = DEFAULT_MARGIN_PERCENT,
	};
	struct comparison *comparison = NULL;
	int status;

	parse_request(&request, argc, argv);
	if (output_spares_input(request.output, request.paths[SIDE_A]) &&
	    output_spares_input(request.output, request.paths[SIDE_B]) &&
	    output_check(request.output))
		comparison = comparison_make(request.paths, request.margin_percent);
	status = comparison ? conclude(&request, comparison) : EXIT_TROUBLE;
	comparison_free(comparison);
	free(request.rules.row);
	return status;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "say whether a change made a program faster or slower, and where",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};
