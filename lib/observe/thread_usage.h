/* SPDX-License-Identifier: MIT */
/* The kernel figures that procfs has for one thread of another process. */
#ifndef KHPROF_OBSERVE_THREAD_USAGE_H
#define KHPROF_OBSERVE_THREAD_USAGE_H

#include "khprof.h"
#include "observe/procfs.h"

/* @stat is the thread's. A figure whose file cannot be read stays as it is in @usage. */
void khprof_thread_usage_read(pid_t pid, pid_t tid, const struct khprof_procfs_stat *stat,
			      struct khprof_kernel *usage);
/* The same for the I/O figures of a process or a thread, whose io file is /proc/@pid/@file. */
bool khprof_io_usage_read(pid_t pid, const char *file, struct khprof_kernel *usage);

#endif /* KHPROF_OBSERVE_THREAD_USAGE_H */
