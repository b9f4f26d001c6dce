/* SPDX-License-Identifier: GPL-2.0 */
/* Samples the critical path, which is what held up the first thread, at moments over the run. */
#ifndef KHPROF_PATH_H
#define KHPROF_PATH_H

#include <linux/hrtimer.h>
#include <linux/spinlock.h>

#include "khprof_uapi.h"

#define KHPROF_SAMPLES 128
#define KHPROF_PATH_ROWS 2048

struct khprof_run;
struct khprof_task;

/**
 * struct khprof_path - the samples of a run's critical path
 * @notes: a table of notes (note.h) with a row for each task that found one free, and a column
 *	for each moment; NULL after the clean-up. A task's lock covers its row, except that a
 *	waker reads its own row, and the timer clears a column, without that lock.
 * @row_count: how many rows @notes has
 * @first_thread: the thread that the run was started on; only ever compared
 * @taken: the rows in use, under the run's lock
 * @rowless_tasks: how many tasks found no row, under the run's lock
 * @timer: takes the samples while the run is live
 * @lock: covers the members below. It comes before a task's lock.
 * @sample_count: how many columns are in use
 * @order: the numbers of the columns, oldest first
 * @samples: by column
 * @active: while a sample is being taken, how many tasks are not asleep, by stage row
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

size_t khprof_path_cost(const struct khprof_layout *layout);
void khprof_path_add(struct khprof_task *t, const struct khprof_task *parent);
void khprof_path_remove(struct khprof_task *t);
void khprof_path_follow(struct khprof_task *t, const struct khprof_task *waker, u16 note);
void khprof_path_close(struct khprof_task *t);
void khprof_path_tick(const struct khprof_task *t);
int khprof_path_create(struct khprof_run *run);
void khprof_path_start(struct khprof_run *run);
void khprof_path_stop(struct khprof_run *run);
size_t khprof_path_shrink(struct khprof_run *run);
void khprof_path_free(struct khprof_run *run);
unsigned int khprof_path_describe(struct khprof_run *run, struct khprof_sample_report *rows);

#endif /* KHPROF_PATH_H */
