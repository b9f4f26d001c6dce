// SPDX-License-Identifier: MIT
#include "formats/html/name_sums.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"

void name_sums_add(struct name_sums *sums, const char *name, uint64_t amount)
{
	size_t index;

	if (!sums->names)
		sums->names = string_pool_new();
	index = string_pool_index(sums->names, name);
	if (index == sums->count)
		APPEND(*sums, (struct name_sum){ sums->names->strings[index] });
	sums->row[index].sum = figure_add(sums->row[index].sum, or_zero(amount));
}

static int larger_first(const void *left, const void *right)
{
	const struct name_sum *a = left, *b = right;

	return a->sum == b->sum ? strcmp(a->name, b->name) : a->sum > b->sum ? -1 : 1;
}

void name_sums_sort(struct name_sums *sums)
{
	struct string_pool *unsorted = sums->names;

	if (!sums->count)
		return;
	qsort(sums->row, sums->count, sizeof(*sums->row), larger_first);
	sums->names = string_pool_new();
	for_each_mutable(row, *sums) {
		const size_t index = string_pool_index(sums->names, row->name);

		row->name = sums->names->strings[index];
	}
	string_pool_free(unsorted);
}

size_t name_sums_index(const struct name_sums *sums, const char *name, size_t limit)
{
	const size_t index = sums->names ? string_pool_find(sums->names, name) : NOT_IN_POOL;

	return MIN(index, limit);
}

void name_sums_free(struct name_sums *sums)
{
	string_pool_free(sums->names);
	free(sums->row);
}
