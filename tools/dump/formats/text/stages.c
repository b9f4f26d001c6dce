// SPDX-License-Identifier: MIT
/* The report's tables of time, faults, I/O and spans by stage, and of time by macro-stage. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "findings/findings.h"
#include "formats/text/report.h"

/* There are five macro-stages, but a file can name any number. The last group takes in the rest. */
#define MAX_GROUPS 16

/* The stages, longest first. Outside and unattributed follow, dressed as two more stages. */
struct stage_rows {
	struct stage *row;
	size_t count;
};

static const char unattributed[] = "(unattributed)";

static uint64_t self_time(const void *row)
{
	return ((const struct stage *)row)->self_ns;
}

static uint64_t total_time(const void *row)
{
	return ((const struct stage *)row)->total_ns;
}

static void add_remainder(struct stage_rows *rows, const char *name,
			  const struct khprof_kernel *kernel)
{
	const uint64_t none = KHPROF_UNKNOWN;

	rows->row[rows->count++] = (struct stage){
		.name = name,
		.calls = none,
		.total_ns = none,
		.self_ns = kernel_time(kernel),
		.duration_ns = { none, none, none, none, none, none },
		.kernel = *kernel,
	};
}

static struct stage_rows collect_rows(const struct record *record)
{
	struct ranked *ranking = rank(record->stages,
				      has_self_times(record) ? self_time : total_time);
	struct stage_rows rows = { allocated(calloc(record->stages.count + 2, sizeof(*rows.row))) };

	for (; rows.count < record->stages.count; rows.count++)
		rows.row[rows.count] = *(const struct stage *)ranking[rows.count].row;
	free(ranking);

	/*
	 * If not even CPU time is divided among the stages, these two rows would only repeat the
	 * totals.
	 */
	if (known(record->outside.cpu_ns) || module_lacks_a_time(record)) {
		add_remainder(&rows, "(outside)", &record->outside);
		add_remainder(&rows, unattributed, &record->unattributed);
	}
	return rows;
}

static struct time_row time_row_of(const struct stage *stage, uint64_t ns)
{
	return (struct time_row){ stage->name, KHPROF_UNKNOWN, ns, KHPROF_UNKNOWN, stage->kernel };
}

static void print_self_times(const struct printer *printer, const struct record *record,
			     const struct stage_rows *stages, size_t most)
{
	const struct stage *stage = stages->row;
	/* Without the time outside any span, there is no whole to take a share of. */
	struct time_rows rows = { .name_heading = "~stage",
				  .partial = module_lacks_a_time(record) };

	for (; stage < stages->row + record->stages.count; stage++)
		APPEND(rows, time_row_of(stage, stage->self_ns));
	fold_time_rows(&rows, record, most);
	for (; stage < stages->row + stages->count; stage++) {
		if (most == ALL_ROWS || stage->name != unattributed || stage->self_ns)
			APPEND(rows, time_row_of(stage, stage->self_ns));
	}
	print_time_rows(printer, &rows, "Time by stage, summed over threads");
}

static void print_total_times(const struct printer *printer, const struct record *record,
			      const struct stage_rows *rows, size_t most)
{
	static const char *const headings[] = { "~stage", ">total", ">of wall", "=", NULL };
	struct table table = { headings };

	for (const struct stage *stage = rows->row; stage < rows->row + MIN(rows->count, most);
	     stage++) {
		table_text(&table, stage->name);
		table_figure(&table, as_duration(stage->total_ns));
		table_figure(&table, as_load(stage->total_ns, record->wall_ns));
		add_bar(&table, &stage->kernel, stage->total_ns, or_zero(rows->row->total_ns));
	}
	print_table(printer, &table, "Time by stage, summed over threads, nested stages included");
	if (known(rows->row->total_ns))
		note_rest(printer, most, rows->count);
}

static void print_io(const struct printer *printer, const struct stage_rows *rows)
{
	static const char *const headings[] = { "~stage", IO_HEADINGS, NULL };
	struct table table = { headings };

	for_each_row(stage, *rows) {
		table_text(&table, stage->name);
		/*
		 * Unattributed I/O did not happen during the unattributed time, so it has no
		 * throughput.
		 */
		add_io(&table, &stage->kernel,
		       stage->name == unattributed ? KHPROF_UNKNOWN : stage->self_ns);
	}
	print_table(printer, &table, "Faults and I/O by stage");
}

