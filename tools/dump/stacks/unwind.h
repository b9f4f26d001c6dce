/* SPDX-License-Identifier: MIT */
/*
 * Unwinds a thread's stack, from its registers and a copy of its stack bytes. It goes by call frame
 * information (a function's rules) where there is some, and otherwise by frame pointers, which it
 * checks against the instructions. A stack that may lack a caller is marked as truncated.
 */
#ifndef DUMP_STACKS_UNWIND_H
#define DUMP_STACKS_UNWIND_H

#include "stacks/address_space.h"

#define MAX_STACK_DEPTH 512

/* The innermost comes first. A caller's point lies within its call instruction. */
struct call_chain {
	struct code_point *points;
	size_t depth;
	bool truncated;
};

/*
 * @chain must have room for MAX_STACK_DEPTH points. Returns the address that ended the stack by
 * lying in no known mapping, or 0.
 */
uint64_t unwind(const struct address_space *space, const struct thread_image *image,
		struct call_chain *chain);

#endif /* DUMP_STACKS_UNWIND_H */
