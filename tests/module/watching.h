/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of watch share. */
#ifndef KHPROF_TESTS_WATCHING_H
#define KHPROF_TESTS_WATCHING_H

#include "live.h"

#define RUNS "out/*-run.json"

static inline bool is_written(uint64_t id)
{
	return count_files(text_of("out/*-" ID "-run.json", id));
}

static inline json_object *written_run(uint64_t id)
{
	AWAIT(is_written(id));
	return record_read(files_like(text_of("out/*-" ID "-run.json", id)).gl_pathv[0]);
}

/* Starts watch, and returns once it has subscribed, which a first run's record shows. */
static inline void watch_directory(struct command *watch, const char *options)
{
	const uint64_t first = run_briefly();

	command_start(watch, "exec khprof-dump watch --dir out %s", options);
	AWAIT(is_written(first));
}

static inline void freeze(const struct command *watch)
{
	int status;

	REQUIRE_EQ(0, kill(watch->pid, SIGSTOP));
	REQUIRE_EQ(watch->pid, waitpid(watch->pid, &status, WUNTRACED));
}

static inline void thaw(const struct command *watch)
{
	REQUIRE_EQ(0, kill(watch->pid, SIGCONT));
}

/* The value of a series in the file "k.prom", or -1 while it has none. */
static inline long series_value(const char *series)
{
	const char *line = text_of("\nkhprof_%s ", series);
	const char *found = access("k.prom", F_OK) ? NULL : strstr(file_read("k.prom", NULL), line);

	return found ? strtol(found + strlen(line), NULL, 10) : -1;
}

#endif /* KHPROF_TESTS_WATCHING_H */
