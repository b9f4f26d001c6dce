// SPDX-License-Identifier: MIT
#include <string.h>

#include "ring.h"
#include "thread.h"

#define BEING_WRITTEN 1U

KHPROF_INLINE uint64_t stamp_of(uint64_t sequence)
{
	return (sequence + 1) << 1;
}

KHPROF_INLINE uint64_t *head_of(const struct khprof_region *region, enum khprof_ring ring)
{
	return khprof_shared(region, KHPROF_TABLE_RING_HEADS, ring);
}

KHPROF_INLINE uint64_t *place_of(const struct khprof_region *region, enum khprof_ring ring,
				 uint64_t sequence)
{
	return khprof_shared(region, KHPROF_TABLE_RINGS + (int)ring,
			     (size_t)(sequence % khprof_ring_room(region, ring)));
}

KHPROF_RECORDING void khprof_place_write(uint64_t *place, uint64_t sequence, const void *entry,
					 size_t size)
{
	const uint64_t stamp = stamp_of(sequence);
	uint64_t seen = khprof_load(place), word;
	size_t i;

	do {
		if (seen & BEING_WRITTEN || seen > stamp)
			return;
	} while (!khprof_swap_if(place, &seen, stamp | BEING_WRITTEN));
	/* Pairs with the reader's fence: whoever sees a new word sees the stamp changed. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	for (i = 0; i < size / sizeof(word); i++) {
		memcpy(&word, (const char *)entry + i * sizeof(word), sizeof(word));
		khprof_store(&place[1 + i], word);
	}
	khprof_release(place, stamp);
}

KHPROF_RECORDING uint64_t khprof_ring_push(const struct khprof_region *region,
					   enum khprof_ring ring, const void *entry, size_t size)
{
	const uint64_t sequence = khprof_fetch_add(head_of(region, ring), 1);

	khprof_place_write(place_of(region, ring, sequence), sequence, entry, size);
	return sequence;
}

uint64_t khprof_ring_emitted(const struct khprof_region *region, enum khprof_ring ring)
{
	const uint64_t emitted = khprof_load(head_of(region, ring));

	return emitted - (emitted == KHPROF_UNKNOWN);
}

bool khprof_ring_read(const struct khprof_region *region, enum khprof_ring ring, uint64_t sequence,
		      void *entry, size_t size)
{
	return khprof_place_read(place_of(region, ring, sequence), sequence, entry, size);
}

bool khprof_place_read(const uint64_t *place, uint64_t sequence, void *entry, size_t size)
{
	size_t i;

	if (khprof_acquire(place) != stamp_of(sequence))
		return false;
	for (i = 0; i < size / sizeof(*place); i++) {
		const uint64_t word = khprof_load(&place[1 + i]);

		memcpy((char *)entry + i * sizeof(word), &word, sizeof(word));
	}
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return khprof_load(place) == stamp_of(sequence);
}
