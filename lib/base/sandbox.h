/* SPDX-License-Identifier: MIT */
/* Tells the library when to avoid system calls that a sandbox may forbid. */
#ifndef KHPROF_BASE_SANDBOX_H
#define KHPROF_BASE_SANDBOX_H

#include <stdbool.h>
#include <sys/prctl.h>

/* Whether the thread has a seccomp filter, which may answer an open() by killing the program. */
static inline bool khprof_is_sandboxed(void)
{
	return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

#endif /* KHPROF_BASE_SANDBOX_H */
