/* SPDX-License-Identifier: MIT */
/* record --repeat: records a command many times, or two by turns, into directories for compare. */
#ifndef DUMP_CMD_RECORD_REPEAT_H
#define DUMP_CMD_RECORD_REPEAT_H

#include "cmd/cli.h"
#include "khprof.h"
#include "capture/profiler.h"

#define MAX_REPEATS 9999
#define MAX_COMMANDS 2
#define MAX_RULES 64

struct repeat_plan {
	size_t repeats; /* 0 for a single run; with auto, the limit */
	bool automatic;
	size_t max_repeats; /* --max-repeats, or 0 if it was not given */
	const char *rules[MAX_RULES]; /* the gates of --repeat auto */
	size_t rule_count;
	bool gates_given; /* by --fail-above; the gates then decide the exit status */
	size_t warmups;
	size_t count; /* of directories, and of commands */
	const char *directories[MAX_COMMANDS];
	char **commands[MAX_COMMANDS];
};

/* These values are above those of record's other options. */
enum {
	OPTION_REPEATS = 2048,
	OPTION_WARMUPS,
	OPTION_MAX_REPEATS,
	OPTION_GATE
};

/* clang-format off */
#define REPEAT_OPTIONS                                                         \
	{ "repeat", required_argument, NULL, OPTION_REPEATS },                 \
	{ "max-repeats", required_argument, NULL, OPTION_MAX_REPEATS },        \
	{ "fail-above", required_argument, NULL, OPTION_GATE },                \
	{ "warmup", required_argument, NULL, OPTION_WARMUPS }
/* clang-format on */

/* Returns whether @option is one of REPEAT_OPTIONS. A bad value in optarg is a usage error. */
bool repeat_options_take(struct repeat_plan *plan, int option);
/* Call it for each -o. */
void repeat_options_add_output(struct repeat_plan *plan, const char *path);
/* Call it after the last option, with or without --repeat. It splits @command at "--versus". */
void repeat_options_finish(struct repeat_plan *plan, char **command);

/* Returns the exit status. */
int repeat_run(const struct repeat_plan *plan, const struct khprof_options *options,
	       const struct profile_options *profiles);

#endif /* DUMP_CMD_RECORD_REPEAT_H */
