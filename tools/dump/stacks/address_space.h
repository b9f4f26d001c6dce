/* SPDX-License-Identifier: MIT */
/* Tells which module each executable page of a process belongs to. */
#ifndef DUMP_STACKS_ADDRESS_SPACE_H
#define DUMP_STACKS_ADDRESS_SPACE_H

#include "stacks/module.h"

#define MAX_AREAS 4096

/* A range of addresses that one module backs. @serial gives the order of mapping. */
struct area {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct module *module;
	uint64_t serial;
};

/* A zeroed one is empty. */
struct address_space {
	LIST(struct area) areas; /* sorted by address, and never overlapping */
	uint64_t serial;
};

/* Takes over the reference to @module. */
void address_space_map(struct address_space *space, const struct mapping *mapping,
		       struct module *module);
/* Copies @space for a forked child. In the copy, code without a file belongs to @jit. */
struct address_space address_space_copy(const struct address_space *space, struct module *jit);
void address_space_clear(struct address_space *space);
struct code_point address_space_find(const struct address_space *space, uint64_t address);

#endif /* DUMP_STACKS_ADDRESS_SPACE_H */
