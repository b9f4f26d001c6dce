// SPDX-License-Identifier: MIT
#include "decode/waits.h"

#include <stdio.h>
#include <stdlib.h>

static const char *stage_name(const struct khprof_decoder *decoder, uint32_t row)
{
	const char *name = decoder->stage[row % KHPROF_MAX_ROWS].name;

	return name ? name : "";
}

/* A later module may know of more causes than this library does. */
static uint64_t known_cause(uint32_t cause)
{
	return cause < __KHPROF_CAUSE_COUNT ? cause : KHPROF_CAUSE_UNKNOWN;
}

static const char *object_name(uint32_t object)
{
	static const char *const names[__KHPROF_OBJECT_COUNT] = {
		[KHPROF_OBJECT_NONE] = "",
		[KHPROF_OBJECT_FILE] = "file",
		[KHPROF_OBJECT_PIPE] = "pipe",
		[KHPROF_OBJECT_TCP] = "tcp",
		[KHPROF_OBJECT_UDP] = "udp",
		[KHPROF_OBJECT_UNIX] = "unix",
		[KHPROF_OBJECT_SOCKET] = "socket",
		[KHPROF_OBJECT_LISTENER] = "listener",
		[KHPROF_OBJECT_TERMINAL] = "terminal",
		[KHPROF_OBJECT_DEVICE] = "device",
		[KHPROF_OBJECT_EVENT] = "event",
		[KHPROF_OBJECT_DESCRIPTORS] = "descriptors",
		[KHPROF_OBJECT_SERVER_LOOP] = "server-loop",
		[KHPROF_OBJECT_ASYNC_IO] = "async-io",
		[KHPROF_OBJECT_MUTEX] = "mutex",
		[KHPROF_OBJECT_RWLOCK] = "rwlock",
		[KHPROF_OBJECT_SEMAPHORE] = "semaphore",
		[KHPROF_OBJECT_FUTEX] = "futex",
		[KHPROF_OBJECT_FILE_LOCK] = "file-lock",
		[KHPROF_OBJECT_KERNEL_LOCK] = "kernel-lock",
		[KHPROF_OBJECT_CHILD] = "child",
		[KHPROF_OBJECT_SIGNAL] = "signal",
		[KHPROF_OBJECT_TIMER] = "timer",
		[KHPROF_OBJECT_MEMORY] = "memory",
		[KHPROF_OBJECT_STOPPED] = "stopped",
		[KHPROF_OBJECT_WAKE_UP] = "wake-up",
		[KHPROF_OBJECT_PAUSE] = "pause",
	};

	return object < __KHPROF_OBJECT_COUNT ? names[object] : "";
}

/* @call is as in struct khprof_awaited. */
static const char *call_name(struct khprof_snapshot *snapshot, uint32_t call)
{
	char name[sizeof(KHPROF_CALL_PREFIX) + 10];

	if (!call)
		return "";
	snprintf(name, sizeof(name), KHPROF_CALL_PREFIX "%u", call - 1);
	return khprof_keep_text(snapshot, name);
}

/* Keeps a name from an array that need not end with a zero. */
#define KEEP(snapshot, name) \
	(*(name) ? khprof_keep_bytes(snapshot, name, strnlen(name, sizeof(name))) : "")

/* Orders the module's rows so that those which differ only in the job flag are side by side. */
static int by_kind_of_wait(const void *a, const void *b)
{
	const struct khprof_wait_report *left = a, *right = b;
	const size_t names = offsetof(struct khprof_wait_report, actor);

	return memcmp(left, right, offsetof(struct khprof_wait_report, flags)) ?:
		       khprof_compare(left->flags & KHPROF_WAIT_LOCK, right->flags & KHPROF_WAIT_LOCK) ?:
		       memcmp((const char *)a + names, (const char *)b + names,
			      sizeof(*left) - names);
}

static struct khprof_wait_row wait_row(struct khprof_decoder *decoder,
				       const struct khprof_wait_report *from)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;

	return (struct khprof_wait_row){
		.stage = stage_name(decoder, from->row),
		.waker_stage = stage_name(decoder, from->waker_row),
		.program = KEEP(snapshot, from->actor.program),
		.thread = KEEP(snapshot, from->actor.thread),
		.waker_program = KEEP(snapshot, from->waker_actor.program),
		.waker_thread = KEEP(snapshot, from->waker_actor.thread),
		.call = call_name(snapshot, from->awaited.call),
		.object = object_name(from->awaited.object),
		.filesystem = KEEP(snapshot, from->awaited.filesystem),
		.waker = known_cause(from->cause),
		.lock = !!(from->flags & KHPROF_WAIT_LOCK),
	};
}

static int longest_first(const void *a, const void *b)
{
	const struct khprof_wait_row *left = a, *right = b;

	return khprof_compare(right->wait_ns, left->wait_ns);
}

