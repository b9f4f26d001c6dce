// SPDX-License-Identifier: MIT
/*
 * The calling thread's return addresses, by .eh_frame. The unwinder is a private
 * copy of libgcc's, which shares no lock with the program's own.
 */
#include <unwind.h>

#include "preload.h"

/* The linker provides these, around this library's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *arg)
{
	struct call_stack *stack = arg;
	int interrupted;
	const uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);

	/* A thread's root says that it returns nowhere. */
	if (!address) {
		stack->truncated = false;
		return _URC_END_OF_STACK;
	}
	/* The stack begins at the outermost call into this library. */
	if (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext) {
		stack->depth = 0;
		return _URC_NO_REASON;
	}
	if (stack->depth == HEAP_MAX_DEPTH)
		return _URC_END_OF_STACK;
	/* The reader steps back from each address, as from a return's. */
	stack->frames[stack->depth++] = address + !!interrupted;
	return _URC_NO_REASON;
}

void stack_take(struct call_stack *stack)
{
	stack->depth = 0;
	stack->truncated = true;
	_Unwind_Backtrace(take_frame, stack);
}
