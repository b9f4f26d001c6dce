// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel counts a process's pages on each CPU. Its cheap estimate, and the high-water mark that
 * it keeps from that estimate, can lag by a batch for every CPU. The true sum costs too much for
 * every fault, so it is taken whenever the process may have changed by a small share of its size.
 * The kernel's high-water mark may be older than the run, so it is believed only once it has risen.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>

#include "compat.h"
#include "lookup.h"
#include "memory.h"
#include "processes.h"
#include "region.h"
#include "run.h"
#include "task.h"

/* A step is at most this share of the size, which keeps the figures within about 1%. */
#define STEPS_PER_SIZE 128

/* Page counts stop at 16 TiB. */
static u32 capped(unsigned long pages)
{
	return min_t(unsigned long, pages, U32_MAX);
}

static void raise_peak(u32 *peak, unsigned long pages)
{
	u32 seen = READ_ONCE(*peak);

	while (seen < capped(pages) && !try_cmpxchg(peak, &seen, capped(pages)))
		;
}

void khprof_memory_init(struct khprof_memory *memory)
{
	/* The first two rows must match no task's mm. NULL would match that of an exiting task. */
	while (memory->used <= KHPROF_SPACE_NO_ROOM)
		memory->spaces[memory->used++].mm = ERR_PTR(-ENOENT);
}

/* Stores @space in a free row, and returns the row's index. Call with the run's lock held. */
static u32 take_row(struct khprof_memory *memory, struct khprof_space space)
{
	u32 row = memory->first_unused;

	if (!space.mm)
		return KHPROF_SPACE_NONE;
	if (row) {
		memory->first_unused = memory->spaces[row].next_unused;
	} else if (memory->used < KHPROF_SPACES) {
		row = memory->used++;
	} else {
		memory->unmeasured++;
		return KHPROF_SPACE_NO_ROOM;
	}
	memory->spaces[row] = space;
	return row;
}

/* Drops one user of a row, and frees the row after the last. Call with the run's lock held. */
static void put_row(struct khprof_memory *memory, u32 row)
{
	struct khprof_space *space = &memory->spaces[row];

	if (row <= KHPROF_SPACE_NO_ROOM || --space->users)
		return;
	atomic_long_sub(space->counted, &memory->total);
	space->next_unused = memory->first_unused;
	memory->first_unused = row;
}

/* Makes the task a user of a row. Call with the run's lock held. */
static void enter(struct khprof_task *t, u32 row)
{
	t->run->memory.spaces[row].users++;
	/* Pairs with khprof_space_of(): a task that is being registered may be running. */
	smp_store_release(&t->space, row);
}

static void raise_peaks(struct khprof_memory *memory, struct khprof_space *space,
			unsigned long pages)
{
	/* The row for spaces that found no room mixes processes, so it has no peak of its own. */
	if (space != &memory->spaces[KHPROF_SPACE_NO_ROOM])
		raise_peak(&space->peak, pages);
	raise_peak(&memory->peak, pages);
}

/*
 * Measures a space, updates the run's total and peaks, and returns the resident pages as /proc
 * gives them. The caller keeps @space in use, and @mm alive.
 */
u32 khprof_memory_measure(struct khprof_run *run, struct khprof_space *space, struct mm_struct *mm)
{
	const unsigned long high_water = READ_ONCE(mm->hiwater_rss);
	const u32 reported = capped(khprof_resident_pages(mm));
	const u32 pages = capped(max(reported + khprof_unreported_pages(mm), 0L));
	struct khprof_memory *memory = &run->memory;
	long growth, total;
	u32 own;

	if (mm != space->mm)
		return reported;
	WRITE_ONCE(space->estimate, get_mm_rss(mm));
	/* Measuring reads every CPU's counters, so with many CPUs the step is larger. */
	WRITE_ONCE(space->step_shift,
		   ilog2(max3(pages / STEPS_PER_SIZE, num_online_cpus() / 2, 1U)));
	own = pages;
	if (space->inherited_region)
		own -= min_t(u64, pages,
			     max_t(u64, READ_ONCE(space->region_pages), run->ready_pages));
	growth = (long)own - xchg(&space->counted, own);
	total = atomic_long_add_return(growth, &memory->total);
	raise_peak(&memory->peak_total, max(total, 0L));
	raise_peaks(memory, space,
		    !space->is_old || high_water > space->earlier_peak ?
			    max_t(u64, high_water, pages) :
			    pages);
	return reported;
}

/* Measures the current task's space, unless it is a fork's that is not counted yet. */
void khprof_memory_refresh(const struct khprof_task *t)
{
	struct khprof_space *space = khprof_space_of(t);

	khprof_memory_check(t->run, space, READ_ONCE(space->counted));
}

static void add_region_pages(struct khprof_space *space, u32 pages)
{
	WRITE_ONCE(space->region_pages,
		   min_t(u32, READ_ONCE(space->region_pages) + pages, U16_MAX));
}

