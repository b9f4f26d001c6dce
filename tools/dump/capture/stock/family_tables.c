// SPDX-License-Identifier: MIT
/* The tables of threads, processes and programs. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/stock/tables.h"
#include "lib/snapshot/processes.h"

/* The newest of the library's own rows for this thread, among the first @count. */
static struct khprof_task_row *recorded_row(const struct khprof_snapshot *snapshot, size_t count,
					    const struct khprof_task_row *task)
{
	struct khprof_task_row *found = NULL;

	for (struct khprof_task_row *row = snapshot->tasks.row; row < snapshot->tasks.row + count;
	     row++) {
		if (row->tid == task->tid && row->pid == task->pid &&
		    row->start_ns <= task->start_ns + task->wall_ns)
			found = row;
	}
	return found;
}

static void add_thread(const struct filling *filling, const struct member_thread *thread,
		       size_t recorded)
{
	struct khprof_snapshot *snapshot = filling->snapshot;
	const struct khprof_task_row task = {
		.name = khprof_keep_text(snapshot, thread->name),
		.tid = (uint64_t)thread->tid,
		.pid = thread->process->row.pid,
		.start_ns = khprof_minus(thread->start_ns, filling->start_ns),
		.wall_ns = thread->end_ns - thread->start_ns,
		.kernel = thread->kernel,
	};
	struct khprof_task_row *row = recorded_row(snapshot, recorded, &task);

	if (!row) {
		khprof_append(snapshot, tasks, task);
		return;
	}
	row->name = task.name;
	row->start_ns = task.start_ns;
	row->wall_ns = task.wall_ns;
	row->kernel = task.kernel;
}

/* The library's sums of threads would count again what the family has. */
static void drop_folded_rows(struct khprof_snapshot *snapshot)
{
	size_t folded = 0;

	while (folded < snapshot->tasks.count && snapshot->tasks.row[folded].folded)
		folded++;
	if (!folded)
		return;
	snapshot->tasks.count -= folded;
	memmove(snapshot->tasks.row, snapshot->tasks.row + folded,
		snapshot->tasks.count * sizeof(*snapshot->tasks.row));
	for_each_mutable(span, snapshot->open_spans)
		span->task -= folded;
}

static void add_threads(const struct filling *filling)
{
	struct khprof_snapshot *snapshot = filling->snapshot;
	const struct family *family = filling->family;
	size_t recorded;

	drop_folded_rows(snapshot);
	recorded = snapshot->tasks.count;
	/* A row that no thread claims below is of one that was missed, or is in a sum. */
	for_each_mutable(row, snapshot->tasks) {
		if (family->thread_sums.count || family->source != KHPROF_SOURCE_PROCFS)
			row->kernel = khprof_unknown_kernel;
	}
	for_each_row(thread, family->exited_threads)
		add_thread(filling, *thread, recorded);
	for_each_row(sum, family->thread_sums) {
		struct khprof_task_row row = *sum;

		row.span_calls = row.busy_ns = row.blocked_ns = KHPROF_UNKNOWN;
		khprof_append_copy(snapshot, tasks, row);
	}
	if (family->source != KHPROF_SOURCE_PROCFS)
		snapshot->run.row->task_count = family->threads_begun;
}

static void add_process(const struct filling *filling, const struct member *process, bool alone)
{
	struct khprof_snapshot *snapshot = filling->snapshot;
	const struct khprof_run_stats *run = snapshot->run.row;
	struct khprof_process_row row = process->row;

	row.start_ns = khprof_minus(row.start_ns, filling->start_ns);
	row.exit_ns = khprof_minus(row.exit_ns, filling->start_ns);
	if (process == filling->family->command) {
		row.parent_pid = (uint64_t)getpid();
		row.alive = false;
		row.start_ns = 0;
		row.wall_ns = row.exit_ns = run->wall_ns;
		row.exit = (struct khprof_ending){ snapshot->summary.row->exit_code,
						   snapshot->summary.row->exit_signal };
	}
	if (alone) {
		row.kernel = run->totals;
		kernel_complete(&row.kernel, &process->row.kernel);
		row.peak_resident_bytes = run->peak_resident_bytes;
	}
	khprof_add_to_program(snapshot, khprof_program_of(&row));
	khprof_append_copy(snapshot, processes, row);
}

void tables_add_family(const struct filling *filling, bool alone)
{
	const struct family *family = filling->family;

	add_threads(filling);
	for_each_row(process, family->exited_processes)
		add_process(filling, *process, alone);
	for_each_row(sum, family->program_sums)
		khprof_add_to_program(filling->snapshot, *sum);
	khprof_complete_processes(filling->snapshot, filling->snapshot->processes.count);
}
