// SPDX-License-Identifier: MIT
#include "capture/stock/looks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/observe/live_run.h"
#include "lib/observe/thread_usage.h"
#include "lib/snapshot/builder.h"

/* One look is short, so that perf's rings are not left waiting. */
#define SLEEPERS_IN_A_LOOK 16

/* An event loop is a server's if its process has a listener. That is searched for ever less often. */
static void find_server(struct member *process, struct sight *sight, uint64_t now_ns)
{
	if (!sight_is_of(sight, "descriptors"))
		return;
	if (!process->listens &&
	    now_ns - process->searched_ns > (now_ns - process->row.start_ns) / 2) {
		process->searched_ns = now_ns;
		process->listens = process_listens((pid_t)process->row.pid);
	}
	if (process->listens)
		sight->object = "server-loop";
}

void look_at_sleepers(struct looks *looks)
{
	const struct family *family = looks->family;
	size_t left = SLEEPERS_IN_A_LOOK;

	for (size_t i = 0; i < family->live.count && left; i++) {
		struct member_thread *thread =
			family->live.row[looks->next_sleeper++ % family->live.count];
		uint64_t before_ns, futex = 0;

		if (thread->doing != DOING_BLOCKED ||
		    (thread->sight.seen && thread->sighted_ns >= thread->left_ns))
			continue;
		before_ns = khprof_observer_now_ns(family->observer);
		thread->sight = sight_take((pid_t)thread->process->row.pid, thread->tid, &futex);
		thread->sight.lock |= futex && futex == thread->process->lock_futex;
		thread->futex = futex ?: thread->futex;
		thread->sighted_ns = before_ns +
				     (khprof_observer_now_ns(family->observer) - before_ns) / 2;
		if (family->source == KHPROF_SOURCE_TRACEPOINTS)
			find_server(thread->process, &thread->sight, before_ns);
		left--;
	}
}

struct round {
	struct looks *looks;
	uint64_t time_ns;
	pid_t pid;
};

static struct member_thread *meet(const struct round *round, pid_t tid,
				  const struct khprof_procfs_stat *stat)
{
	struct family *family = round->looks->family;
	struct member_thread *thread = family_find(family, tid);
	const struct member_thread *parent;
	uint64_t start_ns;

	if (thread && thread->doing != DOING_NOTHING)
		return thread;
	parent = family_find(family, (pid_t)stat->field[KHPROF_STAT_PARENT]);
	start_ns = MAX(khprof_minus(round->time_ns, khprof_procfs_age_ns(stat)),
		       parent ? parent->start_ns : khprof_observer_start_ns(family->observer));
	thread = family_add(family, round->pid, tid, parent, start_ns);
	past_begin(thread, NULL);
	return thread;
}

/* Procfs does not tell running from ready, but says how the thread's time has been shared lately. */
static enum doing running_or_ready(struct member_thread *thread, const struct khprof_kernel *before)
{
	const double ran = (double)(or_zero(thread->kernel.cpu_ns) - or_zero(before->cpu_ns));
	const double waited =
		(double)(or_zero(thread->kernel.runqueue_ns) - or_zero(before->runqueue_ns));

	/* The kernel adds a wait only at its end, so a thread that has not run is in one. */
	if (ran + waited > 0)
		thread->queue_share += waited / (ran + waited);
	else if (known(thread->kernel.cpu_ns) && thread->doing == DOING_PREEMPTED)
		return DOING_PREEMPTED;
	if (thread->queue_share < 0.5)
		return DOING_RUNNING;
	thread->queue_share--;
	return DOING_PREEMPTED;
}

