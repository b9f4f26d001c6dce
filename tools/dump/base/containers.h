/* SPDX-License-Identifier: MIT */
/* Hash tables, growing arrays, and address ranges to search. */
#ifndef DUMP_BASE_CONTAINERS_H
#define DUMP_BASE_CONTAINERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It needs size_t, and does not include it. */
#include <libiberty/hashtab.h>

/* Running out of memory ends the program, here as elsewhere. @release may be NULL. */
htab_t hash_table_new(htab_hash hash, htab_eq equal, htab_del release);

/* Returns @rows, which holds @count and came from here or is NULL, with room for one more. */
void *room_for_another(void *rows, size_t count, size_t size);

#define APPEND(list, ...)                                                                     \
	do {                                                                                  \
		(list).row = room_for_another((list).row, (list).count, sizeof(*(list).row)); \
		(list).row[(list).count++] = (__VA_ARGS__);                                   \
	} while (0)

/* For what is slow and keeps failing: true at first, and then for ever fewer of the calls. */
bool is_time_to_retry(uint64_t *calls);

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

#endif /* DUMP_BASE_CONTAINERS_H */
