// SPDX-License-Identifier: MIT
/* Subtracts the processes and the programs. */
#include <stdlib.h>

#include "snapshot/processes.h"
#include "snapshot/subtract.h"

static void take_from_program(struct khprof_snapshot *to, struct khprof_program_row less)
{
	size_t i;

	for (i = 0; i < to->programs.count; i++) {
		if (!strcmp(to->programs.row[i].name, less.name))
			khprof_program_subtract(&to->programs.row[i], &less);
	}
}

static const struct khprof_process_row *find_earlier(const struct khprof_pair *pair,
						     const struct khprof_process_row *process)
{
	const struct khprof_snapshot *earlier = pair->earlier;

	if (!earlier->processes.count)
		return NULL;
	return bsearch(process, earlier->processes.row, earlier->processes.count, sizeof(*process),
		       khprof_by_process_number);
}

/* An exec took the process's past to another program. That is not the interval's doing. */
static void undo_exec(struct khprof_snapshot *to, const struct khprof_process_row *old,
		      const char *name)
{
	struct khprof_program_row past = khprof_program_of(old);

	khprof_add_to_program(to, past);
	past.name = name;
	take_from_program(to, past);
}

static void drop_idle_programs(struct khprof_snapshot *to)
{
	size_t kept = 0, i;

	for (i = 0; i < to->programs.count; i++) {
		const struct khprof_program_row *program = &to->programs.row[i];

		if (program->count || program->wall_ns || khprof_kernel_time(&program->kernel))
			to->programs.row[kept++] = *program;
	}
	to->programs.count = kept;
}

void khprof_subtract_processes(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t born = 0, i;

	for (i = 0; i < later->programs.count; i++)
		khprof_append_copy(pair->to, programs, later->programs.row[i]);
	for (i = 0; i < later->processes.count; i++) {
		struct khprof_process_row row = later->processes.row[i];
		const struct khprof_process_row *old = find_earlier(pair, &row);

		born += !old;
		if (old && strcmp(old->name, row.name) != 0)
			undo_exec(pair->to, old, row.name);
		if (old) {
			row.wall_ns = khprof_minus(row.wall_ns, old->wall_ns);
			khprof_kernel_subtract(&row.kernel, &old->kernel);
		}
		if (!old || old->alive || row.wall_ns)
			khprof_append_copy(pair->to, processes, row);
	}
	for (i = 0; i < pair->earlier->programs.count; i++)
		take_from_program(pair->to, pair->earlier->programs.row[i]);
	drop_idle_programs(pair->to);
	khprof_complete_processes(pair->to, born);
}
