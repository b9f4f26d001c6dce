// SPDX-License-Identifier: MIT
/*
 * perf does not say whether a thread has inherited an event, so one that is in doubt gets its
 * own. The tracker then passes over the records that come twice.
 */
#include "capture/perf/attach.h"

#include <errno.h>
#include <sys/param.h>

/* If each thread starts another, one is always in doubt, so the scans are bounded. */
#define MAX_ROUNDS 16

bool thread_scan_is_due(const struct thread_scan *scan, const struct tracker *tracker)
{
	return tracker->in_doubt && scan->rounds && scan->rounds < MAX_ROUNDS;
}

void thread_scan_list(struct thread_scan *scan, struct khprof_observer *observer)
{
	struct khprof_snapshot *snapshot;

	thread_table_add_process(&scan->listed, scan->pid);
	if (khprof_observer_snapshot(observer, &snapshot))
		return;
	for_each_row(task, snapshot->tasks) {
		if (task->alive && task->pid && !thread_table_find(&scan->listed, (pid_t)task->pid))
			thread_table_add_process(&scan->listed, (pid_t)task->pid);
	}
	khprof_snapshot_free(snapshot);
}

void thread_scan_follow(struct thread_scan *scan, struct tracker *tracker,
			struct perf_events *events, struct perf_clock *clock)
{
	struct thread_table processes = { 0 };

	scan->rounds++;
	tracker->in_doubt = false;
	for_each_row(listed, scan->listed) {
		const struct followed_thread *known = thread_table_find(&tracker->threads,
									listed->tid);
		int origin;

		if (known && known->covered)
			continue;
		origin = perf_events_follow(events, listed->tid);
		/* A leader that has exited is still listed, beside the threads that go on. */
		if (origin == -ESRCH)
			continue;
		if (listed->tid == listed->pid ||
		    !thread_table_has_process(&tracker->threads, listed->pid))
			thread_table_get(&processes, listed->pid, listed->pid);
		if (origin < 0) {
			scan->refused++;
			scan->refusal = origin;
		}
		tracker_adopt(tracker, listed, (uint32_t)MAX(origin, 0), perf_clock_now(clock));
	}
	/* Read the mappings only now, so that perf reports any that are made afterwards. */
	for_each_row(process, processes)
		stack_table_adopt(tracker->context->stacks, process->pid);
	thread_table_clear(&processes);
	thread_table_clear(&scan->listed);
}
