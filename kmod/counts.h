/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run's counts of waits and of timer ticks, by note (note.h). Each CPU has its own, which it
 * writes with interrupts off, so that no probe writes a cache line that other CPUs write.
 */
#ifndef KHPROF_COUNTS_H
#define KHPROF_COUNTS_H

#include <linux/cache.h>
#include <linux/hash.h>
#include <linux/smp.h>

#include "compat.h"
#include "note.h"

#define KHPROF_KEY_BITS 10
#define KHPROF_KEYS (1 << KHPROF_KEY_BITS)

struct khprof_run;

struct khprof_count {
	u64 count;
	u64 total_ns;
};

/* counts[i] belongs to khprof_counts.keys[i]. */
struct khprof_cpu_counts {
	struct khprof_count counts[KHPROF_KEYS];
};

/**
 * struct khprof_counts - the counts of a run's waits and ticks
 * @cpus: an element for each CPU, or after the clean-up one with their sum
 * @keys: a hash table of KHPROF_KEYS notes. Each is set once, by compare-and-swap.
 * @cpu_count: how many elements @cpus has
 * @key_count: how many of @keys are set
 */
struct khprof_counts {
	struct khprof_cpu_counts *cpus;
	u64 *keys;
	unsigned int cpu_count;
	atomic_t key_count;
};

size_t khprof_counts_cost(void);
int khprof_counts_create(struct khprof_run *run);
unsigned int khprof_counts_find(struct khprof_counts *counts, u64 key);
void khprof_counts_sum(const struct khprof_run *run, struct khprof_cpu_counts *sum);
size_t khprof_counts_shrink(struct khprof_run *run);
void khprof_counts_free(struct khprof_run *run);

/* Counts one wait or tick. Call with interrupts off. */
static __always_inline void khprof_counts_add(struct khprof_counts *counts, u64 note, u64 ns)
{
	const u64 key = note | KHPROF_NOTE_KEY;
	unsigned int index = hash_64(key, KHPROF_KEY_BITS);
	struct khprof_count *count;

	if (unlikely(READ_ONCE(counts->keys[index]) != key))
		index = khprof_counts_find(counts, key);
	count = &counts->cpus[smp_processor_id()].counts[index];
	khprof_add_own(count->count, 1);
	khprof_add_own(count->total_ns, ns);
}

#endif /* KHPROF_COUNTS_H */
