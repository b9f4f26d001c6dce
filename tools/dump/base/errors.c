// SPDX-License-Identifier: MIT
#include "base/errors.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

static const char *command_name;
static int failure_status = EXIT_TROUBLE;

void errors_set_command(const char *name, int status)
{
	command_name = name;
	failure_status = status;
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
	fprintf(stderr, "Try 'khprof-dump %s%s--help'.\n", command_name ? command_name : "",
		command_name ? " " : "");
	exit(failure_status);
}

void out_of_memory(void)
{
	complain("out of memory");
	exit(failure_status);
}

void exit_after_printing(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		exit(EXIT_SUCCESS);
	complain("cannot write to standard output: %s", strerror(errno));
	exit(failure_status);
}
