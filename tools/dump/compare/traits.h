/* SPDX-License-Identifier: MIT */
/*
 * A run's traits say what it ran on and how it was recorded: its identity, input, exit and mode.
 * They decide whether two runs can be compared.
 */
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
		/* The first record's traits, with "(several)" where later records disagree. */
		struct trait_values *values;
		const char *first_file;
	} sides[SIDES];
	/* If the records of one side cannot be compared with each other, a sentence on why. */
	const char *mixture;
};

/* Whether the record was read from one of KeyHog's formats. */
bool by_keyhog(const struct record *record);

/* Adds a record, which was read from @file, to a side. */
void traits_take(struct traits *traits, int side, const struct record *record, const char *file,
		 struct record *memory);
/* Fills in the comparison's differences, the blocking ones first. */
void traits_compare(const struct traits *traits, struct comparison *comparison);
/* Whether all records of both sides have this value. */
bool traits_shared(const struct traits *traits, const char *key, const char *value);
void traits_free(struct traits *traits);

#endif /* DUMP_COMPARE_TRAITS_H */
