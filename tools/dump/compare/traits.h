/* SPDX-License-Identifier: MIT */
/* What runs were of and how they were recorded, which decides whether they can be compared. */
#ifndef DUMP_COMPARE_TRAITS_H
#define DUMP_COMPARE_TRAITS_H

#include "compare/comparison.h"

/* Texts by key, in the order in which the keys were first set. */
struct trait_values {
	struct string_pool *keys;
	LIST(char *) texts; /* numbered as the keys are */
};

struct traits {
	struct {
		/* Strings by key: the first record's, or a mark where later ones disagree. */
		struct trait_values *values;
		const char *first_file;
	} sides[SIDES];
	/* If the records of one side cannot be compared with each other, a sentence on why. */
	const char *mixture;
};

/* Whether it was read from one of KeyHog's formats. */
bool by_keyhog(const struct record *record);

void traits_take(struct traits *traits, int side, const struct record *record, const char *file,
		 struct record *memory);
/* Fills in the comparison's differences, the blocking ones first. */
void traits_compare(const struct traits *traits, struct comparison *comparison);
/* Whether all records of both sides have this value. */
bool traits_shared(const struct traits *traits, const char *key, const char *value);
void traits_free(struct traits *traits);

#endif /* DUMP_COMPARE_TRAITS_H */
