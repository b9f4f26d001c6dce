/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the tables that only a run with a system-call or lock profile has. */
#ifndef KHPROF_PROFILES_H
#define KHPROF_PROFILES_H

#include <linux/kref.h>

#include "khprof_uapi.h"

#define KHPROF_RUN_PROFILES (KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES)

struct khprof_run;

/*
 * The run holds one reference until its clean-up, for the probes. The creator's descriptor holds
 * the other, since nobody else may read the tables. A table that the run's flags do not ask for
 * is NULL.
 */
struct khprof_profiles {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	struct khprof_syscalls *syscalls;
	struct khprof_futexes *futexes;
};

size_t khprof_profiles_cost(const struct khprof_layout *layout);
int khprof_profiles_create(struct khprof_run *run);
void khprof_profiles_put(struct khprof_profiles *profiles);

#endif /* KHPROF_PROFILES_H */
