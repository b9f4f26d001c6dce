/* SPDX-License-Identifier: GPL-2.0 */
/* Who waited for whom: the counts of waits by stage and waker, and the ring of switches. */
#ifndef KHPROF_WAITS_H
#define KHPROF_WAITS_H

#include "khprof_uapi.h"

struct khprof_cpu_counts;
struct khprof_run;
struct khprof_task;

void khprof_timer_enter(void);
void khprof_timer_exit(void);
void khprof_timers_forget(void);
void khprof_waits_classify(struct khprof_task *t);
void khprof_waits_note_waker(struct khprof_task *t);
void khprof_waits_count(struct khprof_task *t, bool woken);
void khprof_waits_log(const struct khprof_task *t, u32 flags);
unsigned int khprof_waits_describe(const struct khprof_run *run,
				   const struct khprof_cpu_counts *sum,
				   struct khprof_wait_report *rows);

#endif /* KHPROF_WAITS_H */
