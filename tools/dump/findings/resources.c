// SPDX-License-Identifier: MIT
/* Divides the time for which a part held the run up by what its threads needed. */
#include <stdlib.h>

#include "findings/analysis.h"

/* A stage's exact figures weigh as much as this many samples of the critical path. */
#define ACCOUNTS_WEIGHT 256

/*
 * Once a cause has this share of its own time and the related CPU time together, it is charged with
 * that CPU time too.
 */
#define STARVED_FROM 0.45
#define THROTTLED_FROM 0.25
#define STORAGE_FROM 0.15
#define KERNEL_FROM 0.42

#define FEWEST_TICKS 4
#define FEWEST_FAULTS 256
/* The most that a page fault can cost. This is its cost under emulation, the slowest case. */
#define DEAREST_FAULT_NS 500e3

void absorb(struct verdict *verdict, enum bottleneck winner, enum bottleneck first,
	    enum bottleneck last)
{
	for (enum bottleneck kind = first; kind <= last; kind++) {
		if (kind != winner) {
			verdict->stake_ns[winner] += verdict->stake_ns[kind];
			verdict->stake_ns[kind] = 0;
		}
	}
}

/*
 * Divides the part's time on the path by cause, from a blend of its samples and its exact figures.
 * The exact figures also cover threads that are off the path. Outside any span such threads do
 * unrelated work, so there the samples decide if there are any.
 */
static void split_by_cause(const struct part *part, double by_cause[CAUSES])
{
	const double sampled = sum_where(part->sampled_ns, is_work) +
			       sum_where(part->sampled_ns, is_idle);
	const double own = own_time(part);
	double trust = part->name ? part->samples / (part->samples + ACCOUNTS_WEIGHT) : 1;

	if (own <= 0)
		trust = 1;
	else if (!part->name)
		trust = ratio(sampled, part->path_ns);
	for (enum khprof_cause cause = 0; cause < CAUSES; cause++) {
		const double share = trust * ratio(part->sampled_ns[cause], sampled) +
				     (1 - trust) * ratio(part->spent_ns[cause], own);

		by_cause[cause] = is_work(cause) || is_idle(cause) ? share * part->path_ns : 0;
	}
}

/* As split_by_cause(), but without the CPU time that steal and interrupts took. */
static void split_own_time(const struct analysis *analysis, const struct part *part,
			   double by_cause[CAUSES])
{
	split_by_cause(part, by_cause);
	by_cause[KHPROF_CAUSE_CPU] *= 1 - taken_share(analysis->record);
}

double path_on_cpu(const struct analysis *analysis)
{
	double by_cause[CAUSES], sum = 0;

	for_each_row(part, analysis->parts) {
		split_by_cause(part, by_cause);
		sum += by_cause[KHPROF_CAUSE_CPU];
	}
	return sum;
}

struct roots find_roots(const struct record *record)
{
	struct roots roots = { 0 };
	struct analysis analysis;

	if (module_lacks_a_time(record))
		return roots;
	gather_parts(&analysis, record);
	follow_path(&analysis);
	roots.row = allocated(calloc(analysis.parts.count * CAUSES, sizeof(*roots.row)));
	for_each_row(part, analysis.parts) {
		double by_cause[CAUSES];

		split_own_time(&analysis, part, by_cause);
		for (enum khprof_cause cause = 0; cause < CAUSES; cause++) {
			if (analysis.moments.count && by_cause[cause] >= 1)
				roots.row[roots.count++] = (struct root){
					part->name, NULL, NULL, cause, as_figure(by_cause[cause])
				};
		}
	}
	analysis_free(&analysis);
	return roots;
}

double all_ticks(const struct part *part)
{
	return amount(part->ticks.user) + amount(part->ticks.syscall) + amount(part->ticks.fault);
}

static double time_in_calls(const struct part *part)
{
	return part->spent_ns[KHPROF_CAUSE_CPU] *
	       ratio(amount(part->ticks.syscall), all_ticks(part));
}

/*
 * At the detail level basic, the faults that a system call takes without a trap are unattributed.
 * They are shared out among the parts by their time in system calls.
 */
double faults_of(const struct analysis *analysis, const struct part *part)
{
	double in_calls = 0;

	for_each_row(other, analysis->parts)
		in_calls += time_in_calls(other);
	return count_of(analysis, part->kernel->minor_faults) +
	       count_of(analysis, part->kernel->major_faults) +
	       count_of(analysis, analysis->record->unattributed.minor_faults) *
		       ratio(time_in_calls(part), in_calls);
}

/*
 * The most that one fault can cost here: no other part's faults can have cost more than all its CPU
 * time.
 */
static double fault_cost_limit(const struct analysis *analysis, const struct part *part)
{
	double limit = DEAREST_FAULT_NS;

	for_each_row(other, analysis->parts) {
		const double faults = amount(other->kernel->minor_faults);

		if (other != part && faults >= FEWEST_FAULTS / 32.0)
			limit = fmin(limit, other->spent_ns[KHPROF_CAUSE_CPU] / faults);
	}
	return limit;
}

