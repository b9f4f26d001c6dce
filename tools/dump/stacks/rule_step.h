/* SPDX-License-Identifier: MIT */
/* Recovers a caller's registers by evaluating the DWARF expressions of the callee's frame rule. */
#ifndef DUMP_STACKS_RULE_STEP_H
#define DUMP_STACKS_RULE_STEP_H

#include "stacks/cfi.h"
#include "stacks/registers.h"

/* The part of a thread's stack that was copied. */
struct stack_memory {
	uint64_t start;
	const unsigned char *bytes;
	size_t size;
	size_t word; /* 8, or 4 for 32-bit code */
};

struct frame_state {
	const struct stack_memory *memory;
	struct registers registers;
	uint64_t cfa; /* the canonical frame address */
};

bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *value);

/* Turns @state into the caller's. On failure its registers stay as they were. */
bool rule_step(struct frame_state *state, const struct frame_rule *rule);

#endif /* DUMP_STACKS_RULE_STEP_H */
