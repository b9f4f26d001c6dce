/* SPDX-License-Identifier: MIT */
/*
 * Refusing an output that would destroy something else that the command line names. Files are
 * told apart by identity, not by name. Each function complains if it returns false, and an
 * @output of "-" is standard output.
 */
#ifndef DUMP_CMD_OVERWRITE_H
#define DUMP_CMD_OVERWRITE_H

#include <stdbool.h>
#include <sys/types.h>

/* @input is a file, a directory whose files are read, or "-" for standard input. */
bool output_spares_input(const char *output, const char *input);

/* Refuses any program, and the files among the command's arguments and standard streams. */
bool output_spares_command(const char *output, char *const *argv);
/* Refuses any program, and the files that a running process has among its arguments or has open. */
bool output_spares_process(const char *output, pid_t pid);

#endif /* DUMP_CMD_OVERWRITE_H */
