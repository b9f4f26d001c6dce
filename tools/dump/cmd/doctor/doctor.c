// SPDX-License-Identifier: MIT
/* khprof-dump doctor: runs each check, and prints the verdicts and remedies. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/stock/stock.h"
#include "cmd/doctor/doctor.h"
#include "lib/base/files.h"
#include "formats/text/table.h"
#include "base/unicode.h"
#include "model/record.h"

#define EXIT_UNUSABLE 1
#define VERDICT_WIDTH 6
#define CHECK_WIDTH 13
#define TEXT_INDENT (VERDICT_WIDTH + CHECK_WIDTH)
#define LONGEST_TEXT 2048

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool failed;

static __attribute__((format(printf, 2, 0))) void print_wrapped(const char *head,
								const char *format, va_list args)
{
	char text[LONGEST_TEXT];
	const int length = snprintf(text, sizeof(text), "%s", head);

	vsnprintf(text + length, sizeof(text) - length, format, args);
	text_print_wrapped(stdout, text, length < TEXT_INDENT ? TEXT_INDENT : 0, TEXT_INDENT,
			   REPORT_WIDTH);
}

void diagnose(enum verdict verdict, const char *check, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "FAIL" };
	char head[TEXT_INDENT + 1];
	va_list args;

	failed |= verdict == VERDICT_FAIL;
	snprintf(head, sizeof(head), "%-*s%-*s", VERDICT_WIDTH, words[verdict], CHECK_WIDTH, check);
	va_start(args, format);
	print_wrapped(head, format, args);
	va_end(args);
}

void remedy(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_wrapped("Remedy: ", format, args);
	va_end(args);
}

void remedy_command(const char *format, ...)
{
	char text[LONGEST_TEXT];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("%*s", TEXT_INDENT + REPORT_INDENT, "");
	text_print(stdout, text);
	putchar('\n');
}

struct setting read_setting(const char *path)
{
	struct setting setting = { "" };

	if (khprof_read_text(path, setting.text, sizeof(setting.text)) < 0)
		setting.text[0] = '\0';
	setting.text[strcspn(setting.text, "\n")] = '\0';
	return setting;
}

static void check_source(void)
{
	struct cause next;
	const enum khprof_stock_source source = stock_best_source(&next);

	diagnose(VERDICT_NOTE, "source", "without the module, record uses %s; %s",
		 source_names[source], next.text);
}

static int run(int argc, char **argv)
{
	next_option(argc, argv, ":h", options);
	if (optind < argc)
		usage_error("doctor takes no arguments, but got '%s'", argv[optind]);

	check_module();
	check_access();
	check_io();
	check_rseq();
	check_clock();
	check_options();
	if (!failed) {
		check_attach();
		puts("\nYou can use the module.");
		exit_after_printing();
	}
	check_source();
	puts("\nYou cannot use the module. Until you can, runs are in userspace mode, attach and\n"
	     "predict will be refused, and the profiles locks and syscalls will be left out.");
	if (fflush(stdout) || ferror(stdout))
		exit_after_printing();
	return EXIT_UNUSABLE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what works on this machine, and how to mend what does not",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};
