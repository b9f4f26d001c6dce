// SPDX-License-Identifier: MIT
/* The table of where the time went, whether its rows are stages, programs or threads. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formats/text/report.h"
#include "lib/snapshot/builder.h"

void add_time_row(struct time_row *sum, const struct time_row *row)
{
	sum->count = figure_add(sum->count, row->count);
	sum->self_ns = figure_add(sum->self_ns, row->self_ns);
	sum->peak_bytes = MAX(sum->peak_bytes, row->peak_bytes);
	khprof_kernel_add(&sum->kernel, &row->kernel);
}

/* The row that a finding speaks of need not be a long one, and must not be lost among the rest. */
static bool is_blamed(const struct record *record, const char *name, size_t most)
{
	for (size_t i = 0; i < MIN(record->findings.count, findings_shown(most)); i++) {
		const struct finding *finding = &record->findings.row[i];

		if (!strcmp(name, finding->stage	   ?:
					  finding->program ?:
							     "") ||
		    !strcmp(name, finding->thread ?: ""))
			return true;
	}
	return false;
}

void fold_time_rows(struct time_rows *rows, const struct record *record, size_t most)
{
	struct time_row rest = { 0 };
	size_t kept = 0;

	/* A row for the rest is no shorter than the one row that it would stand for. */
	if (!rows->count || rows->count - 1 <= most)
		return;
	for_each_row(row, *rows) {
		if (kept < most || is_blamed(record, row->name, most))
			rows->row[kept++] = *row;
		else
			add_time_row(&rest, row);
	}
	rest.folded = rows->count - kept;
	if (rest.folded)
		rows->row[kept++] = rest;
	rows->count = kept;
}

static uint64_t bar_time(const struct time_row *row)
{
	return known(row->self_ns) ? row->self_ns : time_accounted(&row->kernel);
}

void print_time_rows(const struct printer *printer, struct time_rows *rows, const char *title)
{
	const char *const headings[] = {
		rows->name_heading,
		rows->count_heading ?: ">",
		">self",
		">share",
		TIME_HEADINGS,
		">peak memory",
		"=",
		NULL,
	};
	struct table table = { headings };
	uint64_t all = rows->partial ? KHPROF_UNKNOWN : 0, longest = 0;

	for_each_row(row, *rows) {
		all = figure_add(all, or_zero(row->self_ns));
		longest = MAX(longest, bar_time(row));
	}
	for_each_row(row, *rows) {
		if (row->folded)
			table_printf(&table, "(%s more)", as_exact(row->folded).text);
		else
			table_text(&table, row->name);
		table_figure(&table, as_count(row->count));
		table_figure(&table, as_duration(row->self_ns));
		table_figure(&table, as_percent(row->self_ns, all));
		add_times(&table, &row->kernel);
		table_figure(&table, as_bytes(row->peak_bytes));
		add_bar(&table, &row->kernel, bar_time(row), longest);
	}
	print_table(printer, &table, title);
	free(rows->row);
}
