/* SPDX-License-Identifier: MIT */
/* Finds the function at an address in an ELF file's symbol table. */
#ifndef DUMP_STACKS_SYMBOLS_H
#define DUMP_STACKS_SYMBOLS_H

#include <gelf.h>
#include <stdbool.h>

#include "stacks/ranges.h"

struct symbols {
	struct ranges functions;
	const char *strings; /* they belong to the Elf */
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. Returns whether it found any. */
bool symbols_read(struct symbols *symbols, Elf *elf, GElf_Word type);
void symbols_clear(struct symbols *symbols);
/* Returns NULL between functions: the nearest one would be a guess. */
const char *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *start);

#endif /* DUMP_STACKS_SYMBOLS_H */
