/* SPDX-License-Identifier: GPL-2.0 */
/* The benchmarks that count instructions, in a guest whose clock does so. */
#ifndef KHPROF_BENCH_GUEST_H
#define KHPROF_BENCH_GUEST_H

#include "bench.h"

/* Operations in one batch. */
#define BATCH 1024

/* workloads.c */

enum workload_id {
	WORK_PIPE,
	WORK_FAULT,
	WORK_SYSCALL,
	WORK_READ,
	WORK_SPAN,
	WORK_COUNTER,
	WORKLOAD_COUNT
};

/* What some number of operations must leave in the measured task's counts. */
struct events {
	uint64_t switches;
	uint64_t minor_faults;
	uint64_t reads;
	uint64_t spans;
	uint64_t adds;
};

struct workload {
	const char *name;
	/* Optional and not timed; called before each batch. */
	void (*prepare)(void);
	void (*batch)(void);
	struct events each;
};

extern const struct workload workloads[WORKLOAD_COUNT];

/* Call it before any run starts, so that the pipe's far end is never measured. */
void workloads_init(void);
/* The spans and adds of the workloads that make them. */
struct events workloads_recorded(const struct khprof_snapshot *snapshot);

/* conditions.c */

enum condition_id {
	UNDER_NOTHING,
	UNDER_PERF,
	UNDER_BASIC,
	UNDER_IO,
	BESIDE_BASIC,
	BESIDE_IO,
	BESIDE_IDLE_MODULE,
	CONDITION_COUNT
};

/* Who is watching. A round passes through the conditions in the order above. */
struct condition {
	const char *name;
	/* These are all optional. */
	void (*enter)(void);
	/* Around one timed batch. The second checks that the watcher saw it. */
	void (*before)(void);
	void (*after)(const struct workload *workload);
	void (*leave)(void);
};

extern const struct condition conditions[CONDITION_COUNT];

/* Lets the kernel's deferred work finish. The guest skips idle time, so this is free. */
void settle(void);

#endif /* KHPROF_BENCH_GUEST_H */
