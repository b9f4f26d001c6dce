// SPDX-License-Identifier: MIT
#include "stacks/unwind.h"

#include <sys/param.h>

#include "base/errors.h"
#include "stacks/frame_chain.h"
#include "stacks/instructions.h"
#include "stacks/jit.h"
#include "stacks/rule_step.h"

/* How far up a frame without rules is searched for a return address. */
#define SEARCHED_WORDS 64
/* Without a symbol, a function is taken to be no longer than this. */
#define USUAL_FUNCTION_BYTES 1024

/* What the last step along a frame pointer may have passed over. */
enum doubt {
	DOUBT_NONE,
	DOUBT_FRAME, /* the function may have kept no frame, which would hide its caller */
	DOUBT_GO_CALLER, /* the function kept no frame, and one of Go's functions is hidden */
};

struct walk {
	const struct address_space *space;
	struct call_chain *chain;
	struct frame_state state;
	struct frame_chain pointers;
	bool called; /* the PC is a return address, and not where the thread was interrupted */
	bool by_pointer; /* the last step went by a frame pointer */
	bool left_frameless; /* the last rule was of a caller that keeps no frame pointer */
	enum doubt doubt;
	uint64_t left_sp; /* the stack pointer before the last step by a frame pointer */
	size_t certain; /* how many frames were found before the first guess */
	bool has_hole; /* a caller may be missing */
};

uint64_t stack_register_mask(void)
{
	return SAMPLED_REGISTERS;
}

static struct code_point point_at(const struct walk *walk, uint64_t address)
{
	struct code_point point = address_space_find(walk->space, address);

	if (point.module && point.module->jit)
		jit_find_original(point.module->jit, &point);
	return point;
}

static struct binary *binary_at(const struct code_point *point)
{
	return point->module ? point->module->binary : NULL;
}

static struct cfi *cfi_at(const struct code_point *point, uint64_t *address)
{
	struct binary *binary = binary_at(point);

	return binary && binary_address(binary, point->offset, address) ? binary_cfi(binary) : NULL;
}

static const struct frame_rule *rule_at(const struct code_point *point, bool called)
{
	uint64_t address;
	struct cfi *cfi = cfi_at(point, &address);

	return cfi ? cfi_find(cfi, address, called) : NULL;
}

/* @point lies just before a return address. Code without a file cannot be read, and gives none. */
static struct call call_at(const struct code_point *point)
{
	return binary_at(point) ? call_before(binary_at(point), point->offset + 1) :
				  (struct call){ CALL_NONE };
}

/* Whether the call at @point goes straight to a function with rules, which it puts in @callee. */
static bool calls_described(const struct code_point *point, struct code_point *callee)
{
	const struct call call = call_at(point);
	uint64_t address;
	struct cfi *cfi;

	*callee = (struct code_point){ point->module, call.target };
	cfi = call.kind == CALL_DIRECT ? cfi_at(callee, &address) : NULL;
	return cfi && cfi_describes(cfi, address);
}

/* Reads the return address of a function that has pushed @words and set up no frame. */
static bool peek_return(const struct walk *walk, size_t words, uint64_t *pc)
{
	const struct frame_state *state = &walk->state;
	uint64_t sp;

	if (!CALL_PUSHES)
		return !words && !walk->called &&
		       register_get(&state->registers, REGISTER_RETURN, pc);
	return register_get(&state->registers, REGISTER_SP, &sp) &&
	       stack_memory_read(state->memory, sp + words * state->memory->word, pc);
}

static bool return_to(struct walk *walk, size_t words, uint64_t pc)
{
	uint64_t *value = walk->state.registers.value;

	value[REGISTER_PC] = pc & CODE_ADDRESS_MASK;
	value[REGISTER_SP] += CALL_PUSHES ? (words + 1) * walk->state.memory->word : 0;
	return true;
}

/*
 * A stack is littered with old return addresses, so the one to believe is that
 * of a call to this very function. Only the word @on_top may be that of a call
 * whose target cannot be seen.
 */
static bool leads_to(const struct code_point *caller, const struct code_point *point,
		     uint64_t start, bool on_top)
{
	const struct call call = call_at(caller);
	const bool direct = call.kind == CALL_DIRECT && caller->module == point->module;
	struct code_point other;

	if (!start)
		return direct && point->offset - call.target < USUAL_FUNCTION_BYTES &&
		       !is_in_frame(binary_at(point), call.target, point->offset);
	if (direct && call.target == start)
		return true;
	return on_top && call.kind != CALL_NONE && !calls_described(caller, &other);
}

