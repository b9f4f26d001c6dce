// SPDX-License-Identifier: MIT
#include "decode/processes.h"

#include "decode/waits.h"
#include "region/names.h"
#include "snapshot/processes.h"

static uint64_t unless_zero(uint64_t figure)
{
	return figure ? figure : KHPROF_UNKNOWN;
}

static void add_sum(struct khprof_decoder *decoder, const struct khprof_life_report *from)
{
	char name[sizeof(from->name)];

	khprof_text_read(name, from->name, sizeof(name));
	khprof_add_to_program(
		decoder->snapshot,
		(struct khprof_program_row){ name, from->count,
					     from->flags & KHPROF_LIFE_ROWLESS ? KHPROF_UNKNOWN :
										 from->wall_ns,
					     unless_zero(from->peak_resident_bytes),
					     khprof_read_columns(decoder->region, from->field) });
	if (from->flags & KHPROF_LIFE_ROWLESS)
		khprof_add_drop(
			decoder->snapshot, "unnamed-processes",
			"processes began while the module had no row to spare, so they are in "
			"the program without a name, whose wall time is not known",
			from->count);
}

static void add_process(struct khprof_decoder *decoder, const struct khprof_life_report *from)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	const uint64_t end_ns = snapshot->run.row->wall_ns;
	struct khprof_process_row row = {
		.name = khprof_keep_bytes(snapshot, from->name,
					  strnlen(from->name, sizeof(from->name))),
		.command = "",
		.number = from->number,
		.parent_number = unless_zero(from->parent_number),
		.waker_number = unless_zero(from->waker_number),
		.pid = (uint64_t)from->pid,
		.parent_pid = (uint64_t)from->parent_pid,
		.alive = !!(from->flags & KHPROF_LIFE_ALIVE),
		.awaited = !!(from->flags & KHPROF_LIFE_AWAITED),
		.start_ns = from->start_ns,
		.wall_ns = from->wall_ns,
		.exit_ns = KHPROF_UNKNOWN,
		.exit = { KHPROF_UNKNOWN, KHPROF_UNKNOWN },
		.peak_resident_bytes = unless_zero(from->peak_resident_bytes),
		.kernel = khprof_read_columns(decoder->region, from->field),
	};

	/* A live run has gone on since its report, which sets the snapshot's end. */
	if (row.start_ns > end_ns)
		return;
	if (row.wall_ns > end_ns - row.start_ns)
		row.wall_ns = end_ns - row.start_ns;
	if (from->flags & KHPROF_LIFE_EXITED) {
		row.exit_ns = from->exit_ns;
		row.exit = khprof_ending_from(from->wait_status);
	}
	khprof_append(snapshot, processes, row);
}

/* The newest row that has this pid, or NULL. */
static struct khprof_process_row *find_pid(const struct khprof_snapshot *snapshot, uint64_t pid)
{
	struct khprof_process_row *found = NULL;
	size_t i;

	for (i = 0; pid && i < snapshot->processes.count; i++) {
		struct khprof_process_row *row = &snapshot->processes.row[i];

		if (row->pid == pid && (!found || row->number > found->number))
			found = row;
	}
	return found;
}

static void add_thread(struct khprof_snapshot *snapshot, const struct khprof_task_row *task)
{
	struct khprof_process_row *process = find_pid(snapshot, task->pid), first;
	const uint64_t end_ns = task->start_ns + task->wall_ns;

	if (process && (process->alive || task->start_ns <= process->start_ns + process->wall_ns)) {
		if (end_ns > process->start_ns + process->wall_ns)
			process->wall_ns = end_ns - process->start_ns;
		process->alive |= task->alive;
		khprof_kernel_add(&process->kernel, &task->kernel);
		return;
	}
	khprof_set_unknown(&first, sizeof(first));
	first.name = task->name;
	first.command = "";
	first.number = snapshot->processes.count + 1;
	first.pid = task->pid;
	first.alive = task->alive;
	first.awaited = false;
	first.start_ns = task->start_ns;
	first.wall_ns = task->wall_ns;
	first.kernel = task->kernel;
	khprof_append(snapshot, processes, first);
}

/* Until a slot is used again, every task has its own row, and the rows are in order of birth. */
static void add_from_tasks(struct khprof_snapshot *snapshot)
{
	size_t i;

	for (i = 0; i < snapshot->tasks.count; i++) {
		if (!snapshot->tasks.row[i].pid) {
			khprof_add_gap(snapshot, "processes",
				       "the loaded module is older than this library, and does not "
				       "tell processes or programs apart in this run; reload it");
			return;
		}
	}
	for (i = 0; i < snapshot->tasks.count; i++)
		add_thread(snapshot, &snapshot->tasks.row[i]);
	khprof_add_gap(
		snapshot, "processes",
		"the loaded module is older than this library, so processes have no parents, "
		"exits, peaks or chain; reload it");
}

/* A process that ends its run just before it exits tells the module its code for the run alone. */
static void share_exit(struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	struct khprof_process_row *process = find_pid(snapshot, summary->pid);

	if (process && process->exit_ns == KHPROF_UNKNOWN)
		process->exit = (struct khprof_ending){ summary->exit_code, summary->exit_signal };
}

void khprof_decode_processes(struct khprof_decoder *decoder, const struct khprof_buffer *rows)
{
	const struct khprof_life_report *lives = khprof_buffer_rows(rows);
	struct khprof_snapshot *snapshot = decoder->snapshot;
	size_t i;

	if (!lives)
		add_from_tasks(snapshot);
	for (i = 0; lives && i < rows->count; i++) {
		if (lives[i].number)
			add_process(decoder, &lives[i]);
		else
			add_sum(decoder, &lives[i]);
	}
	share_exit(snapshot);
	for (i = 0; i < snapshot->processes.count; i++)
		khprof_add_to_program(snapshot, khprof_program_of(&snapshot->processes.row[i]));
	khprof_complete_processes(snapshot, snapshot->processes.count);
}
