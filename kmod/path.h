/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The critical path. Each task has a *past*, which says for each *moment* of the run what the task
 * depended on then. At a moment, a timer adds to every past a note of what its own task is doing
 * (moments.c). A task that another wakes could not have gone on any sooner, so it takes over the
 * waker's past, and a new task begins with its parent's (pasts.c). The past of the task that ends
 * the run is then the chain of work and waits that decided the run's length (path.c).
 */
#ifndef KHPROF_PATH_H
#define KHPROF_PATH_H

#include <linux/hrtimer.h>
#include <linux/spinlock.h>

#include "khprof_uapi.h"
#include "names.h"

#define KHPROF_MOMENTS 512
#define KHPROF_NO_MOMENT U16_MAX
#define KHPROF_MAX_PASTS 2048
/* Starting and stopping threads takes a few waits. This many mean that tasks work in step. */
#define KHPROF_FEW_WAITS 8

struct khprof_run;

/**
 * struct khprof_moment - the run at one moment
 * @time_ns: on the run's clock
 * @busiest: the note of one task in the place that had the most tasks at work
 * @holdup: the note on the critical path. This and the next three are filled in for a report.
 * @rival: see struct khprof_sample_report; or 0
 * @rival_end_ns: on the run's clock, or U64_MAX
 * @unawaited: see KHPROF_SAMPLE_UNAWAITED
 * @older: the moment before, or KHPROF_NO_MOMENT; may be read without the lock
 * @newer: the moment after
 * @busiest_tasks: see struct khprof_sample_report
 * @running: likewise
 * @runnable: likewise
 * @io_waiting: likewise
 * @sleeping: likewise
 * @lock_waiting: likewise
 */
struct khprof_moment {
	u64 time_ns;
	u64 busiest;
	u64 holdup;
	u64 rival;
	u64 rival_end_ns;
	bool unawaited;
	u16 older;
	u16 newer;
	u32 busiest_tasks;
	u32 running;
	u32 runnable;
	u32 io_waiting;
	u32 sleeping;
	u32 lock_waiting;
};

/**
 * struct khprof_past - what one task has depended on. It outlasts the task until it is reused.
 * @notes: by moment; 0 where nothing is known. The task's lock covers this struct, except
 *	that the task reads its own as a waker, the timer clears and amends the newest note, and
 *	reports read everything, without that lock. The array is NULL until it is provided.
 * @until_ns: when the task gave it up, or U64_MAX
 * @quiet_ns: when the task exited or began a wait that has not ended, or U64_MAX
 * @slack_ns: how long the task has waited for others since it last took over a past
 * @waits: how many waits that was
 * @wake_ups: how often other tasks have woken it, locks apart, up to KHPROF_FEW_WAITS
 * @votes: while a report looks at a moment, how many pasts have this one's note for it
 */
struct khprof_past {
	u64 *notes;
	u64 until_ns;
	u64 quiet_ns;
	u64 slack_ns;
	u16 waits;
	u16 wake_ups;
	u32 votes;
};

/**
 * struct khprof_path - a run's moments and pasts
 * @moments: in no order
 * @pasts: NULL after the clean-up. A past's *number* is its index plus 1.
 * @past_count: how many elements @pasts has
 * @first_thread: the thread that the run was started on; only ever compared. It has past 1.
 * @taken: the pasts that belong to a task. The run's lock covers this and the next five.
 * @free: how many do not; may be read without the lock
 * @used: how many have ever belonged to one; may be read without the lock
 * @next: where the search for a free past begins
 * @last: the number of the past of the task that ended the run, or else 1
 * @unfollowed_tasks: see struct khprof_report
 * @timer: makes the moments while the run is live
 * @lock: covers @moments and the members below. It comes before a task's lock.
 * @count: how many moments are in use
 * @newest: the newest moment, or KHPROF_NO_MOMENT; may be read without the lock
 * @recent: the oldest of the moments that are too new to be dropped
 * @thinned: where the search for a moment to drop begins
 * @at_work: while a moment is being made, how many tasks are at work in each stage, and
 *	outside any span in each program
 */
struct khprof_path {
	struct khprof_moment *moments;
	struct khprof_past *pasts;
	unsigned int past_count;
	const struct task_struct *first_thread;
	DECLARE_BITMAP(taken, KHPROF_MAX_PASTS);
	unsigned int free;
	unsigned int used;
	unsigned int next;
	unsigned int last;
	u64 unfollowed_tasks;
	struct hrtimer timer;

	spinlock_t lock;
	unsigned int count;
	u16 newest;
	u16 recent;
	u16 thinned;
	u16 at_work[KHPROF_WORD_ROW_MASK + 1 + KHPROF_ACTORS];
};

size_t khprof_path_cost(const struct khprof_layout *layout);
int khprof_path_create(struct khprof_run *run);
bool khprof_path_provide(struct khprof_path *path, unsigned int slot, gfp_t flags);
size_t khprof_path_shrink(struct khprof_run *run);
void khprof_path_free(struct khprof_run *run);
void khprof_path_copy(struct khprof_run *run, struct khprof_moment *moments, unsigned int count);
struct khprof_sample_report khprof_path_describe(const struct khprof_run *run,
						 const struct khprof_moment *moment);

#endif /* KHPROF_PATH_H */
