/* SPDX-License-Identifier: MIT */
/* Reaches a process's memory and files through procfs, even after its main thread has exited. */
#ifndef DUMP_STACKS_PROCFS_H
#define DUMP_STACKS_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PROC_PATH_ROOM 80

/* The id to use under /proc: a main thread that has exited has no maps, root or memory there. */
pid_t procfs_live_thread(pid_t pid);
bool procfs_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);

#endif /* DUMP_STACKS_PROCFS_H */
