// SPDX-License-Identifier: MIT
#include "snapshot/processes.h"

#include <stdlib.h>

struct khprof_program_row khprof_program_of(const struct khprof_process_row *process)
{
	return (struct khprof_program_row){ process->name, 1, process->wall_ns,
					    process->peak_resident_bytes, process->kernel };
}

void khprof_program_add(struct khprof_program_row *to, const struct khprof_program_row *more)
{
	to->count = khprof_plus(to->count, more->count);
	to->wall_ns = khprof_plus(to->wall_ns, more->wall_ns);
	/* One more than KHPROF_UNKNOWN is 0. */
	if (more->peak_resident_bytes + 1 > to->peak_resident_bytes + 1)
		to->peak_resident_bytes = more->peak_resident_bytes;
	khprof_kernel_add(&to->kernel, &more->kernel);
}

void khprof_program_subtract(struct khprof_program_row *from, const struct khprof_program_row *less)
{
	from->count = khprof_minus(from->count, less->count);
	from->wall_ns = khprof_minus(from->wall_ns, less->wall_ns);
	khprof_kernel_subtract(&from->kernel, &less->kernel);
}

void khprof_add_to_program(struct khprof_snapshot *snapshot, struct khprof_program_row more)
{
	size_t i;

	for (i = 0; i < snapshot->programs.count; i++) {
		if (!strcmp(snapshot->programs.row[i].name, more.name)) {
			khprof_program_add(&snapshot->programs.row[i], &more);
			return;
		}
	}
	khprof_append_copy(snapshot, programs, more);
}

int khprof_by_process_number(const void *left, const void *right)
{
	const struct khprof_process_row *a = left, *b = right;

	return khprof_compare(a->number, b->number);
}

int khprof_by_program_time(const void *left, const void *right)
{
	const struct khprof_program_row *a = left, *b = right;

	return khprof_compare(b->kernel.cpu_ns, a->kernel.cpu_ns) ?: strcmp(a->name, b->name);
}

void khprof_complete_processes(struct khprof_snapshot *snapshot, size_t rows)
{
	uint64_t begun = 0;
	size_t i;

	if (!snapshot->processes.count || !snapshot->programs.count)
		return;
	qsort(snapshot->processes.row, snapshot->processes.count, sizeof(*snapshot->processes.row),
	      khprof_by_process_number);
	qsort(snapshot->programs.row, snapshot->programs.count, sizeof(*snapshot->programs.row),
	      khprof_by_program_time);
	for (i = 0; i < snapshot->programs.count; i++)
		begun = khprof_plus(begun, snapshot->programs.row[i].count);
	khprof_add_drop(snapshot, KHPROF_GAP_PROCESS_ROWS,
			"there was no room for the rows of these processes; programs still has "
			"their figures, and in the chain their parents have their time",
			khprof_minus(begun, rows));
}
