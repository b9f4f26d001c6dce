/* SPDX-License-Identifier: GPL-2.0 */
/* Charges what happens to a task to its CPU, stage and job. account.c says what callers hold. */
#ifndef KHPROF_ACCOUNT_H
#define KHPROF_ACCOUNT_H

#include "khprof_uapi.h"
#include "task.h"

void khprof_account_begin(struct khprof_task *t, struct task_struct *task, u8 doing);
void khprof_account_found_waiting(struct khprof_task *t);
void khprof_account_switch_out(struct khprof_task *t, bool preempted, bool to_idle);
void khprof_account_switch_in(struct khprof_task *t, u64 left_ns);
void khprof_account_own_fault(void);
void khprof_account_fault(struct khprof_task *t, enum khprof_field field, bool user);
void khprof_account_syscall(struct khprof_task *t);
void khprof_account_flush(struct khprof_task *t, bool interrupted);
void khprof_account_close_word(struct khprof_task *t);

#endif /* KHPROF_ACCOUNT_H */
