/* SPDX-License-Identifier: MIT */
/* From a thread's registers and stack bytes to the calls that it is in. */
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
 * The chain has room for MAX_STACK_DEPTH points. Returns the address that ended
 * it by lying in no mapping, or 0.
 */
uint64_t unwind(const struct address_space *space, const struct thread_image *image,
		struct call_chain *chain);

#endif /* DUMP_STACKS_UNWIND_H */
