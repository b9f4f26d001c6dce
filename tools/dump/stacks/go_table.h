/* SPDX-License-Identifier: MIT */
/* Reads the table by which Go's runtime names and unwinds its own code. No stripping removes it. */
#ifndef DUMP_STACKS_GO_TABLE_H
#define DUMP_STACKS_GO_TABLE_H

#include <gelf.h>

#include "stacks/source_map.h"

struct go_table;

struct go_frame {
	uint64_t size; /* by which the function has lowered the stack pointer */
	bool outermost;
	bool switches_stack; /* the function changes stacks, so @size means nothing */
	bool injected; /* its caller was interrupted, and made no call */
};

/* Returns NULL unless Go 1.18 or later made the binary. Reads all that lookups will need. */
struct go_table *go_table_read(int fd);
/* Accepts NULL. */
void go_table_free(struct go_table *table);

/* False outside Go's code. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
/* Gives the source locations of @address, as source_map_find() does. */
size_t go_table_locations(const struct go_table *table, uint64_t address,
			  struct source_location locations[MAX_INLINE_DEPTH]);

#endif /* DUMP_STACKS_GO_TABLE_H */
