// SPDX-License-Identifier: MIT
/* khprof-dump predict: parses the options, has the trials made, and reports. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "cmd/predict/trials.h"
#include "cmd/record/child.h"
#include "cmd/record/repeat.h"
#include "input/input.h"

#define USUAL_SPEEDUPS "25,50,100"
#define USUAL_TIME_NS (30 * SECOND_NS)

struct request {
	struct texts stages;
	const char *speedups;
	size_t repeats; /* or 0 */
	const char *output; /* or NULL */
	const char *format;
	char **command; /* or NULL, with a run */
	uint64_t id;
	uint64_t time_ns;
	const char *progress; /* or NULL */
};

enum {
	OPTION_STAGE = UCHAR_MAX + 1,
	OPTION_SPEEDUP,
	OPTION_REPEAT,
	OPTION_FORMAT,
	OPTION_RUN,
	OPTION_FOR,
	OPTION_PROGRESS
};

static const struct option options[] = {
	{ "stage", required_argument, NULL, OPTION_STAGE },
	{ "speedup", required_argument, NULL, OPTION_SPEEDUP },
	{ "repeat", required_argument, NULL, OPTION_REPEAT },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "run", required_argument, NULL, OPTION_RUN },
	{ "for", required_argument, NULL, OPTION_FOR },
	{ "progress", required_argument, NULL, OPTION_PROGRESS },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void take_speedups(struct study *study, const char *list)
{
	char *copy = allocated(strdup(list)), *rest = copy, *word;
	bool wanted[101] = { false };

	while ((word = strsep(&rest, ","))) {
		if (*word && strchr(word, '\0')[-1] == '%')
			strchr(word, '\0')[-1] = '\0';
		wanted[parse_positive("--speedup", word, 100)] = true;
	}
	free(copy);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		if (wanted[percent] && study->speedup_count == MOST_SPEEDUPS)
			usage_error("--speedup takes at most %d percentages", MOST_SPEEDUPS);
		if (wanted[percent])
			study->speedups[study->speedup_count++] = percent;
	}
}

static void check_request(const struct request *request)
{
	if (request->command && request->id)
		usage_error("give either a command or --run, not both");
	if (!request->command && !request->id)
		usage_error("no command to run, and no --run");
	if (request->command && (request->time_ns || request->progress))
		usage_error("--for and --progress need --run");
	if (request->stages.count > MOST_STAGES)
		usage_error("--stage can be given at most %d times", MOST_STAGES);
	if (!prediction_writer(request->format))
		usage_error("unknown format '%s': use " PREDICTION_FORMATS, request->format);
}

static void parse_request(struct request *request, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, "+:ho:", options)) != -1) {
		if (option == OPTION_STAGE)
			APPEND(request->stages, optarg);
		else if (option == OPTION_SPEEDUP)
			request->speedups = optarg;
		else if (option == OPTION_REPEAT)
			request->repeats = parse_positive("--repeat", optarg, MAX_REPEATS);
		else if (option == OPTION_FORMAT)
			request->format = optarg;
		else if (option == OPTION_RUN)
			request->id = parse_run_id(optarg);
		else if (option == OPTION_FOR)
			request->time_ns = parse_time("--for", optarg);
		else if (option == OPTION_PROGRESS)
			request->progress = optarg;
		else
			request->output = optarg;
	}
	request->command = optind < argc ? argv + optind : NULL;
}

static bool may_write(const struct request *request)
{
	return !request->command || output_spares_command(request->output, request->command);
}

/* Text goes to standard error if standard output is the command's, or has the JSON. */
static bool report(const struct request *request, const struct prediction *prediction)
{
	const bool json_is_out = request->output && !strcmp(request->output, "-");
	const bool is_text = !strcmp(request->format, "text");
	const bool saved = !request->output ||
			   (may_write(request) &&
			    output_document(request->output, write_prediction_json, prediction));

	if (json_is_out && !strcmp(request->format, "json"))
		return saved;
	return output_document(json_is_out || (is_text && request->command) ? NULL : "-",
			       prediction_writer(request->format), prediction) &&
	       saved;
}

static int study_and_report(const struct request *request, struct study *study)
{
	struct subject *subject = request->command ?
					  subject_of_command(request->command) :
					  subject_of_run(request->id, request->progress,
							 request->time_ns ?: USUAL_TIME_NS);
	struct prediction *prediction;
	int status, stop;
	bool trusted;

	if (!subject)
		return EXIT_WRAPPER_FAILED;
	stop = make_trials(study, subject, &request->stages, request->repeats);
	status = stop ?: subject->status;
	/* Runs that ended in different ways did different work. */
	trusted = !stop || !request->command || signals_interruption();
	subject->close(subject);
	if (!trusted || !study_is_usable(study))
		return status;
	prediction = predict_from(study);
	if (stop)
		APPEND(prediction->cautions,
		       "The experiments were cut short, so there are fewer repeats than were planned.");
	else if (status)
		APPEND(prediction->cautions,
		       record_printf(prediction->memory, "Every run of the command exited with %d.",
				     status));
	if (!report(request, prediction))
		status = EXIT_WRAPPER_FAILED;
	prediction_free(prediction);
	return status;
}

static int run(int argc, char **argv)
{
	struct request request = { .speedups = USUAL_SPEEDUPS, .format = "text" };
	struct study study = { 0 };
	int status = EXIT_WRAPPER_FAILED;

	parse_request(&request, argc, argv);
	take_speedups(&study, request.speedups);
	check_request(&request);
	if (!request.output || (may_write(&request) && output_check(request.output)))
		status = study_and_report(&request, &study);
	study_free(&study);
	free(request.stages.row);
	return status;
}

const struct command predict_command = {
	.name = "predict",
	.summary = "run a command many times, to say what a faster stage would save",
	.failure_status = EXIT_WRAPPER_FAILED,
	.run = run,
};
