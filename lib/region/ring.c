// SPDX-License-Identifier: MIT
/* The operations on rings that need not be inline. */
#include "region/ring.h"

KHPROF_RECORDING uint64_t khprof_ring_push(const struct khprof_region *region,
					   enum khprof_ring ring, const void *entry, size_t size)
{
	const struct khprof_ring_view view = khprof_ring_view(region, ring);

	return khprof_ring_write(&view, entry, size);
}

bool khprof_entry_read(const uint64_t *row, uint64_t sequence, void *entry, size_t size)
{
	size_t i;

	if (khprof_acquire(row) != khprof_stamp_of(sequence))
		return false;
	for (i = 0; i < size / sizeof(*row); i++) {
		const uint64_t word = khprof_load(&row[1 + i]);

		memcpy((char *)entry + i * sizeof(word), &word, sizeof(word));
	}
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return khprof_load(row) == khprof_stamp_of(sequence);
}
