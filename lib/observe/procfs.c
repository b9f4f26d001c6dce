// SPDX-License-Identifier: MIT
#include "observe/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

bool khprof_procfs_read(pid_t pid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, file);
	return khprof_read_text(path, text, size) > 0;
}

struct thread_visitor {
	void (*visit)(pid_t tid, void *arg);
	void *arg;
};

static void visit_entry(const char *name, void *arg)
{
	const struct thread_visitor *visitor = arg;
	const pid_t tid = (pid_t)strtol(name, NULL, 10);

	if (tid)
		visitor->visit(tid, visitor->arg);
}

void khprof_procfs_each_thread(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", (int)pid);
	khprof_each_entry(path, visit_entry, &(struct thread_visitor){ visit, arg });
}

/* The file is "PID (NAME) STATE NUMBER...". The name can hold spaces and parentheses. */
bool khprof_procfs_read_stat(pid_t pid, pid_t tid, struct khprof_procfs_stat *stat)
{
	char file[32] = "stat", text[1024], *name, *rest;
	int i;

	if (tid)
		snprintf(file, sizeof(file), "task/%d/stat", (int)tid);
	name = khprof_procfs_read(pid, file, text, sizeof(text)) ? strchr(text, '(') : NULL;
	rest = name ? strrchr(name, ')') : NULL;
	if (!rest || strlen(rest) < strlen(") Z "))
		return false;
	*stat = (struct khprof_procfs_stat){ .state = rest[2] };
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(rest - name - 1), name + 1);
	rest += strlen(") Z");
	for (i = KHPROF_STAT_PARENT; i < KHPROF_STAT_FIELDS; i++)
		stat->field[i] = strtoull(rest, &rest, 10);
	return true;
}

uint64_t khprof_procfs_ticks_ns(uint64_t ticks)
{
	return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t khprof_procfs_age_ns(const struct khprof_procfs_stat *stat)
{
	const uint64_t born_ns = khprof_procfs_ticks_ns(stat->field[KHPROF_STAT_START_TICKS]);
	const uint64_t now_ns = khprof_clock_ns(CLOCK_BOOTTIME);

	return now_ns > born_ns ? now_ns - born_ns : 0;
}
