// SPDX-License-Identifier: MIT
/* The report's table of the chain of processes that decided the run's length. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "formats/text/report.h"

/*
 * A process has a row of its own from one part in so many of the wall time. The others are summed
 * by program, since a build can have thousands.
 */
#define OWN_ROW_PART 20
#define OWN_ROW_PART_IN_FULL 200
/* The short report leaves out a row below this part. */
#define SMALLEST_PART 100
#define STEPS_IN_FULL 200

/* The links of one process, or of several that ran the same program. */
struct step {
	struct chain_link sum; /* its start is the first link's */
	uint64_t processes;
	bool minor;
};

struct steps {
	struct step *row;
	size_t count;
};

static int by_process(const void *left, const void *right)
{
	const struct chain_link *a = &((const struct step *)left)->sum;
	const struct chain_link *b = &((const struct step *)right)->sum;

	return (a->number > b->number) - (a->number < b->number);
}

static int minor_by_program(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	if (a->minor != b->minor)
		return a->minor - b->minor;
	return a->minor ? strcmp(a->sum.name, b->sum.name) : by_process(a, b);
}

static int by_start(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return (a->sum.start_ns > b->sum.start_ns) - (a->sum.start_ns < b->sum.start_ns) ?:
		       by_process(a, b);
}

static int longer_first(const void *left, const void *right)
{
	const uint64_t a = or_zero(((const struct step *)left)->sum.wall_ns);
	const uint64_t b = or_zero(((const struct step *)right)->sum.wall_ns);

	return (a < b) - (a > b) ?: by_start(left, right);
}

static void add_step(void *to, const void *from)
{
	struct step *sum = to;
	const struct step *step = from;

	sum->sum.start_ns = MIN(sum->sum.start_ns, step->sum.start_ns);
	sum->sum.wall_ns = figure_add(sum->sum.wall_ns, step->sum.wall_ns);
	sum->processes += step->processes;
}

static struct steps find_steps(const struct record *record, uint64_t own_row_ns)
{
	struct steps steps = { 0 };

	for_each_row(link, record->process_chain)
		APPEND(steps, (struct step){ *link });
	MERGE_ROWS(steps, by_process, add_step);
	for_each_mutable(step, steps) {
		step->processes = 1;
		step->minor = or_zero(step->sum.wall_ns) < own_row_ns;
	}
	MERGE_ROWS(steps, minor_by_program, add_step);
	return steps;
}

static void add_row(struct table *table, const struct record *record, const struct step *step)
{
	const struct khprof_process_row *process = record_process(record, step->sum.number);

	if (step->processes > 1) {
		table_printf(table, "%s (%s processes)", step->sum.name,
			     as_count(step->processes).text);
		table_text(table, "");
	} else {
		table_text(table, process && process->command ? process->command : step->sum.name);
		table_figure(table, as_pid(step->sum.pid));
	}
	table_figure(table, as_duration(step->sum.start_ns));
	table_figure(table, as_duration(step->sum.wall_ns));
	table_figure(table, as_percent(step->sum.wall_ns, record->wall_ns));
}

void report_chain(const struct printer *printer, const struct record *record, size_t most)
{
	static const char *const headings[] = {
		"~process", ">pid", ">from", ">time", ">share", NULL
	};
	const bool full = most == ALL_ROWS;
	const uint64_t wall_ns = or_zero(record->wall_ns);
	struct steps steps = find_steps(record,
					wall_ns / (full ? OWN_ROW_PART_IN_FULL : OWN_ROW_PART));
	struct table table = { headings };
	size_t shown = MIN(steps.count, MIN(most, STEPS_IN_FULL));

	/* One process is no chain. */
	if (steps.row && (steps.count > 1 || steps.row->processes > 1)) {
		qsort(steps.row, steps.count, sizeof(*steps.row), longer_first);
		while (!full && shown > 1 &&
		       or_zero(steps.row[shown - 1].sum.wall_ns) < wall_ns / SMALLEST_PART)
			shown--;
		qsort(steps.row, shown, sizeof(*steps.row), by_start);
		for (size_t i = 0; i < shown; i++)
			add_row(&table, record, &steps.row[i]);
		print_table(printer, &table,
			    "The chain of processes that decided the run's length");
		if (full)
			note_more(printer, shown, steps.count);
	}
	free(steps.row);
}
