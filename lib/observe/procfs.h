/* SPDX-License-Identifier: MIT */
/* Reading and parsing the files that procfs has for another process. */
#ifndef KHPROF_OBSERVE_PROCFS_H
#define KHPROF_OBSERVE_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads /proc/@pid/@file as terminated text. False if the file is empty or cannot be read. */
bool khprof_procfs_read(pid_t pid, const char *file, char *text, size_t size);

/* Calls @visit for each of the process's threads, in the order in which they were created. */
void khprof_procfs_each_thread(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg);

/* The numeric fields of a stat file, as proc(5) numbers them. */
enum {
	KHPROF_STAT_PARENT = 4,
	KHPROF_STAT_FLAGS = 9,
	KHPROF_STAT_MINOR_FAULTS,
	KHPROF_STAT_CHILDREN_MINOR_FAULTS,
	KHPROF_STAT_MAJOR_FAULTS,
	KHPROF_STAT_CHILDREN_MAJOR_FAULTS,
	KHPROF_STAT_USER_TICKS,
	KHPROF_STAT_SYSTEM_TICKS,
	KHPROF_STAT_CHILDREN_USER_TICKS,
	KHPROF_STAT_CHILDREN_SYSTEM_TICKS,
	KHPROF_STAT_THREADS = 20,
	KHPROF_STAT_START_TICKS = 22,
	KHPROF_STAT_IGNORED_SIGNALS = 33,
	KHPROF_STAT_FIELDS
};

struct khprof_procfs_stat {
	char name[16]; /* padded with zeros */
	char state; /* R, S, D, Z and so on */
	uint64_t field[KHPROF_STAT_FIELDS];
};

/* Reads the stat file of thread @tid, or of the whole process if @tid is 0. */
bool khprof_procfs_read_stat(pid_t pid, pid_t tid, struct khprof_procfs_stat *stat);
/* A figure of a stat file that is in clock ticks, in nanoseconds. */
uint64_t khprof_procfs_ticks_ns(uint64_t ticks);
/* How long ago the thread was born, to within a clock tick. */
uint64_t khprof_procfs_age_ns(const struct khprof_procfs_stat *stat);

#endif /* KHPROF_OBSERVE_PROCFS_H */
