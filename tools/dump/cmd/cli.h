/* SPDX-License-Identifier: MIT */
/* What khprof-dump's commands share: their interface to main(), their help and option parsing. */
#ifndef DUMP_CMD_CLI_H
#define DUMP_CMD_CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/errors.h"
#include "base/option_values.h"

struct command {
	const char *name; /* also names its part of help.txt */
	const char *summary; /* its line in the list of commands */
	/* The exit status for an error of khprof-dump's own. */
	int failure_status;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command show_command;
extern const struct command record_command;
extern const struct command compare_command;
extern const struct command predict_command;
extern const struct command attach_command;
extern const struct command list_command;
extern const struct command discard_command;
extern const struct command top_command;
extern const struct command watch_command;
extern const struct command doctor_command;

int command_run(const struct command *command, int argc, char **argv);

/* Prints the part of help.txt that is called @name, with the parts that it refers to. */
void print_help(const char *name);

/*
 * Like getopt_long(), but it reports a usage error, or prints the help for 'h', and then exits.
 * @letters begins with ":" or "+:".
 */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

uint32_t parse_detail_level(const char *name);

#endif /* DUMP_CMD_CLI_H */
