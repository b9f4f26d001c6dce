/* SPDX-License-Identifier: MIT */
/* The lock profile's lookup tables. Each is a set of items that begin with a struct lock_key. */
#ifndef DUMP_CAPTURE_LOCKS_SET_H
#define DUMP_CAPTURE_LOCKS_SET_H

#include "base/containers.h"

/* Each table uses some of the members, and leaves the others 0. */
struct lock_key {
	uint64_t address;
	uint64_t stack;
	uint32_t task; /* a pid, a tid or a slot */
	uint32_t label_set;
	uint32_t row;
	uint32_t releaser;
};

/* All zero when it is empty. */
struct lock_set {
	htab_t index;
	void **row; /* the items, in the order in which they were added */
	size_t count;
};

/* The item with @key, or NULL. */
void *lock_set_find(const struct lock_set *set, struct lock_key key);
/*
 * Finds the item with @key, or adds one of @size bytes that is zero after its key. Returns NULL if
 * the item is new and the set has @limit items already.
 */
void *lock_set_get(struct lock_set *set, struct lock_key key, size_t size, size_t limit);
void lock_set_clear(struct lock_set *set);

#endif /* DUMP_CAPTURE_LOCKS_SET_H */
