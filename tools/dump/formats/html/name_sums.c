// SPDX-License-Identifier: MIT
#include "formats/html/name_sums.h"

#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"

#define FIRST_ROOM 16

/* Makes the table anew, since it points to the rows. */
static void index_rows(struct tally *tally)
{
	if (tally->places)
		lh_table_free(tally->places);
	tally->places = allocated(lh_kchar_table_new(FIRST_ROOM, NULL));
	for (size_t i = 0; i < tally->count; i++) {
		if (lh_table_insert(tally->places, tally->row[i].name, &tally->row[i]))
			out_of_memory();
	}
}

static struct tallied *find(const struct tally *tally, const char *name)
{
	void *row = NULL;

	if (tally->places)
		lh_table_lookup_ex(tally->places, name, &row);
	return row;
}

void tally_add(struct tally *tally, const char *name, uint64_t amount)
{
	struct tallied *row = find(tally, name);

	if (!row) {
		if (tally->count == tally->room) {
			tally->room = tally->room * 2 + FIRST_ROOM;
			tally->row = allocated(reallocarray(tally->row, tally->room, sizeof(*row)));
			index_rows(tally);
		}
		row = &tally->row[tally->count++];
		*row = (struct tallied){ name };
		if (lh_table_insert(tally->places, name, row))
			out_of_memory();
	}
	row->sum = figure_add(row->sum, or_zero(amount));
}

static int larger_first(const void *left, const void *right)
{
	const struct tallied *a = left, *b = right;

	return a->sum == b->sum ? strcmp(a->name, b->name) : a->sum > b->sum ? -1 : 1;
}

void tally_sort(struct tally *tally)
{
	if (!tally->count)
		return;
	qsort(tally->row, tally->count, sizeof(*tally->row), larger_first);
	index_rows(tally);
}

size_t tally_place(const struct tally *tally, const char *name, size_t limit)
{
	const struct tallied *row = find(tally, name);

	return row ? MIN((size_t)(row - tally->row), limit) : limit;
}

void tally_free(struct tally *tally)
{
	if (tally->places)
		lh_table_free(tally->places);
	free(tally->row);
}
