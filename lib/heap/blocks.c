// SPDX-License-Identifier: MIT
/*
 * The table of the process's live blocks, by address. It has shards, each a hash table with linear
 * probing. Each aligned 16 MiB of addresses goes to one shard, so threads with their own arenas
 * seldom want the same lock.
 */
#include <errno.h>
#include <sys/mman.h>

#include "heap/preload.h"

#define SHARD_SPAN_BITS 24
#define FIRST_ROOM 128
#define HUGE_PAGE_BYTES (2 << 20)
#define CACHE_LINE 64
#define RESERVE_BYTES (16 << 20)

static char *reserve;

static struct shard *shard_of(uintptr_t address)
{
	return &connection.process
			->shards[(address >> SHARD_SPAN_BITS) * GOLDEN_RATIO >> (64 - SHARD_BITS)];
}

static size_t home(size_t room, uintptr_t address)
{
	return (size_t)(mix(0, address >> 3) * GOLDEN_RATIO >> 32) & (room - 1);
}

/* The block's entry, or the empty one where it belongs. */
static struct block *probe(const struct shard *shard, uintptr_t address)
{
	size_t i = home(shard->room, address);

	while (shard->blocks[i].address && shard->blocks[i].address != address)
		i = (i + 1) & (shard->room - 1);
	return &shard->blocks[i];
}

void blocks_reserve(void)
{
	char *pages;

	if (reserve)
		return;
	pages = mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (pages != MAP_FAILED && !madvise(pages, RESERVE_BYTES, MADV_WIPEONFORK))
		khprof_release(&reserve, pages);
}

static struct block *map_table(size_t bytes)
{
	const bool large = bytes > HUGE_PAGE_BYTES;
	void *table = khprof_acquire(&reserve);

	if (table) {
		const size_t used = khprof_fetch_add(&connection.process->reserve_used, bytes);

		if (used + bytes <= RESERVE_BYTES)
			return (void *)(reserve + used);
	}
	table = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | (large ? 0 : MAP_POPULATE), -1, 0);
	if (table == MAP_FAILED)
		return NULL;
	if (!may_call_kernel())
		return table;
	/* Lookups in a large table land anywhere, so with small pages most would miss the TLB. */
	if (large)
		madvise(table, bytes, MADV_HUGEPAGE);
	madvise(table, bytes, MADV_DONTFORK);
	return table;
}

static bool grow(struct shard *shard)
{
	struct block *old = shard->blocks, *blocks;
	const size_t old_room = shard->room, room = old_room ? 2 * old_room : FIRST_ROOM;
	size_t added = room * sizeof(*old);
	const int saved_errno = errno;

	blocks = map_table(room * sizeof(*old));
	if (!blocks) {
		errno = saved_errno;
		return false;
	}
	khprof_store(&shard->blocks, blocks);
	khprof_store(&shard->room, room);
	for (size_t i = 0; i < old_room; i++) {
		if (old[i].address)
			*probe(shard, old[i].address) = old[i];
	}
	if (old && may_call_kernel() && !munmap(old, old_room * sizeof(*old)))
		added -= old_room * sizeof(*old);
	khprof_raise(&connection.channel->most_table_bytes,
		     khprof_fetch_add(&connection.process->account->table_bytes, added) + added);
	errno = saved_errno;
	return true;
}

bool blocks_put(const struct block *block, struct block *replaced)
{
	struct shard *shard = shard_of(block->address);
	bool has_room;

	pthread_mutex_lock(&shard->lock);
	has_room = likely(shard->count < shard->room / 8 * 5) || grow(shard);
	if (has_room) {
		struct block *entry = probe(shard, block->address);

		*replaced = *entry;
		shard->count += !entry->address;
		*entry = *block;
	}
	pthread_mutex_unlock(&shard->lock);
	return has_room;
}

/* Moves later entries back into the hole, where that keeps them reachable. */
static void erase(struct shard *shard, size_t hole)
{
	const size_t mask = shard->room - 1;
	struct block *blocks = shard->blocks;

	for (size_t i = (hole + 1) & mask; blocks[i].address; i = (i + 1) & mask) {
		if (((i - home(shard->room, blocks[i].address)) & mask) >= ((i - hole) & mask)) {
			blocks[hole] = blocks[i];
			hole = i;
		}
	}
	blocks[hole].address = 0;
	shard->count--;
}

/*
 * In a large heap a block's entry is cold, and so is the header that the allocator
 * is about to read. Asked for together, they take the time of one. The table may
 * move meanwhile, which does a prefetch no harm.
 */
static void warm_up(const struct shard *shard, uintptr_t address)
{
	const uintptr_t entry = (uintptr_t)khprof_load(&shard->blocks) +
				home(khprof_load(&shard->room), address) * sizeof(struct block);

	__builtin_prefetch((const void *)entry);
	__builtin_prefetch((const void *)(address - sizeof(size_t)));
	__builtin_prefetch((const void *)(entry + CACHE_LINE));
}

bool blocks_take(uintptr_t address, struct block *block)
{
	struct shard *shard = shard_of(address);
	struct block *entry;
	bool found;

	warm_up(shard, address);
	pthread_mutex_lock(&shard->lock);
	entry = shard->count ? probe(shard, address) : NULL;
	found = entry && entry->address;
	if (found) {
		*block = *entry;
		erase(shard, (size_t)(entry - shard->blocks));
	}
	pthread_mutex_unlock(&shard->lock);
	return found;
}
