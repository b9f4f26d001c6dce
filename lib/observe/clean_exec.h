/* SPDX-License-Identifier: MIT */
/* An exec that keeps the caller's past out of the program's figures, which inherit it. */
#ifndef KHPROF_OBSERVE_CLEAN_EXEC_H
#define KHPROF_OBSERVE_CLEAN_EXEC_H

#include "observe/process_status.h"
#include "backend/userspace.h"

/* What the process had used by its exec. It belongs in memory that the parent shares. */
struct khprof_before_exec {
	struct rusage figures;
	struct khprof_kernel io;
	struct khprof_delay delay;
};

/* Returns only if it fails, as execv() does. */
void khprof_clean_exec(const char *path, char *const *argv, struct khprof_before_exec *before_exec);

struct khprof_kernel khprof_before_exec_usage(const struct khprof_before_exec *before_exec);
/* Whether a peak that wait4() gave may be the before_exec's, and not the program's. */
bool khprof_before_exec_masks(const struct khprof_before_exec *before_exec, uint64_t peak_bytes);

#endif /* KHPROF_OBSERVE_CLEAN_EXEC_H */
