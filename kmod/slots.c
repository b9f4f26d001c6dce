// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "quota.h"
#include "slots.h"

/* A run with no more slots than this gets them all at once. */
#define FEWEST_EARLY_SLOTS 2048
/* The rest are added when a run has used so many. */
#define FEW_TASKS 64

static bool needs_more(const struct khprof_run *run, unsigned int tasks)
{
	return tasks > FEW_TASKS && run->early_slots < run->layout.slots.count &&
	       !READ_ONCE(run->later_tasks);
}

/* Unlike kvmalloc(), __vmalloc() does not round up to a power of two. */
static struct khprof_task *allocate(unsigned int count)
{
	return __vmalloc(array_size(count, sizeof(struct khprof_task)), KHPROF_GFP);
}

/* The run is about to have @tasks tasks. Call with the run's mutex held. */
void khprof_slots_expect(struct khprof_run *run, unsigned int tasks)
{
	struct mem_cgroup *old_memcg;
	struct khprof_task *later;

	if (run->phase != KHPROF_LIVE || !needs_more(run, tasks))
		return;
	old_memcg = set_active_memcg(run->memcg);
	later = allocate(run->layout.slots.count - run->early_slots);
	set_active_memcg(old_memcg);
	raw_spin_lock_irq(&run->lock);
	WRITE_ONCE(run->later_tasks, later);
	raw_spin_unlock_irq(&run->lock);
}

static void add_later_slots(struct work_struct *work)
{
	struct khprof_run *run = container_of(work, struct khprof_run, slots_work);

	mutex_lock(&run->mutex);
	khprof_slots_expect(run, UINT_MAX);
	mutex_unlock(&run->mutex);
}

/* Call after a birth. This can wake a task, so hold no lock. */
void khprof_slots_check(struct khprof_run *run)
{
	/* A stale count only moves the work to another birth. */
	if (needs_more(run, data_race(run->used)))
		queue_work(khprof_workqueue, &run->slots_work);
}

size_t khprof_slots_cost(const struct khprof_layout *layout)
{
	return layout->slots.count * sizeof(struct khprof_task);
}

int khprof_slots_create(struct khprof_run *run)
{
	const unsigned int count = run->layout.slots.count;

	INIT_WORK(&run->slots_work, add_later_slots);
	run->early_slots = min(count, max(count / 2, FEWEST_EARLY_SLOTS + 0U));
	run->early_tasks = allocate(run->early_slots);
	run->live = kvcalloc(BITS_TO_LONGS(count), sizeof(long), KHPROF_GFP);
	return run->early_tasks && run->live ? 0 : -ENOMEM;
}

/*
 * Keeps only the used slots, and returns the bytes of quota that this frees. Call with the run's
 * mutex held, once no probe can see the run's tasks.
 */
size_t khprof_slots_shrink(struct khprof_run *run)
{
	const size_t size = run->used * sizeof(struct khprof_task);
	const size_t spare = khprof_slots_cost(&run->layout) - size;
	struct khprof_task *tasks = spare ? kvmalloc(size, KHPROF_GFP) : NULL;
	unsigned int i;

	if (!tasks)
		return 0;
	/* Only reports look at the copy, and they follow none of its links. */
	for (i = 0; i < run->used; i++)
		memcpy(&tasks[i], khprof_task_at(run, i), sizeof(*tasks));
	kvfree(run->early_tasks);
	vfree(run->later_tasks);
	run->early_tasks = tasks;
	run->later_tasks = NULL;
	run->early_slots = run->used;
	return spare;
}

void khprof_slots_free(struct khprof_run *run)
{
	kvfree(run->early_tasks);
	vfree(run->later_tasks);
	kvfree(run->live);
}
