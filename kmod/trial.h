/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A *trial* is the module's state for one experiment. struct khprof_experiment, in khprof_uapi.h,
 * has the idea and its words. experiments.c begins and ends trials, paces.c keeps each task's
 * virtual time, and pauses.c pauses a task between its changes of stage.
 */
#ifndef KHPROF_TRIAL_H
#define KHPROF_TRIAL_H

#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/timerqueue.h>

#include "khprof_uapi.h"
#include "run.h"

/**
 * struct khprof_pace - one task's part in a trial. Only the CPU that the task is on, or is coming
 *	on to, touches it, and with interrupts off.
 * @trial: the trial; NULL until the task has first been seen
 * @paid_ns: the clock less the task's virtual time
 * @offered_ns: what the task that last woke it had paid; written by that task
 * @counted_ns: @paid_ns is up to date as of this time
 * @seen_ns: what the thread's CPU time in the stage came to then, by its slot
 * @sleep: in the trial's @sleepers, if @presumed is set. The trial's lock covers it.
 * @pause: the task work that pauses it
 * @in_stage: it left its CPU in the stage
 * @asleep: it left its CPU to sleep
 * @was_pausing: it left its CPU in a pause
 * @presumed: its present sleep is taken for the stage's own time
 * @waits_for_others: a task of the run ended its latest sleep in the stage
 * @slept: it has slept in its present system call
 * @queued: @pause is queued or running
 * @pausing: @pause is running, and has begun to pause
 */
struct khprof_pace {
	struct khprof_trial *trial;
	s64 paid_ns;
	s64 offered_ns;
	u64 counted_ns;
	u64 seen_ns;
	struct timerqueue_node sleep;
	struct callback_head pause;
	bool in_stage;
	bool asleep;
	bool was_pausing;
	bool presumed;
	bool waits_for_others;
	bool slept;
	bool queued;
	bool pausing;
};

/**
 * struct khprof_trial_cpu - one CPU's part in a trial
 * @tick: looks at the running task, for as long as that is one of the run's
 * @left_ns: when a task of the run last left the CPU
 * @paid_ns: what that task had paid
 * @stage_ns: see struct khprof_outcome
 * @paused_ns: likewise
 */
struct khprof_trial_cpu {
	struct hrtimer tick;
	u64 left_ns;
	s64 paid_ns;
	u64 stage_ns;
	u64 paused_ns;
} ____cacheline_aligned;

/**
 * struct khprof_trial - an experiment
 * @ref: one is the descriptor's, and each queued pause has another
 * @run: the run, on which the descriptor holds a reference for as long as the trial is going
 * @user: whose quota is charged @charged bytes
 * @charged: see @user
 * @request: as it was given
 * @number: see struct khprof_pacing
 * @start_ns: on the run's clock
 * @tick_ns: the period of the ticks
 * @paces: by slot
 * @end_work: ends the trial if its descriptor goes with the run's registered process
 * @due_ns: the most that a task has paid, not counting pauses that went on for too long
 * @served_ns: the most that a task had paid when it went back to waiting for a request
 * @last_exit_ns: the time of the latest exit
 * @virtual_end_ns: the latest virtual time of an exit
 * @lock: covers @sleepers, and changes of @lead_ns
 * @sleepers: the tasks that are asleep in the stage, the one that will have paid most first
 * @lead_ns: what the first of those has paid, less the stage's share of the trial's length so
 *	far; or S64_MIN
 * @cpus: by CPU id
 */
struct khprof_trial {
	struct kref ref;
	struct khprof_run *run;
	struct khprof_user *user;
	size_t charged;
	struct khprof_experiment request;
	u32 number;
	u64 start_ns;
	u64 tick_ns;
	struct khprof_pace *paces;
	struct work_struct end_work;

	atomic64_t due_ns ____cacheline_aligned;
	atomic64_t served_ns;
	atomic64_t last_exit_ns;
	atomic64_t virtual_end_ns;
	raw_spinlock_t lock;
	struct timerqueue_head sleepers;
	s64 lead_ns;

	struct khprof_trial_cpu cpus[];
};

struct khprof_trial *khprof_trial_create(struct khprof_run *run,
					 const struct khprof_experiment *request);
void khprof_trial_put(struct khprof_trial *trial);

#endif /* KHPROF_TRIAL_H */
