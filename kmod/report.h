/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a run's private state into the reports of khprof_uapi.h, as the reader sees ids. */
#ifndef KHPROF_REPORT_H
#define KHPROF_REPORT_H

#include "khprof_uapi.h"

struct khprof_reader;
struct khprof_run;

void khprof_report_summary(struct khprof_run *run, const struct khprof_reader *reader,
			   struct khprof_report *report);
bool khprof_report_task(struct khprof_run *run, const struct khprof_reader *reader,
			unsigned int *cursor, struct khprof_task_report *row);
int khprof_report(struct khprof_run *run, struct khprof_report *report);
int khprof_profile_begin(struct khprof_run *run, u32 run_flag, struct khprof_profile *profile);

#endif /* KHPROF_REPORT_H */
