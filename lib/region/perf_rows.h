/* SPDX-License-Identifier: MIT */
/*
 * The rows of a run in userspace mode whose threads watch themselves with perf.
 * record/perf_watch.c writes them, and decode/perf_figures.c reads them.
 *
 * In such a run, self_ns in struct khprof_cells has only the time that was surely on a CPU, as it
 * has with the module. A stage's self time is that and the three times below, so every figure is a
 * sum of cells that only rise.
 */
#ifndef KHPROF_REGION_PERF_ROWS_H
#define KHPROF_REGION_PERF_ROWS_H

#include "region/region.h"

enum khprof_perf_cell {
	KHPROF_PERF_PREEMPTED_NS,
	KHPROF_PERF_BLOCKED_NS,
	KHPROF_PERF_INVOLUNTARY_SWITCHES,
	KHPROF_PERF_VOLUNTARY_SWITCHES,
	KHPROF_PERF_MINOR_FAULTS,
	KHPROF_PERF_MAJOR_FAULTS,
	KHPROF_PERF_UNDIVIDED_NS, /* time of which perf did not tell whether it was on a CPU */
	KHPROF_PERF_CELLS
};

/* The row of a stage or a job. */
struct khprof_perf_cells {
	uint64_t cell[KHPROF_PERF_CELLS];
};

/* A thread's row, in its slot. The kernel has the thread's other figures. */
struct khprof_perf_thread {
	uint64_t joined_ns; /* tells this thread's figures from those that an earlier task left */
	uint64_t preempted_ns;
	uint64_t blocked_ns;
};

/* Why a thread does without perf. */
enum khprof_perf_refusal {
	KHPROF_PERF_GRANTED,
	KHPROF_PERF_UNTIMED,
	KHPROF_PERF_SANDBOXED,
	KHPROF_PERF_FORBIDDEN,
	KHPROF_PERF_NO_ROOM,
	KHPROF_PERF_NO_DESCRIPTOR,
	KHPROF_PERF_FAILED,
	KHPROF_PERF_REFUSALS
};

struct khprof_perf_summary {
	/* The creator sets one of these two before any thread records. A wrapper sets neither. */
	uint64_t in_use;
	uint64_t refusal;
	uint64_t threads[KHPROF_PERF_REFUSALS]; /* how many got each answer */
	uint64_t lost_switches;
};

/* NULL unless the run was started with KHPROF_PERF_EVENTS, and without the module. */
static inline struct khprof_perf_summary *khprof_perf_summary(const struct khprof_region *region)
{
	if (region->module || !khprof_rows(region, KHPROF_TABLE_PERF_SUMMARY))
		return NULL;
	return khprof_shared(region, KHPROF_TABLE_PERF_SUMMARY, 0);
}

static inline bool khprof_uses_perf(const struct khprof_region *region)
{
	const struct khprof_perf_summary *summary = khprof_perf_summary(region);

	return summary && khprof_load(&summary->in_use);
}

static inline struct khprof_perf_thread *khprof_perf_thread(const struct khprof_region *region,
							    uint32_t slot)
{
	return (void *)khprof_slot_part(region, khprof_slot(region, slot), KHPROF_TABLE_PERF_THREAD,
					0);
}

#endif /* KHPROF_REGION_PERF_ROWS_H */
