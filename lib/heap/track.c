// SPDX-License-Identifier: MIT
/*
 * Counts each block in its stage, its span and perhaps its stack, and takes it out when it is
 * freed.
 */
#include "region/heap_counts.h"
#include "region/paths.h"
#include "heap/preload.h"

/*
 * The size that an allocation hook reports can be a header below malloc()'s, or rounded above it.
 */
#define HEADER_BYTES 128
#define ROUNDING_BYTES 32
#define MAPPED_BLOCK_BYTES (128 << 10)
#define PAGE_BYTES 4096
/* Blocks that libc or a signal handler allocates while the thread is busy are not in the table. */
#define HARMLESS_UNKNOWN_FREES 4

static uint32_t current_row(void)
{
	const struct khprof_region *region = &connection.region;
	const uint64_t threads = khprof_load(&khprof_control(region)->threads);
	struct thread *self = &this_thread;
	uint64_t word;
	uint32_t row;

	/*
	 * The run's count of threads rises just before a thread uses a slot, so this thread looks
	 * for its own slot again whenever the count changes.
	 */
	if (unlikely(threads != self->recording_threads)) {
		self->recording_threads = threads;
		slot_find();
	}
	if (!self->slot)
		return self->lost ? KHPROF_ROW_UNATTRIBUTED : KHPROF_ROW_OUTSIDE;
	word = khprof_load(&self->slot->word);
	row = word & KHPROF_WORD_ACTIVE ? word & KHPROF_WORD_ROW_MASK : KHPROF_ROW_OUTSIDE;
	if (row >= khprof_rows(region, KHPROF_TABLE_STAGE_EXTRAS))
		return KHPROF_ROW_UNATTRIBUTED;
	return khprof_home_of(region, row);
}

static size_t size_asked(size_t size)
{
	struct thread *self = &this_thread;
	const bool rounded = self->new_rounding && size - self->new_size <= self->new_rounding;

	self->new_rounding = 0;
	return rounded ? self->new_size : size;
}

void track_alloc(const void *address, size_t size)
{
	struct thread *self = &this_thread;
	struct block block = { (uintptr_t)address, size_asked(size) };
	/* An empty block needs a chance of being sampled too. */
	const uint64_t weight = block.size ?: 1;
	uint32_t label_set;

	if (!address)
		return;
	block.row = current_row();
	label_set = self->slot ? khprof_slot_label_set(&connection.region, self->slot) : 0;
	self->allocations++;
	self->latest = address;
	self->latest_size = block.size;
	accounts_add(block.row, block.size);
	khprof_count_alloc(&connection.region, block.row, block.size);
	if (self->slot && block.row > KHPROF_ROW_UNATTRIBUTED)
		spans_add(&block, label_set);
	if (likely(weight < self->until_sample))
		self->until_sample -= weight;
	else
		samples_add(&block, label_set);
	track_restore(&block);
}

void track_restore(const struct block *block)
{
	struct block replaced;

	if (!blocks_put(block, &replaced)) {
		khprof_fetch_add(&connection.channel->untracked, 1);
	} else if (replaced.address) {
		note_event(HEAP_MISSED_FREE);
		track_free(&replaced);
	}
}

bool track_take(const void *address, struct block *block)
{
	if (address == this_thread.latest)
		this_thread.latest = NULL;
	return address && blocks_take((uintptr_t)address, block);
}

void track_free(const struct block *block)
{
	khprof_fetch_add(&connection.process->held_bytes[block->row], -(uint64_t)block->size);
	khprof_count_free(&connection.region, block->row, block->size);
	if (block->span)
		spans_remove(block);
	if (block->site)
		samples_remove(block);
}

void track_unknown_free(void)
{
	struct process *process = connection.process;

	if (!process->forked &&
	    khprof_fetch_add(&process->unknown_frees, 1) >= HARMLESS_UNKNOWN_FREES)
		note_event(HEAP_UNKNOWN_FREE);
}

/* A hook is given no address, so the thread's latest block has to match by its size. */
EXPORTED bool khprof_heap_saw_alloc(size_t bytes)
{
	struct thread *self = &this_thread;
	const size_t size = self->latest_size;
	const size_t rounding = size < MAPPED_BLOCK_BYTES ? ROUNDING_BYTES : PAGE_BYTES;
	bool seen;

	/* The real allocator calls the hooks itself. */
	if (self->busy)
		return true;
	seen = self->latest && bytes + HEADER_BYTES >= size && bytes <= size + rounding;
	self->latest = NULL;
	if (seen != khprof_load(&connection.hooks_follow_malloc))
		khprof_store(&connection.hooks_follow_malloc, seen);
	return seen;
}

EXPORTED bool khprof_heap_sees_untagged_frees(void)
{
	return this_thread.busy || khprof_load(&connection.hooks_follow_malloc);
}

EXPORTED void khprof_heap_hold(uint64_t run_id, uint32_t row, int64_t bytes)
{
	if (run_id != connection.region.layout.id || row >= HEAP_STAGES || !enter())
		return;
	if (bytes > 0)
		accounts_add(row, (uint64_t)bytes);
	else
		khprof_fetch_add(&connection.process->held_bytes[row], (uint64_t)bytes);
	leave();
}
