/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. Root can change them at any time, so read them with READ_ONCE(). */
#ifndef KHPROF_PARAMETERS_H
#define KHPROF_PARAMETERS_H

#include <linux/compiler.h>
#include <linux/jiffies.h>

extern unsigned int khprof_max_runs;
extern unsigned int khprof_max_memory_mb;
extern unsigned int khprof_max_tasks;
extern unsigned int khprof_retained_runs;
extern unsigned int khprof_max_wait_s;
extern bool khprof_allow_io;

/* max_memory_mb, in bytes. */
static inline size_t khprof_memory_limit(void)
{
	return (size_t)READ_ONCE(khprof_max_memory_mb) << 20;
}

/* max_wait_s, in jiffies. */
static inline unsigned long khprof_max_wait(void)
{
	return (unsigned long)READ_ONCE(khprof_max_wait_s) * HZ;
}

#endif /* KHPROF_PARAMETERS_H */
