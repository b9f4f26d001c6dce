/* SPDX-License-Identifier: GPL-2.0 */
/* Measures peak resident memory: of a run's largest process, and of all its processes at once. */
#ifndef KHPROF_MEMORY_H
#define KHPROF_MEMORY_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/mm.h>

struct khprof_region;
struct khprof_run;
struct khprof_task;

/* As many as leave struct khprof_run within 128 KiB; see alloc_run() in lifecycle.c. */
#define KHPROF_SPACES 448
/*
 * The first two rows are of no address space. One is for tasks that have none to measure, and the
 * other for tasks whose address space found no free row.
 */
#define KHPROF_SPACE_NONE 0
#define KHPROF_SPACE_NO_ROOM 1

/**
 * struct khprof_space - an address space that tasks of the run share; sizes are in pages
 * @mm: only ever compared
 * @users: how many tasks are in the space, under the run's lock
 * @earlier_peak: the kernel's high-water mark from before counting began, or from an earlier
 *	program
 * @is_old: the space is older than the run, so @earlier_peak may be the space's own
 * @inherited_region: the space got the run's region by a fork, so the total already has it
 * @step_shift: a *step* is 2^step_shift faults or pages; the space is measured after each. Any
 *	task in the space may write this and the members below, without a lock.
 * @region_pages: how many of the region's pages the space maps for writing, up to U16_MAX
 * @counted: the space's part of the run's total
 * @next_unused: once the row has no users, the next in the list of unused rows
 * @estimate: the kernel's cheap estimate of the size, when the space was last measured
 * @peak: the largest size since counting began
 */
struct khprof_space {
	const struct mm_struct *mm;
	u32 users;
	u32 earlier_peak;
	bool is_old : 1;
	bool inherited_region : 1;
	u8 step_shift;
	u16 region_pages;
	union {
		u32 counted;
		u32 next_unused;
	};
	u32 estimate;
	u32 peak;
};

/**
 * struct khprof_memory - a run's address spaces; sizes are in pages
 * @early_writer: the space that mapped the region before the start; only ever compared
 * @registered: the row of the process that is being registered, or 0. The run's lock
 *	covers the members from here to @unmeasured.
 * @used: how many rows have ever been used
 * @first_unused: the head of the list of rows that are free again, or 0
 * @unmeasured: how often a process found no row
 * @total: the sum of khprof_space.counted over the rows
 * @peak_total: the highest that @total has been
 * @peak: the highest peak of any one space
 * @spaces: the rows
 */
struct khprof_memory {
	const struct mm_struct *early_writer;
	u32 registered;
	u32 used;
	u32 first_unused;
	u64 unmeasured;
	atomic_long_t total;
	u32 peak_total;
	u32 peak;
	struct khprof_space spaces[KHPROF_SPACES] ____cacheline_aligned;
};

void khprof_memory_init(struct khprof_memory *memory);
void khprof_memory_begin_registering(struct khprof_run *run, struct task_struct *process);
void khprof_memory_end_registering(struct khprof_run *run);
void khprof_memory_note_writer(struct khprof_run *run, const struct khprof_region *region);
void khprof_memory_note_region_fault(const struct khprof_region *region);
void khprof_memory_add(struct khprof_task *t, const struct khprof_task *parent);
void khprof_memory_remove(struct khprof_task *t);
void khprof_memory_exit(struct khprof_task *t);
void khprof_memory_exec(struct khprof_task *t);
u32 khprof_memory_measure(struct khprof_run *run, struct khprof_space *space, struct mm_struct *mm);
void khprof_memory_refresh(const struct khprof_task *t);

/*
 * Measures the current task's space if that is @due, or if the kernel's estimate has changed by a
 * step. Call with interrupts off.
 */
static __always_inline void khprof_memory_check(struct khprof_run *run, struct khprof_space *space,
						bool due)
{
	struct mm_struct *mm = current->mm;

	if (likely(mm == space->mm) &&
	    unlikely(due || abs((s32)(get_mm_rss(mm) - READ_ONCE(space->estimate))) >>
				    READ_ONCE(space->step_shift)))
		khprof_memory_measure(run, space, mm);
}

#endif /* KHPROF_MEMORY_H */
