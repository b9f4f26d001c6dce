/* SPDX-License-Identifier: GPL-2.0 */
/* Begins and ends experiments. trial.h has the state of one. */
#ifndef KHPROF_EXPERIMENTS_H
#define KHPROF_EXPERIMENTS_H

#include "khprof_uapi.h"
#include "run.h"

struct khprof_trial *khprof_experiment_begin(struct khprof_run *run,
					     const struct khprof_experiment *request);
struct khprof_outcome khprof_experiment_outcome(struct khprof_trial *trial);
void khprof_experiment_end(struct khprof_trial *trial);
void khprof_experiment_close(struct khprof_trial *trial);

#endif /* KHPROF_EXPERIMENTS_H */
