/* SPDX-License-Identifier: GPL-2.0 */
/* What a run knows of why its tasks waited. See waits.c, path.c and tallies.c. */
#ifndef KHPROF_WAITS_H
#define KHPROF_WAITS_H

#include <linux/hrtimer.h>
#include <linux/spinlock.h>

#include "khprof_uapi.h"

#define KHPROF_WAIT_BITS 9
#define KHPROF_WAITS (1 << KHPROF_WAIT_BITS)
#define KHPROF_SAMPLES 128
#define KHPROF_PATH_ROWS 2048
#define KHPROF_NOTE_CAUSE_SHIFT 10

struct khprof_run;
struct khprof_task;
struct pt_regs;

/* A note is an enum khprof_cause above a stage row. */
static inline u16 khprof_note(unsigned int cause, unsigned int row)
{
	return cause << KHPROF_NOTE_CAUSE_SHIFT | row;
}

static inline unsigned int khprof_note_cause(u16 note)
{
	return note >> KHPROF_NOTE_CAUSE_SHIFT & 0xf;
}

static inline unsigned int khprof_note_row(u16 note)
{
	return note & KHPROF_WORD_ROW_MASK;
}

struct khprof_wait {
	u64 count;
	u64 total_ns;
};

/* The waits go by their keys' places; the last has no key, and takes what does not fit. */
struct khprof_cpu_tallies {
	struct khprof_wait waits[KHPROF_WAITS + 1];
	struct khprof_tick_report ticks[]; /* by stage row */
};

/**
 * struct khprof_tallies - the counts of a run's waits and ticks
 * @cpus: a struct khprof_cpu_tallies for each CPU, or after the clean-up their sum
 * @stride: from one to the next
 * @cpu_count: of @cpus
 * @keys: a hash table of the kinds of wait. Each is set once, by compare-and-swap.
 */
struct khprof_tallies {
	void *cpus;
	size_t stride;
	unsigned int cpu_count;
	u32 keys[KHPROF_WAITS] ____cacheline_aligned;
};

static inline struct khprof_cpu_tallies *khprof_tallies_of(const struct khprof_tallies *tallies,
							   unsigned int cpu)
{
	return tallies->cpus + cpu * tallies->stride;
}

/* For a count that only this CPU writes, with interrupts off, and any may read. */
#define khprof_add_own(count, amount) WRITE_ONCE(count, (count) + (amount))

/**
 * struct khprof_path - the samples of a run's critical path
 * @notes: a row for each of the first tasks, until the clean-up. Its task's lock
 *	covers a row, but for a waker's reading its own and the timer's clearing.
 * @row_count: of @notes
 * @first_thread: the one that the run was started on; only ever compared
 * @taken: the rows in use. The run's lock covers this and the next.
 * @rowless_tasks: reported
 * @timer: runs while the run is live
 * @lock: covers the rest. It comes before a task's lock.
 * @sample_count: columns in use
 * @order: the columns, oldest first
 * @samples: by column
 * @active: scratch, by stage row
 */
struct khprof_path {
	u16 (*notes)[KHPROF_SAMPLES];
	unsigned int row_count;
	const struct task_struct *first_thread;
	DECLARE_BITMAP(taken, KHPROF_PATH_ROWS);
	u64 rowless_tasks;
	struct hrtimer timer;

	spinlock_t lock;
	unsigned int sample_count;
	u8 order[KHPROF_SAMPLES];
	struct khprof_sample_report samples[KHPROF_SAMPLES];
	u16 active[KHPROF_WORD_ROW_MASK + 1];
};

/* waits.c */
void khprof_timer_enter(void);
void khprof_timer_exit(void);
void khprof_timers_forget(void);
bool khprof_is_lock_futex(const unsigned long *argument, struct pt_regs *regs);
void khprof_waits_classify(struct khprof_task *t);
void khprof_waits_note_waker(struct khprof_task *t);
void khprof_waits_count(struct khprof_task *t, bool woken);
void khprof_waits_log(const struct khprof_task *t, u32 flags);
unsigned int khprof_waits_describe(const struct khprof_run *run,
				   const struct khprof_cpu_tallies *sum,
				   struct khprof_wait_report *rows);

/* tallies.c */
size_t khprof_tallies_cost(const struct khprof_layout *layout);
int khprof_tallies_create(struct khprof_run *run);
void khprof_tallies_sum(const struct khprof_run *run, struct khprof_cpu_tallies *sum);
size_t khprof_tallies_shrink(struct khprof_run *run);
void khprof_tallies_free(struct khprof_run *run);

/* path.c */
size_t khprof_path_cost(const struct khprof_layout *layout);
int khprof_path_create(struct khprof_run *run);
void khprof_path_start(struct khprof_run *run);
void khprof_path_stop(struct khprof_run *run);
size_t khprof_path_shrink(struct khprof_run *run);
void khprof_path_free(struct khprof_run *run);
void khprof_path_add(struct khprof_task *t, const struct khprof_task *parent);
void khprof_path_remove(struct khprof_task *t);
void khprof_path_follow(struct khprof_task *t, const struct khprof_task *waker, u16 note);
void khprof_path_close(struct khprof_task *t);
void khprof_path_tick(const struct khprof_task *t);
unsigned int khprof_path_describe(struct khprof_run *run, struct khprof_sample_report *rows);

#endif /* KHPROF_WAITS_H */
