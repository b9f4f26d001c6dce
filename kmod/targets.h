/* SPDX-License-Identifier: GPL-2.0 */
/* Names the files and peers that system calls slept on, in a run with a KHPROF_RUN_TARGETS flag. */
#ifndef KHPROF_TARGETS_H
#define KHPROF_TARGETS_H

#include <linux/types.h>

struct khprof_layout;
struct khprof_profile;
struct khprof_targets;
struct khprof_task;
struct pt_regs;

size_t khprof_targets_cost(const struct khprof_layout *layout);
struct khprof_targets *khprof_targets_create(const struct khprof_layout *layout);
void khprof_targets_begin(const struct khprof_task *t);
void khprof_targets_on_entry(void *data, struct pt_regs *regs, long number);
void khprof_targets_on_exit(void *data, struct pt_regs *regs, long result);
int khprof_targets_report(struct khprof_targets *targets, struct khprof_profile *profile);

#endif /* KHPROF_TARGETS_H */