static void look_at_thread(pid_t tid, void *arg)
{
	const struct round *round = arg;
	struct khprof_procfs_stat stat;
	struct member_thread *thread;
	struct khprof_kernel before;

	if (!khprof_procfs_read_stat(round->pid, tid, &stat))
		return;
	thread = family_find(round->looks->family, tid);
	/* A zombie has been seen for the last time already. */
	if (thread && thread->doing == DOING_NOTHING && strchr("ZX", stat.state))
		return;
	thread = meet(round, tid, &stat);
	before = thread->kernel;
	memcpy(thread->name, stat.name, sizeof(thread->name));
	if (tid == round->pid)
		memcpy(thread->process->name, stat.name, sizeof(stat.name));
	khprof_thread_usage_read(round->pid, tid, &stat, &thread->kernel);
	if (strchr("ZX", stat.state)) {
		past_end_stay(thread);
		family_exit(round->looks->family, thread, round->time_ns);
		return;
	}
	process_note_parent(thread->process);
	thread->seen_round = round->looks->rounds;
	thread->sight = stat.state == 'R' ? (struct sight){ NULL } :
					    sight_take(round->pid, tid, &thread->futex);
	if (stat.state != 'R' && thread->doing != DOING_BLOCKED)
		thread->left_ns = round->time_ns;
	thread_begin(thread, stat.state == 'R' ? running_or_ready(thread, &before) : DOING_BLOCKED,
		     round->time_ns);
}

static void look_at_process(pid_t pid, void *arg)
{
	struct round *round = arg;

	round->pid = pid;
	khprof_procfs_each_thread(pid, look_at_thread, round);
}

/* A thread that is gone has ended some time since it was last seen. */
static void update_family(struct looks *looks, uint64_t time_ns)
{
	struct family *family = looks->family;
	struct round round = { looks, time_ns };

	looks->rounds++;
	khprof_observer_each_process(family->observer, look_at_process, &round);
	for (size_t i = family->live.count; i--;) {
		struct member_thread *thread = family->live.row[i];

		if (thread->seen_round != looks->rounds)
			family_exit(family, thread, thread->since_ns);
	}
}

void look_at_family(struct looks *looks)
{
	struct family *family = looks->family;
	const uint64_t now_ns = khprof_observer_now_ns(family->observer);

	update_family(looks, now_ns);
	khprof_stage_log_drain(family->log);
	if (looks->rounds % looks->moments->stride)
		return;
	moments_add(looks->moments, family, now_ns);
	for_each_row(each, family->live) {
		struct member_thread *thread = *each;
		struct spot *spot = family_spot_at(family, thread, now_ns);

		moments_note(looks->moments, thread, spot);
		thread->past->stay->sight = thread->sight;
		if (thread->sight.seen)
			spot_note_sight(spot, &thread->sight, false);
		past_end_stay(thread);
	}
	khprof_stage_log_forget(family->log, now_ns);
}

/* Adds the figures that perf does not have, and so leaves the exact ones as they are. */
static void add_final_usage(struct member_thread *thread)
{
	struct khprof_kernel usage = khprof_unknown_kernel;
	const pid_t pid = (pid_t)thread->process->row.pid;
	struct khprof_procfs_stat stat;

	if (!khprof_procfs_read_stat(pid, thread->tid, &stat))
		return;
	khprof_thread_usage_read(pid, thread->tid, &stat, &usage);
	usage.runqueue_ns = KHPROF_UNKNOWN;
	kernel_complete(&thread->kernel, &usage);
}

bool look_at_end(struct looks *looks, pid_t command, uint64_t end_ns)
{
	struct family *family = looks->family;
	struct member_thread *first = family_find(family, command);
	struct khprof_procfs_stat stat;

	if (family->source == KHPROF_SOURCE_PROCFS) {
		update_family(looks, end_ns);
	} else {
		if (first && first->doing == DOING_NOTHING)
			add_final_usage(first);
		for_each_row(thread, family->live)
			add_final_usage(*thread);
	}
	return !khprof_procfs_read_stat(command, 0, &stat) ||
	       stat.field[KHPROF_STAT_CHILDREN_MINOR_FAULTS];
}
