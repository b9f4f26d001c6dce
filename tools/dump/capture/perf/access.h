/* SPDX-License-Identifier: MIT */
/* Finds out what this machine lets the tool do with perf, and gives the remedy for a refusal. */
#ifndef DUMP_CAPTURE_PERF_ACCESS_H
#define DUMP_CAPTURE_PERF_ACCESS_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/errors.h"

/* Returns a descriptor, or -errno. */
int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
/* Whether a seccomp filter would kill the tool for calling perf_open(). */
bool perf_is_fatal(void);
/* A busy CPU's cycles in a second, or 0 without a counter for them. */
uint64_t perf_cycle_rate(void);

/* Says why perf_open() gave @err, and what the user can do about it. */
void perf_explain(int err, struct cause *cause);

#endif /* DUMP_CAPTURE_PERF_ACCESS_H */
