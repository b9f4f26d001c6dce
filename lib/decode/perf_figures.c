// SPDX-License-Identifier: MIT
/* Decodes the kernel figures that threads have from perf, in a run without the module. */
#include "decode/decode.h"
#include "region/userspace_state.h"

#define WORD(member) (offsetof(struct khprof_kernel, member) / sizeof(uint64_t))

/* The word of struct khprof_kernel for each cell that is a figure. */
static const size_t words[KHPROF_PERF_UNDIVIDED_NS] = {
	[KHPROF_PERF_PREEMPTED_NS] = WORD(preempted_ns),
	[KHPROF_PERF_BLOCKED_NS] = WORD(blocked_ns),
	[KHPROF_PERF_INVOLUNTARY_SWITCHES] = WORD(involuntary_switches),
	[KHPROF_PERF_VOLUNTARY_SWITCHES] = WORD(voluntary_switches),
	[KHPROF_PERF_MINOR_FAULTS] = WORD(minor_faults),
	[KHPROF_PERF_MAJOR_FAULTS] = WORD(major_faults),
};

static const char *const refusals[KHPROF_PERF_REFUSALS] = {
	[KHPROF_PERF_UNTIMED] =
		"perf was not used, since both wall time and CPU time were switched off",
	[KHPROF_PERF_SANDBOXED] =
		"perf was not tried under a seccomp filter, which may kill the program for it",
	[KHPROF_PERF_FORBIDDEN] =
		"the kernel refused perf; it needs kernel.perf_event_paranoid at 2 or lower",
	[KHPROF_PERF_NO_ROOM] =
		"there was no locked memory left for perf; raise ulimit -l or kernel.perf_event_mlock_kb",
	[KHPROF_PERF_NO_DESCRIPTOR] =
		"perf could not be opened, since the limit on open files was reached",
	[KHPROF_PERF_FAILED] = "the kernel has no perf events, or failed to open them",
};

void khprof_read_perf_stage(const struct khprof_region *region, uint32_t row,
			    struct khprof_stage_sums *stage)
{
	uint64_t *cell = stage->perf.cell;
	size_t i;

	for (i = 0; i < KHPROF_PERF_CELLS; i++)
		cell[i] = khprof_sum_cells(region, KHPROF_TABLE_PERF_STAGES, row,
					   i * sizeof(*cell));
	stage->cpu_ns = stage->self_ns;
	stage->self_ns += cell[KHPROF_PERF_PREEMPTED_NS] + cell[KHPROF_PERF_BLOCKED_NS] +
			  cell[KHPROF_PERF_UNDIVIDED_NS];
}

void khprof_put_perf_figures(struct khprof_kernel *kernel, const struct khprof_perf_cells *cells)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(words); i++)
		khprof_fields(kernel)[words[i]] = khprof_load(&cells->cell[i]);
}

void khprof_decode_perf_task(const struct khprof_decoder *decoder, uint32_t slot,
			     struct khprof_task_row *task)
{
	const struct khprof_perf_thread *row;

	if (slot >= decoder->region->layout.slots.count)
		return;
	row = khprof_perf_thread(decoder->region, slot);
	if (khprof_acquire(&row->joined_ns) < decoder->start_ns + task->start_ns)
		return;
	task->kernel.preempted_ns = khprof_load(&row->preempted_ns);
	task->kernel.blocked_ns = khprof_load(&row->blocked_ns);
}

/* The sum of one figure over the stages and outside. */
static uint64_t placed(const struct khprof_snapshot *snapshot, size_t word)
{
	uint64_t sum = khprof_field(&snapshot->run.row->outside, word);
	size_t i;

	for (i = 0; i < snapshot->stages.count; i++)
		sum = khprof_plus(sum, khprof_field(&snapshot->stages.row[i].kernel, word));
	return sum;
}

/*
 * The kernel's total can be the lower one: it lacks children that nobody has waited for, and its
 * CPU time may lack what interrupts and the hypervisor took. In a live run, the part of a total
 * that no row has is mostly what threads will charge at their next edges. It would fall, so it is
 * not called unattributed.
 */
static void balance_figure(struct khprof_snapshot *snapshot, size_t word)
{
	struct khprof_run_stats *run = snapshot->run.row;
	uint64_t *total = &khprof_fields(&run->totals)[word];
	const uint64_t sum = placed(snapshot, word);

	if (sum == KHPROF_UNKNOWN || *total == KHPROF_UNKNOWN)
		return;
	khprof_raise(total, sum);
	khprof_fields(&run->unattributed)[word] = snapshot->summary.row->ended ? *total - sum : 0;
}

void khprof_balance_perf(struct khprof_snapshot *snapshot)
{
	struct khprof_run_stats *run = snapshot->run.row;
	size_t i;

	/* Nothing but the rows has these two. */
	run->totals.preempted_ns = run->totals.blocked_ns = 0;
	balance_figure(snapshot, WORD(cpu_ns));
	for (i = 0; i < KHPROF_COUNT_OF(words); i++)
		balance_figure(snapshot, words[i]);
}

/* These counts can fall while a run is live. */
static void add_final_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region,
			   uint64_t recording_threads)
{
	const struct khprof_userspace_state *userspace = khprof_userspace_state(region);
	const struct khprof_kernel *rest = &snapshot->run.row->unattributed;
	const uint64_t threads = khprof_plus(khprof_load(&userspace->threads_seen),
					     khprof_load(&userspace->threads_late));
	const uint64_t faults = khprof_plus(rest->minor_faults, rest->major_faults);

	khprof_add_drop(
		snapshot, "perf-unwatched",
		"threads never recorded, so their figures are unattributed, and the totals lack their time off a CPU",
		khprof_minus(threads, recording_threads));
	khprof_add_drop(
		snapshot, "perf-faults",
		"faults are unattributed: they were taken in kernel mode, by the library, or by a thread that perf was not watching",
		faults);
}

void khprof_add_perf_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	const struct khprof_perf_summary *summary = khprof_perf_summary(region);
	uint64_t refusal, threads = 0;

	if (!summary)
		return;
	refusal = khprof_load(&summary->refusal);
	if (refusal && refusal < KHPROF_PERF_REFUSALS)
		khprof_add_gap(snapshot, "perf", refusals[refusal]);
	if (!khprof_is_from_perf(snapshot))
		return;
	for (refusal = 0; refusal < KHPROF_PERF_REFUSALS; refusal++) {
		const uint64_t count = khprof_load(&summary->threads[refusal]);

		threads += count;
		if (refusal)
			khprof_add_drop(snapshot, "perf-threads", refusals[refusal], count);
	}
	khprof_add_drop(
		snapshot, "perf-switches",
		"switches were lost, since a thread made over 2,000 between two edges; they and the CPU time among them are unattributed, and the totals lack their time off a CPU",
		khprof_load(&summary->lost_switches));
	if (snapshot->summary.row->ended)
		add_final_gaps(snapshot, region, threads);
}
