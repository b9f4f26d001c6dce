/* SPDX-License-Identifier: MIT */
/* The tool's one kind of lookup table, which is libiberty's htab, and its growing array. */
#ifndef DUMP_BASE_CONTAINERS_H
#define DUMP_BASE_CONTAINERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/libiberty.h"

/* A table that cannot grow ends the program. @release frees an entry, and may be NULL. */
htab_t hash_table_new(htab_hash hash, htab_eq equal, htab_del release);
/* A hash for such a table. It differs from one process to the next. */
hashval_t hash_bytes(const void *bytes, size_t size);

/*
 * Returns the array @rows, moved if need be, with room for one more than its @count elements.
 * @rows is NULL or an earlier result. The room follows from the count, so the caller keeps no
 * other figure, and may lower the count at any time. free() releases the array.
 */
void *room_for_another(void *rows, size_t count, size_t size);

/* Adds an element to @list, which is any struct with the members "row" and "count". */
#define APPEND(list, ...)                                                                     \
	do {                                                                                  \
		(list).row = room_for_another((list).row, (list).count, sizeof(*(list).row)); \
		(list).row[(list).count++] = (__VA_ARGS__);                                   \
	} while (0)

/* Sorts @rows, and adds each to the first of those that compare equal. Returns how many are left. */
size_t merge_equal_rows(void *rows, size_t count, size_t size,
			int (*compare)(const void *, const void *),
			void (*add)(void *sum, const void *row));

#define MERGE_ROWS(list, compare, add)                                                           \
	((list).count = merge_equal_rows((list).row, (list).count, sizeof(*(list).row), compare, \
					 add))

#endif /* DUMP_BASE_CONTAINERS_H */
