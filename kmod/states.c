// SPDX-License-Identifier: GPL-2.0
/* Each process's run state, and the log of the states that they have been through. */
#include <linux/sched/signal.h>

#include "module.h"

static const struct khprof_process unknown;

static void open_row(struct khprof_lane *lane, u32 state, u64 now,
		     const struct khprof_process *process)
{
	lane->row.at_start = *process;
	lane->open = true;
	lane->row.state = state;
	lane->row.start_ns = now;
	memset(lane->row.sum, 0, sizeof(lane->row.sum));
}

static void close_row(struct khprof_run *run, struct khprof_lane *lane, u64 now,
		      const struct khprof_process *process)
{
	struct khprof_fold *total = &run->state_totals[lane->row.state];

	lane->open = false;
	lane->row.at_end = *process;
	lane->row.end_ns = max(now, lane->row.start_ns);
	run->log[run->logged++ % ARRAY_SIZE(run->log)] = lane->row;
	total->count++;
	total->wall_ns += lane->row.end_ns - lane->row.start_ns;
	khprof_add_fields(total->sum, lane->row.sum);
}

void khprof_states_begin(struct khprof_run *run, struct task_struct *process)
{
	rcu_read_lock();
	khprof_ids_get(&run->lanes[0].row.ids, process);
	rcu_read_unlock();
	open_row(&run->lanes[0], KHPROF_RUN_CREATED, run->start_ns, &unknown);
}

/* Once the registered process's threads are counted. */
void khprof_states_measure_start(struct khprof_run *run)
{
	const struct khprof_process process = khprof_process_measure(run, run->process);

	raw_spin_lock_irq(&run->lock);
	run->lanes[0].row.at_start = process;
	raw_spin_unlock_irq(&run->lock);
}

/* The lane that a task's charges go to. Call with the run's lock held. */
struct khprof_lane *khprof_lane_of(const struct khprof_task *t)
{
	struct khprof_lane *lane = &t->run->lanes[t->lane];

	return lane->open ? lane : &t->run->lanes[0];
}

/*
 * Gives a task that has its ids its first lane. Call with the run's lock held.
 *
 * While a process's threads are being moved, a new one does not follow its parent,
 * which the walk may have yet to reach. So one walk moves all, however fast they multiply.
 */
void khprof_lane_join(struct khprof_task *t, const struct khprof_task *parent)
{
	struct khprof_run *run = t->run;
	struct khprof_lane *lane = run->entered_lane;

	if (!lane || lane->row.ids.level[0].pid != t->ids.level[0].pid)
		lane = parent ? khprof_lane_of(parent) : run->lanes;
	t->lane = lane - run->lanes;
	lane->tasks++;
}

/* A task leaves a lane. Call with the run's lock held. */
void khprof_lane_put(struct khprof_run *run, u8 index, u64 now)
{
	struct khprof_lane *lane = &run->lanes[index];

	if (!--lane->tasks && index && lane->open)
		close_row(run, lane, now, &unknown);
}

/* The calling process's move to another state. */
struct change {
	struct khprof_lane *lane;
	struct khprof_process process;
	u64 settled_ns; /* the latest time up to which a task was charged */
	pid_t pid;
	bool leaving;
};

static bool is_affected(const struct khprof_task *t, const void *arg)
{
	const struct change *change = arg;
	bool affected;

	raw_spin_lock(&t->run->lock);
	affected = t->ids.level[0].pid == change->pid || khprof_lane_of(t) == change->lane;
	raw_spin_unlock(&t->run->lock);
	return affected;
}

static void settle_for_change(struct khprof_task *t, void *arg)
{
	struct change *change = arg;
	struct khprof_run *run = t->run;

	khprof_task_settle(t);
	change->settled_ns = max(change->settled_ns, t->since_ns);
	if (t->ids.level[0].pid != change->pid)
		return;
	if (change->leaving) {
		khprof_account_close_word(t);
	} else if (&run->lanes[t->lane] != change->lane) {
		raw_spin_lock(&run->lock);
		khprof_lane_put(run, t->lane, t->since_ns);
		t->lane = change->lane - run->lanes;
		change->lane->tasks++;
		raw_spin_unlock(&run->lock);
	}
}

static struct khprof_lane *lane_of_process(struct khprof_run *run, pid_t pid)
{
	int i;

	for (i = 0; i < KHPROF_LANES; i++) {
		if (run->lanes[i].open && run->lanes[i].row.ids.level[0].pid == pid)
			return &run->lanes[i];
	}
	return NULL;
}