/*
 * Steps out of a function with neither rules nor a frame, which begins at @start if that is not 0.
 * It may have pushed one word. Further up, a word is too likely to be an old return address.
 */
static bool step_frameless(struct walk *walk, const struct code_point *point, uint64_t start)
{
	uint64_t pc;

	for (size_t words = 0; words <= !!start && peek_return(walk, words, &pc); words++) {
		const struct code_point caller = point_at(walk, (pc & CODE_ADDRESS_MASK) - 1);

		if (leads_to(&caller, point, start, !words && !walk->called))
			return return_to(walk, words, pc);
		/* Without a symbol, an indirect call may be the true caller or a stale word. */
		walk->has_hole |= !start && call_at(&caller).kind == CALL_INDIRECT;
	}
	return false;
}

/* Older releases of Python make room for one word and call, with no frame pointer. */
static bool step_python_trampoline(struct walk *walk)
{
	const uint64_t *value = walk->state.registers.value;
	uint64_t pc;

	if (!CALL_PUSHES || value[REGISTER_FP] == value[REGISTER_SP])
		return false;
	/* At the trampoline's first and last instructions, the extra word is not on the stack. */
	for (size_t words = 2; words-- > walk->called && peek_return(walk, words, &pc);) {
		const struct code_point caller = point_at(walk, pc - 1);

		if (call_at(&caller).kind == CALL_INDIRECT)
			return return_to(walk, words, pc);
	}
	return false;
}

static bool step_by_pointer(struct walk *walk, enum doubt doubt)
{
	walk->by_pointer = true;
	walk->doubt = doubt;
	walk->left_sp = walk->state.registers.value[REGISTER_SP];
	return frame_chain_step(&walk->pointers, &walk->state);
}

/* Notes that a caller may be missing, because the frame pointer is not this function's own. */
static void note_hole(struct walk *walk)
{
	walk->has_hole = true;
	walk->certain = walk->chain->depth;
}

static bool step_without_rule(struct walk *walk, const struct code_point *point)
{
	struct binary *binary = binary_at(point);
	const uint64_t start = binary ? binary_function_start(binary, point->offset) : 0;

	if (start && is_in_frame(binary, start, point->offset))
		return step_by_pointer(walk, DOUBT_NONE);
	walk->certain = MIN(walk->certain, walk->chain->depth);
	if (binary && (start || !walk->called) && step_frameless(walk, point, start))
		return true;
	if (point->module && point->module->jit && jit_is_python(point->module->jit) &&
	    step_python_trampoline(walk))
		return true;
	if (start)
		note_hole(walk);
	return step_by_pointer(walk, start ? DOUBT_NONE : DOUBT_FRAME);
}

static bool step_by_rule(struct walk *walk, const struct frame_rule *rule, bool came_by_pointer)
{
	const uint64_t pointer = walk->state.registers.value[REGISTER_FP];
	const bool left_frameless = walk->left_frameless;

	walk->left_frameless = !rule->framed && walk->called;
	/* On arm64 a frame record does not show where its frame ends. */
	if (rule->framed && (rule->switches_stack || (came_by_pointer && !CALL_PUSHES)))
		return step_by_pointer(walk, DOUBT_NONE);
	if (rule->switches_stack)
		return step_by_pointer(walk, DOUBT_GO_CALLER);
	if (!walk->pointers.beyond && rule_step(&walk->state, rule)) {
		frame_chain_keep_up(&walk->pointers, pointer, &walk->state);
		walk->called = !rule->signal;
		return true;
	}
	/* In code that was built without frame pointers, the next one can be any way off. */
	if (!rule->framed && left_frameless)
		return false;
	if (!rule->framed)
		note_hole(walk);
	walk->called = walk->by_pointer = true;
	return frame_chain_step_beyond(&walk->pointers, &walk->state);
}

static bool step_out(struct walk *walk, const struct code_point *point,
		     const struct frame_rule *rule)
{
	const bool came_by_pointer = walk->by_pointer;
	bool stepped;

	walk->by_pointer = false;
	walk->doubt = DOUBT_NONE;
	stepped = rule ? step_by_rule(walk, rule, came_by_pointer) : step_without_rule(walk, point);
	walk->called |= !rule || walk->by_pointer;
	return stepped;
}

/* Code may use the frame pointer's register for anything, but a true caller has made a call. */
static bool could_be_caller(const struct code_point *point)
{
	const struct frame_rule *rule;

	if (!binary_at(point) || call_at(point).kind != CALL_NONE)
		return true;
	rule = rule_at(point, true);
	return rule && (rule->signal || rule->outermost);
}

