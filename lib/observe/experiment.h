/* SPDX-License-Identifier: MIT */
/* Makes experiments on an observed run. khprof_uapi.h explains them. Errors are returned as -errno. */
#ifndef KHPROF_OBSERVE_EXPERIMENT_H
#define KHPROF_OBSERVE_EXPERIMENT_H

#include "khprof_uapi.h"
#include "observe/observer.h"

struct khprof_experiment_plan {
	int percent; /* with 0, the three names do not matter */
	const char *stage; /* NULL outside any span */
	const char *const *path; /* if @depth is not 0, only this path of the stage is chosen */
	size_t depth;
	const char *program; /* this and the thread are NULL for any */
	const char *thread;
	uint64_t limit_ns; /* 0 for none */
	const char *const *spinning; /* stages, of which NULL stands for outside any span */
	size_t spinning_count;
};

/* All figures but the outcome's count from the run's start. */
struct khprof_experiment_result {
	struct khprof_outcome outcome;
	uint64_t jobs; /* that began and ended within one experiment */
	uint64_t job_ns; /* their length in virtual time */
	bool has_old_library; /* some threads could take no part */
};

/* The run must be mapped. */
bool khprof_observer_allows_experiments(const struct khprof_observer *observer);

/*
 * In a run that the observer has made and that has not started, the stages need not be defined yet.
 * Errors: those of struct khprof_experiment, and ENOENT for a stage that the run does not have.
 */
int khprof_observer_experiment(struct khprof_observer *observer,
			       const struct khprof_experiment_plan *plan);
/* With @end, this also ends the experiment. Closing the observer does that too. */
int khprof_observer_outcome(struct khprof_observer *observer, bool end,
			    struct khprof_experiment_result *result);

/* Reads a counter, or with a NULL @name how many jobs have ended. False if there is no such counter. */
bool khprof_observer_progress(const struct khprof_observer *observer, const char *name,
			      uint64_t *value);

#endif /* KHPROF_OBSERVE_EXPERIMENT_H */
