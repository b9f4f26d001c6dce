// SPDX-License-Identifier: MIT
#include "base/containers.h"

#include <stdlib.h>

#include "base/errors.h"

#define FIRST_SLOTS 64

static void *zeroed(size_t count, size_t size)
{
	return allocated(calloc(count, size));
}

htab_t hash_table_new(htab_hash hash, htab_eq equal, htab_del release)
{
	return htab_create_alloc(FIRST_SLOTS, hash, equal, release, zeroed, free);
}

hashval_t hash_bytes(const void *bytes, size_t size)
{
	/* Keys come from files. Seeding with a randomised address keeps them from colliding by design. */
	static const char seed;

	return iterative_hash(bytes, size, (hashval_t)((uintptr_t)&seed >> 12));
}

void *room_for_another(void *rows, size_t count, size_t size)
{
	/* The room doubles whenever the count reaches a power of two. */
	if (count & (count - 1))
		return rows;
	return allocated(reallocarray(rows, count ? 2 * count : 1, size));
}
