/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The run state that each process of a run is in, such as KHPROF_RUN_CREATED, and the log of the
 * states that the processes have been through. transitions.c moves a process to its next state.
 */
#ifndef KHPROF_STATES_H
#define KHPROF_STATES_H

#include "fields.h"
#include "ids.h"
#include "process.h"

#define KHPROF_PROCESS_STATES 64
/* The closed rows that a report gives. The ring also has room for all that can close meanwhile. */
#define KHPROF_STATE_LOG 256
#define KHPROF_STATE_RING (KHPROF_STATE_LOG + KHPROF_PROCESS_STATES)

struct khprof_run;
struct khprof_task;

/* One process's stay in one state, with the figures that were settled during the stay. */
struct khprof_state_row {
	u32 state;
	struct khprof_ids ids;
	u64 start_ns;
	u64 end_ns;
	struct khprof_process at_start;
	struct khprof_process at_end;
	u64 sum[KHPROF_FIELDS];
};

/**
 * struct khprof_process_state - the state that one process is in now
 * @open: @row is still being added to
 * @tasks: how many tasks point to this entry, plus one during a transition. They are the
 *	process's threads, and those of its descendants that have no entry of their own.
 * @row: the current stay
 *
 * These are the entries of khprof_run.process_states, under the run's lock. Entry 0 is the
 * registered process's, and also takes the figures of tasks whose own entry has closed.
 */
struct khprof_process_state {
	bool open;
	unsigned int tasks;
	struct khprof_state_row row;
};

void khprof_state_open_row(struct khprof_process_state *entry, u32 state, u64 now,
			   const struct khprof_process *process);
void khprof_state_close_row(struct khprof_run *run, struct khprof_process_state *entry, u64 now,
			    const struct khprof_process *process);
void khprof_states_begin(struct khprof_run *run, struct task_struct *process);
void khprof_states_measure_start(struct khprof_run *run);
struct khprof_process_state *khprof_process_state_of(const struct khprof_task *t);
void khprof_process_state_join(struct khprof_task *t, const struct khprof_task *parent);
void khprof_process_state_put(struct khprof_run *run, u8 index, u64 now);
void khprof_states_end(struct khprof_run *run, const struct khprof_process *process);

#endif /* KHPROF_STATES_H */
