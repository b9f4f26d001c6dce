// SPDX-License-Identifier: MIT
#include "base/containers.h"

#include <stdlib.h>

#include "base/errors.h"

#define FIRST_SLOTS 64
#define LONGEST_PAUSE 256

static void *zeroed(size_t count, size_t size)
{
	return allocated(calloc(count, size));
}

htab_t hash_table_new(htab_hash hash, htab_eq equal, htab_del release)
{
	return htab_create_alloc(FIRST_SLOTS, hash, equal, release, zeroed, free);
}

void *room_for_another(void *rows, size_t count, size_t size)
{
	/* The room doubles whenever the count reaches a power of two. */
	if (count & (count - 1))
		return rows;
	return allocated(reallocarray(rows, count ? 2 * count : 1, size));
}

bool is_time_to_retry(uint64_t *calls)
{
	const uint64_t count = ++*calls;

	return !(count & (count - 1)) || !(count % LONGEST_PAUSE);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

void ranges_sort(struct ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->row, ranges->count, sizeof(*ranges->row), compare_ranges);
}

size_t ranges_begun(const struct ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (ranges->row[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	const size_t begun = ranges_begun(ranges, address);

	return begun && address < ranges->row[begun - 1].end ? &ranges->row[begun - 1] : NULL;
}
