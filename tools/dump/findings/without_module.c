// SPDX-License-Identifier: MIT
/*
 * Findings for a run that nothing sampled, as a program's own run without the module. They come from
 * stage times, CPU clocks and the process's totals.
 */
#include <stdio.h>

#include "findings/analysis.h"

#define USE_MODULE \
	"Run it under khprof-dump record, or with the module loaded; khprof-dump doctor says what each gives."
#define USE_LONGER_RUN \
	"Record a longer run, or use a better source or the module; khprof-dump doctor says how."

/* The most time that the threads with spans can have spent off a CPU inside them. */
static double most_time_off_cpu(const struct record *record)
{
	double sum = record->tasks.count ? 0 : INFINITY;

	for_each_row(task, record->tasks) {
		const double in_spans = amount(task->busy_ns) + amount(task->blocked_ns);
		const double off = known(task->kernel.cpu_ns) && known(task->wall_ns) ?
					   amount(task->wall_ns) - amount(task->kernel.cpu_ns) :
					   INFINITY;

		if (!known(task->busy_ns) || task->open_spans.count)
			sum += fmax(off, 0);
		else
			sum += fmin(fmax(off, 0), in_spans);
	}
	return sum;
}

static void find_running_stages(struct record *record, const struct analysis *analysis)
{
	const double off_cpu = most_time_off_cpu(record);

	for_each_row(part, analysis->parts) {
		const bool clocked = known(part->kernel.cpu_ns);
		const double cpu = clocked ? amount(part->kernel.cpu_ns) : part->self_ns - off_cpu;
		const double own = cpu * (1 - taken_share(record));
		const double stake = part->name && own > 0 ? wall_time_of(analysis, part, own) : 0;

		if (stake > LARGE * analysis->wall_ns && cpu >= RUNNING_FROM * part->self_ns)
			add_finding(
				record, finding_at(analysis, part, CPU_BOUND, stake),
				"The stage ran on a CPU for %s%s of its %s, though how much of that went on system calls and faults cannot be told.%s",
				clocked ? "" : "at least ", DURATION(cpu), DURATION(part->self_ns),
				taken_aside(record).text);
	}
}

/* The wall time that @cpu_ns of the run's CPU time took, at the run's own parallelism. */
static double wall_time_for(const struct record *record, double cpu_ns)
{
	const double busy = ratio(amount(record->totals.cpu_ns), amount(record->wall_ns));

	return cpu_ns / fmin(fmax(busy, 1), fmax(reading(record, "affinity_cpus"), 1));
}

/* CPU time beyond all that the spans can hold was spent outside them. */
static void find_work_outside(struct record *record, const struct analysis *analysis)
{
	const double total = amount(record->totals.cpu_ns);
	double outside = total, stake;

	for_each_row(part, analysis->parts) {
		if (part->name)
			outside -= known(part->kernel.cpu_ns) ? amount(part->kernel.cpu_ns) :
								part->self_ns;
	}
	stake = wall_time_for(record, outside * (1 - taken_share(record)));
	if (outside > total / 2 && outside > analysis->wall_ns / 2 &&
	    stake > LARGE * analysis->wall_ns)
		add_finding(record, finding_at(analysis, analysis->parts.row, CPU_BOUND, stake),
			    "At least %s of the run's %s on a CPU was outside any span.%s",
			    DURATION(outside), DURATION(total), taken_aside(record).text);
}

static void find_throttling(struct record *record, const struct analysis *analysis)
{
	/* The kernel sums the throttled time over the CPUs. */
	const double throttled = reading(record, "throttled_ns");
	const double cpus = fmin(reading(record, "affinity_cpus"), (double)record->tasks.count);
	const double stake = throttled / fmax(cpus, 1);

	if (stake > NOTABLE * analysis->wall_ns)
		add_finding(
			record, finding_at(analysis, analysis->parts.row, QUOTA_THROTTLED, stake),
			"The cgroup's quota ran out in %s periods and stopped its CPUs for %s in all, in which stage cannot be told.",
			COUNT(reading(record, "throttled_periods")), DURATION(throttled));
}

/* The wall time of the part's own work. Blocked spans are left out: they wait for other stages. */
static double working_time(const struct analysis *analysis, const struct part *part)
{
	return wall_time_of(analysis, part,
			    fmax(part->self_ns - amount(part->stage->blocked_ns), 0));
}

static void admit_blindness(struct record *record, const struct analysis *analysis)
{
	const struct khprof_kernel *totals = &record->totals;
	const struct part *longest = analysis->parts.row;
	struct finding doubt = { "insufficient", .impact_ns = as_figure(unexplained(record)),
				 /* Only record gives processes without the module. */
				 .advice = record->processes.count ? USE_LONGER_RUN : USE_MODULE };
	char stage[160] = "", cpu[80] = "", faults[80] = "";

	for_each_row(part, analysis->parts) {
		if (working_time(analysis, part) > working_time(analysis, longest))
			longest = part;
	}
	/*
	 * The longest stage may only be waiting for another, so it is not given as the one to
	 * change.
	 */
	if (longest->name && known(longest->kernel.cpu_ns))
		snprintf(stage, sizeof(stage), " was the longest stage, with %s of its %s on a CPU",
			 as_duration(longest->kernel.cpu_ns).text, DURATION(longest->self_ns));
	else if (longest->name)
		snprintf(stage, sizeof(stage), " was the longest stage, at %s over its threads",
			 DURATION(longest->self_ns));
	if (known(totals->cpu_ns) && analysis->wall_ns > 0)
		snprintf(cpu, sizeof(cpu), "; the run kept %s CPUs busy",
			 as_ratio(totals->cpu_ns, record->wall_ns).text);
	if (*cpu && known(totals->minor_faults) && known(totals->major_faults))
		snprintf(faults, sizeof(faults), " and took %s page faults",
			 COUNT(amount(totals->minor_faults) + amount(totals->major_faults)));
	add_finding(
		record, doubt,
		"Without the module, waits for a CPU, a lock, storage or a timer cannot be told apart%s%s%s%s%s.",
		*stage ? "; " : "", *stage ? longest->name : "", stage, cpu, faults);
}

void diagnose_without_module(struct record *record, const struct analysis *analysis)
{
	find_throttling(record, analysis);
	find_running_stages(record, analysis);
	find_work_outside(record, analysis);
	diagnose_taken_time(record, wall_time_for(record, amount(record->totals.cpu_ns)));
	admit_blindness(record, analysis);
}
