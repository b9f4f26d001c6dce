// SPDX-License-Identifier: GPL-2.0
/*
 * A run's counts of waits and ticks. Each CPU has its own, which it writes with
 * interrupts off, so that no probe writes a line that other CPUs write.
 */
#include <linux/overflow.h>
#include <linux/vmalloc.h>

#include "module.h"

static size_t stride_of(const struct khprof_layout *layout)
{
	const struct khprof_cpu_tallies *one = NULL;

	return ALIGN(struct_size(one, ticks, layout->stage_rows.count), SMP_CACHE_BYTES);
}

size_t khprof_tallies_cost(const struct khprof_layout *layout)
{
	return nr_cpu_ids * stride_of(layout);
}

int khprof_tallies_create(struct khprof_run *run)
{
	struct khprof_tallies *tallies = &run->tallies;

	tallies->stride = stride_of(&run->layout);
	tallies->cpu_count = nr_cpu_ids;
	tallies->cpus = __vmalloc(khprof_tallies_cost(&run->layout), KHPROF_GFP | __GFP_ZERO);
	return tallies->cpus ? 0 : -ENOMEM;
}

/* Adds up every CPU's into @sum, which starts zeroed. Call with the mutex held. */
void khprof_tallies_sum(const struct khprof_run *run, struct khprof_cpu_tallies *sum)
{
	unsigned int cpu, i;

	for (cpu = 0; cpu < run->tallies.cpu_count; cpu++) {
		const struct khprof_cpu_tallies *own = khprof_tallies_of(&run->tallies, cpu);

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
 * Keeps only the sum, once no probe can see the run's tasks. Returns the bytes
 * freed. Call with the mutex held.
 */
size_t khprof_tallies_shrink(struct khprof_run *run)
{
	struct khprof_tallies *tallies = &run->tallies;
	const size_t spare = (tallies->cpu_count - 1) * tallies->stride;
	void *sum = spare ? __vmalloc(tallies->stride, KHPROF_GFP | __GFP_ZERO) : NULL;

	if (!sum)
		return 0;
	khprof_tallies_sum(run, sum);
	vfree(tallies->cpus);
	tallies->cpus = sum;
	tallies->cpu_count = 1;
	return spare;
}

void khprof_tallies_free(struct khprof_run *run)
{
	vfree(run->tallies.cpus);
}
