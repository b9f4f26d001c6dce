/* SPDX-License-Identifier: MIT */
/* Names the code of one binary, from its symbols, its DWARF and its debug file. */
#ifndef DUMP_STACKS_NAMES_H
#define DUMP_STACKS_NAMES_H

#include "stacks/debug_file.h"
#include "stacks/source_map.h"

struct names;

/* Reads all that lookups will need, so @fd can be closed or its file changed afterwards. */
struct names *names_read(int fd, const struct origin *origin);
/* Accepts NULL. */
void names_free(struct names *names);
/* Roughly how much memory they hold. */
uint64_t names_bytes(const struct names *names);
/* Works as source_map_find() does, but always gives at least one location. */
size_t names_find(struct names *names, uint64_t address,
		  struct source_location locations[MAX_INLINE_DEPTH]);

/* Finds the start of the symbol that covers @address. False between symbols. */
bool names_function_start(const struct names *names, uint64_t address, uint64_t *start);

#endif /* DUMP_STACKS_NAMES_H */
