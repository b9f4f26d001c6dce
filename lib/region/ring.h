/* SPDX-License-Identifier: MIT */
/*
 * Rings that keep the newest entries, written by any thread of any process.
 *
 * A ring's head counts what was emitted, and gives each entry its sequence number and so its row. A
 * row is a stamp and then the entry, in 64-bit words. The stamp says which entry is there, and W is
 * set while the entry is being written:
 *
 *   63                     1  0
 *  +------------------------+---+
 *  | sequence number plus 1 | W |
 *  +------------------------+---+
 *
 * Nobody waits. An entry is dropped if an entry of an earlier lap is still being written to its
 * row, or if one of a later lap is there already. rows.h has the entries.
 */
#ifndef KHPROF_REGION_RING_H
#define KHPROF_REGION_RING_H

#include <string.h>

#include "region/rows.h"

/* The rings, in the order of their tables. */
enum khprof_ring {
	KHPROF_RING_EVENTS,
	KHPROF_RING_ROUTES,
	KHPROF_RING_SPANS,
	KHPROF_RING_LINKS,
	KHPROF_RINGS
};

#define KHPROF_RING_ROW_SIZE(entry) (sizeof(uint64_t) + sizeof(entry))

/* How many entries a ring holds. Without a timeline, the rings of spans and links hold none. */
static inline uint32_t khprof_ring_room(const struct khprof_region *region, enum khprof_ring ring)
{
	return khprof_rows(region, KHPROF_TABLE_RINGS + (int)ring);
}

#define KHPROF_STAMP_BEING_WRITTEN 1U

KHPROF_INLINE uint64_t khprof_stamp_of(uint64_t sequence)
{
	return (sequence + 1) << 1;
}

/* Writes an entry to its row, in one of these rings or in one of the stage log's. */
KHPROF_INLINE void khprof_entry_write(uint64_t *row, uint64_t sequence, const void *entry,
				      size_t size)
{
	const uint64_t stamp = khprof_stamp_of(sequence);
	uint64_t seen = khprof_load(row), word;
	size_t i;

	do {
		if (unlikely(seen & KHPROF_STAMP_BEING_WRITTEN || seen > stamp))
			return;
	} while (unlikely(!khprof_swap_if(row, &seen, stamp | KHPROF_STAMP_BEING_WRITTEN)));
	/* Pairs with the reader's fence: whoever sees a new word sees the stamp changed. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
#pragma GCC unroll 8
	for (i = 0; i < size / sizeof(word); i++) {
		memcpy(&word, (const char *)entry + i * sizeof(word), sizeof(word));
		khprof_store(&row[1 + i], word);
	}
	khprof_release(row, stamp);
}

/* Copies entry number @sequence out of its row. Returns false unless it is there and whole. */
bool khprof_entry_read(const uint64_t *row, uint64_t sequence, void *entry, size_t size);

/* Where a ring is in memory. A thread caches this for the ring of spans. */
struct khprof_ring_view {
	uint64_t *head;
	char *rows;
	uint32_t room;
	uint32_t stride;
};

KHPROF_INLINE struct khprof_ring_view khprof_ring_view(const struct khprof_region *region,
						       enum khprof_ring ring)
{
	const int table = KHPROF_TABLE_RINGS + (int)ring;

	return (struct khprof_ring_view){ khprof_shared(region, KHPROF_TABLE_RING_HEADS, ring),
					  khprof_shared(region, table, 0),
					  khprof_ring_room(region, ring),
					  region->app.table[table].stride };
}

KHPROF_INLINE uint64_t *khprof_ring_row(const struct khprof_ring_view *ring, uint64_t sequence)
{
	/* The default sizes are powers of two, which need no division. */
	const uint64_t mask = ring->room - 1;
	const uint64_t row = likely(!(ring->room & mask)) ? sequence & mask : sequence % ring->room;

	return (void *)(ring->rows + row * ring->stride);
}

/* Appends an entry, and returns its sequence number. The ring's room must not be 0. */
KHPROF_INLINE uint64_t khprof_ring_write(const struct khprof_ring_view *ring, const void *entry,
					 size_t size)
{
	const uint64_t sequence = khprof_fetch_add(ring->head, 1);

	khprof_entry_write(khprof_ring_row(ring, sequence), sequence, entry, size);
	return sequence;
}

/* khprof_ring_write(), out of line, for a caller that has no view of the ring. */
uint64_t khprof_ring_push(const struct khprof_region *region, enum khprof_ring ring,
			  const void *entry, size_t size);

#endif /* KHPROF_REGION_RING_H */
