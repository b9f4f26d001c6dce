// SPDX-License-Identifier: MIT
/*
 * The allocation hooks. They run inside an allocator, so they never set a thread up, which can
 * allocate; a thread that has not been set up is in no span anyway.
 *
 * A block's tag names the process's part in the run, and the stage that allocated the block:
 *
 *   31   10 9         0
 *  +-------+-----------+
 *  | owner | stage row |
 *  +-------+-----------+
 */
#include "record/thread.h"
#include "region/heap_counts.h"

#define OWNER_LIMIT ((1U << (32 - KHPROF_ROW_BITS)) - 1)

/* A forked child is another owner, so it does not count its parent's blocks as freed again. */
KHPROF_INLINE uint32_t owner_of(const struct khprof_run *run)
{
	return (run->first_serial % OWNER_LIMIT + 1) << KHPROF_ROW_BITS;
}

static const struct khprof_run *connect_child(void)
{
	const struct khprof_run *run;
	struct khprof_lock lock;

	khprof_lock(&lock);
	run = khprof_current_run();
	khprof_unlock(&lock);
	return run;
}

/* The run to count in. It is NULL between runs, and while the library itself is allocating. */
KHPROF_INLINE const struct khprof_run *counting_run(void)
{
	const struct khprof_run *run;

	if (!khprof_enabled() || khprof_holds_lock)
		return NULL;
	run = khprof_connected_run();
	return likely(run) ? run : connect_child();
}

/*
 * Tells the preload library of a change in live bytes, which it takes back when the process ends.
 * Without that library, counts the process among those whose bytes stay live.
 */
KHPROF_INLINE void hold(const struct khprof_run *run, uint32_t row, int64_t bytes)
{
	if (khprof_heap_hold)
		khprof_heap_hold(run->region.layout.id, row, bytes);
	else if (unlikely(!khprof_load(&run->local->is_hooked)) &&
		 !__atomic_exchange_n(&run->local->is_hooked, true, __ATOMIC_RELAXED))
		khprof_fetch_add(&khprof_control(&run->region)->hooked_processes, 1);
}

KHPROF_RECORDING uint32_t khprof_call_note_alloc(size_t bytes)
{
	KHPROF_FORWARD(call_note_alloc, bytes);
	const struct khprof_run *run = counting_run();
	const struct khprof_thread_state *self = khprof_ready_thread();
	struct khprof_heap *heap;
	uint32_t row;

	if (!run || run->region.app.flags & KHPROF_APP_NO_ALLOCATIONS ||
	    (khprof_heap_saw_alloc && khprof_heap_saw_alloc(bytes)))
		return 0;
	row = self && self->run == run ? khprof_current_home(self) : KHPROF_ROW_OUTSIDE;
	if (likely(!(run->region.app.flags & KHPROF_APP_NO_HEAP))) {
		hold(run, row, (int64_t)bytes);
		khprof_count_alloc(&run->region, row, bytes);
		return owner_of(run) | row;
	}
	heap = &khprof_stage_extras(&run->region, row)->heap;
	khprof_fetch_add(&heap->allocations, 1);
	khprof_fetch_add(&heap->allocated_bytes, bytes);
	return 0;
}

/* Stops at 0: the block may be older than the run, and a debt would hide the next allocations. */
KHPROF_INLINE void lower_to_zero(uint64_t *live, uint64_t bytes)
{
	uint64_t seen = khprof_load(live);

	while ((int64_t)seen > 0 && !khprof_swap_if(live, &seen, seen > bytes ? seen - bytes : 0))
		;
}

KHPROF_RECORDING void khprof_call_note_free(uint32_t tag, size_t bytes)
{
	KHPROF_FORWARD(call_note_free, tag, bytes);
	/* A child that has yet to connect has no block of its own. */
	const struct khprof_run *run = tag == KHPROF_NO_TAG ? counting_run() :
							      khprof_connected_run();
	const uint32_t row = tag & KHPROF_WORD_ROW_MASK;
	struct khprof_run_heap *whole;

	if (!run || run->region.app.flags & KHPROF_APP_NO_HEAP)
		return;
	whole = khprof_shared(&run->region, KHPROF_TABLE_HEAP, 0);
	if (tag == KHPROF_NO_TAG) {
		if (khprof_heap_sees_untagged_frees && khprof_heap_sees_untagged_frees())
			return;
		khprof_fetch_add(&whole->untagged_frees, 1);
		khprof_fetch_add(&whole->untagged_bytes, bytes);
		hold(run, KHPROF_ROW_OUTSIDE, -(int64_t)bytes);
		lower_to_zero(&whole->live_bytes, bytes);
	} else if (tag - row == owner_of(run) &&
		   row < khprof_rows(&run->region, KHPROF_TABLE_STAGE_EXTRAS)) {
		hold(run, row, -(int64_t)bytes);
		khprof_count_free(&run->region, row, bytes);
	}
}
