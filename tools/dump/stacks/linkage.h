/* SPDX-License-Identifier: MIT */
/* Names the PLT stubs through which a binary calls other modules. They have no symbols. */
#ifndef DUMP_STACKS_LINKAGE_H
#define DUMP_STACKS_LINKAGE_H

#include "stacks/elf_file.h"
#include "stacks/ranges.h"

struct linkage {
	struct ranges stubs; /* the values are the names' addresses, in the Elf's memory */
};

struct linkage linkage_read(Elf *elf);
void linkage_clear(struct linkage *linkage);
/* The symbol that the stub at @address jumps to, or NULL. */
const char *linkage_find(const struct linkage *linkage, uint64_t address);

#endif /* DUMP_STACKS_LINKAGE_H */
