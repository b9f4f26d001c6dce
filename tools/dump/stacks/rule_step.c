// SPDX-License-Identifier: MIT
#include "stacks/rule_step.h"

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

bool rule_step(struct frame_state *state, const struct frame_rule *rule)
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
