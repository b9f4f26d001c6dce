/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a run: it is created, started, ended and cleaned up. */
#ifndef KHPROF_LIFECYCLE_H
#define KHPROF_LIFECYCLE_H

#include "khprof_uapi.h"

struct khprof_run;
struct task_struct;

struct khprof_run *khprof_run_create(const struct khprof_create *request);
int khprof_run_start(struct khprof_run *run, struct task_struct *process, bool wrapped,
		     bool attached);
int khprof_run_transition(struct khprof_run *run, u32 state);
int khprof_run_finish(struct khprof_run *run, u32 status);
int khprof_run_detach(struct khprof_run *run);
int khprof_run_exit(struct khprof_run *run, int code);

#endif /* KHPROF_LIFECYCLE_H */
