/* SPDX-License-Identifier: GPL-2.0 */
/* Measures a process's memory and threads, as /proc/PID/status would give them. */
#ifndef KHPROF_PROCESS_H
#define KHPROF_PROCESS_H

#include <linux/types.h>

struct khprof_run;
struct pid;

/* A process at one moment. If @threads is 0, nothing is known of the process. */
struct khprof_process {
	u64 virtual_pages;
	u32 resident_pages;
	u32 peak_pages;
	u32 swap_pages;
	u32 threads;
};

extern const struct khprof_process khprof_process_unknown;

struct khprof_process khprof_process_measure(const struct khprof_run *run, struct pid *pid);

#endif /* KHPROF_PROCESS_H */
