/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the tables that only a run which asks for them has, and only its creator may read. */
#ifndef KHPROF_PROFILES_H
#define KHPROF_PROFILES_H

#include <linux/kref.h>

#include "khprof_uapi.h"

#define KHPROF_RUN_TARGETS (KHPROF_RUN_FILES | KHPROF_RUN_PEERS)
#define KHPROF_RUN_PROFILES \
	(KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES | KHPROF_RUN_COMMANDS | KHPROF_RUN_TARGETS)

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
	struct khprof_commands *commands;
	struct khprof_targets *targets;
};

size_t khprof_profiles_cost(const struct khprof_layout *layout);
int khprof_profiles_create(struct khprof_run *run);
void khprof_profiles_put(struct khprof_profiles *profiles);

#endif /* KHPROF_PROFILES_H */
