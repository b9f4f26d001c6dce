// SPDX-License-Identifier: MIT
#include "stacks/frame_chain.h"

#include <linux/perf_event.h>

/* A frame pointer points at its old value, and the return address lies above that. */
static bool read_record(const struct stack_memory *memory, uint64_t pointer, uint64_t *next,
			uint64_t *pc)
{
	if (pointer % memory->word || !stack_memory_read(memory, pointer, next) ||
	    !stack_memory_read(memory, pointer + memory->word, pc))
		return false;
	*pc &= CODE_ADDRESS_MASK;
	return true;
}

static uint64_t take(struct frame_chain *chain)
{
	chain->left--;
	return *chain->returns++ & CODE_ADDRESS_MASK;
}

/* The kernel gives no frame's address, so its walk is repeated as far as the copy goes. */
struct frame_chain frame_chain_of(const struct thread_image *image, const struct frame_state *state)
{
	struct frame_chain chain = { state->registers.value[REGISTER_FP], image->chain,
				     image->chain_length };
	uint64_t next, pc;

	/* The kernel's chain begins with PERF_CONTEXT_USER and the PC. */
	if (chain.left < 2 || *chain.returns != PERF_CONTEXT_USER)
		return (struct frame_chain){ 0 };
	take(&chain);
	take(&chain);
	while (chain.left && read_record(state->memory, chain.edge, &next, &pc)) {
		if (take(&chain) != pc)
			return (struct frame_chain){ 0 };
		chain.edge = next;
	}
	return chain;
}

void frame_chain_keep_up(struct frame_chain *chain, uint64_t pointer,
			 const struct frame_state *state)
{
	uint64_t next;

	if (!chain->left || pointer != chain->edge ||
	    !register_get(&state->registers, REGISTER_FP, &next) || next == pointer ||
	    (*chain->returns & CODE_ADDRESS_MASK) != state->registers.value[REGISTER_PC])
		return;
	take(chain);
	chain->edge = next;
}

bool frame_chain_step_beyond(struct frame_chain *chain, struct frame_state *state)
{
	uint64_t pointer;

	if (!chain->left ||
	    (!chain->beyond &&
	     (!register_get(&state->registers, REGISTER_FP, &pointer) || pointer != chain->edge)))
		return false;
	chain->beyond = true;
	state->registers.lost = UINT64_MAX;
	state->registers.value[REGISTER_PC] = take(chain);
	return true;
}

bool frame_chain_step(struct frame_chain *chain, struct frame_state *state)
{
	uint64_t *value = state->registers.value;
	uint64_t pointer, next, pc;

	if (!register_get(&state->registers, REGISTER_FP, &pointer) ||
	    pointer < value[REGISTER_SP] || !read_record(state->memory, pointer, &next, &pc))
		return frame_chain_step_beyond(chain, state);
	value[REGISTER_FP] = next;
	value[REGISTER_SP] = pointer + 2 * state->memory->word;
	value[REGISTER_PC] = pc;
	return true;
}
