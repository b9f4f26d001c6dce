/* SPDX-License-Identifier: MIT */
/*
 * Follows frame pointers. Within the copy of the stack it reads the frame records itself. Beyond
 * the copy it uses the return addresses that the kernel found when it took the sample.
 */
#ifndef DUMP_STACKS_FRAME_CHAIN_H
#define DUMP_STACKS_FRAME_CHAIN_H

#include "stacks/rule_step.h"
#include "stacks/stacks.h"

struct frame_chain {
	uint64_t edge; /* the first frame pointer that leads out of the copy */
	const uint64_t *returns; /* the kernel's return addresses from there on */
	size_t left;
	bool beyond; /* the walk has left the copy, and knows no register but the PC */
};

/* @state is that of the innermost frame. */
struct frame_chain frame_chain_of(const struct thread_image *image,
				  const struct frame_state *state);
/*
 * Keeps @chain in step after a rule has unwound a function whose frame pointer was @pointer. On
 * arm64, Go keeps a frame record partly below the stack pointer, and so outside the copy.
 */
void frame_chain_keep_up(struct frame_chain *chain, uint64_t pointer,
			 const struct frame_state *state);
/* These turn @state into the caller's. frame_chain_step_beyond() works only outside the copy. */
bool frame_chain_step(struct frame_chain *chain, struct frame_state *state);
bool frame_chain_step_beyond(struct frame_chain *chain, struct frame_state *state);

#endif /* DUMP_STACKS_FRAME_CHAIN_H */
