/* SPDX-License-Identifier: GPL-2.0 */
/* The lock profile, which is a log of sleeps on futexes, and telling which futexes are locks. */
#ifndef KHPROF_FUTEXES_H
#define KHPROF_FUTEXES_H

#include "khprof_uapi.h"

struct khprof_futexes;
struct khprof_task;
struct pt_regs;

size_t khprof_futexes_cost(void);
struct khprof_futexes *khprof_futexes_create(void);
bool khprof_is_lock_futex(const unsigned long *argument, struct pt_regs *regs);
void khprof_futexes_note(struct khprof_task *t);
void khprof_futexes_log(const struct khprof_task *t, u32 flags);
int khprof_futexes_report(struct khprof_futexes *log, struct khprof_profile *profile);

#endif /* KHPROF_FUTEXES_H */
