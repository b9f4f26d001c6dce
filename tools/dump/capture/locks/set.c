// SPDX-License-Identifier: MIT
#include "capture/locks/set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

struct walk {
	void (*visit)(void *item, void *context);
	void *context;
};

static int by_key(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct lock_key));
}

void *lock_set_find(const struct lock_set *set, struct lock_key key)
{
	void *const *node = tfind(&key, &set->root, by_key);

	return node ? *node : NULL;
}

void *lock_set_get(struct lock_set *set, struct lock_key key, size_t size, size_t limit)
{
	struct lock_key *item = lock_set_find(set, key);

	if (item || set->count >= limit)
		return item;
	item = allocated(calloc(1, size));
	*item = key;
	set->count++;
	return *(void **)allocated(tsearch(item, &set->root, by_key));
}

static void visit_node(const void *node, VISIT which, void *closure)
{
	const struct walk *walk = closure;

	if (which == postorder || which == leaf)
		walk->visit(*(void *const *)node, walk->context);
}

void lock_set_visit(const struct lock_set *set, void (*visit)(void *item, void *context),
		    void *context)
{
	twalk_r(set->root, visit_node, &(struct walk){ visit, context });
}

void lock_set_clear(struct lock_set *set)
{
	tdestroy(set->root, free);
	*set = (struct lock_set){ 0 };
}
