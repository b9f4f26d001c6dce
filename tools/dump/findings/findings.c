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

#define MEASURE_MORE \
	"See the record's gaps, and run khprof-dump doctor to check the module and the kernel."
#define BETTER_SOURCE \
	"Record with tracepoints or the module, which tell who ends each wait; khprof-dump doctor says how."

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

/* The part that makes the slowest jobs slow gets a finding, however little it takes in all. */
static void judge_part(struct record *record, const struct analysis *analysis,
		       const struct part *part, const struct tail *tail)
{
	const struct verdict verdict = judge(analysis, part);
	enum bottleneck largest = 0;

	for (enum bottleneck kind = 0; kind < BOTTLENECKS; kind++) {
		if (verdict.stake_ns[kind] > verdict.stake_ns[largest])
			largest = kind;
	}
	for (enum bottleneck kind = 0; kind < BOTTLENECKS; kind++) {
		const bool of_tail = kind == largest && part == tail->part;

		if (verdict.stake_ns[kind] > (of_tail ? 0 : NOTABLE * analysis->goal_ns))
			describe(record, analysis, part, &verdict, kind, of_tail ? tail : NULL);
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

static void admit_unknown_waker(struct record *record, const struct analysis *analysis,
				const struct part *part)
{
	const struct finding doubt = { "insufficient", .state = state_of(analysis, part),
				       .impact_ns = as_figure(part->held_ns[NEED_PEER]),
				       .advice = BETTER_SOURCE };
	const struct words wait = longest_sampled_wait(analysis, part, NEED_PEER);

	add_finding(
		record, doubt,
		"%s was blocked for about %s%s%s while no thread was seen at work, and what it waited for cannot be told.",
		place_in_words(part->name, part->program, part->role).text,
		DURATION(part->held_ns[NEED_PEER]), *wait.text ? " in " : "", wait.text);
}

static void admit_doubt(struct record *record, const struct analysis *analysis)
{
	struct finding doubt = { "insufficient", .state = state_of(analysis, analysis->parts.row) };
	const struct part *stuck = analysis->parts.row;
	double unplaced = analysis->goal_ns;

	for_each_row(part, analysis->parts) {
		unplaced -= part->path_ns + (analysis->for_jobs ? part->held_ns[NEED_PEER] : 0);
		if (part->held_ns[NEED_PEER] > stuck->held_ns[NEED_PEER])
			stuck = part;
	}
	if (!analysis->moments.count) {
		doubt.advice = "Record a longer run or interval.";
		add_finding(
			record, doubt,
			"With %s samples of the critical path it cannot be told who held up whom, so any other finding rests on each stage's totals alone.",
			COUNT((double)record->critical_path.samples.count));
	} else if (stuck->held_ns[NEED_PEER] > NOTABLE * analysis->goal_ns &&
		   !knows_wakers(record)) {
		admit_unknown_waker(record, analysis, stuck);
	} else if (stuck->held_ns[NEED_PEER] > NOTABLE * analysis->goal_ns) {
		doubt.impact_ns = as_figure(stuck->held_ns[NEED_PEER]);
		doubt.advice =
			analysis->for_jobs ?
				"Carry the job to the threads that work for it, with khprof_context_capture()." :
				"Look at the open spans for a deadlock, or record until the waits have ended.";
		add_finding(
			record, doubt,
			"%s waited about %s for a lock or a thread, and what held that up cannot be told.",
			place_in_words(stuck->name, stuck->program, stuck->role).text,
			DURATION(stuck->held_ns[NEED_PEER]));
	} else if (unplaced > analysis->goal_ns / 2 && record->findings.count) {
		doubt.impact_ns = as_figure(unplaced);
		doubt.advice =
			"Go by the time of each stage or program, and see the record's gaps.";
		add_finding(
			record, doubt,
			"For %s the critical path is spread too thinly, or is not borne out by the exact accounts.",
			DURATION(unplaced));
	} else if (!record->findings.count) {
		doubt.impact_ns = record->wall_ns;
		doubt.advice = "Put related work under one stage, or go by the time of each stage.";
		add_finding(record, doubt,
			    "No stage held the run up in one way for more than %.0f%% of its time.",
			    100 * NOTABLE);
	}
}

static void diagnose_by_path(struct record *record, struct analysis *analysis)
{
	struct tail tail = { NULL };
	double on_cpu_ns = 0;

	follow_path(analysis);
	follow_jobs(analysis);
	if (analysis->for_jobs)
		tail = find_tail(analysis);
	for_each_row(part, analysis->parts) {
		on_cpu_ns += part->held_ns[NEED_CPU];
		if (part->path_ns > NOTABLE * analysis->goal_ns || part == tail.part)
			judge_part(record, analysis, part, &tail);
	}
	diagnose_taken_time(record, on_cpu_ns);
	admit_doubt(record, analysis);
	if (analysis->for_jobs)
		add_finding(
			record,
			(struct finding){
				"idle", .advice = "Nothing, unless requests should come faster." },
			"For most of the run no thread had work, so the other findings explain the latency of its %s jobs.",
			as_count(record->job_count).text);
}

void record_diagnose(struct record *record)
{
	struct analysis analysis;

	record->findings.row = record_alloc(record, MOST_FINDINGS, sizeof(struct finding));
	record->findings.count = 0;
	gather_parts(&analysis, record);
	if (module_lacks_a_time(record))
		admit_lacking_time(record);
	else if (record->mode == KHPROF_MODE_MODULE || analysis.estimate)
		diagnose_by_path(record, &analysis);
	else
		diagnose_without_module(record, &analysis);
	diagnose_suspend(record);
	diagnose_workload(record);
	analysis_free(&analysis);
}
