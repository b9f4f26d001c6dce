// SPDX-License-Identifier: MIT
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record.h"
#include "unicode.h"

const struct command *current_command;

static __attribute__((noreturn)) void exit_failing(void)
{
	exit(current_command ? current_command->failure_status : EXIT_TROUBLE);
}

void cause_set(struct cause *cause, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cause->text, sizeof(cause->text), format, args);
	va_end(args);
}

static __attribute__((format(printf, 1, 0))) void print_message(const char *format, va_list args)
{
	char message[PATH_MAX + sizeof(struct cause)];

	vsnprintf(message, sizeof(message), format, args);
	flockfile(stderr);
	fputs("khprof-dump: ", stderr);
	text_print(stderr, message);
	fputc('\n', stderr);
	funlockfile(stderr);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	fprintf(stderr, "Try 'khprof-dump %s%s--help'.\n",
		current_command ? current_command->name : "", current_command ? " " : "");
	exit_failing();
}

void out_of_memory(void)
{
	complain("out of memory");
	exit_failing();
}

void exit_after_printing(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		exit(EXIT_SUCCESS);
	complain("cannot write to standard output: %s", strerror(errno));
	exit_failing();
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == 'h') {
		current_command->help();
		exit_after_printing();
	}
	if (option == ':')
		usage_error("option '%s' needs a value", argv[optind - 1]);
	if (option != '?')
		return option;

	for (; options->name; options++) {
		if (optopt == options->val)
			usage_error("option '--%s' takes no value", options->name);
	}
	if (optopt)
		usage_error("unknown option '-%c'", optopt);
	usage_error("unknown option '%s'", argv[optind - 1]);
}

uint64_t parse_positive(const char *option, const char *text, uint64_t limit)
{
	/* A number that overflows comes back as the largest, which is past any limit. */
	const uint64_t number = text[strspn(text, "0123456789")] ? 0 : strtoull(text, NULL, 10);

	if (!number || number > limit)
		usage_error("%s must be a whole number from 1 to %" PRIu64 ", not '%s'", option,
			    limit, text);
	return number;
}

uint64_t parse_time(const char *option, const char *text)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },   { "ms", 0.001 }, { "s", 1 },
		      { "m", 60 }, { "h", 3600 },   { "d", 86400 } };
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	const double number = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && end == unit && end != text; i++) {
		const double seconds = number * units[i].seconds;

		if (strcmp(units[i].name, unit))
			continue;
		if (seconds < 0.01 || seconds > 3650 * 86400.0)
			usage_error("%s must be from 10ms to 3650d, not '%s'", option, text);
		return (uint64_t)llround(seconds * 1e6) * 1000;
	}
	usage_error("%s must be a time such as 500ms, 2.5s, 10m, 1h or 7d, not '%s'", option, text);
}

uint32_t parse_detail_level(const char *name)
{
	const int detail = name_index(detail_names, name);

	if (detail < 0)
		usage_error("unknown detail level '%s': use basic or io", name);
	return detail;
}
