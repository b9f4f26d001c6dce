/* SPDX-License-Identifier: GPL-2.0 */
/* The allocating programs that the benchmark of the heap profile times. */
#ifndef KHPROF_BENCH_HEAP_WORKLOADS_H
#define KHPROF_BENCH_HEAP_WORKLOADS_H

#include <stdbool.h>
#include <stddef.h>

#define ALLOCATIONS 2000000

struct workload {
	const char *name;
	size_t threads;
	size_t live_blocks; /* on each thread */
};

/* Makes ALLOCATIONS allocations in all. Without @profiled it starts no run. */
void run_workload(const struct workload *workload, bool profiled);

#endif /* KHPROF_BENCH_HEAP_WORKLOADS_H */
