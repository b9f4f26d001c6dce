/* SPDX-License-Identifier: GPL-2.0 */
/* The system-call profile: counts and latencies by number, ABI and stage. */
#ifndef KHPROF_SYSCALLS_H
#define KHPROF_SYSCALLS_H

#include "khprof_uapi.h"

struct khprof_run;
struct khprof_syscalls;
struct khprof_task;
struct pt_regs;

size_t khprof_syscalls_cost(const struct khprof_layout *layout);
struct khprof_syscalls *khprof_syscalls_create(const struct khprof_layout *layout);
void khprof_syscalls_begin(const struct khprof_task *t, bool newborn);
void khprof_syscalls_exec(struct khprof_run *run);
void khprof_syscalls_enter(const struct khprof_task *t, int number);
void khprof_syscalls_exit(const struct khprof_task *t, struct pt_regs *regs);
int khprof_syscalls_report(const struct khprof_syscalls *table, struct khprof_profile *profile);

#endif /* KHPROF_SYSCALLS_H */
