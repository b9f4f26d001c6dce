/* SPDX-License-Identifier: MIT */
/* A list of address ranges, each with a value, that can be searched by address once sorted. */
#ifndef DUMP_STACKS_RANGES_H
#define DUMP_STACKS_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t value;
};

struct ranges {
	struct range *row;
	size_t count;
};

void ranges_sort(struct ranges *ranges);
/* How many start at or before @address. */
size_t ranges_begun(const struct ranges *ranges, uint64_t address);
/* Returns the last of those that start closest before @address, if it reaches that far. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

#endif /* DUMP_STACKS_RANGES_H */