static void add_waits(struct khprof_decoder *decoder, const struct khprof_buffer *buffer,
		      bool tells_jobs)
{
	struct khprof_wait_report *from = khprof_buffer_rows(buffer), *end = from + buffer->count;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint64_t unplaced = 0;

	qsort(from, buffer->count, sizeof(*from), by_kind_of_wait);
	while (from < end) {
		const struct khprof_wait_report *first = from;
		struct khprof_wait_row row = wait_row(decoder, first);

		for (; from < end && !by_kind_of_wait(first, from); from++) {
			row.count += from->count;
			row.wait_ns += from->wait_ns;
			row.job_count += from->flags & KHPROF_WAIT_IN_JOB ? from->count : 0;
			row.job_wait_ns += from->flags & KHPROF_WAIT_IN_JOB ? from->wait_ns : 0;
		}
		if (!tells_jobs)
			row.job_count = row.job_wait_ns = KHPROF_UNKNOWN;
		if (first->row == KHPROF_ROW_UNATTRIBUTED)
			unplaced += row.count;
		else
			khprof_append(snapshot, waits, row);
	}
	if (snapshot->waits.count)
		qsort(snapshot->waits.row, snapshot->waits.count, sizeof(*snapshot->waits.row),
		      longest_first);
	khprof_add_drop(snapshot, "wait-rows",
			"the table of who waited for whom had no room for these waits; their "
			"stages still have their time",
			unplaced);
}

static int earliest_first(const void *a, const void *b)
{
	const struct khprof_sample_report *left = a, *right = b;

	return khprof_compare(left->time_ns, right->time_ns);
}

static struct khprof_sample_row sample_row(struct khprof_decoder *decoder,
					   const struct khprof_sample_report *from)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;

	return (struct khprof_sample_row){
		.stage = stage_name(decoder, from->row),
		.busiest_stage = stage_name(decoder, from->busiest_row),
		.program = KEEP(snapshot, from->actor.program),
		.thread = KEEP(snapshot, from->actor.thread),
		.call = call_name(snapshot, from->awaited.call),
		.object = object_name(from->awaited.object),
		.rival_stage = stage_name(decoder, from->rival_row),
		.rival_program = KEEP(snapshot, from->rival_actor.program),
		.rival_thread = KEEP(snapshot, from->rival_actor.thread),
		.path = khprof_decode_path_text(decoder, from->row),
		.time_ns = from->time_ns,
		.cause = known_cause(from->cause),
		.lock = !!(from->flags & KHPROF_WAIT_LOCK),
		.busiest_cause = known_cause(from->busiest_cause),
		.busiest_tasks = from->busiest_tasks,
		.running = from->running,
		.runnable = from->runnable,
		.io_waiting = from->io_waiting,
		.sleeping = from->sleeping,
		.lock_waiting = from->lock_waiting,
		.peers = *from->actor.program ? from->peers : KHPROF_UNKNOWN,
		.in_job = !!(from->flags & KHPROF_WAIT_IN_JOB),
		.unawaited = !!(from->flags & KHPROF_SAMPLE_UNAWAITED),
		.rival_cause = known_cause(from->rival_cause),
		.rival_lock = !!(from->rival_flags & KHPROF_WAIT_LOCK),
		.rival_end_ns = from->rival_cause ? from->rival_end_ns : KHPROF_UNKNOWN,
	};
}

static void add_samples(struct khprof_decoder *decoder, const struct khprof_buffer *buffer)
{
	struct khprof_sample_report *rows = khprof_buffer_rows(buffer);
	const struct khprof_sample_report *from;

	qsort(rows, buffer->count, sizeof(*rows), earliest_first);
	/*
	 * The sampling timer goes on until the module notices an exit, so later samples are left
	 * out.
	 */
	for (from = rows;
	     from < rows + buffer->count && from->time_ns <= decoder->snapshot->run.row->wall_ns;
	     from++) {
		const struct khprof_sample_row row = sample_row(decoder, from);

		khprof_append(decoder->snapshot, samples, row);
	}
}

static int by_place(const void *a, const void *b)
{
	const struct khprof_tick_report *left = a, *right = b;

	return khprof_compare(left->row, right->row)				?:
		       memcmp(&left->actor, &right->actor, sizeof(left->actor)) ?:
		       khprof_compare(left->call, right->call);
}

static void add_ticks(struct khprof_decoder *decoder, const struct khprof_buffer *buffer,
		      bool tells_jobs)
{
	struct khprof_tick_report *from = khprof_buffer_rows(buffer), *end;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint32_t i;

	if (!buffer->count)
		return;
	end = from + buffer->count;
	for (i = 0; i < buffer->count; i++) {
		if (!(from[i].flags & KHPROF_TICK_PLACED))
			from[i].row = (uint16_t)i;
	}
	qsort(from, buffer->count, sizeof(*from), by_place);
	while (from < end) {
		const struct khprof_tick_report *first = from;
		struct khprof_tick_row row = { stage_name(decoder, first->row),
					       KEEP(snapshot, first->actor.program),
					       KEEP(snapshot, first->actor.thread),
					       call_name(snapshot, first->call) };

		for (; from < end && !by_place(first, from); from++) {
			row.user += from->user;
			row.syscall += from->syscall;
			row.fault += from->fault;
			row.reclaim += from->reclaim;
			if (from->flags & KHPROF_WAIT_IN_JOB)
				row.in_jobs += from->user + from->syscall + from->fault +
					       from->reclaim;
		}
		if ((first->row != KHPROF_ROW_OUTSIDE && !*row.stage) ||
		    !(row.user || row.syscall || row.fault || row.reclaim))
			continue;
		if (!tells_jobs)
			row.reclaim = row.in_jobs = KHPROF_UNKNOWN;
		khprof_append(snapshot, ticks, row);
	}
}

