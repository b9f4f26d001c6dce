/* SPDX-License-Identifier: MIT */
/* Reads the kernel's lists of CPUs, such as "0-3,8". */
#ifndef DUMP_CAPTURE_PERF_CPU_LISTS_H
#define DUMP_CAPTURE_PERF_CPU_LISTS_H

#include <stdbool.h>

#define CPU_LIST_ROOM 4096

/* Reads a list from /sys/devices/system/cpu, and returns @text. It is empty on failure. */
char *cpu_list_read(const char *name, char text[CPU_LIST_ROOM]);
/* The CPUs with the offline ones, since a task's events work on those once they are back. */
char *cpu_list_present(char text[CPU_LIST_ROOM]);
/* Moves past the list's next range. */
bool cpu_list_next(char **list, long *first, long *last);
bool cpu_list_has(char *list, int cpu);

#endif /* DUMP_CAPTURE_PERF_CPU_LISTS_H */
