/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of list, watch, attach and netlink share. */
#ifndef KHPROF_TESTS_LIVE_H
#define KHPROF_TESTS_LIVE_H

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>

#include "../dump/sample.h"
#include "device.h"

#define ID "%012" PRIx64

/*
 * Polls for what another process brings about without telling. The test's time-out ends the wait.
 */
#define AWAIT(condition)               \
	do {                           \
		while (!(condition))   \
			usleep(20000); \
	} while (0)

/* A string that lasts as long as the test. */
static inline PRINTF_LIKE(1) char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	REQUIRE(vasprintf(&text, format, args) >= 0);
	va_end(args);
	return text;
}

/* Begins a test with a module that has no runs, and in a scratch directory. */
static inline void begin_afresh(const char *parameters)
{
	output_of(text_of("reload-module %s", parameters));
	use_new_scope();
	enter_scratch_directory();
}

/* Runs @line and parses its JSON. Unlike record_parse(), it keeps no copy for the schema check. */
static inline json_object *json_from(const char *line)
{
	json_object *document = json_tokener_parse(output_of(line));

	REQUIRE(document);
	return document;
}

/* What a command that is still going has put on stderr. */
static inline const char *errors_so_far(const struct command *command)
{
	return setting_read("/proc/self/fd/%d", command->errors);
}

static inline size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

/* The files that match @pattern, in the order of their names. */
static inline glob_t files_like(const char *pattern)
{
	glob_t found = { 0 };
	const int result = glob(pattern, 0, NULL, &found);

	REQUIRE(!result || result == GLOB_NOMATCH);
	return found;
}

static inline size_t count_files(const char *pattern)
{
	glob_t found = files_like(pattern);
	const size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

/* Sends @signal to the command, waits for it, and returns its status. */
static inline int command_stop(struct command *command, int signal)
{
	REQUIRE_EQ(0, kill(command->pid, signal));
	return command_wait(command);
}

/* A thread that stops at the gate @gate. */
static inline void *park(void *gate)
{
	gate_stop(gate);
	return NULL;
}

#endif /* KHPROF_TESTS_LIVE_H */
