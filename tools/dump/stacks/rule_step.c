// SPDX-License-Identifier: MIT
#include "stacks/rule_step.h"

#include <dwarf.h>
#include <string.h>

#define MAX_OPERANDS 16

enum outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_ADDRESS,
	OUTCOME_VALUE
};

struct operands {
	uint64_t value[MAX_OPERANDS];
	size_t count;
};

bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *value)
{
	const uint64_t offset = address - memory->start;

	if (offset >= memory->size || memory->size - offset < memory->word)
		return false;
	*value = 0;
	memcpy(value, memory->bytes + offset, memory->word);
	return true;
}

static bool push(struct operands *operands, uint64_t value)
{
	if (operands->count == MAX_OPERANDS)
		return false;
	operands->value[operands->count++] = value;
	return true;
}

static bool pop(struct operands *operands, uint64_t *value)
{
	if (!operands->count)
		return false;
	*value = operands->value[--operands->count];
	return true;
}

static bool push_register(struct operands *operands, const struct frame_state *state,
			  uint64_t number, uint64_t offset)
{
	uint64_t value;

	return register_get(&state->registers, number, &value) && push(operands, value + offset);
}

static bool combine(struct operands *operands, unsigned int atom)
{
	uint64_t a, b;

	if (!pop(operands, &b) || !pop(operands, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(operands, a + b);
	case DW_OP_minus:
		return push(operands, a - b);
	case DW_OP_mul:
		return push(operands, a * b);
	case DW_OP_and:
		return push(operands, a & b);
	case DW_OP_or:
		return push(operands, a | b);
	case DW_OP_shl:
		return b < 64 && push(operands, a << b);
	case DW_OP_shr:
		return b < 64 && push(operands, a >> b);
	case DW_OP_ge:
		return push(operands, (int64_t)a >= (int64_t)b);
	default:
		return false;
	}
}

/*
 * Has the operations that compilers, linkers and assembly use. None branches, so evaluation ends.
 */
static bool apply(struct operands *operands, const Dwarf_Op *operation,
		  const struct frame_state *state)
{
	const unsigned int atom = operation->atom;
	uint64_t top;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(operands, atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(operands, operation->number);
	case DW_OP_bregx:
		return push_register(operands, state, operation->number, operation->number2);
	case DW_OP_regx:
		return push_register(operands, state, operation->number, 0);
	case DW_OP_call_frame_cfa:
		return push(operands, state->cfa);
	case DW_OP_plus_uconst:
		return pop(operands, &top) && push(operands, top + operation->number);
	case DW_OP_deref:
		return pop(operands, &top) && stack_memory_read(state->memory, top, &top) &&
		       push(operands, top);
	case DW_OP_drop:
		return pop(operands, &top);
	case DW_OP_stack_value:
	case DW_OP_nop:
		return true;
	default:
		return combine(operands, atom);
	}
}

/* Returns whether @result is a value, or the address of one. */
static enum outcome expression_evaluate(const Dwarf_Op *operations, size_t count,
					const struct frame_state *state, uint64_t *result)
{
	struct operands operands;
	unsigned int last;

	operands.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!apply(&operands, &operations[i], state))
			return OUTCOME_UNKNOWN;
	}
	if (!pop(&operands, result))
		return OUTCOME_UNKNOWN;
	last = operations[count - 1].atom;
	return last == DW_OP_stack_value || last == DW_OP_regx ? OUTCOME_VALUE : OUTCOME_ADDRESS;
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
