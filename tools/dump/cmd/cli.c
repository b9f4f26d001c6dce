// SPDX-License-Identifier: MIT
#include "cmd/cli.h"

#include "model/record.h"

static const struct command *current_command;

int command_run(const struct command *command, int argc, char **argv)
{
	current_command = command;
	errors_set_command(command->name, command->failure_status);
	return command->run(argc, argv);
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

uint32_t parse_detail_level(const char *name)
{
	const int detail = name_index(detail_names, name);

	if (detail < 0)
		usage_error("unknown detail level '%s': use basic or io", name);
	return detail;
}
