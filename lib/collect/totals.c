// SPDX-License-Identifier: MIT
/* The five collectors that go by the run's own figures, and so work for a killed program too. */
#include <string.h>

#include "collect/collect.h"

const struct khprof_resources khprof_unknown_resources = { KHPROF_UNKNOWN, KHPROF_UNKNOWN,
							   KHPROF_UNKNOWN, KHPROF_UNKNOWN,
							   KHPROF_UNKNOWN };

_Static_assert(sizeof(struct khprof_resources) == sizeof(struct khprof_process_report),
	       "the module's figures are taken as they are");

struct khprof_resources khprof_resources_from(const void *row)
{
	struct khprof_resources resources;

	memcpy(&resources, row, sizeof(resources));
	return resources.thread_count ? resources : khprof_unknown_resources;
}

static const struct khprof_run_stats *run_of(const struct khprof_evidence *evidence)
{
	return evidence->snapshot->run.row;
}

/*
 * The newest measurement of the process that the run is named for, or else of any other process, or
 * NULL. *@at_end tells whether it is from the end of that first process's last state.
 */
static const struct khprof_resources *last_resources(const struct khprof_snapshot *snapshot,
						     bool *at_end)
{
	const struct khprof_resources *other = NULL;
	bool last = true;
	size_t i;

	*at_end = false;
	for (i = snapshot->states.count; i--;) {
		const struct khprof_state_row *row = &snapshot->states.row[i];
		const bool own = row->pid == snapshot->summary.row->pid;

		if (row->at_end.thread_count == KHPROF_UNKNOWN) {
			last &= !own;
		} else if (own) {
			*at_end = last;
			return &row->at_end;
		} else if (!other) {
			other = &row->at_end;
		}
	}
	return other;
}

static void judge_resources(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			    struct khprof_capability *capability)
{
	const uint64_t peak = run_of(evidence)->peak_resident_bytes;
	bool at_end;
	const struct khprof_resources *last = last_resources(evidence->snapshot, &at_end);

	khprof_reading(samples, RESOURCES, cpu_ns) = run_of(evidence)->totals.cpu_ns;
	khprof_reading(samples, RESOURCES, resident_high_water_bytes) = peak;
	if (!last) {
		khprof_remark(capability, peak == KHPROF_UNKNOWN ?
						  "/proc/self/status could not be read" :
						  "memory and threads at the end are unknown: the "
						  "process exited without calling khprof_finish");
		return;
	}
	khprof_reading(samples, RESOURCES, resident_bytes) = last->resident_bytes;
	khprof_reading(samples, RESOURCES, virtual_bytes) = last->virtual_bytes;
	khprof_reading(samples, RESOURCES, swap_bytes) = last->swap_bytes;
	khprof_reading(samples, RESOURCES, thread_count) = last->thread_count;
	if (!at_end)
		khprof_remark(capability,
			      "memory and threads are as of the last khprof_transition or "
			      "khprof_finish, since the process could not be measured at the end");
}

static void judge_scheduler(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			    struct khprof_capability *capability)
{
	const struct khprof_kernel *totals = &run_of(evidence)->totals;
	const struct khprof_thread_totals *threads = &evidence->threads;

	khprof_reading(samples, SCHEDULER, voluntary_switches) = totals->voluntary_switches;
	khprof_reading(samples, SCHEDULER, involuntary_switches) = totals->involuntary_switches;
	khprof_reading(samples, SCHEDULER, timeslices) = khprof_plus(totals->voluntary_switches,
								     totals->involuntary_switches);
	khprof_reading(samples, SCHEDULER, migrations) = threads->migrations;
	khprof_reading(samples, SCHEDULER, delay_ns) = threads->delay_ns;
	if (evidence->region->module)
		return;
	if (threads->delay_ns == KHPROF_UNKNOWN) {
		khprof_remark(capability,
			      "delay and migrations need the module: procfs has no schedstat for "
			      "threads that have exited, and showed too little of this run");
		return;
	}
	khprof_remark(capability,
		      "without the module, delay and migrations leave out threads that never "
		      "recorded and exited between samples, and a few switches of threads older "
		      "than the run; switches cover all");
	if (threads->migrations == KHPROF_UNKNOWN)
		khprof_remark(capability, "procfs gave no migrations");
}

struct speeds {
	uint64_t min, max, sum, cpus;
};

static void add_speed(struct khprof_sampler *sampler, uint64_t cpu, void *arg)
{
	struct speeds *speeds = arg;
	uint64_t khz;

	if (khprof_sampler_cpu(sampler, cpu, "cpufreq/scaling_cur_freq", &khz) || !khz ||
	    khz > UINT32_MAX)
		return;
	speeds->min = khz < speeds->min ? khz : speeds->min;
	speeds->max = khz > speeds->max ? khz : speeds->max;
	speeds->sum += khz;
	speeds->cpus++;
}

