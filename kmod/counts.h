/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run's counts of waits, by kind, and of timer ticks, by stage. Each CPU has its own, which it
 * writes with interrupts off, so that no probe writes a cache line that other CPUs write.
 */
#ifndef KHPROF_COUNTS_H
#define KHPROF_COUNTS_H

#include <linux/cache.h>

#include "khprof_uapi.h"

#define KHPROF_WAIT_BITS 9
#define KHPROF_WAITS (1 << KHPROF_WAIT_BITS)

struct khprof_run;

struct khprof_wait {
	u64 count;
	u64 total_ns;
};

/* waits[i] counts the kind in khprof_counts.keys[i]. The last takes the kinds that do not fit. */
struct khprof_cpu_counts {
	struct khprof_wait waits[KHPROF_WAITS + 1];
	struct khprof_tick_report ticks[]; /* by stage row */
};

/**
 * struct khprof_counts - the counts of a run's waits and ticks
 * @cpus: a struct khprof_cpu_counts for each CPU, or after the clean-up one with their sum
 * @stride: the bytes from one element of @cpus to the next
 * @cpu_count: how many elements @cpus has
 * @keys: a hash table of the kinds of wait, drawn in waits.c. Each key is set once, by
 *	compare-and-swap.
 */
struct khprof_counts {
	void *cpus;
	size_t stride;
	unsigned int cpu_count;
	u32 keys[KHPROF_WAITS] ____cacheline_aligned;
};

size_t khprof_counts_cost(const struct khprof_layout *layout);
int khprof_counts_create(struct khprof_run *run);
void khprof_counts_sum(const struct khprof_run *run, struct khprof_cpu_counts *sum);
size_t khprof_counts_shrink(struct khprof_run *run);
void khprof_counts_free(struct khprof_run *run);

static inline struct khprof_cpu_counts *khprof_counts_of(const struct khprof_counts *counts,
							 unsigned int cpu)
{
	return counts->cpus + cpu * counts->stride;
}

/* Adds to a count that only this CPU writes, with interrupts off, and that any CPU may read. */
#define khprof_add_own(count, amount) WRITE_ONCE(count, (count) + (amount))

#endif /* KHPROF_COUNTS_H */
