/* SPDX-License-Identifier: MIT */
/* A set of strings, each numbered from 0 in the order in which it was added. */
#ifndef DUMP_BASE_STRING_POOL_H
#define DUMP_BASE_STRING_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOT_IN_POOL SIZE_MAX

struct string_pool {
	char **strings; /* by number; the pool owns them */
	size_t count;
	struct htab *indexes;
};

struct string_pool *string_pool_new(void);
/* Returns the number of @text. A new text is copied, and gets the next number. */
size_t string_pool_index(struct string_pool *pool, const char *text);
/* Adds @text as string_pool_index() does, and returns whether it was new. */
bool string_pool_add(struct string_pool *pool, const char *text);
/* Returns the number of @text, or NOT_IN_POOL. */
size_t string_pool_find(const struct string_pool *pool, const char *text);
/* Accepts NULL. */
void string_pool_free(struct string_pool *pool);

#endif /* DUMP_BASE_STRING_POOL_H */
