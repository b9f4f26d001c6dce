/* SPDX-License-Identifier: GPL-2.0 */
/* The tables that only a profiled run has. See profiles.c, syscalls.c and futexes.c. */
#ifndef KHPROF_PROFILES_H
#define KHPROF_PROFILES_H

#include <linux/kref.h>

#include "khprof_uapi.h"

#define KHPROF_RUN_PROFILES (KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES)

struct khprof_run;
struct khprof_task;
struct pt_regs;

/*
 * The run holds a reference until its clean-up, for the probes. The creator's
 * descriptor holds the other, since nobody else may read them. A table that the
 * run's flags do not ask for is NULL.
 */
struct khprof_profiles {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	struct khprof_syscalls *syscalls;
	struct khprof_futexes *futexes;
};

/* profiles.c */
size_t khprof_profiles_cost(const struct khprof_layout *layout);
int khprof_profiles_create(struct khprof_run *run);
void khprof_profiles_put(struct khprof_profiles *profiles);
int khprof_profile_begin(struct khprof_run *run, u32 run_flag, struct khprof_profile *profile);

/* syscalls.c */
size_t khprof_syscalls_cost(const struct khprof_layout *layout);
struct khprof_syscalls *khprof_syscalls_create(const struct khprof_layout *layout);
void khprof_syscalls_begin(const struct khprof_task *t, bool newborn);
void khprof_syscalls_exec(struct khprof_run *run);
void khprof_syscalls_enter(const struct khprof_task *t, int number);
void khprof_syscalls_exit(const struct khprof_task *t, struct pt_regs *regs);
int khprof_syscalls_report(const struct khprof_syscalls *table, struct khprof_profile *profile);

/* futexes.c */
size_t khprof_futexes_cost(void);
struct khprof_futexes *khprof_futexes_create(void);
void khprof_futexes_note(struct khprof_task *t);
void khprof_futexes_log(const struct khprof_task *t, u32 flags);
int khprof_futexes_report(struct khprof_futexes *log, struct khprof_profile *profile);

#endif /* KHPROF_PROFILES_H */
