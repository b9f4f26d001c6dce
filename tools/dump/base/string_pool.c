// SPDX-License-Identifier: MIT
#include "base/string_pool.h"

#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

#define FIRST_ROOM 64

struct entry {
	size_t index;
	char text[];
};

static void free_entry(struct lh_entry *entry)
{
	free(lh_entry_v(entry));
}

struct string_pool *string_pool_new(void)
{
	struct string_pool *pool = allocated(calloc(1, sizeof(*pool)));

	pool->indexes = allocated(lh_kchar_table_new(FIRST_ROOM, free_entry));
	return pool;
}

size_t string_pool_index(struct string_pool *pool, const char *text)
{
	struct entry *entry;
	void *found;

	if (lh_table_lookup_ex(pool->indexes, text, &found))
		return ((const struct entry *)found)->index;

	if (pool->count == pool->room) {
		pool->room = pool->room * 2 + FIRST_ROOM;
		pool->strings =
			allocated(reallocarray(pool->strings, pool->room, sizeof(*pool->strings)));
	}
	entry = allocated(malloc(sizeof(*entry) + strlen(text) + 1));
	entry->index = pool->count;
	pool->strings[pool->count] = memcpy(entry->text, text, strlen(text) + 1);
	if (lh_table_insert(pool->indexes, entry->text, entry))
		out_of_memory();
	return pool->count++;
}

void string_pool_free(struct string_pool *pool)
{
	if (!pool)
		return;
	lh_table_free(pool->indexes);
	free(pool->strings);
	free(pool);
}
