/* SPDX-License-Identifier: MIT */
/* Numbers distinct strings in the order in which they come. */
#ifndef DUMP_BASE_STRING_POOL_H
#define DUMP_BASE_STRING_POOL_H

#include <stddef.h>

struct string_pool {
	char **strings;
	size_t count;
	size_t room;
	struct lh_table *indexes;
};

struct string_pool *string_pool_new(void);
/* Copies @text if it is new, and then returns what was the count. */
size_t string_pool_index(struct string_pool *pool, const char *text);
/* Accepts NULL. */
void string_pool_free(struct string_pool *pool);

#endif /* DUMP_BASE_STRING_POOL_H */
