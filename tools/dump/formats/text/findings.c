// SPDX-License-Identifier: MIT
/* The report's sections on why the run took as long as it did, and on who waited for whom. */
#include <stdlib.h>

#include "findings/findings.h"
#include "formats/text/report.h"

#define WAITS_SHOWN 6
#define ROOTS_SHOWN 4
/* A root with under one part in so many of the wall time is within the samples' error. */
#define SMALLEST_ROOT 50

void report_findings(FILE *out, const struct record *record)
{
	if (record->findings.count)
		fputs("\nFindings\n", out);
	for_each_row(finding, record->findings) {
		struct clauses stake = { 0 };

		if (or_zero(finding->impact_ns))
			clause(&stake, "", as_duration(finding->impact_ns), "");
		if (or_zero(finding->impact_ns) && finding->impact_ns <= or_zero(record->wall_ns))
			clause(&stake, "", as_percent(finding->impact_ns, record->wall_ns),
			       " of the run");
		paragraph(out, REPORT_INDENT, "%s%s%s%s%s%s%s%s: %s", finding->kind,
			  finding->stage ? " in " : "", finding->stage ? finding->stage : "",
			  finding->state ? ", state " : "", finding->state ? finding->state : "",
			  *stake.text ? " (" : "", stake.text, *stake.text ? ")" : "",
			  finding->text);
		if (finding->advice)
			paragraph(out, 2 * (size_t)REPORT_INDENT, "Try: %s", finding->advice);
	}
}

static const char *stage_or_outside(const char *stage)
{
	return stage ? stage : "(outside)";
}

static uint64_t wait_time(const void *row)
{
	return ((const struct khprof_wait_row *)row)->wait_ns;
}

static void print_waits(FILE *out, const struct record *record)
{
	static const char *const headings[] = {
		"~stage", "<waited for", "~woken from", ">waits", ">time", NULL,
	};
	struct ranked *ranking = rank(record->waits, wait_time);
	struct table table = { headings };

	for (size_t i = 0; i < record->waits.count && i < WAITS_SHOWN; i++) {
		const struct khprof_wait_row *wait = ranking[i].row;
		const bool by_task = wait->waker == KHPROF_CAUSE_TASK;

		table_text(&table, stage_or_outside(wait->stage));
		table_text(&table, wait->lock && by_task ? "a lock" : cause_in_words(wait->waker));
		table_text(&table, by_task ? stage_or_outside(wait->waker_stage) : "");
		table_figure(&table, as_count(wait->count));
		table_figure(&table, as_duration(wait->wait_ns));
	}
	table_finish(&table, out, "Who waited for whom");
	note_more(TEXT_PRINTER(out), WAITS_SHOWN, record->waits.count);
	free(ranking);
}

static uint64_t root_time(const void *row)
{
	return ((const struct root *)row)->wall_ns;
}

static void print_roots(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "~stage", "<held up by", ">wall", ">share", NULL };
	const struct roots roots = find_roots(record);
	struct ranked *ranking = rank(roots, root_time);
	struct table table = { headings };

	for (size_t i = 0; i < roots.count && i < ROOTS_SHOWN; i++) {
		const struct root *root = ranking[i].row;

		if (root->wall_ns < record->wall_ns / SMALLEST_ROOT)
			break;
		table_text(&table, stage_or_outside(root->stage));
		table_text(&table, cause_in_words(root->cause));
		table_figure(&table, as_duration(root->wall_ns));
		table_figure(&table, as_percent(root->wall_ns, record->wall_ns));
	}
	table_finish(&table, out, "Where those waits lead, followed to the root");
	free(ranking);
	free(roots.row);
}

void report_waits(FILE *out, const struct record *record)
{
	if (!record->waits.count)
		return;
	print_waits(out, record);
	print_roots(out, record);
}
