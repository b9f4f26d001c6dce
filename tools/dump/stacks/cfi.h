/* SPDX-License-Identifier: MIT */
/* A binary's call frame information: how to get from a function to its caller. */
#ifndef DUMP_STACKS_CFI_H
#define DUMP_STACKS_CFI_H

#include <elfutils/libdw.h>

#include "stacks/debug_file.h"
#include "stacks/go_table.h"

/* A DWARF expression that gives one of the caller's registers, or the canonical frame address. */
struct recipe {
	unsigned int target; /* a register */
	unsigned int length;
	const Dwarf_Op *operations;
};

/* How to get to the caller from one address. A register without a recipe keeps its value. */
struct frame_rule {
	bool outermost; /* there is no caller */
	bool signal; /* the caller was interrupted, and made no call */
	bool framed; /* the frame pointer is the function's own */
	bool switches_stack; /* the function changes stacks, so only the frame pointer leads on */
	unsigned int return_register;
	struct recipe cfa;
	size_t count;
	const struct recipe *recipes;
};

struct cfi;

/*
 * Reads all that lookups will need: .eh_frame, and any .debug_frame in the binary or its debug
 * file. @go is the binary's Go table or NULL, and must outlast the result.
 */
struct cfi *cfi_read(int fd, const struct origin *origin, const struct go_table *go);
/* Accepts NULL. */
void cfi_free(struct cfi *cfi);
/*
 * Returns the rule at @address, which lasts until the next call, or NULL if there is none. @called
 * is false for the innermost frame.
 */
const struct frame_rule *cfi_find(struct cfi *cfi, uint64_t address, bool called);

/* Whether @address is in a function with rules, and not in a stub that jumps elsewhere. */
bool cfi_describes(struct cfi *cfi, uint64_t address);

#endif /* DUMP_STACKS_CFI_H */
