/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names that notes refer to by number. An *actor* is the name of a process together with the
 * name of one of its threads. Entries stay where they are, so they can be read without a lock.
 */
#ifndef KHPROF_NAMES_H
#define KHPROF_NAMES_H

#include "khprof_uapi.h"

#define KHPROF_ACTORS 512
#define KHPROF_FILESYSTEMS 16

struct file_system_type;
struct khprof_run;

/**
 * struct khprof_names - a run's names. Entry 0 of each table is empty, and takes what does not fit.
 * @actor_count: under the run's lock
 * @has_forgotten_wrapper: under the run's lock
 * @actors: the names of each actor
 * @programs: for each actor, the first actor that has the same program
 * @filesystem_types: each is set once, by compare-and-swap, and only ever compared
 * @filesystems: the name of each type
 */
struct khprof_names {
	unsigned int actor_count;
	bool has_forgotten_wrapper;
	struct khprof_actor actors[KHPROF_ACTORS];
	u16 programs[KHPROF_ACTORS];
	const struct file_system_type *filesystem_types[KHPROF_FILESYSTEMS];
	char filesystems[KHPROF_FILESYSTEMS][sizeof_field(struct khprof_awaited, filesystem)];
};

int khprof_names_create(struct khprof_run *run);
u16 khprof_names_actor(struct khprof_names *names, const char *program, const char *thread);
void khprof_names_forget_wrapper(struct khprof_names *names, const char *program);
unsigned int khprof_names_filesystem(struct khprof_names *names,
				     const struct file_system_type *type);
struct khprof_awaited khprof_names_awaited(const struct khprof_names *names, u64 note);

#endif /* KHPROF_NAMES_H */
