// SPDX-License-Identifier: MIT
/* The text report: its order, and the sections that are only prose. */
#include "report.h"

#include "format.h"

static void report_gaps(FILE *out, const struct record *record)
{
	bool any = record->gaps.count;

	for_each_row(collector, record->collectors)
		any |= collector->availability != KHPROF_AVAILABLE;
	if (any)
		fputs("\nNot measured\n", out);
	for_each_row(gap, record->gaps) {
		if (known(gap->count))
			paragraph(out, REPORT_INDENT, "%s (%s): %s", gap->what,
				  as_exact(gap->count).text, gap->reason);
		else
			paragraph(out, REPORT_INDENT, "%s: %s", gap->what, gap->reason);
	}
	for_each_row(collector, record->collectors) {
		if (collector->availability != KHPROF_AVAILABLE)
			paragraph(out, REPORT_INDENT, "%s (%s)%s%s", collector->name,
				  availability_names[collector->availability],
				  collector->detail ? ": " : "",
				  collector->detail ? collector->detail : "");
	}
}

void write_report(FILE *out, const struct record *record)
{
	report_title(out, record);
	report_findings(out, record);
	report_summary(out, record);
	report_open_spans(out, record);
	report_waits(out, record);
	report_stages(out, record);
	report_stage_work(out, record);
	report_macro_stages(out, record);
	report_states(out, record);
	report_threads(out, record);
	report_jobs(out, record);
	report_metrics(out, record);
	report_work(out, record);
	report_machine(out, record);
	report_gaps(out, record);
}