static void sample_frequency(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct khprof_samples *samples = &sampler->samples;
	struct speeds speeds = { .min = KHPROF_UNKNOWN };
	uint64_t cpus, mean = KHPROF_UNKNOWN;

	if (!khprof_sampler_list(sampler, KHPROF_ONLINE_CPUS, &cpus, add_speed, &speeds) &&
	    speeds.cpus) {
		mean = speeds.sum / speeds.cpus;
	} else {
		speeds.min = speeds.max = speeds.cpus = KHPROF_UNKNOWN;
		khprof_remark(capability,
			      "no CPU gives its frequency, which needs a cpufreq driver");
	}
	khprof_reading(samples, UTILIZATION, frequency_min_khz) = speeds.min;
	khprof_reading(samples, UTILIZATION, frequency_max_khz) = speeds.max;
	khprof_reading(samples, UTILIZATION, frequency_mean_khz) = mean;
	khprof_reading(samples, UTILIZATION, frequency_cpus) = speeds.cpus;
}

/* Thousandths of @cpus CPUs that the run kept busy. */
static uint64_t busy_milli(const struct khprof_run_stats *run, uint64_t cpus)
{
	double milli;

	if (run->totals.cpu_ns == KHPROF_UNKNOWN || run->wall_ns == KHPROF_UNKNOWN ||
	    cpus == KHPROF_UNKNOWN || !run->wall_ns || !cpus)
		return KHPROF_UNKNOWN;
	milli = (double)run->totals.cpu_ns * 1000 / (double)run->wall_ns / (double)cpus;
	return milli < (double)UINT32_MAX ? (uint64_t)milli : KHPROF_UNKNOWN;
}

static void judge_utilization(const struct khprof_evidence *evidence,
			      struct khprof_samples *samples, struct khprof_capability *capability)
{
	const uint64_t cpus = khprof_reading(samples, TOPOLOGY, logical_cpus);

	/* The sample holds only frequencies, so the collector is available even without one. */
	capability->availability = KHPROF_AVAILABLE;
	khprof_reading(samples, UTILIZATION,
		       effective_parallelism_milli) = busy_milli(run_of(evidence), 1);
	khprof_reading(samples, UTILIZATION,
		       capacity_utilization_milli) = busy_milli(run_of(evidence), cpus);
	khprof_reading(samples, UTILIZATION, joined_threads) = evidence->threads.joined;
	khprof_reading(samples, UTILIZATION, exited_threads) = evidence->threads.exited;
	if (cpus == KHPROF_UNKNOWN)
		khprof_remark(capability, "capacity needs the number of CPUs from cpu-topology");
	if (evidence->threads.joined == KHPROF_UNKNOWN)
		khprof_remark(capability, "joined and exited threads need the module, since procfs "
					  "showed too little of this run");
	else if (!evidence->region->module)
		khprof_remark(capability, "without the module, a thread that never records is "
					  "counted only if a sample finds it; CPU time covers all");
	if (khprof_reading(samples, UTILIZATION, frequency_cpus) != KHPROF_UNKNOWN)
		khprof_judge_by_age(evidence, samples, capability);
}

static void judge_allocation(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			     struct khprof_capability *capability)
{
	if (run_of(evidence)->heap.allocations != KHPROF_UNKNOWN)
		return;
	capability->availability = KHPROF_DISABLED;
	if (evidence->region->app.flags & KHPROF_APP_NO_ALLOCATIONS)
		khprof_remark(capability, "switched off by the options or KHPROF_MEASURE");
	else
		khprof_remark(capability, "no allocator called khprof_note_alloc during the run");
}

static void judge_io(const struct khprof_evidence *evidence, struct khprof_samples *samples,
		     struct khprof_capability *capability)
{
	if (run_of(evidence)->totals.read_chars != KHPROF_UNKNOWN)
		return;
	if (evidence->region->module || evidence->why_no_io) {
		capability->availability = KHPROF_UNAVAILABLE;
		khprof_remark(capability,
			      evidence->why_no_io ?: "the loaded module does not count I/O");
		return;
	}
	capability->availability = evidence->io_closed ? KHPROF_PERMISSION_DENIED :
							 KHPROF_UNAVAILABLE;
	khprof_remark(
		capability,
		evidence->io_closed ?
			"/proc/self/io is closed to a process that is not dumpable: start the "
			"run before it becomes so, or load the module" :
			"/proc/self/io could not be read: it needs procfs and "
			"CONFIG_TASK_IO_ACCOUNTING");
}

const struct khprof_collector khprof_collector_RESOURCES = { NULL, judge_resources };
const struct khprof_collector khprof_collector_SCHEDULER = { NULL, judge_scheduler };
const struct khprof_collector khprof_collector_UTILIZATION = { sample_frequency, judge_utilization,
							       .slow = true };
const struct khprof_collector khprof_collector_ALLOCATION = { NULL, judge_allocation };
const struct khprof_collector khprof_collector_IO = { NULL, judge_io };
