// SPDX-License-Identifier: MIT
/* The module's waits, samples, ticks and switches, as the record holds them. */
#include "input/from_snapshot.h"

static const char *stage_or_outside(struct record *record, const char *stage)
{
	return *stage ? record_name(record, stage) : NULL;
}

void record_copy_path(struct record *record, struct critical_path *path,
		      const struct khprof_snapshot *snapshot)
{
	make_room(record, path->samples, snapshot->samples.count);
	for_each_row(from, snapshot->samples)
		*append(path->samples) = (struct path_sample){
			.time_ns = from->time_ns,
			.stage = stage_or_outside(record, from->stage),
			.cause = (enum khprof_cause)from->cause,
			.lock = from->lock,
			.busiest_stage = stage_or_outside(record, from->busiest_stage),
			.busiest_cause = (enum khprof_cause)from->busiest_cause,
			.busiest_tasks = from->busiest_tasks,
			.running = from->running,
			.runnable = from->runnable,
			.io_waiting = from->io_waiting,
			.sleeping = from->sleeping,
			.lock_waiting = from->lock_waiting,
		};
}

static void copy_switches(struct record *record, const struct khprof_snapshot *snapshot)
{
	struct timeline *timeline = &record->timeline;

	make_room(record, timeline->switches.kept, snapshot->switches.count);
	for_each_row(from, snapshot->switches)
		*append(timeline->switches.kept) = (struct task_switch){
			.tid = from->tid,
			.pid = from->pid,
			.stage = stage_or_outside(record, from->stage),
			.left_ns = from->left_ns,
			.woken_ns = from->woken_ns,
			.back_ns = from->back_ns,
			.cpu = from->cpu,
			.slept = from->flags & KHPROF_WAIT_SLEPT,
			.lock = from->flags & KHPROF_WAIT_LOCK,
			.unfinished = from->flags & KHPROF_WAIT_UNFINISHED,
			.waker = (enum khprof_cause)from->cause,
			.waker_tid = from->waker_tid,
			.waker_stage = stage_or_outside(record, from->waker_stage),
		};
	count_ring(timeline->switches, snapshot->summary.row->switches_emitted);
}

void record_copy_waits(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->waits, snapshot->waits.count);
	for_each_row(from, snapshot->waits)
		*append(record->waits) = (struct wait){
			.stage = stage_or_outside(record, from->stage),
			.waker = (enum khprof_cause)from->cause,
			.waker_stage = stage_or_outside(record, from->waker_stage),
			.lock = from->lock,
			.count = from->count,
			.wait_ns = from->wait_ns,
		};

	make_room(record, record->cpu_ticks, snapshot->ticks.count);
	for_each_row(from, snapshot->ticks)
		*append(record->cpu_ticks) =
			(struct cpu_ticks){ stage_or_outside(record, from->stage), from->user,
					    from->syscall, from->fault };
	record_copy_path(record, &record->critical_path, snapshot);
	copy_switches(record, snapshot);
}
