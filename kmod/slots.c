// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "path.h"
#include "quota.h"
#include "region.h"
#include "slots.h"

/*
 * The probe of a birth cannot sleep, but it is under no lock. The fork has just had more memory than
 * this asks for, and a cgroup that is at its limit lets such a request through.
 */
#define BIRTH_GFP (GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)
/* With PREEMPT_RT the allocator's own locks sleep, so all slots are provided at the start. */
#define BIRTHS_ALLOCATE (!IS_ENABLED(CONFIG_PREEMPT_RT))

static unsigned int count_chunks(unsigned int slots)
{
	return DIV_ROUND_UP(slots, KHPROF_CHUNK_TASKS);
}

static bool provide_task(struct khprof_run *run, unsigned int slot, gfp_t flags)
{
	struct khprof_task **entry = &run->task_chunks[slot / KHPROF_CHUNK_TASKS];
	struct khprof_task *chunk = READ_ONCE(*entry) ? NULL : kmalloc(SZ_4K, flags);

	if (chunk && cmpxchg(entry, NULL, chunk))
		kfree(chunk);
	return READ_ONCE(*entry);
}

/* Provides the next slot, unless another CPU is quicker. Returns false if memory is lacking. */
static bool provide(struct khprof_run *run, unsigned int slot, gfp_t flags)
{
	struct mem_cgroup *old_memcg = set_active_memcg(run->memcg);
	const bool provided = provide_task(run, slot, flags) &&
			      khprof_region_provide_slot(run, slot, flags) &&
			      khprof_path_provide(&run->path, slot, flags);
	unsigned long irq_flags;

	set_active_memcg(old_memcg);
	raw_spin_lock_irqsave(&run->lock, irq_flags);
	if (provided && run->provided == slot)
		WRITE_ONCE(run->provided, slot + 1);
	raw_spin_unlock_irqrestore(&run->lock, irq_flags);
	return provided;
}

/* Provides the first @tasks slots, as far as there is memory. This sleeps. */
void khprof_slots_expect(struct khprof_run *run, unsigned int tasks)
{
	unsigned int slot;

	while ((slot = READ_ONCE(run->provided)) < min(tasks, run->layout.slots.count) &&
	       provide(run, slot, KHPROF_GFP))
		cond_resched();
}

/* Provides an unused slot if there is none. It drops the run's lock for that. */
void khprof_slots_make_room(struct khprof_run *run) __must_hold(&run->lock)
{
	bool has_memory = BIRTHS_ALLOCATE;

	while (has_memory && run->used == run->provided && run->used < run->layout.slots.count &&
	       !run->closing) {
		const unsigned int slot = run->provided;

		raw_spin_unlock(&run->lock);
		has_memory = provide(run, slot, BIRTH_GFP);
		raw_spin_lock(&run->lock);
	}
}

size_t khprof_slots_cost(const struct khprof_layout *layout)
{
	return count_chunks(layout->slots.count) * (SZ_4K + sizeof(struct khprof_task *));
}

int khprof_slots_create(struct khprof_run *run)
{
	const unsigned int count = run->layout.slots.count;

	run->task_chunks = kvcalloc(count_chunks(count), sizeof(*run->task_chunks), KHPROF_GFP);
	run->live = kvcalloc(BITS_TO_LONGS(count), sizeof(long), KHPROF_GFP);
	return run->task_chunks && run->live ? 0 : -ENOMEM;
}

/* Call once the run has its region and its path. */
int khprof_slots_provide_first(struct khprof_run *run)
{
	const unsigned int count = BIRTHS_ALLOCATE ? 1 : run->layout.slots.count;

	khprof_slots_expect(run, count);
	return READ_ONCE(run->provided) < count ? -ENOMEM : 0;
}

static void free_chunks(struct khprof_run *run, unsigned int first)
{
	unsigned int i;

	for (i = first; i < count_chunks(run->layout.slots.count) && run->task_chunks[i]; i++) {
		kfree(run->task_chunks[i]);
		run->task_chunks[i] = NULL;
	}
}

/*
 * Keeps only the used slots, and returns the bytes of quota that this frees. Call with the run's
 * mutex held, once no probe can see the run's tasks.
 */
size_t khprof_slots_shrink(struct khprof_run *run)
{
	const unsigned int kept = count_chunks(run->used);

	free_chunks(run, kept);
	return (size_t)(count_chunks(run->layout.slots.count) - kept) * SZ_4K;
}

void khprof_slots_free(struct khprof_run *run)
{
	if (run->task_chunks)
		free_chunks(run, 0);
	kvfree(run->task_chunks);
	kvfree(run->live);
}
