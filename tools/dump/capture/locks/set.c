// SPDX-License-Identifier: MIT
#include "capture/locks/set.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

static hashval_t hash_key(const void *key)
{
	return hash_bytes(key, sizeof(struct lock_key));
}

static int same_key(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct lock_key));
}

void *lock_set_find(const struct lock_set *set, struct lock_key key)
{
	return set->index ? htab_find(set->index, &key) : NULL;
}

void *lock_set_get(struct lock_set *set, struct lock_key key, size_t size, size_t limit)
{
	void *item = lock_set_find(set, key);

	if (item || set->count >= limit)
		return item;
	if (!set->index)
		set->index = hash_table_new(hash_key, same_key, free);
	item = memcpy(allocated(calloc(1, size)), &key, sizeof(key));
	*htab_find_slot(set->index, item, INSERT) = item;
	APPEND(*set, item);
	return item;
}

void lock_set_clear(struct lock_set *set)
{
	if (set->index)
		htab_delete(set->index);
	free(set->row);
	*set = (struct lock_set){ 0 };
}
