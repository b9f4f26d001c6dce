// SPDX-License-Identifier: MIT
/* Lock-free hash indexes over the channel's tables of modules, sites and programs. */
#include "heap/preload.h"

static struct heap_key *key_of(const struct shared_index *index, uint32_t number)
{
	return (void *)((char *)index->rows + (number - 1) * index->stride);
}

uint32_t index_find(const struct shared_index *index, uint64_t hash)
{
	const uint32_t entries = 2 * index->room;

	for (uint32_t i = 0; i < entries; i++) {
		const uint32_t number = khprof_acquire(&index->entries[(hash + i) % entries]);

		if (!number || number > index->room)
			break;
		if (key_of(index, number)->hash == hash)
			return number;
	}
	return 0;
}

uint32_t index_reserve(const struct shared_index *index)
{
	const uint64_t used = khprof_fetch_add(index->used, 1);

	return used < index->room ? (uint32_t)used + 1 : 0;
}

void index_publish(const struct shared_index *index, uint32_t number, uint64_t hash)
{
	const uint32_t entries = 2 * index->room;
	struct heap_key *key = key_of(index, number);

	key->hash = hash;
	khprof_release(&key->ready, 1);
	for (uint32_t i = 0; i < entries; i++) {
		uint16_t empty = 0;

		if (khprof_swap_if(&index->entries[(hash + i) % entries], &empty, (uint16_t)number))
			return;
	}
}
