/* SPDX-License-Identifier: MIT */
/*
 * Rings that keep the newest entries, written by any thread of any process.
 *
 * A ring's head counts what was emitted, and gives each entry its sequence
 * number and so its place. The place's first word, its stamp, says which entry
 * is there and whether it is whole. Nobody waits: an entry whose place is still
 * being written by one from an earlier lap is dropped.
 */
#ifndef KHPROF_RING_H
#define KHPROF_RING_H

#include "rows.h"

/* In the order of their tables. */
enum khprof_ring {
	KHPROF_RING_EVENTS,
	KHPROF_RING_ROUTES,
	KHPROF_RING_SPANS,
	KHPROF_RING_LINKS,
	KHPROF_RINGS
};

#define KHPROF_RING_ROW_SIZE(entry) (sizeof(uint64_t) + sizeof(entry))

/* 0 for the timeline's rings in a run without one. */
static inline uint32_t khprof_ring_room(const struct khprof_region *region, enum khprof_ring ring)
{
	return khprof_rows(region, KHPROF_TABLE_RINGS + (int)ring);
}

/* Writes, and reads, the place of any ring's entry. Reading fails unless it is there and whole. */
void khprof_place_write(uint64_t *place, uint64_t sequence, const void *entry, size_t size);
bool khprof_place_read(const uint64_t *place, uint64_t sequence, void *entry, size_t size);

/* The ring must have room. Returns the entry's sequence number. */
uint64_t khprof_ring_push(const struct khprof_region *region, enum khprof_ring ring,
			  const void *entry, size_t size);

uint64_t khprof_ring_emitted(const struct khprof_region *region, enum khprof_ring ring);

/* Copies an entry, if it is there and whole. */
bool khprof_ring_read(const struct khprof_region *region, enum khprof_ring ring, uint64_t sequence,
		      void *entry, size_t size);

#endif /* KHPROF_RING_H */
