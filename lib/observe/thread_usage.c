// SPDX-License-Identifier: MIT
#include "observe/thread_usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/collect.h"

/* Room for a status file with the CPU masks of a large machine. */
#define TEXT_SIZE 8192

bool khprof_io_usage_read(pid_t pid, const char *file, struct khprof_kernel *usage)
{
	char text[512];

	if (!khprof_procfs_read(pid, file, text, sizeof(text)))
		return false;
	usage->read_chars = khprof_labelled(text, "rchar");
	usage->write_chars = khprof_labelled(text, "wchar");
	usage->read_syscalls = khprof_labelled(text, "syscr");
	usage->write_syscalls = khprof_labelled(text, "syscw");
	usage->read_bytes = khprof_labelled(text, "read_bytes");
	usage->write_bytes = khprof_labelled(text, "write_bytes");
	usage->cancelled_write_bytes = khprof_labelled(text, "cancelled_write_bytes");
	return true;
}

void khprof_thread_usage_read(pid_t pid, pid_t tid, const struct khprof_procfs_stat *stat,
			      struct khprof_kernel *usage)
{
	char file[48], text[TEXT_SIZE], *rest;

	usage->minor_faults = stat->field[KHPROF_STAT_MINOR_FAULTS];
	usage->major_faults = stat->field[KHPROF_STAT_MAJOR_FAULTS];
	usage->user_ns = khprof_procfs_ticks_ns(stat->field[KHPROF_STAT_USER_TICKS]);
	usage->system_ns = khprof_procfs_ticks_ns(stat->field[KHPROF_STAT_SYSTEM_TICKS]);
	snprintf(file, sizeof(file), "task/%d/schedstat", (int)tid);
	/* It is "0 0 0" where the kernel does not keep these figures. */
	if (khprof_procfs_read(pid, file, text, sizeof(text)) && strcmp(text, "0 0 0\n") != 0) {
		usage->cpu_ns = strtoull(text, &rest, 10);
		usage->runqueue_ns = strtoull(rest, NULL, 10);
	}
	snprintf(file, sizeof(file), "task/%d/status", (int)tid);
	if (khprof_procfs_read(pid, file, text, sizeof(text))) {
		usage->voluntary_switches = khprof_labelled(text, "voluntary_ctxt_switches");
		usage->involuntary_switches = khprof_labelled(text, "nonvoluntary_ctxt_switches");
	}
	snprintf(file, sizeof(file), "task/%d/io", (int)tid);
	khprof_io_usage_read(pid, file, usage);
}
