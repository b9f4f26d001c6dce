/* SPDX-License-Identifier: GPL-2.0 */
/* Telling which kernel the test runs on, and confining a test with cgroups and seccomp. */
#ifndef KHPROF_TESTS_MACHINE_H
#define KHPROF_TESTS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the kernel has KASAN and lockdep, which make it slow and its locks large. */
bool on_debug_kernel(void);

/* Whether the kernel has PREEMPT_RT. */
bool on_realtime_kernel(void);

/* Whether the kernel's release is before @major.@minor. */
bool kernel_is_before(unsigned int major, unsigned int minor);

/* How often to repeat something: @count, or a twentieth of it on the debug kernel. */
uint64_t repeats(uint64_t count);

/* Moves the caller to a memory cgroup, made if need be, with @max as its limit. */
void cgroup_enter(const char *name, const char *max);
/* The memory charged to the cgroup. Each CPU may be charged up to 256 KiB in advance. */
uint64_t cgroup_bytes(const char *name);

/* From now on, any system call but exit_group kills the process. */
void allow_only_exit(void);
/* From now on, any system call that is not among @numbers kills the process. */
void allow_only(const uint32_t *numbers, size_t count);
/* From now on, the system call @number kills the process. */
void forbid_system_call(uint32_t number);

#endif /* KHPROF_TESTS_MACHINE_H */
