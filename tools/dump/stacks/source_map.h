/* SPDX-License-Identifier: MIT */
/* Finds the source lines and the inlined calls at an address, from DWARF. */
#ifndef DUMP_STACKS_SOURCE_MAP_H
#define DUMP_STACKS_SOURCE_MAP_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#define MAX_INLINE_DEPTH 64

/* The strings last as long as the Dwarf, and any can be NULL. */
struct source_location {
	const char *symbol; /* still mangled */
	const char *directory; /* the directory that a relative @file is in */
	const char *file;
	uint64_t line; /* or 0 */
	bool verbatim; /* the symbol was never mangled */
	bool stub; /* it only jumps to the symbol, in another module */
	bool unscoped; /* the symbol is the bare name of a C++ function */
	Dwarf_Die function;
};

struct source_map;

struct source_map *source_map_new(Dwarf *dwarf);
/* Accepts NULL. */
void source_map_free(struct source_map *map);
/*
 * The function that holds @address comes first, then each call that was inlined
 * into the one before. Returns how many there are, which can be 0.
 */
size_t source_map_find(struct source_map *map, uint64_t address,
		       struct source_location locations[MAX_INLINE_DEPTH]);

#endif /* DUMP_STACKS_SOURCE_MAP_H */
