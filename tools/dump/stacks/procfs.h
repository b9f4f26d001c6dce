/* SPDX-License-Identifier: MIT */
/* What procfs tells of a process, whichever of its threads are alive. */
#ifndef DUMP_STACKS_PROCFS_H
#define DUMP_STACKS_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PROC_PATH_ROOM 80

/* The id to use under /proc: a main thread that has exited has no maps, root or memory there. */
pid_t procfs_live_thread(pid_t pid);
/* Reads /proc/@pid/@name as text. */
bool procfs_read(pid_t pid, const char *name, char *text, size_t size);
/* The text of /proc/@pid/stat from the state on, in @text, or NULL. */
const char *procfs_stat(pid_t pid, char *text, size_t size);
bool procfs_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);

#endif /* DUMP_STACKS_PROCFS_H */
