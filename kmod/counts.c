// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "counts.h"
#include "quota.h"
#include "run.h"

#define MAX_PROBES 32
/* Past this many keys, a new one loses its details, so that every stage keeps its causes. */
#define DETAILED_KEYS (KHPROF_KEYS * 3 / 4)
#define DETAILS (KHPROF_NOTE_ACTOR | KHPROF_NOTE_WAKER_ACTOR | KHPROF_NOTE_CALL)

/* The counts of the waits, and of the ticks, that found no room. */
#define LOST_WAITS 0
#define LOST_TICKS 1

size_t khprof_counts_cost(void)
{
	return nr_cpu_ids * sizeof(struct khprof_cpu_counts) + KHPROF_KEYS * sizeof(u64);
}

int khprof_counts_create(struct khprof_run *run)
{
	struct khprof_counts *counts = &run->counts;

	counts->cpu_count = nr_cpu_ids;
	counts->cpus = __vmalloc(nr_cpu_ids * sizeof(*counts->cpus), KHPROF_GFP | __GFP_ZERO);
	counts->keys = kvcalloc(KHPROF_KEYS, sizeof(*counts->keys), KHPROF_GFP);
	if (!counts->cpus || !counts->keys)
		return -ENOMEM;
	counts->keys[LOST_WAITS] = KHPROF_ROW_UNATTRIBUTED;
	counts->keys[LOST_TICKS] = KHPROF_ROW_UNATTRIBUTED | khprof_note(CAUSE, KHPROF_CAUSE_CPU);
	return 0;
}

/* Finds @key, or adds it if fewer than @room are set. Returns its index, or KHPROF_KEYS. */
static unsigned int find_key(struct khprof_counts *counts, u64 key, int room)
{
	const u32 first = hash_64(key, KHPROF_KEY_BITS);
	unsigned int i;

	for (i = 0; i < MAX_PROBES; i++) {
		const unsigned int index = (first + i) % KHPROF_KEYS;
		u64 seen = READ_ONCE(counts->keys[index]);

		if (!seen && atomic_read(&counts->key_count) >= room)
			break;
		if (!seen && try_cmpxchg(&counts->keys[index], &seen, key)) {
			atomic_inc(&counts->key_count);
			return index;
		}
		if (seen == key)
			return index;
	}
	return KHPROF_KEYS;
}

/* Returns the index of the count for @key. */
unsigned int khprof_counts_find(struct khprof_counts *counts, u64 key)
{
	/* Ticks find a program in many system calls, which must leave room for the waits. */
	const bool is_tick = khprof_note_get(CAUSE, key) == KHPROF_CAUSE_CPU;
	unsigned int index = find_key(counts, key, is_tick ? DETAILED_KEYS / 2 : DETAILED_KEYS);

	if (index == KHPROF_KEYS && is_tick)
		index = find_key(counts, key & ~KHPROF_NOTE_CALL, DETAILED_KEYS);
	if (index == KHPROF_KEYS)
		index = find_key(counts, key & ~DETAILS, KHPROF_KEYS);
	if (index == KHPROF_KEYS)
		return is_tick ? LOST_TICKS : LOST_WAITS;
	return index;
}

/* Adds every CPU's counts to @sum, which starts zeroed. Call with the run's mutex held. */
void khprof_counts_sum(const struct khprof_run *run, struct khprof_cpu_counts *sum)
{
	unsigned int cpu, i;

	for (i = 0; i < KHPROF_KEYS; i++) {
		if (!READ_ONCE(run->counts.keys[i]))
			continue;
		for (cpu = 0; cpu < run->counts.cpu_count; cpu++) {
			const struct khprof_count *own = &run->counts.cpus[cpu].counts[i];

			sum->counts[i].count += READ_ONCE(own->count);
			sum->counts[i].total_ns += READ_ONCE(own->total_ns);
		}
		cond_resched();
	}
	/* Pairs with the compare-and-swap in find_key(): the names in a key can now be read. */
	smp_rmb();
}

/*
 * Replaces the CPUs' counts with their sum, and returns the bytes freed. Call with the run's mutex
 * held, once no probe can see the run's tasks.
 */
size_t khprof_counts_shrink(struct khprof_run *run)
{
	struct khprof_counts *counts = &run->counts;
	const size_t spare = (counts->cpu_count - 1) * sizeof(*counts->cpus);
	void *sum = spare ? __vmalloc(sizeof(*counts->cpus), KHPROF_GFP | __GFP_ZERO) : NULL;

	if (!sum)
		return 0;
	khprof_counts_sum(run, sum);
	vfree(counts->cpus);
	counts->cpus = sum;
	counts->cpu_count = 1;
	return spare;
}

void khprof_counts_free(struct khprof_run *run)
{
	vfree(run->counts.cpus);
	kvfree(run->counts.keys);
}
