// SPDX-License-Identifier: GPL-2.0
#include <linux/overflow.h>
#include <linux/vmalloc.h>

#include "counts.h"
#include "khprof_uapi.h"
#include "quota.h"
#include "run.h"

static size_t stride_of(const struct khprof_layout *layout)
{
	const struct khprof_cpu_counts *one = NULL;

	return ALIGN(struct_size(one, ticks, layout->stage_rows.count), SMP_CACHE_BYTES);
}

size_t khprof_counts_cost(const struct khprof_layout *layout)
{
	return nr_cpu_ids * stride_of(layout);
}

int khprof_counts_create(struct khprof_run *run)
{
	struct khprof_counts *counts = &run->counts;

	counts->stride = stride_of(&run->layout);
	counts->cpu_count = nr_cpu_ids;
	counts->cpus = __vmalloc(khprof_counts_cost(&run->layout), KHPROF_GFP | __GFP_ZERO);
	return counts->cpus ? 0 : -ENOMEM;
}

/* Adds every CPU's counts to @sum, which starts zeroed. Call with the run's mutex held. */
void khprof_counts_sum(const struct khprof_run *run, struct khprof_cpu_counts *sum)
{
	unsigned int cpu, i;

	for (cpu = 0; cpu < run->counts.cpu_count; cpu++) {
		const struct khprof_cpu_counts *own = khprof_counts_of(&run->counts, cpu);

		for (i = 0; i <= KHPROF_WAITS; i++) {
			sum->waits[i].count += READ_ONCE(own->waits[i].count);
			sum->waits[i].total_ns += READ_ONCE(own->waits[i].total_ns);
		}
		for (i = 0; i < run->layout.stage_rows.count; i++) {
			sum->ticks[i].user += READ_ONCE(own->ticks[i].user);
			sum->ticks[i].syscall += READ_ONCE(own->ticks[i].syscall);
			sum->ticks[i].fault += READ_ONCE(own->ticks[i].fault);
		}
		cond_resched();
	}
}

/*
 * Replaces the CPUs' counts with their sum, and returns the bytes freed. Call with the run's mutex
 * held, once no probe can see the run's tasks.
 */
size_t khprof_counts_shrink(struct khprof_run *run)
{
	struct khprof_counts *counts = &run->counts;
	const size_t spare = (counts->cpu_count - 1) * counts->stride;
	void *sum = spare ? __vmalloc(counts->stride, KHPROF_GFP | __GFP_ZERO) : NULL;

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
}
