// SPDX-License-Identifier: MIT
/*
 * Records queues. A link joins an item's enqueue to its dequeue. Open links wait in a hash table
 * that all queues share. An item that is never taken cannot fill the table for good: where a new
 * link finds no room, it replaces the oldest.
 */
#include "record/cells.h"
#include "region/ring.h"

/*
 * A link's state word. The generation rises whenever the link is claimed or freed.
 *
 *   63        12 11          2 1      0
 *  +------------+-------------+--------+
 *  | generation | queue's row | status |
 *  +------------+-------------+--------+
 */
enum {
	FREE,
	BEING_WRITTEN,
	WAITING,
	STATUS_MASK
};

#define ROW_SHIFT 2
#define GENERATION (1ULL << (ROW_SHIFT + KHPROF_ROW_BITS))
#define PROBES 64
/* 2^64 over the golden ratio, which spreads both consecutive numbers and addresses evenly. */
#define SPREAD 0x9e3779b97f4a7c15ULL

KHPROF_INLINE uint64_t next_generation(uint64_t state)
{
	return (state | (GENERATION - 1)) + 1;
}

/* The steps grow: with equal steps, clusters would push links out long before the table is full. */
KHPROF_INLINE struct khprof_open_link *probe(const struct khprof_region *region, uint32_t row,
					     uint64_t item, uint32_t step)
{
	const uint64_t count = khprof_rows(region, KHPROF_TABLE_OPEN_LINKS);
	const uint64_t hash = (item + ((uint64_t)row << 40)) * SPREAD >> 32;
	const uint64_t at = (hash * count >> 32) + step * (step + 1) / 2;

	return khprof_shared(region, KHPROF_TABLE_OPEN_LINKS,
			     (size_t)(at < count ? at : at % count));
}

KHPROF_INLINE bool claim(struct khprof_open_link *link, uint64_t *state)
{
	uint64_t seen = *state;

	*state = next_generation(seen);
	return khprof_swap_if(&link->state, &seen, *state | BEING_WRITTEN);
}

/*
 * Claims a free link, or else the oldest that was probed. Returns NULL if other threads were
 * quicker. Without a free link, one link is lost either way.
 */
KHPROF_INLINE struct khprof_open_link *find_room(const struct khprof_region *region, uint32_t row,
						 uint64_t item, uint64_t *state)
{
	struct khprof_open_link *oldest = NULL;
	uint64_t oldest_ns = UINT64_MAX, oldest_state = 0;
	uint32_t step;

	for (step = 0; step < PROBES; step++) {
		struct khprof_open_link *link = probe(region, row, item, step);

		*state = khprof_acquire(&link->state);
		if ((*state & STATUS_MASK) == WAITING && khprof_load(&link->time_ns) < oldest_ns) {
			oldest = link;
			oldest_ns = khprof_load(&link->time_ns);
			oldest_state = *state;
		} else if ((*state & STATUS_MASK) == FREE && claim(link, state)) {
			return link;
		}
	}
	khprof_count_drop(region, KHPROF_DROP_LINKS);
	*state = oldest_state;
	return oldest && claim(oldest, state) ? oldest : NULL;
}

KHPROF_INLINE void open_link(const struct khprof_thread_state *self, uint32_t row, uint64_t item)
{
	uint64_t state;
	struct khprof_open_link *link = find_room(&self->run->region, row, item, &state);

	if (!link)
		return;
	khprof_store(&link->item, item);
	khprof_store(&link->time_ns, khprof_thread_now(self));
	khprof_store(&link->tid, self->tid);
	khprof_release(&link->state, state | row << ROW_SHIFT | WAITING);
}

/* Takes the item out of the table. The swap fails if what was read has been replaced. */
KHPROF_INLINE bool close_link(const struct khprof_region *region, uint32_t row,
			      struct khprof_link_entry *entry)
{
	uint32_t step;

	for (step = 0; step < PROBES; step++) {
		struct khprof_open_link *link = probe(region, row, entry->item, step);
		uint64_t state = khprof_acquire(&link->state);

		if (state % GENERATION != (row << ROW_SHIFT | WAITING) ||
		    khprof_load(&link->item) != entry->item)
			continue;
		entry->enqueue_ns = khprof_load(&link->time_ns);
		entry->producer_tid = khprof_load(&link->tid);
		if (khprof_swap_if(&link->state, &state, next_generation(state)))
			return true;
	}
	return false;
}

KHPROF_INLINE void count_link(const struct khprof_thread_state *self, uint32_t row,
			      struct khprof_queue_cells *cells, uint64_t item)
{
	const struct khprof_region *region = &self->run->region;
	struct khprof_link_entry entry = { .consumer = khprof_source_of(self, row, 0),
					   .item = item };

	if (!close_link(region, row, &entry)) {
		khprof_fetch_add(&cells->unmatched, 1);
		return;
	}
	entry.dequeue_ns = khprof_now_after(self, entry.enqueue_ns);
	khprof_count_shared_value(self, &cells->latency, &cells->unbucketed,
				  entry.dequeue_ns - entry.enqueue_ns);
	if (khprof_ring_room(region, KHPROF_RING_LINKS))
		khprof_ring_push(region, KHPROF_RING_LINKS, &entry, sizeof(entry));
}

KHPROF_INLINE struct khprof_queue_cells *cells_of(const struct khprof_thread_state *self,
						  uint32_t row)
{
	return row ? khprof_shared(&self->run->region, KHPROF_TABLE_QUEUES, row) : NULL;
}

KHPROF_RECORDING void khprof_call_enqueue(khprof_queue_t queue, uint64_t item)
{
	KHPROF_FORWARD(call_enqueue, queue, item);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_QUEUE, queue.id);
	struct khprof_queue_cells *cells = cells_of(self, row);

	if (!cells)
		return;
	khprof_fetch_add(&cells->enqueues, 1);
	khprof_raise(&cells->high_water, khprof_fetch_add(&cells->depth, 1) + 1);
	if (item != KHPROF_NO_ITEM)
		open_link(self, row, item);
}

KHPROF_RECORDING void khprof_call_dequeue(khprof_queue_t queue, uint64_t item)
{
	KHPROF_FORWARD(call_dequeue, queue, item);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_QUEUE, queue.id);
	struct khprof_queue_cells *cells = cells_of(self, row);
	uint64_t depth;

	if (!cells)
		return;
	khprof_fetch_add(&cells->dequeues, 1);
	depth = khprof_load(&cells->depth);
	while (depth && !khprof_swap_if(&cells->depth, &depth, depth - 1))
		;
	if (item != KHPROF_NO_ITEM)
		count_link(self, row, cells, item);
}

KHPROF_RECORDING void khprof_call_set_depth(khprof_queue_t queue, uint64_t depth)
{
	KHPROF_FORWARD(call_set_depth, queue, depth);
	const struct khprof_thread_state *self = khprof_thread();
	struct khprof_queue_cells *cells =
		cells_of(self, khprof_named_row(self, KHPROF_KIND_QUEUE, queue.id));

	if (!cells)
		return;
	khprof_raise(&cells->high_water, depth);
	khprof_store(&cells->depth, depth);
}
