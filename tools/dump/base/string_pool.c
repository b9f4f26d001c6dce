// SPDX-License-Identifier: MIT
#include "base/string_pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"

/* The table holds pointers to @text, so that any string can be a key to look up. */
struct entry {
	size_t index;
	char text[];
};

static struct entry *entry_of(void *text)
{
	return (void *)((char *)text - offsetof(struct entry, text));
}

static hashval_t hash_text(const void *text)
{
	return hash_bytes(text, strlen(text));
}

static void free_entry(void *text)
{
	free(entry_of(text));
}

struct string_pool *string_pool_new(void)
{
	struct string_pool *pool = allocated(calloc(1, sizeof(*pool)));

	pool->indexes = hash_table_new(hash_text, htab_eq_string, free_entry);
	return pool;
}

size_t string_pool_index(struct string_pool *pool, const char *text)
{
	void **slot = htab_find_slot(pool->indexes, text, INSERT);
	struct entry *entry;

	if (*slot)
		return entry_of(*slot)->index;

	entry = allocated(malloc(sizeof(*entry) + strlen(text) + 1));
	entry->index = pool->count;
	*slot = memcpy(entry->text, text, strlen(text) + 1);
	pool->strings = room_for_another(pool->strings, pool->count, sizeof(*pool->strings));
	pool->strings[pool->count] = entry->text;
	return pool->count++;
}

bool string_pool_add(struct string_pool *pool, const char *text)
{
	const size_t count = pool->count;

	return string_pool_index(pool, text) == count;
}

size_t string_pool_find(const struct string_pool *pool, const char *text)
{
	void *found = htab_find(pool->indexes, text);

	return found ? entry_of(found)->index : NOT_IN_POOL;
}

void string_pool_free(struct string_pool *pool)
{
	if (!pool)
		return;
	htab_delete(pool->indexes);
	free(pool->strings);
	free(pool);
}
