// SPDX-License-Identifier: MIT
/* Chooses the report's sections, and puts them in order. */
#include "formats/text/report.h"

#include "formats/text/text.h"

static void print_profiles(const struct printer *printer, const struct record *record)
{
	for (enum view_kind kind = VIEW_CPU; kind < VIEW_STAGES; kind++)
		report_view(printer, record, kind, false);
}

static void print_everything(const struct printer *printer, const struct record *record)
{
	report_title(printer, record, true);
	report_findings(printer, record, ALL_ROWS);
	report_summary(printer, record);
	report_open_spans(printer, record);
	report_waits(printer, record);
	report_wait_targets(printer, record, ALL_ROWS);
	report_stage_times(printer, record, ALL_ROWS);
	report_stage_tree(printer, record);
	report_stage_counts(printer, record);
	report_stage_work(printer, record);
	report_view(printer, record, VIEW_STAGES, false);
	report_macro_stages(printer, record);
	report_programs(printer, record, ALL_ROWS);
	report_chain(printer, record, ALL_ROWS);
	report_processes(printer, record);
	print_profiles(printer, record);
	report_states(printer, record);
	report_threads(printer, record);
	report_jobs(printer, record);
	report_metrics(printer, record);
	report_work(printer, record);
	report_machine(printer, record, true);
	report_gaps(printer, record, true);
}

static void print_short_start(const struct printer *printer, const struct record *record,
			      size_t most)
{
	report_title(printer, record, false);
	report_findings(printer, record, most);
	report_summary(printer, record);
	/* Where a program died says more than where it spent its time. */
	if (record->status == STATUS_FAILED)
		report_innermost_spans(printer, record, most);
	report_stage_times(printer, record, most);
	report_shared_stages(printer, record, most);
	report_programs(printer, record, most);
	report_chain(printer, record, most);
	report_wait_targets(printer, record, most);
}

static void print_short_end(const struct printer *printer, const struct record *record)
{
	report_machine(printer, record, false);
	report_gaps(printer, record, false);
	note_all(printer);
}

static void print_without_profiles(const struct printer *printer, const void *record, size_t most)
{
	print_short_start(printer, record, most);
	print_short_end(printer, record);
}

/* The profiles were asked for, so they come on top of the lines of a short report. */
static void print_short(const struct printer *printer, const struct record *record)
{
	print_short_start(printer, record, rows_that_fit(print_without_profiles, record));
	print_profiles(printer, record);
	print_short_end(printer, record);
}

static void print_selection(const struct printer *printer, const struct record *record,
			    const struct selection *selection)
{
	report_title(printer, record, true);
	if (selection->stage)
		print_paragraph(printer, 0, "Only the stage %s", selection->stage);
	if (selection->program)
		print_paragraph(printer, 0, "Only the program %s", selection->program);
	if (selection->thread)
		print_paragraph(printer, 0, "Only the thread %s", selection->thread);
	for (size_t i = 0; i < selection->label_count; i++)
		print_paragraph(printer, 0, "Only with the label %s", selection->labels[i]);
	/*
	 * Only a stage's calls and total time are divided by label, so a label rules these tables
	 * out.
	 */
	if (selection_view(selection, record) == VIEW_STAGES && !selection->label_count) {
		report_stage_times(printer, record, ALL_ROWS);
		report_stage_tree(printer, record);
		report_stage_counts(printer, record);
	}
	for (enum view_kind kind = VIEW_CPU; kind < VIEW_KINDS; kind++) {
		if (selection->has_view ? kind == selection->view : selection_fits(selection, kind))
			report_view(printer, record, kind, true);
	}
	report_gaps(printer, record, true);
}

void print_report(const struct printer *printer, const struct record *record,
		  const struct selection *selection)
{
	if (!selection_is_empty(selection))
		print_selection(printer, record, selection);
	else if (selection->all)
		print_everything(printer, record);
	else
		print_short(printer, record);
}
