/* SPDX-License-Identifier: MIT */
/* The small ELF file of symbols that a stripped binary can carry in .gnu_debugdata. */
#ifndef DUMP_STACKS_MINI_DEBUG_H
#define DUMP_STACKS_MINI_DEBUG_H

#include "stacks/elf_file.h"

/* Unpacks it into memory. Returns a descriptor, or -1. */
int mini_debug_open(Elf *binary);

#endif /* DUMP_STACKS_MINI_DEBUG_H */