/* Whether the part's system calls are mostly those that map and unmap its pages. */
static bool calls_serve_faults(const struct analysis *analysis, const struct part *part)
{
	const struct khprof_kernel *io = known(part->kernel->read_syscalls) ?
						 part->kernel :
						 &analysis->record->totals;
	const double faults = faults_of(analysis, part);

	if (faults < FEWEST_FAULTS || faults < 2 * (count_of(analysis, io->read_syscalls) +
						    count_of(analysis, io->write_syscalls)))
		return false;
	/* Unmapping can cost many times what the faults did, since it interrupts the other CPUs. */
	return amount(part->ticks.fault) >= amount(part->ticks.syscall) / 10 ||
	       2 * faults * fault_cost_limit(analysis, part) >= time_in_calls(part);
}

static void split_cpu(const struct analysis *analysis, const struct part *part, double cpu_ns,
		      struct verdict *verdict)
{
	const double user = amount(part->ticks.user), calls = amount(part->ticks.syscall);
	/* Interrupts and the way into the kernel also count as ticks in faults. */
	const double faults = faults_of(analysis, part) >= all_ticks(part) ?
				      amount(part->ticks.fault) :
				      0;
	const double ticks = user + calls + faults;
	double *stake = verdict->stake_ns;

	if (ticks < FEWEST_TICKS) {
		stake[CPU_BOUND] = cpu_ns;
		return;
	}
	stake[CPU_BOUND] = cpu_ns * user / ticks;
	stake[SYSCALL_BOUND] = cpu_ns * calls / ticks;
	stake[FAULT_BOUND] = cpu_ns * faults / ticks;
	if (calls_serve_faults(analysis, part))
		absorb(verdict, FAULT_BOUND, SYSCALL_BOUND, SYSCALL_BOUND);
}

/* A woken task that a quota holds back looks like any other that waits for a CPU. */
static bool quota_binds(const struct analysis *analysis)
{
	const double waited = fmin(amount(analysis->record->totals.runqueue_ns), analysis->wall_ns);
	const double throttled = reading(analysis->record, "throttled_ns");
	double held = 0, queued = 0;

	for_each_row(moment, analysis->moments) {
		held += moment->sample->cause == KHPROF_CAUSE_THROTTLED;
		queued += moment->sample->cause == KHPROF_CAUSE_RUNQUEUE;
	}
	return (held >= 3 && held >= queued / 8) || (throttled > 0 && throttled >= waited / 3);
}

static bool uses_storage(const struct analysis *analysis, const struct part *part)
{
	const struct khprof_kernel *io = known(part->kernel->write_bytes) ?
						 part->kernel :
						 &analysis->record->totals;

	return or_zero(part->kernel->io_wait_ns) || count_of(analysis, io->write_bytes) > 0 ||
	       count_of(analysis, io->read_bytes) > 0;
}

/*
 * Gives all of a stage's CPU time to its main cause. Split three ways, it might not be notable at
 * all.
 */
static void choose_cpu_kind(struct verdict *verdict)
{
	const double *stake = verdict->stake_ns;
	const double kernel = stake[SYSCALL_BOUND] + stake[FAULT_BOUND];
	enum bottleneck kind = CPU_BOUND;

	if (kernel >= KERNEL_FROM * (kernel + stake[CPU_BOUND]))
		kind = stake[FAULT_BOUND] >= stake[SYSCALL_BOUND] ? FAULT_BOUND : SYSCALL_BOUND;
	absorb(verdict, kind, CPU_BOUND, FAULT_BOUND);
}

void judge_resources(const struct analysis *analysis, const struct part *part,
		     struct verdict *verdict)
{
	const enum bottleneck queued = quota_binds(analysis) ? QUOTA_THROTTLED : CPU_STARVED;
	double *stake = verdict->stake_ns;
	double by_cause[CAUSES], kernel;

	split_own_time(analysis, part, by_cause);
	split_cpu(analysis, part, by_cause[KHPROF_CAUSE_CPU], verdict);
	stake[queued] = by_cause[KHPROF_CAUSE_RUNQUEUE] + by_cause[KHPROF_CAUSE_THROTTLED];
	stake[STORAGE_BOUND] = by_cause[KHPROF_CAUSE_STORAGE];
	stake[SLEEP_BOUND] = sum_where(by_cause, is_idle);
	/* A kernel thread ends the wait for a journal's commit, so such waits count as storage. */
	if (uses_storage(analysis, part)) {
		stake[STORAGE_BOUND] += by_cause[KHPROF_CAUSE_KERNEL];
		stake[SLEEP_BOUND] -= by_cause[KHPROF_CAUSE_KERNEL];
	}

	if (!is_uniform(analysis, part))
		return;

	/* Issuing I/O takes system calls or faults, and each completion a wait for a CPU. */
	kernel = stake[SYSCALL_BOUND] + stake[FAULT_BOUND];
	if (stake[STORAGE_BOUND] > STORAGE_FROM * (kernel + stake[STORAGE_BOUND])) {
		absorb(verdict, STORAGE_BOUND, SYSCALL_BOUND, FAULT_BOUND);
		if (stake[CPU_STARVED] < stake[STORAGE_BOUND] &&
		    stake[CPU_BOUND] < stake[STORAGE_BOUND])
			absorb(verdict, STORAGE_BOUND, CPU_STARVED, CPU_STARVED);
	}
	if (stake[queued] >= (queued == CPU_STARVED ? STARVED_FROM : THROTTLED_FROM) *
				     (stake[queued] + by_cause[KHPROF_CAUSE_CPU]) &&
	    stake[queued] > stake[SLEEP_BOUND])
		absorb(verdict, queued, CPU_BOUND, FAULT_BOUND);
	else
		choose_cpu_kind(verdict);
}
