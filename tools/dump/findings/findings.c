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
/* More faults, system calls or bytes than any run has. */
#define HUGE_COUNT 1e18

#define MEASURE_MORE \
	"See the record's gaps, and run khprof-dump doctor to check the module and the kernel."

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

/* Returns a bit, 1 << kind, for each kind of bottleneck that is worth a finding. */
static unsigned int judge(const struct analysis *analysis, const struct part *part,
			  struct verdict *verdict)
{
	unsigned int notable = 0;

	judge_resources(analysis, part, verdict);
	judge_structure(analysis, part, verdict);
	for (enum bottleneck kind = 0; kind < BOTTLENECKS; kind++) {
		if (verdict->stake_ns[kind] > NOTABLE * analysis->wall_ns)
			notable |= 1U << kind;
	}
	return notable;
}

/* A verdict stands only if it is the same whether the unknown counts are 0 or huge. */
static void judge_part(struct record *record, const struct analysis *analysis,
		       const struct part *part)
{
	struct analysis if_huge = *analysis;
	struct verdict verdict = { 0 };
	const unsigned int notable = judge(analysis, part, &verdict);

	if_huge.unknown_count = HUGE_COUNT;
	if (judge(&if_huge, part, &(struct verdict){ 0 }) != notable) {
		const struct finding doubt = { "insufficient", part->name, state_of(analysis, part),
					       as_figure(part->path_ns), .advice = MEASURE_MORE };

		add_finding(
			record, doubt,
			"%s held the run up for %s, but why depends on counts of faults or I/O that were not measured.",
			subject_of(part), DURATION(part->path_ns));
		return;
	}
	for (enum bottleneck kind = 0; kind < BOTTLENECKS; kind++) {
		if (notable & 1U << kind)
			describe(record, analysis, part, &verdict, kind);
	}
}

bool module_lacks_a_time(const struct record *record)
{
	return record->mode == KHPROF_MODE_MODULE && !known(kernel_time(&record->totals));
}

/*
 * Reports that nothing can be diagnosed: with the module, every rule needs all of the times
 * running, waiting for a CPU, asleep and waiting for I/O.
 */
static void admit_lacking_time(struct record *record)
{
	const struct finding doubt = { "insufficient", .impact_ns = record->wall_ns,
				       .advice = MEASURE_MORE };

	add_finding(
		record, doubt,
		"What held the run up cannot be told, since not all of its time running, waiting for a CPU, asleep and waiting for I/O was measured.");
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
	if (module_lacks_a_time(record)) {
		admit_lacking_time(record);
	} else if (record->mode == KHPROF_MODE_MODULE) {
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
