/* SPDX-License-Identifier: MIT */
/* Recording a command many times, or two by turns, into directories for compare. */
#ifndef DUMP_REPEAT_H
#define DUMP_REPEAT_H

#include "khprof.h"
#include "profile/profiler.h"

#define MAX_REPEATS 9999
#define MAX_COMMANDS 2

struct repeat_plan {
	size_t repeats;
	size_t warmups;
	size_t count; /* of directories, and of commands */
	const char *directories[MAX_COMMANDS];
	char **commands[MAX_COMMANDS];
};

/* Returns the exit status. */
int repeat_run(const struct repeat_plan *plan, const struct khprof_options *options,
	       const struct profile_options *profiles);

#endif /* DUMP_REPEAT_H */
