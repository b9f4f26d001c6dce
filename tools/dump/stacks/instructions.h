/* SPDX-License-Identifier: MIT */
/* Decodes just enough of a binary's instructions to tell whether a frame pointer can be trusted. */
#ifndef DUMP_STACKS_INSTRUCTIONS_H
#define DUMP_STACKS_INSTRUCTIONS_H

#include "stacks/binary.h"

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT
};

struct call {
	enum call_kind kind;
	uint64_t target; /* of a direct one */
};

/* Every position here is an offset in the file. */

/* The call that would return to @offset. */
struct call call_before(struct binary *binary, uint64_t offset);
/*
 * Whether, at @offset, the function at @start has set its frame pointer and is still in its frame.
 */
bool is_in_frame(struct binary *binary, uint64_t start, uint64_t offset);

#endif /* DUMP_STACKS_INSTRUCTIONS_H */
