/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's events cost under each tool that watches them: khprof, perf and bpftrace. */
#ifndef KHPROF_BENCH_KERNEL_H
#define KHPROF_BENCH_KERNEL_H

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
	WORK_NEXT,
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

/*
 * Checks a count, with slack: the timer can add a switch, and a first touch of the stack a fault.
 */
void check_seen(const struct workload *workload, const char *what, uint64_t seen, uint64_t each);

/* A condition is a tool that watches the workload, or none, and the load beside it. */
struct condition {
	const char *name;
	/* The functions are all optional. enter() returns false if the tool is unavailable. */
	bool (*enter)(const struct condition *condition);
	/* Called around one timed batch. after() checks that the tool saw the batch. */
	void (*before)(void);
	void (*after)(const struct workload *workload);
	void (*leave)(void);
	/* Set if enter() is slow: all rounds are then made between one enter() and leave(). */
	bool one_stay;
	/* The other runs never begin a span. Otherwise each sleeps in one. */
	bool no_span;
	enum khprof_detail detail;
	unsigned int more_tasks;
	unsigned int more_runs;
};

/* perf.c */
bool perf_enter(const struct condition *condition);
void perf_mark(void);
void perf_check(const struct workload *workload);
void perf_leave(void);

/* bpftrace.c */
bool bpftrace_enter(const struct condition *condition);
void bpftrace_expect(const struct workload *workload);
void bpftrace_leave(void);

/* runs.c */
bool tracked_enter(const struct condition *condition);
void tracked_mark(void);
void tracked_check(const struct workload *workload);
void tracked_leave(void);
bool bystander_enter(const struct condition *condition);
void bystander_leave(void);

#endif /* KHPROF_BENCH_KERNEL_H */
