// SPDX-License-Identifier: MIT
/* The report's tables of programs and of processes, and of the threads that stand in for them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "formats/text/report.h"
#include "views/places.h"

#define PROGRAMS_SHOWN 100
#define PROCESSES_SHOWN 20

static int busier_first(const void *left, const void *right)
{
	const struct time_row *a = left, *b = right;
	const uint64_t one = or_zero(a->kernel.cpu_ns), other = or_zero(b->kernel.cpu_ns);

	return one == other ? strcmp(a->name, b->name) : one > other ? -1 : 1;
}

static void print_places(const struct printer *printer, const struct record *record,
			 enum place_kind kind, size_t most)
{
	const bool programs = kind == PLACE_PROGRAM;
	const struct places places = find_places(record, kind);
	struct time_rows rows = { .name_heading = programs ? "~program" : "~thread",
				  .count_heading = programs ? ">processes" : ">threads" };

	for_each_row(place, places)
		APPEND(rows, (struct time_row){ place->name, place->count, KHPROF_UNKNOWN,
						place->peak_resident_bytes, place->kernel });
	if (rows.count)
		qsort(rows.row, rows.count, sizeof(*rows.row), busier_first);
	fold_time_rows(&rows, record, MIN(most, PROGRAMS_SHOWN));
	print_time_rows(printer, &rows,
			programs ? "Time by program, summed over threads" :
				   "Time by thread, summed over those of one name");
	free(places.row);
}

void report_programs(const struct printer *printer, const struct record *record, size_t most)
{
	const enum place_kind kind = stand_in_for_stages(record);

	if (most == ALL_ROWS && kind != PLACE_PROGRAM && record->programs.count > 1)
		print_places(printer, record, PLACE_PROGRAM, most);
	if (!record->stages.count || (most == ALL_ROWS && kind == PLACE_PROGRAM))
		print_places(printer, record, kind, most);
}

static uint64_t running_time(const void *row)
{
	return ((const struct khprof_process_row *)row)->kernel.cpu_ns;
}

static void add_ending(struct table *table, const struct khprof_process_row *process)
{
	if (known(process->exit.signal))
		table_printf(table, "signal %s", as_count(process->exit.signal).text);
	else if (known(process->exit.code))
		table_printf(table, "exit %s", as_count(process->exit.code).text);
	else
		table_text(table, process->alive ? "alive" : "");
}

void report_processes(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~process", ">pid",	    ">parent", ">started", ">lifetime",
		">running", ">peak memory", "<end",    NULL,
	};
	const size_t shown = MIN(record->processes.count, PROCESSES_SHOWN);
	struct table table = { headings };
	struct ranked *ranking;

	/* The row of a run's only process would repeat the totals. */
	if (shown == 1 && !record->processes.row->command)
		return;
	ranking = rank(record->processes, running_time);
	for (size_t i = 0; i < shown; i++) {
		const struct khprof_process_row *process = ranking[i].row;

		table_text(&table, process->command ?: process->name);
		table_figure(&table, as_pid(process->pid));
		table_figure(&table, as_pid(process->parent_pid));
		table_figure(&table, as_duration(process->start_ns));
		table_figure(&table, as_duration(process->wall_ns));
		table_figure(&table, as_duration(process->kernel.cpu_ns));
		table_figure(&table, as_bytes(process->peak_resident_bytes));
		add_ending(&table, process);
	}
	print_table(printer, &table, "Busiest processes");
	note_more(printer, shown, record->processes.count);
	free(ranking);
}