static void print_spans(const struct printer *printer, const struct stage_rows *rows)
{
	static const char *const headings[] = {
		"~stage", ">calls", ">total",  ">p50",	     ">p90",
		">p99",	  ">max",   ">sleeps", ">preempted", NULL,
	};
	struct table table = { headings };

	for_each_row(stage, *rows) {
		table_text(&table, stage->name);
		table_figure(&table, as_count(stage->calls));
		table_figure(&table, as_duration(stage->total_ns));
		table_figure(&table, as_duration(stage->duration_ns.p50));
		table_figure(&table, as_duration(stage->duration_ns.p90));
		table_figure(&table, as_duration(stage->duration_ns.p99));
		table_figure(&table, as_duration(stage->duration_ns.max));
		table_figure(&table, as_count(stage->kernel.voluntary_switches));
		table_figure(&table, as_count(stage->kernel.involuntary_switches));
	}
	print_table(printer, &table, "Spans and switches by stage");
}

void report_stage_times(const struct printer *printer, const struct record *record, size_t most)
{
	struct stage_rows rows;

	if (!record->stages.count) {
		/* In the short report, the table of programs or threads takes this one's place. */
		if (most == ALL_ROWS ||
		    (!record->programs.count && record->mode != KHPROF_MODE_MODULE)) {
			print_break(printer);
			print_paragraph(printer, 0, "No stages: the program recorded no spans.");
		}
		return;
	}
	rows = collect_rows(record);
	if (has_self_times(record))
		print_self_times(printer, record, &rows, most);
	else
		print_total_times(printer, record, &rows, most);
	free(rows.row);
}

void report_stage_counts(const struct printer *printer, const struct record *record)
{
	struct stage_rows rows = collect_rows(record);

	if ((record->mode != KHPROF_MODE_MODULE && !known(record->outside.blocked_ns)) ||
	    !record->stages.count)
		rows.count = record->stages.count;
	print_io(printer, &rows);
	print_spans(printer, &rows);
	free(rows.row);
}

struct group {
	const char *name;
	uint64_t stages;
	uint64_t calls;
	struct time_row time;
};

struct groups {
	struct group row[MAX_GROUPS];
	size_t count;
};

static struct group *group_of(struct groups *groups, const char *name)
{
	for (size_t i = 0; i < groups->count; i++) {
		if (i == MAX_GROUPS - 1 || !strcmp(groups->row[i].name, name))
			return &groups->row[i];
	}
	groups->row[groups->count].name = groups->count == MAX_GROUPS - 1 ? "(the rest)" : name;
	return &groups->row[groups->count++];
}

static void add_stage(struct group *group, const struct stage *stage, uint64_t ns)
{
	const struct time_row time = time_row_of(stage, ns);

	group->stages++;
	group->calls = figure_add(group->calls, stage->calls);
	add_time_row(&group->time, &time);
}

static uint64_t group_time(const void *row)
{
	return ((const struct group *)row)->time.self_ns;
}

void report_macro_stages(const struct printer *printer, const struct record *record)
{
	const bool self = has_self_times(record);
	const char *const headings[] = {
		"~macro-stage", ">stages",     ">calls", self ? ">self" : ">total",
		">share",	TIME_HEADINGS, NULL,
	};
	struct table table = { headings };
	struct groups groups = { 0 };
	struct ranked *ranking;
	bool any = false;
	uint64_t all = 0;

	for_each_row(stage, record->stages) {
		const uint64_t ns = self ? stage->self_ns : stage->total_ns;

		any |= stage->macro_stage != NULL;
		add_stage(group_of(&groups, stage->macro_stage ? stage->macro_stage : "(none)"),
			  stage, ns);
		all = figure_add(all, or_zero(ns));
	}
	if (!any)
		return;

	ranking = rank(groups, group_time);
	for (size_t i = 0; i < groups.count; i++) {
		const struct group *group = ranking[i].row;

		table_text(&table, group->name);
		table_figure(&table, as_count(group->stages));
		table_figure(&table, as_count(group->calls));
		table_figure(&table, as_duration(group->time.self_ns));
		table_figure(&table, as_percent(group->time.self_ns, all));
		add_times(&table, &group->time.kernel);
	}
	print_table(printer, &table,
		    self ? "Time by macro-stage" :
			   "Time by macro-stage, nested stages counted twice");
	free(ranking);
}
