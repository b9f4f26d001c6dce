// SPDX-License-Identifier: MIT
#include "unwind.h"

#include <dwarf.h>

#include "cli.h"
#include "expression.h"

uint64_t stack_register_mask(void)
{
	return SAMPLED_REGISTERS;
}

/* The frame pointer points at its old value, and the return address lies above that. */
static const struct frame_rule *frame_pointer_rule(void)
{
	static const Dwarf_Op old_pointer = { DW_OP_bregx, REGISTER_FP, 0 };
	static const Dwarf_Op return_address = { DW_OP_bregx, REGISTER_FP, sizeof(uint64_t) };
	static const Dwarf_Op above = { DW_OP_bregx, REGISTER_FP, 2 * sizeof(uint64_t) };
	static const struct recipe recipes[] = { { REGISTER_FP, 1, &old_pointer },
						 { REGISTER_RETURN, 1, &return_address } };
	static const struct frame_rule rule = {
		.return_register = REGISTER_RETURN,
		.cfa = { .length = 1, .operations = &above },
		.count = ARRAY_SIZE(recipes),
		.recipes = recipes,
	};

	return &rule;
}

static const struct frame_rule *rule_at(const struct code_point *point, bool called)
{
	struct binary *binary = point->module ? point->module->binary : NULL;
	uint64_t address;
	struct cfi *cfi;

	if (point->module && point->module->author.pid)
		return frame_pointer_rule();
	if (!binary || !binary_address(binary, point->offset, &address))
		return NULL;
	cfi = binary_cfi(binary);
	return cfi ? cfi_find(cfi, address, called) : NULL;
}

static bool recover(const struct recipe *recipe, const struct frame_state *state, uint64_t *value)
{
	const enum outcome outcome = expression_evaluate(recipe->operations, recipe->length, state,
							 value);

	if (outcome != OUTCOME_ADDRESS)
		return outcome == OUTCOME_VALUE;
	/* An epilogue's rules still point at the slots that it has popped. */
	if (*value < state->registers.value[REGISTER_SP] && recipe->target != REGISTER_PC)
		return register_get(&state->registers, recipe->target, value);
	return stack_memory_read(state->memory, *value, value);
}

/* Turns @state into the caller's. */
static bool step(struct frame_state *state, const struct frame_rule *rule)
{
	const struct registers *callee = &state->registers;
	struct registers caller = *callee;
	uint64_t cfa, pc, sp;

	if (expression_evaluate(rule->cfa.operations, rule->cfa.length, state, &cfa) ==
	    OUTCOME_UNKNOWN)
		return false;
	caller.value[REGISTER_SP] = state->cfa = cfa;
	for (size_t i = 0; i < rule->count; i++) {
		const unsigned int target = rule->recipes[i].target;

		if (recover(&rule->recipes[i], state, &caller.value[target]))
			caller.lost &= ~(UINT64_C(1) << target);
		else
			caller.lost |= UINT64_C(1) << target;
	}
	if (!register_get(&caller, rule->return_register, &pc) ||
	    !register_get(&caller, REGISTER_SP, &sp))
		return false;
	caller.value[REGISTER_PC] = pc & CODE_ADDRESS_MASK;
	/* Only a signal handler can be on another stack than what it returns to. */
	if (!rule->signal && sp < callee->value[REGISTER_SP])
		return false;
	if (sp == callee->value[REGISTER_SP] &&
	    caller.value[REGISTER_PC] == callee->value[REGISTER_PC])
		return false;
	state->registers = caller;
	return true;
}

void unwind(const struct address_space *space, const struct thread_image *image,
	    struct call_chain *chain)
{
	static const unsigned char order[] = { SAMPLED_ORDER };
	struct stack_memory memory = { .bytes = image->bytes, .size = image->size };
	struct frame_state state = { .memory = &memory };
	size_t certain = MAX_STACK_DEPTH;
	bool called = false;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		state.registers.value[order[i]] = image->registers[i];
	memory.start = state.registers.value[REGISTER_SP];
	chain->depth = 0;
	chain->truncated = true;
	while (chain->depth < MAX_STACK_DEPTH) {
		const struct code_point point =
			address_space_find(space, state.registers.value[REGISTER_PC] - called);
		const struct frame_rule *rule;

		/* If the rules were wrong this is some other word of the stack, maybe a secret. */
		if (chain->depth && !point.module)
			break;
		chain->points[chain->depth++] = point;
		rule = rule_at(&point, called);
		/* A runtime's own entry code often has no rules either. */
		if (!rule && certain < chain->depth)
			rule = frame_pointer_rule();
		if (rule == frame_pointer_rule() && chain->depth < certain)
			certain = chain->depth;
		if (rule && rule->outermost)
			chain->truncated = false;
		if (!rule || rule->outermost || !step(&state, rule))
			break;
		called = !rule->signal;
	}
	/* Code may use that register for anything. Only a way to the root shows that it did not. */
	if (chain->truncated && chain->depth > certain)
		chain->depth = certain;
}
