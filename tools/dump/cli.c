// SPDX-License-Identifier: MIT
#include "cli.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	fputs("khprof-dump: ", stderr);
	text_print(stderr, message);
	fputc('\n', stderr);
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
