// SPDX-License-Identifier: MIT
/* Puts the text report's sections in order, and writes the last one, on what was not measured. */
#include "formats/text/report.h"

#include "formats/text/text.h"

static void report_gaps(FILE *out, const struct record *record)
{
	bool any = false;

	for_each_row(gap, record->gaps)
		any |= !gap_is_heading(gap);
	for_each_row(collector, record->collectors)
		any |= collector->availability != KHPROF_AVAILABLE;
	if (any)
		fputs("\nNot measured\n", out);
	for_each_row(gap, record->gaps) {
		if (gap_is_heading(gap))
			continue;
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
	const struct printer *printer = TEXT_PRINTER(out);

	report_title(out, record);
	report_findings(out, record);
	report_summary(out, record);
	report_open_spans(printer, record);
	report_waits(out, record);
	report_stages(out, record);
	report_stage_work(printer, record);
	report_view(printer, record, VIEW_STAGES, false);
	report_macro_stages(printer, record);
	for (enum view_kind kind = VIEW_CPU; kind < VIEW_STAGES; kind++)
		report_view(printer, record, kind, false);
	report_states(out, record);
	report_threads(out, record);
	report_jobs(printer, record);
	report_metrics(printer, record);
	report_work(printer, record);
	report_machine(out, record);
	report_gaps(out, record);
}

void write_report_selection(FILE *out, const struct record *record,
			    const struct selection *selection)
{
	const struct printer *printer = TEXT_PRINTER(out);

	report_title(out, record);
	if (selection->stage)
		paragraph(out, 0, "Only the stage %s", selection->stage);
	for (size_t i = 0; i < selection->label_count; i++)
		paragraph(out, 0, "Only with the label %s", selection->labels[i]);
	/*
	 * Only a stage's calls and total time are divided by label, so a label rules these tables
	 * out.
	 */
	if (selection_view(selection, record) == VIEW_STAGES && !selection->label_count)
		report_stages(out, record);
	for (enum view_kind kind = VIEW_CPU; kind < VIEW_KINDS; kind++) {
		if (!selection->has_view || kind == selection->view)
			report_view(printer, record, kind, true);
	}
	report_gaps(out, record);
}
