/* SPDX-License-Identifier: MIT */
/* Sums by name, for choosing the few that a picture has room for. */
#ifndef DUMP_FORMATS_HTML_NAME_SUMS_H
#define DUMP_FORMATS_HTML_NAME_SUMS_H

#include "model/record.h"

struct tallied {
	const char *name; /* the caller's */
	uint64_t sum;
};

/* Zeroed, it is empty. */
struct tally {
	struct tallied *row;
	size_t count;
	size_t room;
	struct lh_table *places;
};

/* An unknown @amount counts as 0. */
void tally_add(struct tally *tally, const char *name, uint64_t amount);
/* Puts the largest first. */
void tally_sort(struct tally *tally);
/* The index of @name; @limit if that is less, or if the name was never added. */
size_t tally_place(const struct tally *tally, const char *name, size_t limit);
void tally_free(struct tally *tally);

#endif /* DUMP_FORMATS_HTML_NAME_SUMS_H */
