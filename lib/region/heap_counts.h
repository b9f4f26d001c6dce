/* SPDX-License-Identifier: MIT */
/* Counts allocations in a region, for the allocation hooks and for the preload library in heap/. */
#ifndef KHPROF_REGION_HEAP_COUNTS_H
#define KHPROF_REGION_HEAP_COUNTS_H

#include "region/rows.h"

/*
 * The preload library defines the next three functions. They are weak, and so NULL in a process
 * without it. The first two tell a hook that the block came from malloc(), and so has been counted
 * already.
 */
bool khprof_heap_saw_alloc(size_t bytes) __attribute__((weak));
bool khprof_heap_sees_untagged_frees(void) __attribute__((weak));
/*
 * A hook calls this before it counts a change in live bytes, so that the preload library can take
 * the change back when the process ends.
 */
void khprof_heap_hold(uint64_t run_id, uint32_t row, int64_t bytes) __attribute__((weak));

static inline __attribute__((always_inline)) void khprof_add_live(uint64_t *live, uint64_t *peak,
								  uint64_t bytes)
{
	const uint64_t now = khprof_fetch_add(live, bytes) + bytes;

	if ((int64_t)now > 0)
		khprof_raise(peak, now);
}

static inline __attribute__((always_inline)) void
khprof_count_alloc(const struct khprof_region *region, uint32_t row, uint64_t bytes)
{
	struct khprof_heap *heap = &khprof_stage_extras(region, row)->heap;
	struct khprof_run_heap *whole = khprof_shared(region, KHPROF_TABLE_HEAP, 0);

	khprof_fetch_add(&heap->allocations, 1);
	khprof_fetch_add(&heap->allocated_bytes, bytes);
	khprof_add_live(&heap->live_bytes, &heap->peak_live_bytes, bytes);
	khprof_add_live(&whole->live_bytes, &whole->peak_live_bytes, bytes);
}

/* @row is the stage row that the block's allocation was counted in. */
static inline __attribute__((always_inline)) void
khprof_count_free(const struct khprof_region *region, uint32_t row, uint64_t bytes)
{
	struct khprof_heap *heap = &khprof_stage_extras(region, row)->heap;
	struct khprof_run_heap *whole = khprof_shared(region, KHPROF_TABLE_HEAP, 0);

	khprof_fetch_add(&heap->frees, 1);
	khprof_fetch_add(&heap->freed_bytes, bytes);
	khprof_fetch_add(&heap->live_bytes, -bytes);
	khprof_fetch_add(&whole->live_bytes, -bytes);
}

#endif /* KHPROF_REGION_HEAP_COUNTS_H */
