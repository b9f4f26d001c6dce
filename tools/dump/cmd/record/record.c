// SPDX-License-Identifier: MIT
/* khprof-dump record: parses the options, runs the command once or repeatedly, and reports. */
#include <errno.h>
#include <string.h>

#include "capture/options.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "cmd/record/child.h"
#include "cmd/record/repeat.h"
#include "cmd/shared_options.h"
#include "formats/output.h"

/* This is more than the library's default, since someone is going to look at this run. */
#define DEFAULT_EVENTS 32768

struct request {
	struct khprof_options options;
	struct profile_options profiles;
	const struct format *format;
	struct selection selection;
	const char *output; /* or NULL */
	char **command;
	struct repeat_plan plan; /* its repeats are 0 for a single run */
};

enum {
	OPTION_FORMAT = OPTION_FIRST_OWN,
	OPTION_CPU_CLOCK,
	OPTION_NO_MODULE,
	OPTION_SOURCE,
	OPTION_ALLOW_EXPERIMENTS
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	VIEW_OPTION,
	RUN_OPTIONS,
	PROFILE_OPTIONS,
	HEAP_OPTIONS,
	{ "cpu-clock", no_argument, NULL, OPTION_CPU_CLOCK },
	{ "no-module", no_argument, NULL, OPTION_NO_MODULE },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "allow-experiments", no_argument, NULL, OPTION_ALLOW_EXPERIMENTS },
	REPEAT_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void add_output(struct request *request, const char *path)
{
	repeat_options_add_output(&request->plan, path);
	request->output = path;
}

static void limit_source(struct request *request, const char *name)
{
	const int source = name_index(source_names, name);

	if (source < 0)
		usage_error("unknown source '%s': use tracepoints, perf or procfs", name);
	request->profiles.best_source = (enum khprof_stock_source)source;
	request->options.flags |= KHPROF_NO_MODULE;
}

static struct request parse_request(int argc, char **argv)
{
	struct request request = {
		.options.size = sizeof(request.options),
		.options.detail = KHPROF_DETAIL_IO,
		.options.max_events = DEFAULT_EVENTS,
		.profiles = profile_defaults(),
	};
	int option;

	/* The first word that is not an option begins the command, with or without "--". */
	while ((option = next_option(argc, argv, "+:ho:", options)) != -1) {
		if (option == OPTION_FORMAT)
			request.format = format_named(optarg);
		else if (option == OPTION_CPU_CLOCK)
			request.options.flags |= KHPROF_THREAD_CPU_CLOCK;
		else if (option == OPTION_NO_MODULE)
			request.options.flags |= KHPROF_NO_MODULE;
		else if (option == OPTION_SOURCE)
			limit_source(&request, optarg);
		else if (option == OPTION_ALLOW_EXPERIMENTS)
			request.options.flags |= KHPROF_ALLOW_EXPERIMENTS;
		else if (!run_options_take(&request.options, option) &&
			 !repeat_options_take(&request.plan, option) &&
			 !reveal_take(&request.options, &request.profiles, option) &&
			 !profile_options_take(&request.profiles, option) &&
			 !selection_take(&request.selection, option))
			add_output(&request, optarg);
	}
	profile_options_check(&request.profiles);
	if (optind == argc)
		usage_error("no command to record");
	if (!strcmp(argv[optind - 1], "--timeline") && *argv[optind] &&
	    !argv[optind][strspn(argv[optind], "0123456789")])
		usage_error("write the number of spans as --timeline=%s", argv[optind]);
	request.command = argv + optind;
	if (request.plan.repeats && request.selection.all)
		usage_error("--repeat prints no report, so it takes no --all");
	if (request.plan.repeats && (request.format || request.selection.has_view))
		usage_error("--repeat prints no report, so it takes no %s",
			    request.format ? "--format" : "--view");
	repeat_options_finish(&request.plan, request.command);
	if (!request.format)
		request.format = format_named("text");
	format_check_selection(request.format, &request.selection);
	selection_check_profiles(&request.selection, request.profiles.kinds);
	return request;
}

static bool print(const struct request *request, const struct record *record, bool executed)
{
	if (request->format == format_named("text"))
		return !executed ||
		       output_selection(NULL, request->format, record, &request->selection);
	/* With "-o -" the JSON record is on standard output already. */
	if (request->format == format_named("json") && request->output &&
	    !strcmp(request->output, "-"))
		return true;
	return output_selection("-", request->format, record, &request->selection);
}

static bool save(const struct request *request, const struct record *record)
{
	/* Check again, since the command may have made a file of that name for itself. */
	if (output_spares_command(request->output, request->command))
		return output_record(request->output, record);
	output_keep(record);
	return false;
}

static int run(int argc, char **argv)
{
	const struct request request = parse_request(argc, argv);
	struct outcome outcome;
	struct record *record;
	bool saved, printed;

	if (request.plan.repeats)
		return repeat_run(&request.plan, &request.options, &request.profiles);
	if (request.output && (!output_spares_command(request.output, request.command) ||
			       !output_check(request.output)))
		return EXIT_WRAPPER_FAILED;
	record = child_record(&request.options, &request.profiles, request.command, NULL, &outcome);
	if (!record)
		return EXIT_WRAPPER_FAILED;

	saved = !request.output || save(&request, record);
	signals_release();
	printed = print(&request, record, outcome.executed);
	/* Keep a record that was neither saved nor printed, unless the reader closed the pipe. */
	if (!printed && !request.output && errno != EPIPE)
		output_keep(record);
	record_free(record);
	return saved && printed ? outcome.status : EXIT_WRAPPER_FAILED;
}

const struct command record_command = {
	.name = "record",
	.summary = "run a command and report on it",
	.failure_status = EXIT_WRAPPER_FAILED,
	.run = run,
};
