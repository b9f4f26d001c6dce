/* SPDX-License-Identifier: MIT */
/* The DWARF expressions that call frame information is made of. */
#ifndef DUMP_STACKS_EXPRESSION_H
#define DUMP_STACKS_EXPRESSION_H

#include <elfutils/libdw.h>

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

enum outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_ADDRESS,
	OUTCOME_VALUE
};

/* Returns what @result is. */
enum outcome expression_evaluate(const Dwarf_Op *operations, size_t count,
				 const struct frame_state *state, uint64_t *result);

#endif /* DUMP_STACKS_EXPRESSION_H */
