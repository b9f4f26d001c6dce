// SPDX-License-Identifier: MIT
#include "stacks/ranges.h"

#include <stdlib.h>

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
