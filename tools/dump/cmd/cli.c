// SPDX-License-Identifier: MIT
#include "cmd/cli.h"

#include <stdio.h>
#include <string.h>

#include "model/record.h"

__asm__(".pushsection .rodata\n"
	"help_text: .incbin \"tools/dump/cmd/help.txt\"\n"
	".byte 0\n"
	".popsection");
extern const char help_text[] __attribute__((visibility("hidden")));

static const struct command *current_command;

int command_run(const struct command *command, int argc, char **argv)
{
	current_command = command;
	errors_set_command(command->name, command->failure_status);
	return command->run(argc, argv);
}

/* Returns the part's first line, and sets *@end to just past its last line that is not empty. */
static const char *find_help(const char *name, size_t length, const char **end)
{
	char heading[32];
	const char *start;

	snprintf(heading, sizeof(heading), "\n[%.*s]\n", (int)length, name);
	start = strstr(help_text, heading) + strlen(heading);
	*end = strstr(start, "\n[") ?: strchr(start, '\0');
	return start;
}

void print_help(const char *name)
{
	const char *end, *line = find_help(name, strlen(name), &end);

	while (line < end) {
		const char *next = strchr(line, '\n') + 1, *text = line, *text_end = next;

		if (*line == '+')
			text = find_help(line + 1, next - line - 2, &text_end);
		fwrite(text, 1, text_end - text, stdout);
		line = next;
	}
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == 'h') {
		print_help(current_command->name);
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

uint32_t parse_detail_level(const char *name)
{
	const int detail = name_index(detail_names, name);

	if (detail < 0)
		usage_error("unknown detail level '%s': use basic or io", name);
	return detail;
}