/*
 * Takes word @index of those that the last step passed over as a return address. False past them.
 */
static bool passed_word(const struct walk *walk, size_t index, struct code_point *point)
{
	const struct stack_memory *memory = walk->state.memory;
	const uint64_t address = walk->left_sp + index * memory->word;
	uint64_t pc;

	if (address + 2 * memory->word >= walk->state.registers.value[REGISTER_SP] ||
	    !stack_memory_read(memory, address, &pc))
		return false;
	*point = point_at(walk, (pc & CODE_ADDRESS_MASK) - 1);
	return true;
}

/* Moves @function from its start to a call that it made, whose return address was passed over. */
static bool find_call_from(const struct walk *walk, struct code_point *function)
{
	struct code_point point, other;

	for (size_t i = 0; i < SEARCHED_WORDS && passed_word(walk, i, &point); i++) {
		if (point.module == function->module &&
		    binary_function_start(binary_at(&point), point.offset) == function->offset &&
		    call_at(&point).kind != CALL_NONE && !calls_described(&point, &other)) {
			*function = point;
			return true;
		}
	}
	return false;
}

/* Whether the frame pointer may have been that of a function whose call lies on top. */
static bool passed_framed_caller(const struct walk *walk)
{
	struct code_point point;

	for (size_t i = 0; i < 2 && passed_word(walk, i, &point); i++) {
		const struct frame_rule *rule = call_at(&point).kind == CALL_INDIRECT ?
							rule_at(&point, true) :
							NULL;

		if (rule && rule->framed)
			return true;
	}
	return false;
}

/* What the caller at @point called shows whether the last step passed over a function. */
static void add_hidden_caller(struct walk *walk, const struct code_point *point)
{
	struct call_chain *chain = walk->chain;
	struct code_point hidden;

	if (!calls_described(point, &hidden)) {
		walk->has_hole |= walk->doubt == DOUBT_GO_CALLER ||
				  (rule_at(point, true) && passed_framed_caller(walk));
		return;
	}
	if (walk->doubt == DOUBT_GO_CALLER || find_call_from(walk, &hidden))
		chain->points[chain->depth++] = hidden;
	/* If @hidden has a symbol, it jumped to its callee, and no frame is missing. */
	else if (!binary_function_start(binary_at(&hidden), hidden.offset))
		walk->has_hole = true;
}

/* Returns whether the walk reached the stack's root. */
static bool walk_up(struct walk *walk, uint64_t *stray)
{
	struct call_chain *chain = walk->chain;

	while (chain->depth < MAX_STACK_DEPTH) {
		const uint64_t address = walk->state.registers.value[REGISTER_PC] - walk->called;
		const struct code_point point = point_at(walk, address);
		const struct frame_rule *rule;

		if (!point.module && !walk->by_pointer && !*stray)
			*stray = address;
		/* If the rules were wrong this is some other word of the stack, maybe a secret. */
		if ((chain->depth && !point.module) ||
		    (walk->by_pointer && !could_be_caller(&point)))
			return false;
		if (walk->doubt != DOUBT_NONE)
			add_hidden_caller(walk, &point);
		if (chain->depth == MAX_STACK_DEPTH)
			return false;
		chain->points[chain->depth++] = point;
		rule = rule_at(&point, walk->called);
		if (rule && rule->outermost)
			return true;
		if (!step_out(walk, &point, rule))
			return false;
	}
	return false;
}

uint64_t unwind(const struct address_space *space, const struct thread_image *image,
		struct call_chain *chain)
{
	static const unsigned char order[] = { SAMPLED_ORDER };
	struct stack_memory memory = { .bytes = image->bytes,
				       .size = image->size,
				       .word = image->narrow ? sizeof(uint32_t) :
							       sizeof(uint64_t) };
	struct walk walk = { space, chain, .state.memory = &memory, .certain = MAX_STACK_DEPTH };
	uint64_t *value = walk.state.registers.value, stray = 0;
	bool rooted;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		value[order[i]] = image->narrow ? (uint32_t)image->registers[i] :
						  image->registers[i];
	memory.start = value[REGISTER_SP];
	if (image->narrow && NARROW_MACHINE == EM_NONE)
		walk.state.registers.lost = UINT64_MAX;
	walk.pointers = frame_chain_of(image, &walk.state);
	chain->depth = 0;
	rooted = walk_up(&walk, &stray);
	chain->truncated = !rooted || walk.has_hole;
	/* One word that looks like a return address and leads no further may be chance. */
	if (!rooted && chain->depth == walk.certain + 1)
		chain->depth--;
	return stray;
}
