// SPDX-License-Identifier: MIT
/*
 * Runs the steps of a diagnosis in order, and keeps the record's findings ranked by their impact.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "findings/analysis.h"

/* Stakes do not overlap, so few of them can be notable. Findings without a stake come once each. */
#define MOST_FINDINGS 32

void add_finding(struct record *record, struct finding finding, const char *format, ...)
{
	struct finding *rows = record->findings.row;
	size_t at = record->findings.count;
	va_list args;
	char *text;

	if (at == MOST_FINDINGS)
		return;
	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	va_end(args);
	finding.text = record_text(record, text);
	free(text);
	finding.impact_ns = MIN(finding.impact_ns, or_zero(record->wall_ns));

	for (; at && rows[at - 1].impact_ns < finding.impact_ns; at--)
		rows[at] = rows[at - 1];
	rows[at] = finding;
	record->findings.count++;
}

double unexplained(const struct record *record)
{
	double left = amount(record->wall_ns);

	for_each_row(finding, record->findings)
		left -= amount(finding->impact_ns);
	return fmax(left, 0);
}

static void judge_part(struct record *record, const struct analysis *analysis,
		       const struct part *part)
{
	struct verdict verdict = { 0 };

	judge_resources(analysis, part, &verdict);
	judge_structure(analysis, part, &verdict);
	for (enum bottleneck kind = 0; kind < BOTTLENECKS; kind++) {
		if (verdict.stake_ns[kind] > NOTABLE * analysis->wall_ns)
			describe(record, analysis, part, &verdict, kind);
	}
}

static void admit_doubt(struct record *record, const struct analysis *analysis)
{
	struct finding doubt = { "insufficient" };
	double unplaced = analysis->wall_ns - analysis->edges_ns;

	for_each_row(part, analysis->parts)
		unplaced -= part->path_ns;
	doubt.state = state_of(analysis, analysis->parts.row);
	doubt.impact_ns = as_figure(unplaced);

	if (!analysis->moments.count) {
		doubt.advice = "Record a longer run or interval.";
		add_finding(
			record, doubt,
			"With %s samples of the critical path it cannot be told who held up whom, so any other finding rests on each stage's totals alone.",
			COUNT((double)record->critical_path.samples.count));
	} else if (unplaced > 2 * NOTABLE * analysis->wall_ns) {
		doubt.advice = "Look at the open spans, or record until the waits have ended.";
		add_finding(
			record, doubt,
			"For %s no thread was at work, and what they waited for cannot be told, since nothing has woken them.",
			DURATION(unplaced));
	} else if (!record->findings.count) {
		doubt.impact_ns = record->wall_ns;
		doubt.advice = "Put related work under one stage, or go by the time of each stage.";
		add_finding(record, doubt,
			    "No stage held the run up in one way for more than %.0f%% of its time.",
			    100 * NOTABLE);
	}
}

void record_diagnose(struct record *record)
{
	struct analysis analysis;

	record->findings.row = record_alloc(record, MOST_FINDINGS, sizeof(struct finding));
	record->findings.count = 0;
	gather_parts(&analysis, record);
	if (record->mode == KHPROF_MODE_MODULE) {
		follow_path(&analysis);
		for_each_row(part, analysis.parts) {
			if (part->path_ns > NOTABLE * analysis.wall_ns)
				judge_part(record, &analysis, part);
		}
		diagnose_taken_time(record, path_on_cpu(&analysis));
		admit_doubt(record, &analysis);
	} else {
		diagnose_without_module(record, &analysis);
	}
	diagnose_suspend(record);
	diagnose_workload(record, &analysis);
	analysis_free(&analysis);
}
