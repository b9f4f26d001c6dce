/* SPDX-License-Identifier: GPL-2.0 */
/* The resident memory of a run's processes. See memory.c. */
#ifndef KHPROF_MEMORY_H
#define KHPROF_MEMORY_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/mm.h>

struct khprof_run;
struct khprof_task;

/* As many as leave struct khprof_run within 128 KiB; see alloc_run() in lifecycle.c. */
#define KHPROF_SPACES 448
/* The first two rows match no task. One has those without a space to measure, the other the overflow. */
#define KHPROF_SPACE_NONE 0
#define KHPROF_SPACE_NO_ROOM 1

/**
 * struct khprof_space - an address space that tasks of the run share; sizes are in pages
 * @mm: only ever compared
 * @users: the tasks; the run's lock covers it
 * @earlier_peak: the kernel's highest mark from before counting began, or from an earlier program
 * @is_old: the space is older than the run, so @earlier_peak may be its own mark
 * @inherited_region: its fork brought the run's region along, which the total has already
 * @maps_region: for writing. Any user may write this and what follows.
 * @step_shift: measure again after 2^this faults, or a change of that many pages
 * @counted: its part of the run's total
 * @next_unused: a row, once there are no users
 * @estimate: the kernel's cheap estimate when it was last measured
 * @peak: since counting began
 */
struct khprof_space {
	const struct mm_struct *mm;
	u32 users;
	u32 earlier_peak;
	bool is_old;
	bool inherited_region;
	bool maps_region;
	u8 step_shift;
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
 *	covers this and the next three.
 * @used: rows ever used
 * @first_unused: of those, or 0
 * @unmeasured: how often a process found no row
 * @total: the sum of the rows' counted
 * @peak_total: the highest that it has been
 * @peak: the highest of the rows'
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
void khprof_memory_note_writer(struct khprof_run *run);
void khprof_memory_add(struct khprof_task *t, const struct khprof_task *parent);
void khprof_memory_remove(struct khprof_task *t);
void khprof_memory_exit(struct khprof_task *t);
void khprof_memory_exec(struct khprof_task *t);
u32 khprof_memory_measure(struct khprof_run *run, struct khprof_space *space, struct mm_struct *mm);
void khprof_memory_refresh(const struct khprof_task *t);

/* Measures the current task's space if it is @due or has changed. Call with interrupts off. */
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
