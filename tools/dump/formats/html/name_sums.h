/* SPDX-License-Identifier: MIT */
/* Sums by name, for choosing the few names that a picture has room for. */
#ifndef DUMP_FORMATS_HTML_NAME_SUMS_H
#define DUMP_FORMATS_HTML_NAME_SUMS_H

#include "base/string_pool.h"
#include "model/record.h"

struct name_sum {
	const char *name; /* the pool's copy */
	uint64_t sum;
};

/* A zeroed one is empty. */
struct name_sums {
	struct name_sum *row;
	size_t count;
	struct string_pool *names; /* numbered as the rows are */
};

/* An unknown @amount counts as 0. */
void name_sums_add(struct name_sums *sums, const char *name, uint64_t amount);
/* Puts the largest sum first. */
void name_sums_sort(struct name_sums *sums);
/* The index of @name's row, but at most @limit. A name that was never added gives @limit. */
size_t name_sums_index(const struct name_sums *sums, const char *name, size_t limit);
void name_sums_free(struct name_sums *sums);

#endif /* DUMP_FORMATS_HTML_NAME_SUMS_H */