/* Returns a reference on the mm of any thread, since the leader may have exited; or NULL. */
static struct mm_struct *get_process_mm(struct task_struct *process)
{
	struct mm_struct *mm = NULL;
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(process, thread) {
		mm = get_task_mm(thread);
		if (mm)
			break;
	}
	rcu_read_unlock();
	return mm;
}

/*
 * Makes the row that @process's threads will enter as they are registered. A wrapper's child gets
 * none: it still has the wrapper's memory, so it is measured from its exec.
 */
void khprof_memory_begin_registering(struct khprof_run *run, struct task_struct *process)
{
	struct mm_struct *mm = run->wrapped ? NULL : get_process_mm(process);
	struct khprof_memory *memory = &run->memory;
	struct khprof_space space = { .mm = mm, .users = 1, .is_old = true };

	if (!mm)
		return;
	if (mm == READ_ONCE(memory->early_writer))
		add_region_pages(&space, atomic_read(&run->region->filled));
	space.earlier_peak =
		capped(max(get_mm_hiwater_rss(mm), READ_ONCE(process->signal->maxrss)));
	raw_spin_lock_irq(&run->lock);
	memory->registered = take_row(memory, space);
	raw_spin_unlock_irq(&run->lock);
	khprof_memory_measure(run, &memory->spaces[memory->registered], mm);
	mmput(mm);
}

void khprof_memory_end_registering(struct khprof_run *run)
{
	raw_spin_lock_irq(&run->lock);
	put_row(&run->memory, run->memory.registered);
	run->memory.registered = 0;
	raw_spin_unlock_irq(&run->lock);
}

/* The caller maps all the pages that the region has so far, and its forks will inherit them. */
void khprof_memory_note_writer(struct khprof_run *run, const struct khprof_region *region)
{
	const struct khprof_task *t;

	local_irq_disable();
	t = khprof_lookup(current);
	if (t && t->run == run && t->space > KHPROF_SPACE_NO_ROOM)
		add_region_pages(khprof_space_of(t), atomic_read(&region->filled));
	else
		WRITE_ONCE(run->memory.early_writer, current->mm);
	local_irq_enable();
}

/* The caller maps one more page of @region for writing. */
void khprof_memory_note_region_fault(const struct khprof_region *region)
{
	const struct khprof_task *t;

	local_irq_disable();
	t = khprof_lookup(current);
	if (t && READ_ONCE(t->run->region) == region && t->space > KHPROF_SPACE_NO_ROOM)
		add_region_pages(khprof_space_of(t), 1);
	local_irq_enable();
}

/*
 * A fork's pages are its parent's at first, so it is not measured until it has changed by a step.
 */
static struct khprof_space forked_space(const struct khprof_space *parent, struct mm_struct *mm)
{
	const u16 region_pages = READ_ONCE(parent->region_pages);

	return (struct khprof_space){
		.mm = mm,
		.inherited_region = region_pages,
		.region_pages = region_pages,
		.step_shift = READ_ONCE(parent->step_shift),
		.estimate = get_mm_rss(mm),
	};
}

/*
 * Gives a new task its row. Call with the task's and the run's locks held. @parent is NULL during
 * registration, and otherwise the current task.
 */
void khprof_memory_add(struct khprof_task *t, const struct khprof_task *parent)
{
	struct khprof_memory *memory = &t->run->memory;
	struct mm_struct *mm = READ_ONCE(t->task->mm);
	/* A parent that is being registered may have no row yet. */
	u32 row = parent && parent->space ? parent->space : memory->registered;

	if (row && parent && mm && mm != current->mm)
		row = take_row(memory, forked_space(&memory->spaces[row], mm));
	else if (row && !parent && mm != memory->spaces[row].mm)
		/* The task has run a new program since registration began. */
		row = take_row(memory, (struct khprof_space){ .mm = mm, .earlier_peak = U32_MAX });
	enter(t, row);
}

/* Call with the task's and the run's locks held. */
void khprof_memory_remove(struct khprof_task *t)
{
	khprof_processes_note_peak(t);
	put_row(&t->run->memory, t->space);
	WRITE_ONCE(t->space, 0);
}

/* The current task has lost its space, or is about to. Call with t->lock held. */
void khprof_memory_exit(struct khprof_task *t)
{
	const unsigned long maxrss = READ_ONCE(current->signal->maxrss);
	struct khprof_space *space = khprof_space_of(t);

	khprof_memory_refresh(t);
	/* As a task leaves a space, the kernel folds the space's high-water mark into maxrss. */
	if (t->space && maxrss > space->earlier_peak)
		raise_peaks(&t->run->memory, space, maxrss);
	raw_spin_lock(&t->run->lock);
	khprof_memory_remove(t);
	raw_spin_unlock(&t->run->lock);
}

/* The current task has a new space. Call with t->lock held. */
void khprof_memory_exec(struct khprof_task *t)
{
	const struct khprof_space space = {
		.mm = current->mm,
		.earlier_peak = capped(current->signal->maxrss),
	};

	khprof_memory_exit(t);
	raw_spin_lock(&t->run->lock);
	enter(t, take_row(&t->run->memory, space));
	raw_spin_unlock(&t->run->lock);
}
