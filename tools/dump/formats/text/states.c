// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "formats/text/report.h"

/* Without the module, only the time on a CPU is known. */
static uint64_t bar_time(const struct khprof_kernel *kernel)
{
	return or_zero(known(kernel_time(kernel)) ? kernel_time(kernel) : kernel->cpu_ns);
}

static void print_times(FILE *out, const struct record *record)
{
	static const char *const headings[] = {
		"<state", ">entered", ">wall", ">CPUs", TIME_HEADINGS, "<", NULL,
	};
	struct table table = { headings };
	uint64_t longest = 0;

	for_each_row(total, record->state_totals)
		longest = MAX(longest, bar_time(&total->kernel));
	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		table_figure(&table, as_count(total->count));
		table_figure(&table, as_duration(total->wall_ns));
		table_figure(&table, as_ratio(total->kernel.cpu_ns, total->wall_ns));
		add_times(&table, &total->kernel);
		add_bar(&table, &total->kernel, bar_time(&total->kernel), longest);
	}
	table_finish(&table, out, "Time by state");
}

static void print_io(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "<state", IO_HEADINGS, NULL };
	struct table table = { headings };

	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		add_io(&table, &total->kernel, total->wall_ns);
	}
	table_finish(&table, out, "Faults and I/O by state");
}

void report_states(FILE *out, const struct record *record)
{
	/* For a program that never changes state, these would repeat the summary. */
	if (record->state_totals.count == 1 &&
	    record->state_totals.row->state == KHPROF_STATE_CREATED)
		return;
	print_times(out, record);
	print_io(out, record);
}
