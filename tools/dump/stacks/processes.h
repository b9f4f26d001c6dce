/* SPDX-License-Identifier: MIT */
/* The address spaces of the processes in a run. */
#ifndef DUMP_STACKS_PROCESSES_H
#define DUMP_STACKS_PROCESSES_H

#include "address_space.h"

struct processes {
	htab_t by_pid;
	struct module_set modules;
};

void processes_init(struct processes *processes);
/* After all other references to their modules are gone. */
void processes_clear(struct processes *processes);

/* These do what stacks.h says of the stack table's. */
void processes_map(struct processes *processes, pid_t pid, const struct mapping *mapping);
void processes_adopt(struct processes *processes, pid_t pid);
void processes_fork(struct processes *processes, pid_t parent, pid_t child);
void processes_forget(struct processes *processes, pid_t pid);

/* An unknown process has an empty one. */
const struct address_space *processes_find(const struct processes *processes, pid_t pid);
/* Forgets those that were already gone at the last call, whose exits must have been missed. */
void processes_sweep(struct processes *processes);

#endif /* DUMP_STACKS_PROCESSES_H */
