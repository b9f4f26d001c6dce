// SPDX-License-Identifier: MIT
/* What the report's sections share: groups of columns, bars, clauses and the ranking of rows. */
#include <stdlib.h>
#include <string.h>

#include "formats/text/report.h"
#include "lib/snapshot/builder.h"

#define BAR_WIDTH 16

void add_times(struct table *table, const struct khprof_kernel *kernel)
{
	table_figure(table, as_duration(kernel->cpu_ns));
	table_figure(table, as_duration(kernel->runqueue_ns));
	/* The wait for a CPU has this time in it. */
	table_figure(table, as_duration(known(kernel->runqueue_ns) ? KHPROF_UNKNOWN :
								     kernel->preempted_ns));
	table_figure(table, as_duration(kernel->sleep_ns));
	table_figure(table, as_duration(kernel->io_wait_ns));
	/* Those two have this time between them. */
	table_figure(table,
		     as_duration(known(kernel->sleep_ns) ? KHPROF_UNKNOWN : kernel->blocked_ns));
}

struct quantity as_pid(uint64_t id)
{
	return id <= INT32_MAX ? as_id(id) : as_count(id);
}

uint64_t time_accounted(const struct khprof_kernel *kernel)
{
	return or_zero(known(kernel_time(kernel)) ? kernel_time(kernel) : kernel->cpu_ns);
}

static size_t bar_length(double ns, uint64_t longest_ns)
{
	double length = longest_ns ? ns / (double)longest_ns * BAR_WIDTH + 0.5 : 0;

	return length < BAR_WIDTH ? (size_t)length : BAR_WIDTH;
}

void add_bar(struct table *table, const struct khprof_kernel *kernel, uint64_t ns,
	     uint64_t longest_ns)
{
	const uint64_t times[] = { kernel->cpu_ns, khprof_ready_time(kernel), kernel->sleep_ns,
				   kernel->io_wait_ns, kernel->blocked_ns };
	const size_t whole = bar_length((double)or_zero(ns), longest_ns);
	char bar[BAR_WIDTH + 1] = { 0 };
	size_t length = 0;
	double sum = 0;

	memset(bar, BAR_UNDIVIDED, whole);
	/* Rounding the running sum keeps the errors of the parts from adding up. */
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		sum += (double)or_zero(times[i]);
		while (length < whole && length < bar_length(sum, longest_ns))
			bar[length++] = BAR_MARKS[i];
	}
	table_text(table, bar);
}

void add_io(struct table *table, const struct khprof_kernel *kernel, uint64_t ns)
{
	uint64_t moved = figure_add(kernel->read_chars, kernel->write_chars);

	table_figure(table, as_count(kernel->minor_faults));
	table_figure(table, as_count(kernel->major_faults));
	table_figure(table, as_bytes(kernel->read_chars));
	table_figure(table, as_bytes(kernel->write_chars));
	table_figure(table, as_bytes(kernel->read_bytes));
	table_figure(table, as_bytes(kernel->write_bytes));
	table_figure(table, as_rate(moved, KHPROF_UNIT_BYTES, ns));
}

void clause(struct clauses *clauses, const char *before, struct quantity figure, const char *after)
{
	size_t length = strlen(clauses->text);

	if (strcmp(figure.text, NOT_MEASURED) != 0)
		snprintf(clauses->text + length, sizeof(clauses->text) - length, "%s%s%s%s",
			 length ? ", " : "", before, figure.text, after);
}

void counted(struct clauses *clauses, uint64_t count, const char *one, const char *many)
{
	clause(clauses, "", as_count(count), count == 1 ? one : many);
}

static int heavier_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->row > b->row) - (a->row < b->row);
}

struct ranked *rank_rows(const void *rows, size_t count, size_t size,
			 uint64_t (*weigh)(const void *row))
{
	struct ranked *ranking = allocated(calloc(count + 1, sizeof(*ranking)));

	for (size_t i = 0; i < count; i++) {
		ranking[i].row = (const char *)rows + i * size;
		ranking[i].weight = or_zero(weigh(ranking[i].row));
	}
	qsort(ranking, count, sizeof(*ranking), heavier_first);
	return ranking;
}

void note_more(const struct printer *printer, size_t shown, size_t count)
{
	if (count > shown)
		print_paragraph(printer, REPORT_INDENT, "and %s more, which --format json lists",
				as_exact(count - shown).text);
}
