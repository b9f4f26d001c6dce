/* SPDX-License-Identifier: MIT */
/*
 * A process's resource usage survives exec, so in userspace mode a command would be charged for
 * what the wrapper's child did before it. This exec notes that usage, for the wrapper to subtract,
 * and resets the peak of resident memory.
 */
#ifndef KHPROF_OBSERVE_CLEAN_EXEC_H
#define KHPROF_OBSERVE_CLEAN_EXEC_H

#include "observe/process_status.h"
#include "backend/userspace.h"

/* What the process had used by the time of its exec. Keep it in memory that the parent shares. */
struct khprof_before_exec {
	struct rusage figures;
	struct khprof_kernel io;
	struct khprof_delay delay;
};

/* Returns only if it fails, as execv() does. */
void khprof_clean_exec(const char *path, char *const *argv, struct khprof_before_exec *before_exec);

struct khprof_kernel khprof_before_exec_usage(const struct khprof_before_exec *before_exec);
/* Whether a peak that wait4() gave may date from before the exec, and so not be the program's. */
bool khprof_before_exec_masks(const struct khprof_before_exec *before_exec, uint64_t peak_bytes);

#endif /* KHPROF_OBSERVE_CLEAN_EXEC_H */
