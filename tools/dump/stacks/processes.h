/* SPDX-License-Identifier: MIT */
/* Keeps the address spaces of the processes in a run. */
#ifndef DUMP_STACKS_PROCESSES_H
#define DUMP_STACKS_PROCESSES_H

#include "stacks/address_space.h"

struct processes {
	htab_t by_pid;
	struct module_set modules;
};

void processes_init(struct processes *processes);
/* Call after all other references to the processes' modules are gone. */
void processes_clear(struct processes *processes);

/* These implement the stack_table_*() functions of the same names in stacks.h. */
void processes_map(struct processes *processes, pid_t pid, const struct mapping *mapping);
void processes_adopt(struct processes *processes, pid_t pid);
void processes_fork(struct processes *processes, pid_t parent_pid, pid_t child_pid);
void processes_forget(struct processes *processes, pid_t pid);

/*
 * Looks in procfs for code at @address, since perf does not report mremap(). True if any is found.
 */
bool processes_discover(struct processes *processes, pid_t pid, uint64_t address);

/* An unknown process has an empty address space. */
const struct address_space *processes_find(const struct processes *processes, pid_t pid);
/* Forgets the processes that were already gone at the last call, whose exits were missed. */
void processes_sweep(struct processes *processes);

#endif /* DUMP_STACKS_PROCESSES_H */