static bool read_switch(const struct khprof_region *region, uint64_t number,
			struct khprof_switch *copy)
{
	const struct khprof_table *ring = &region->layout.switches;
	const struct khprof_switch *shared = khprof_table_row(region->base, ring,
							      (size_t)((number - 1) % ring->count));

	if (khprof_acquire(&shared->number) != number)
		return false;
	*copy = *shared;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return khprof_load(&shared->number) == number;
}

struct slots {
	const struct khprof_task_report **task;
	uint32_t count;
};

/* The task that had @slot at @time_ns, or NULL if the slot has gone to another task since. */
static const struct khprof_task_report *task_at(const struct slots *slots, uint32_t slot,
						uint64_t time_ns)
{
	const struct khprof_task_report *task = slot < slots->count ? slots->task[slot] : NULL;

	return task && task->start_ns <= time_ns ? task : NULL;
}

static void add_switch(struct khprof_decoder *decoder, const struct slots *slots,
		       const struct khprof_switch *from)
{
	struct khprof_switch_row row = {
		.stage = stage_name(decoder, from->row),
		.waker_stage = stage_name(decoder, from->waker_row),
		.cpu = from->cpu,
		.left_ns = khprof_minus(from->left_ns, decoder->start_ns),
		.woken_ns = khprof_minus(from->woken_ns, decoder->start_ns),
		.back_ns = khprof_minus(from->back_ns, decoder->start_ns),
		.cause = known_cause(from->cause),
		.flags = from->flags,
	};
	const struct khprof_task_report *task = task_at(slots, from->slot, row.left_ns);
	const struct khprof_task_report *waker = task_at(slots, from->waker_slot, row.woken_ns);

	if (!task)
		return;
	row.tid = (uint32_t)task->tid;
	row.pid = (uint32_t)task->pid;
	row.waker_tid = waker && row.cause == KHPROF_CAUSE_TASK ? (uint32_t)waker->tid :
								  KHPROF_UNKNOWN;
	khprof_append(decoder->snapshot, switches, row);
}

static int by_return(const void *a, const void *b)
{
	const struct khprof_switch_row *left = a, *right = b;

	return khprof_compare(left->back_ns, right->back_ns);
}

static void add_switches(struct khprof_decoder *decoder, const struct khprof_report *report)
{
	const struct khprof_task_report *tasks = khprof_buffer_rows(&report->tasks);
	const struct khprof_region *region = decoder->region;
	const uint64_t emitted = report->switch_count, room = region->layout.switches.count;
	struct slots slots = { calloc(region->layout.slots.count, sizeof(void *)),
			       region->layout.slots.count };
	struct khprof_snapshot *snapshot = decoder->snapshot;
	struct khprof_switch entry;
	uint64_t i;

	if (!slots.task) {
		snapshot->out_of_memory = true;
		return;
	}
	for (i = 0; i < report->tasks.count; i++) {
		if (!(tasks[i].flags & KHPROF_TASK_FOLDED) && tasks[i].slot < slots.count)
			slots.task[tasks[i].slot] = &tasks[i];
	}
	for (i = emitted > room ? emitted - room : 0; i < emitted; i++) {
		if (read_switch(region, i + 1, &entry))
			add_switch(decoder, &slots, &entry);
	}
	free(slots.task);
	snapshot->summary.row->switches_emitted = emitted;
	if (snapshot->switches.count)
		qsort(snapshot->switches.row, snapshot->switches.count,
		      sizeof(*snapshot->switches.row), by_return);
}

void khprof_decode_waits(struct khprof_decoder *decoder, const struct khprof_report *report)
{
	/* The first release's module knows nothing of jobs in these rows, and ends its report early. */
	const bool tells_jobs = report->size >
				offsetof(struct khprof_report, peak_total_resident_bytes);

	add_waits(decoder, &report->waits, tells_jobs);
	add_samples(decoder, &report->samples);
	add_ticks(decoder, &report->ticks, tells_jobs);
	if (decoder->region->layout.switches.count && !decoder->region->without_rings)
		add_switches(decoder, report);
	khprof_add_drop(decoder->snapshot, "unfollowed-tasks",
			"too many tasks were at work at once for the critical path to be followed "
			"through these",
			report->unfollowed_tasks);
}
