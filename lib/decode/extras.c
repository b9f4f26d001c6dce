// SPDX-License-Identifier: MIT
/* Decodes what stages and tasks have besides their times: kinds of span, threads and heap. */
#include "decode/decode.h"

static uint64_t not_negative(uint64_t value)
{
	return (int64_t)value < 0 ? 0 : value;
}

/*
 * A writer raises the peak a moment after the live bytes. Raising the peak here instead could make
 * it fall in the next snapshot.
 */
static void hold_to_peak(struct khprof_heap *heap)
{
	if (heap->live_bytes > heap->peak_live_bytes)
		heap->live_bytes = heap->peak_live_bytes;
}

/* Frees are read first, so that no live snapshot has more of them than allocations. */
static struct khprof_heap read_heap(const struct khprof_region *region, uint32_t row)
{
	const struct khprof_heap *shared = &khprof_stage_extras(region, row)->heap;
	struct khprof_heap heap;

	heap.frees = khprof_acquire(&shared->frees);
	heap.freed_bytes = khprof_acquire(&shared->freed_bytes);
	heap.live_bytes = not_negative(khprof_acquire(&shared->live_bytes));
	heap.allocations = khprof_load(&shared->allocations);
	heap.allocated_bytes = khprof_load(&shared->allocated_bytes);
	heap.peak_live_bytes = khprof_load(&shared->peak_live_bytes);
	hold_to_peak(&heap);
	return heap;
}

static const struct khprof_run_heap *run_heap(const struct khprof_region *region)
{
	return khprof_shared(region, KHPROF_TABLE_HEAP, 0);
}

static void forget_frees(struct khprof_heap *heap)
{
	heap->frees = heap->freed_bytes = heap->live_bytes = heap->peak_live_bytes = KHPROF_UNKNOWN;
}

static struct khprof_heap stage_heap(const struct khprof_decoder *decoder, uint32_t row)
{
	struct khprof_heap heap = read_heap(decoder->region, row);

	if (decoder->snapshot->run.row->heap.allocations == KHPROF_UNKNOWN)
		khprof_set_unknown(&heap, sizeof(heap));
	else if (khprof_load(&run_heap(decoder->region)->untagged_frees) ||
		 decoder->region->app.flags & KHPROF_APP_NO_HEAP)
		forget_frees(&heap);
	return heap;
}

void khprof_decode_heap(struct khprof_decoder *decoder)
{
	const struct khprof_run_heap *shared = run_heap(decoder->region);
	const uint64_t untagged = khprof_load(&shared->untagged_frees);
	struct khprof_heap whole = { .frees = untagged,
				     .freed_bytes = khprof_load(&shared->untagged_bytes),
				     .live_bytes = not_negative(khprof_load(&shared->live_bytes)),
				     .peak_live_bytes = khprof_load(&shared->peak_live_bytes) };
	uint32_t row;

	for (row = 0; row < decoder->stage_rows; row++) {
		const struct khprof_heap heap = read_heap(decoder->region, row);

		whole.allocations += heap.allocations;
		whole.frees += heap.frees;
		whole.allocated_bytes += heap.allocated_bytes;
		whole.freed_bytes += heap.freed_bytes;
	}
	if ((!whole.allocations && !whole.frees) ||
	    decoder->region->app.flags & KHPROF_APP_NO_ALLOCATIONS)
		return;
	hold_to_peak(&whole);
	if (decoder->region->app.flags & KHPROF_APP_NO_HEAP)
		forget_frees(&whole);
	decoder->snapshot->run.row->heap = whole;
	decoder->snapshot->run.row->outside_heap = stage_heap(decoder, KHPROF_ROW_OUTSIDE);
	if (khprof_load(&khprof_control(decoder->region)->hooked_processes) > 1)
		khprof_add_gap(
			decoder->snapshot, "hooked-processes",
			"several processes used the allocation hooks, so live bytes and peaks "
			"include what ended ones never freed; record --profile heap leaves "
			"that out");
	khprof_add_drop(decoder->snapshot, "untagged-frees",
			"blocks were freed without their tags, so what is live is known for the "
			"run alone, and falls short by any that were older than the run",
			untagged);
}

static uint64_t sum_amount(const struct khprof_region *region, uint32_t row, size_t member)
{
	return khprof_sum_cells(region, KHPROF_TABLE_STAGE_AMOUNTS, row, member);
}

static uint64_t highest_of_paths(const struct khprof_decoder *decoder, uint32_t row, size_t member)
{
	uint64_t highest = 0;

	for (; row; row = decoder->stage[row].next_path)
		khprof_raise(&highest, khprof_highest_cell(decoder->region, KHPROF_TABLE_STAGES,
							   row, member));
	return highest;
}

/*
 * Reads how many threads were in the stage, the busiest one's time, and the first and last moments.
 */
static void read_presence(const struct khprof_decoder *decoder, uint32_t home,
			  struct khprof_stage_stats *stage)
{
	const struct khprof_stage_extras *extras = khprof_stage_extras(decoder->region, home);
	const uint64_t last_end_ns = highest_of_paths(decoder, home,
						      offsetof(struct khprof_cells, last_end_ns));

	stage->thread_count = khprof_acquire(&extras->thread_count);
	stage->busiest_thread_ns = highest_of_paths(decoder, home,
						    offsetof(struct khprof_cells, busiest_ns));
	stage->first_start_ns = stage->last_end_ns = KHPROF_UNKNOWN;
	if (!stage->thread_count || !last_end_ns)
		return;
	stage->first_start_ns = khprof_minus(~khprof_load(&extras->inverted_first_start_ns),
					     decoder->start_ns);
	stage->last_end_ns = khprof_minus(last_end_ns, decoder->start_ns);
}

bool khprof_decode_stage_extras(const struct khprof_decoder *decoder, uint32_t home,
				struct khprof_stage_stats *stage)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_stage_extras *extras = khprof_stage_extras(region, home);

	stage->suspended_ns = sum_amount(region, home,
					 offsetof(struct khprof_stage_amounts, suspended_ns));
	stage->derived_ns = sum_amount(region, home,
				       offsetof(struct khprof_stage_amounts, derived_ns));
	stage->bytes = sum_amount(region, home, offsetof(struct khprof_stage_amounts, bytes));
	stage->blocked_calls = khprof_load(&extras->blocked_calls);
	stage->blocked_ns = khprof_load(&extras->blocked_ns);
	stage->serial_calls = khprof_load(&extras->serial_calls);
	stage->serial_ns = khprof_load(&extras->serial_ns);
	stage->heap = stage_heap(decoder, home);
	read_presence(decoder, home, stage);
	return stage->bytes || stage->thread_count;
}

void khprof_decode_occupancy(const struct khprof_decoder *decoder, uint32_t slot,
			     struct khprof_task_row *task)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_occupancy *occupancy;

	task->span_calls = task->busy_ns = task->blocked_ns = KHPROF_UNKNOWN;
	if (slot >= region->layout.slots.count)
		return;
	occupancy = (const void *)khprof_slot_part(region, khprof_slot(region, slot),
						   KHPROF_TABLE_OCCUPANCY, 0);
	task->span_calls = 0;
	task->busy_ns = task->blocked_ns = khprof_wall_time(region, 0);
	if (khprof_acquire(&occupancy->joined_ns) < decoder->start_ns + task->start_ns)
		return;
	task->span_calls = khprof_load(&occupancy->calls);
	task->busy_ns = khprof_wall_time(region, khprof_load(&occupancy->busy_ns));
	task->blocked_ns = khprof_wall_time(region, khprof_load(&occupancy->blocked_ns));
}
