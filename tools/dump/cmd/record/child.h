/* SPDX-License-Identifier: MIT */
/* Runs a command as a run, in a child process that can hardly tell it from being run directly. */
#ifndef DUMP_CMD_RECORD_CHILD_H
#define DUMP_CMD_RECORD_CHILD_H

#include <limits.h>
#include <stdbool.h>

#include "capture/profiler.h"
#include "lib/observe/experiment.h"
#include "model/record.h"

/* These exit statuses mean the same as those of env(1) and timeout(1). */
#define EXIT_WRAPPER_FAILED 125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

struct outcome {
	int status; /* as a shell would give it */
	bool executed; /* if not, the cause has been reported */
	struct khprof_experiment_result result; /* if the run was an experiment */
};

/*
 * Notes the signal mask and dispositions that a command should inherit, and then makes a closed
 * pipe or a file size limit an error instead of a signal. Call it before anything changes those.
 */
void signals_init(void);

/* Gives the file that execvp() would try to run. */
bool find_program(const char *name, char path[PATH_MAX]);

/*
 * Runs a command to its end, passing signals on. Complains and returns NULL if that made no run.
 * The signals that are passed on stay blocked until signals_release(), so that one arriving late
 * cannot cost the record. With an @experiment, all of the run is one.
 */
struct record *child_record(const struct khprof_options *options,
			    const struct profile_options *profiles, char **argv,
			    const struct khprof_experiment_plan *experiment,
			    struct outcome *outcome);
void signals_release(void);

/* The signal, such as Ctrl-C's, that has asked to stop since the first command began, or 0. */
int signals_interruption(void);

#endif /* DUMP_CMD_RECORD_CHILD_H */
