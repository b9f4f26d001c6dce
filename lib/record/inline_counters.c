// SPDX-License-Identifier: MIT
/* Keeps the two variables that let khprof_add() stay inline. See khprof_inline.h. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/rseq.h"
#include "record/thread.h"

#ifdef KHPROF_HAVE_RSEQ
#define INLINE_STRIDE 4096

_Static_assert(KHPROF_IDS <= KHPROF_COUNT_OF(khprof_counter_cells), "every id has an entry");

/* The table is whole pages, so that it can be wiped on fork even where the linker has copied it. */
uint64_t khprof_counter_cells[1024] __attribute__((aligned(4096)));
KHPROF_THREAD_LOCAL uint32_t khprof_inline_cpus;

/* How many CPUs an inline add may use. Threads keep it from run to run, so it is chosen once. */
static uint32_t cpu_bound;

bool khprof_inline_prepare(const struct khprof_region *region)
{
	const struct khprof_table *cpus = &region->layout.cpus;

	/*
	 * With a larger page, which arm64 can have, the wipe would take the table's neighbours too.
	 */
	if (!cpu_bound && khprof_have_rseq() && getpagesize() == INLINE_STRIDE &&
	    !madvise(khprof_counter_cells, sizeof(khprof_counter_cells), MADV_WIPEONFORK))
		cpu_bound = cpus->count;
	/* This also pages the table in. */
	khprof_inline_withdraw();
	return cpu_bound && cpus->count >= cpu_bound && cpus->stride == INLINE_STRIDE;
}

void khprof_inline_publish(const struct khprof_run *run, uint32_t id, uint32_t row)
{
	const struct khprof_region *region = &run->region;

	if (run->local->counts_inline)
		khprof_store(&khprof_counter_cells[id],
			     (uintptr_t)(khprof_cpu_page(region, 0) +
					 region->layout.cpu_app.offset +
					 khprof_offset(region, KHPROF_TABLE_COUNTERS, row)));
}

void khprof_inline_withdraw(void)
{
	uint32_t id;

	for (id = 0; id < KHPROF_IDS; id++)
		khprof_store(&khprof_counter_cells[id], 0);
}

uint32_t khprof_inline_bound(void)
{
	return cpu_bound;
}
#else
/* These are unused without rseq, but libkhprof.map exports them everywhere. */
uint64_t khprof_counter_cells[1024];
KHPROF_THREAD_LOCAL uint32_t khprof_inline_cpus;

bool khprof_inline_prepare(const struct khprof_region *region)
{
	return false;
}

void khprof_inline_publish(const struct khprof_run *run, uint32_t id, uint32_t row)
{
}

void khprof_inline_withdraw(void)
{
}

uint32_t khprof_inline_bound(void)
{
	return 0;
}
#endif
