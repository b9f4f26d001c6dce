/* SPDX-License-Identifier: MIT */
/* The address spaces of the processes in a run. */
#ifndef DUMP_STACKS_PROCESSES_H
#define DUMP_STACKS_PROCESSES_H

#include "stacks/address_space.h"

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
void processes_fork(struct processes *processes, pid_t parent_pid, pid_t child_pid);
void processes_forget(struct processes *processes, pid_t pid);

/* Looks in procfs for code at @address, since perf does not tell of mremap(). True if it found any. */
bool processes_discover(struct processes *processes, pid_t pid, uint64_t address);

/* An unknown process has an empty one. */
const struct address_space *processes_find(const struct processes *processes, pid_t pid);
/* Forgets those that were already gone at the last call, whose exits must have been missed. */
void processes_sweep(struct processes *processes);

#endif /* DUMP_STACKS_PROCESSES_H */
