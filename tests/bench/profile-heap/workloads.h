/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KHPROF_BENCH_HEAP_WORKLOADS_H
#define KHPROF_BENCH_HEAP_WORKLOADS_H

#include <stdbool.h>
#include <stddef.h>

#define ALLOCATIONS 2000000

struct workload {
	const char *name;
	size_t threads;
	size_t live_blocks; /* on each */
};

/* Makes ALLOCATIONS allocations in all. Without @profiled it starts no run. */
void run_workload(const struct workload *workload, bool profiled);

#endif /* KHPROF_BENCH_HEAP_WORKLOADS_H */
