/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The command lines of a run with KHPROF_RUN_COMMANDS, one for each row of its table of processes.
 * In any other run, the functions that take a run do nothing.
 */
#ifndef KHPROF_COMMANDS_H
#define KHPROF_COMMANDS_H

#include <linux/types.h>

struct khprof_commands;
struct khprof_profile;
struct khprof_run;

size_t khprof_commands_cost(void);
struct khprof_commands *khprof_commands_create(void);
void khprof_commands_free(struct khprof_commands *commands);
bool khprof_commands_grow(struct khprof_run *run, unsigned int chunk);
void khprof_commands_fork(struct khprof_run *run, unsigned int index, u64 number,
			  unsigned int parent_index);
void khprof_commands_exec(struct khprof_run *run, unsigned int index, u64 number);
int khprof_commands_report(struct khprof_run *run, const struct khprof_commands *commands,
			   struct khprof_profile *profile);

#endif /* KHPROF_COMMANDS_H */
