// SPDX-License-Identifier: MIT
/* Completes the processes and programs of a sum of intervals, whose lists have been added up. */
#include <stdlib.h>
#include <string.h>

#include "lib/snapshot/processes.h"
#include "model/process_chain.h"
#include "model/sum.h"

static struct khprof_program_row *program_named(const struct record *record, const char *name)
{
	for_each_mutable(program, record->programs) {
		if (!strcmp(program->name, name))
			return program;
	}
	return NULL;
}

/* A process belongs with all its past to the program of its last exec. */
static void follow_execs(const struct record *sum, const struct record *part)
{
	for_each_row(old, part->processes) {
		const struct khprof_process_row *process = record_process(sum, old->number);
		struct khprof_program_row past = khprof_program_of(old), *from, *to;

		if (!process || !strcmp(process->name, old->name))
			continue;
		from = program_named(sum, old->name);
		to = program_named(sum, process->name);
		past.count = !part->interval_start_ns || old->start_ns > part->interval_start_ns;
		past.peak_resident_bytes = KHPROF_UNKNOWN;
		if (from && to) {
			khprof_program_subtract(from, &past);
			khprof_program_add(to, &past);
		}
	}
}

void sum_processes(const struct records *parts, bool unbroken)
{
	struct record *sum = last_part(parts);

	sort_list(sum->processes, khprof_by_process_number);
	for (size_t i = 0; i + 1 < parts->count; i++)
		follow_execs(sum, parts->row[i]);
	keep_rows_where(program, sum->programs, program->count || program->wall_ns);
	sort_list(sum->programs, khprof_by_program_time);
	if (unbroken)
		record_chain_processes(sum);
	else
		sum->process_chain.count = 0;
}
