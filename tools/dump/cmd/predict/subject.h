/* SPDX-License-Identifier: MIT */
/* A *subject* is what predict makes its trials on: a command that is run again, or a live run. */
#ifndef DUMP_CMD_PREDICT_SUBJECT_H
#define DUMP_CMD_PREDICT_SUBJECT_H

#include "lib/observe/experiment.h"
#include "predict/study.h"

struct subject {
	const char *unit; /* what a trial is called in messages */
	const char *progress; /* see struct prediction */
	uint64_t time_ns; /* how long all trials together may take, or 0 for any time */
	int status; /* to exit with once all trials are made */
	/*
	 * Makes a trial, of which @left are still to be made, this one included. Unless @record is
	 * NULL it gets the trial's record. Returns 0, or complains and returns the status to stop with.
	 */
	int (*try)(struct subject *subject, const struct khprof_experiment_plan *plan, size_t left,
		   struct trial *trial, struct record **record);
	void (*close)(struct subject *subject);
};

/* These two complain and return NULL on failure. @progress may be NULL, for the run's jobs. */
struct subject *subject_of_command(char **argv);
struct subject *subject_of_run(uint64_t id, const char *progress, uint64_t time_ns);

#define OLD_LIBRARY_MESSAGE \
	"the program has a libkhprof from before predict, so it cannot be paused: link it again"

#endif /* DUMP_CMD_PREDICT_SUBJECT_H */
