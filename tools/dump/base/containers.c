// SPDX-License-Identifier: MIT
#include "base/containers.h"

#include <stdlib.h>
#include <string.h>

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

size_t merge_equal_rows(void *rows, size_t count, size_t size,
			int (*compare)(const void *, const void *),
			void (*add)(void *sum, const void *row))
{
	char *const first = rows;
	size_t last = 0;

	if (!count)
		return 0;
	qsort(rows, count, size, compare);
	for (size_t i = 1; i < count; i++) {
		if (compare(first + last * size, first + i * size))
			memmove(first + ++last * size, first + i * size, size);
		else
			add(first + last * size, first + i * size);
	}
	return last + 1;
}