static struct khprof_lane *new_lane(struct khprof_run *run, u32 state,
				    const struct khprof_process *process)
{
	int i;

	for (i = 1; i < KHPROF_LANES; i++) {
		struct khprof_lane *lane = &run->lanes[i];

		if (!lane->open && !lane->tasks) {
			khprof_ids_get(&lane->row.ids, current);
			open_row(lane, state, max(khprof_now(run), run->start_ns), process);
			return lane;
		}
	}
	run->dropped_transitions++;
	return NULL;
}

/*
 * Closes the lane's row, and with @reopen starts one for @state. Drops the caller's hold.
 * Rows meet where the charges did, so a lone thread's CPU time never exceeds a row's length.
 */
static void end_change(struct khprof_run *run, const struct change *change, bool reopen, u32 state)
{
	struct khprof_lane *lane = change->lane;

	raw_spin_lock_irq(&run->lock);
	close_row(run, lane, change->settled_ns ?: khprof_now(run), &change->process);
	if (reopen)
		open_row(lane, state, lane->row.end_ns, &change->process);
	khprof_lane_put(run, lane - run->lanes, lane->row.end_ns);
	raw_spin_unlock_irq(&run->lock);
}

/* Returns whether the calling process has a new row. Call with the run's mutex held. */
bool khprof_states_enter(struct khprof_run *run, u32 state)
{
	struct change change = { .pid = current->tgid };
	bool fresh;

	change.process = khprof_process_measure(run, task_tgid(current));
	raw_spin_lock_irq(&run->lock);
	change.lane = lane_of_process(run, change.pid);
	fresh = !change.lane;
	if (fresh)
		change.lane = new_lane(run, state, &change.process);
	else if (state == KHPROF_RUN_CREATED && change.lane->row.state == state)
		change.lane = NULL; /* a wrapped program joining the run made for it */
	if (change.lane)
		change.lane->tasks++;
	if (fresh)
		run->entered_lane = change.lane;
	raw_spin_unlock_irq(&run->lock);
	if (!change.lane)
		return false;

	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	if (fresh) {
		raw_spin_lock_irq(&run->lock);
		run->entered_lane = NULL;
		khprof_lane_put(run, change.lane - run->lanes, khprof_now(run));
		raw_spin_unlock_irq(&run->lock);
	} else {
		end_change(run, &change, true, state);
	}
	return true;
}

/* The calling process stops recording, but stays counted. Call with the run's mutex held. */
void khprof_states_leave(struct khprof_run *run, u32 state)
{
	struct change change = { .pid = current->tgid, .leaving = true };

	change.process = khprof_process_measure(run, task_tgid(current));
	raw_spin_lock_irq(&run->lock);
	change.lane = lane_of_process(run, change.pid);
	if (change.lane)
		change.lane->tasks++;
	raw_spin_unlock_irq(&run->lock);

	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	if (change.lane)
		end_change(run, &change, change.lane == run->lanes, state);
}

/* Gives the first lane to the run's new process. Call with the run's mutex held. */
void khprof_states_pass_on(struct khprof_run *run, struct task_struct *heir)
{
	struct change change = { .lane = run->lanes, .pid = heir->tgid };
	struct khprof_lane *own;
	struct khprof_process process;
	u32 state;

	process = khprof_process_measure(run, run->process);
	raw_spin_lock_irq(&run->lock);
	own = lane_of_process(run, change.pid);
	state = (own ?: change.lane)->row.state;
	raw_spin_unlock_irq(&run->lock);

	khprof_tasks_settle(run);
	khprof_tasks_visit(run, is_affected, settle_for_change, &change);
	raw_spin_lock_irq(&run->lock);
	close_row(run, change.lane, change.settled_ns ?: khprof_now(run), &unknown);
	/* The heir's workers may have kept its own lane open. They now fall back to the first. */
	if (own && own->open)
		close_row(run, own, change.lane->row.end_ns, &process);
	/* One that has been reaped has no ids. */
	if (pid_alive(heir))
		khprof_ids_get(&change.lane->row.ids, heir);
	open_row(change.lane, state, change.lane->row.end_ns, &process);
	raw_spin_unlock_irq(&run->lock);
}

/* Every task has been let go, which has closed all lanes but the first. */
void khprof_states_end(struct khprof_run *run, const struct khprof_process *process)
{
	raw_spin_lock_irq(&run->lock);
	if (!run->exited)
		run->last_ns = max(run->last_ns, khprof_now(run));
	close_row(run, &run->lanes[0], run->last_ns, process);
	run->last_ns = run->lanes[0].row.end_ns;
	raw_spin_unlock_irq(&run->lock);
}
