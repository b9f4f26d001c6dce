// SPDX-License-Identifier: MIT
#include "decode/waits.h"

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

static int longest_first(const void *a, const void *b)
{
	const struct khprof_wait_report *left = a, *right = b;

	return khprof_compare(right->wait_ns, left->wait_ns);
}

static void add_waits(struct khprof_decoder *decoder, const struct khprof_buffer *buffer)
{
	struct khprof_wait_report *rows = khprof_buffer_rows(buffer);
	uint64_t unplaced = 0;
	uint32_t i;

	qsort(rows, buffer->count, sizeof(*rows), longest_first);
	for (i = 0; i < buffer->count; i++) {
		if (rows[i].row == KHPROF_ROW_UNATTRIBUTED) {
			unplaced += rows[i].count;
			continue;
		}
		khprof_append(decoder->snapshot, waits,
			      (struct khprof_wait_row){ stage_name(decoder, rows[i].row),
							stage_name(decoder, rows[i].waker_row), "",
							"", "", "", "", "", "",
							known_cause(rows[i].cause),
							!!(rows[i].flags & KHPROF_WAIT_LOCK),
							rows[i].count, rows[i].wait_ns });
	}
	khprof_add_drop(decoder->snapshot, "wait-rows",
			"the table of who waited for whom had no room for these waits; their "
			"stages still have their time",
			unplaced);
}

static int earliest_first(const void *a, const void *b)
{
	const struct khprof_sample_report *left = a, *right = b;

	return khprof_compare(left->time_ns, right->time_ns);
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
	     from++)
		khprof_append(decoder->snapshot, samples,
			      (struct khprof_sample_row){
				      stage_name(decoder, from->row),
				      stage_name(decoder, from->busiest_row), "", "", "", "", "",
				      "", "", from->time_ns, known_cause(from->cause),
				      !!(from->flags & KHPROF_WAIT_LOCK),
				      known_cause(from->busiest_cause), from->busiest_tasks,
				      from->running, from->runnable, from->io_waiting,
				      from->sleeping, from->lock_waiting });
}

static void add_ticks(struct khprof_decoder *decoder, const struct khprof_buffer *buffer)
{
	const struct khprof_tick_report *rows = khprof_buffer_rows(buffer);
	uint32_t i;

	for (i = 0; i < buffer->count; i++) {
		const struct khprof_tick_row row = {
			stage_name(decoder, i), "",	      "", "", rows[i].user,
			rows[i].syscall,	rows[i].fault
		};

		if ((i == KHPROF_ROW_OUTSIDE || *row.stage) &&
		    (row.user || row.syscall || row.fault))
			khprof_append(decoder->snapshot, ticks, row);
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
	add_waits(decoder, &report->waits);
	add_samples(decoder, &report->samples);
	add_ticks(decoder, &report->ticks);
	if (decoder->region->layout.switches.count && !decoder->region->without_rings)
		add_switches(decoder, report);
	khprof_add_drop(decoder->snapshot, "unfollowed-tasks",
			"too many tasks were alive at once for the critical path to be followed "
			"through these",
			report->unfollowed_tasks);
}
