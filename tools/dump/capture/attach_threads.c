// SPDX-License-Identifier: MIT
/*
 * perf does not say whether a thread has inherited an event, so one that is in doubt gets its
 * own. The tracker then passes over the records that come twice.
 */
#include "capture/attach_threads.h"

#include <errno.h>
#include <sys/param.h>

/* In a relay of threads there is always one more in doubt. */
#define MAX_ROUNDS 16

bool census_is_due(const struct census *census, const struct tracker *tracker)
{
	return tracker->in_doubt && census->rounds && census->rounds < MAX_ROUNDS;
}

void census_list(struct census *census, struct khprof_observer *observer)
{
	struct khprof_snapshot *snapshot;

	roster_add_process(&census->listed, census->pid);
	if (khprof_observer_snapshot(observer, &snapshot))
		return;
	for_each_row(task, snapshot->tasks) {
		if (task->alive && task->pid && !roster_find(&census->listed, (pid_t)task->pid))
			roster_add_process(&census->listed, (pid_t)task->pid);
	}
	khprof_snapshot_free(snapshot);
}

void census_enrol(struct census *census, struct tracker *tracker, struct perf_events *events,
		  struct perf_clock *clock)
{
	struct roster processes = { 0 };

	census->rounds++;
	tracker->in_doubt = false;
	for_each_row(listed, census->listed) {
		const struct followed *known = roster_find(&tracker->threads, listed->tid);
		int origin;

		if (known && known->covered)
			continue;
		origin = perf_events_follow(events, listed->tid);
		/* A leader that has exited is still listed, beside the threads that go on. */
		if (origin == -ESRCH)
			continue;
		if (listed->tid == listed->pid ||
		    !roster_has_process(&tracker->threads, listed->pid))
			roster_get(&processes, listed->pid, listed->pid);
		if (origin < 0) {
			census->refused++;
			census->refusal = origin;
		}
		tracker_adopt(tracker, listed, (uint32_t)MAX(origin, 0), perf_clock_now(clock));
	}
	/* Only now, so that no thread maps code unseen after the mappings were read. */
	for_each_row(process, processes)
		stack_table_adopt(tracker->context->stacks, process->pid);
	roster_clear(&processes);
	roster_clear(&census->listed);
}
