// SPDX-License-Identifier: MIT
/*
 * Unwinds the calling thread's stack. The thread may be on a fiber with little room and no proper
 * root. So the work is done in the library's own memory, and no word of the stack is read before it
 * is known to be mapped.
 */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/preload.h"

/* No page is smaller. */
#define PAGE_BYTES 4096
/* The kernel maps nothing else this close below the first thread's stack. */
#define FIRST_STACK_BYTES (64 << 20)
#define THREAD_STACK_BYTES (1 << 20)

/* The kernel reads the word, and returns at once: with EFAULT if it cannot. */
static bool can_read(uintptr_t address)
{
	static const struct timespec no_time;

	return !syscall(SYS_futex, address, FUTEX_WAIT_PRIVATE, (uint32_t)GOLDEN_RATIO, &no_time) ||
	       errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR;
}

/*
 * Finds how far down the thread's stack is readable. The stack lies below the thread's descriptor
 * and lasts as long, so each page is tried only once.
 */
static void extend_own_stack(uintptr_t sp)
{
	struct thread *self = &this_thread;

	if (!self->stack_low)
		self->stack_low = (uintptr_t)pthread_self() & -(uintptr_t)PAGE_BYTES;
	while (!self->stack_is_whole && self->stack_low - sp - 1 < THREAD_STACK_BYTES) {
		if (can_read(self->stack_low - PAGE_BYTES))
			self->stack_low -= PAGE_BYTES;
		else
			self->stack_is_whole = true;
	}
}

static void find_bounds(struct walk *walk, uintptr_t sp)
{
	walk->low = sp;
	walk->high = connection.stack_top;
	if (walk->high - sp < FIRST_STACK_BYTES)
		return;
	walk->high = (sp | (PAGE_BYTES - 1)) + 1;
	if (pthread_equal(pthread_self(), connection.first_thread))
		return;
	extend_own_stack(sp);
	if (sp >= this_thread.stack_low && sp < (uintptr_t)pthread_self())
		walk->high = (uintptr_t)pthread_self();
}

static bool read_word(struct walk *walk, uintptr_t address, uintptr_t *word)
{
	if (address % sizeof(*word))
		return false;
	if (address < walk->low || address >= walk->high) {
		if (!can_read(address))
			return false;
		walk->low = address & -(uintptr_t)PAGE_BYTES;
		walk->high = walk->low + PAGE_BYTES;
	}
	*word = *(const uintptr_t *)address;
	return true;
}

static bool is_known(const struct registers *registers, unsigned int number)
{
	return registers->known >> number & 1;
}

static bool apply(struct walk *walk, unsigned int number, uintptr_t *value)
{
	const struct cfi_rule *rule = &walk->cfi.row.rules[number];
	const unsigned int base = rule->kind == CFI_UNCHANGED ? number : rule->base;

	if (rule->kind == CFI_UNDEFINED || rule->kind == CFI_UNSUPPORTED ||
	    !is_known(&walk->callee, base))
		return false;
	*value = walk->callee.value[base] + (uintptr_t)rule->offset;
	return rule->kind != CFI_STORED || read_word(walk, *value, value);
}

/* Goes from a function's registers to its caller's. */
static bool step(struct walk *walk)
{
	struct registers *caller = &walk->caller, *callee = &walk->callee;

	*callee = *caller;
	if (!apply(walk, CFI_CFA, &callee->value[CFI_CFA]))
		return false;
	callee->known |= UINT64_C(1) << CFI_CFA;
	if (walk->cfi.row.rules[CFI_SP].kind == CFI_UNCHANGED)
		walk->cfi.row.rules[CFI_SP] = (struct cfi_rule){ 0, CFI_VALUE, CFI_CFA };
	caller->known = 0;
	for (unsigned int i = 0; i < CFI_REGISTERS; i++)
		caller->known |= (uint64_t)apply(walk, i, &caller->value[i]) << i;
	return is_known(caller, CFI_RETURN);
}

#if defined(__x86_64__)
/* Saves the registers that calls preserve. Returns the address at which they had those values. */
KHPROF_INLINE uintptr_t take_registers(struct registers *registers)
{
	uintptr_t address;

	__asm__ volatile("mov %%rbx, 8 * 3(%%rdi)\n\t"
			 "mov %%rbp, 8 * 6(%%rdi)\n\t"
			 "mov %%rsp, 8 * 7(%%rdi)\n\t"
			 "mov %%r12, 8 * 12(%%rdi)\n\t"
			 "mov %%r13, 8 * 13(%%rdi)\n\t"
			 "mov %%r14, 8 * 14(%%rdi)\n\t"
			 "mov %%r15, 8 * 15(%%rdi)\n\t"
			 "1: lea 1b(%%rip), %%rax"
			 : "=a"(address)
			 : "D"(registers->value)
			 : "memory");
	registers->known = 1 << 3 | 3 << 6 | 15 << 12;
	return address;
}
#elif defined(__aarch64__)
KHPROF_INLINE uintptr_t take_registers(struct registers *registers)
{
	uintptr_t address;

	__asm__ volatile("stp x19, x20, [%1, 8 * 19]\n\t"
			 "stp x21, x22, [%1, 8 * 21]\n\t"
			 "stp x23, x24, [%1, 8 * 23]\n\t"
			 "stp x25, x26, [%1, 8 * 25]\n\t"
			 "stp x27, x28, [%1, 8 * 27]\n\t"
			 "stp x29, x30, [%1, 8 * 29]\n\t"
			 "mov %0, sp\n\t"
			 "str %0, [%1, 8 * 31]\n\t"
			 "adr %0, ."
			 : "=&r"(address)
			 : "r"(registers->value)
			 : "memory");
	registers->known = UINT64_C(0x1fff) << 19;
	return address;
}
#else
/* With no register known, every stack is empty. */
KHPROF_INLINE uintptr_t take_registers(struct registers *registers)
{
	registers->known = 0;
	return (uintptr_t)__ehdr_start;
}
#endif

KHPROF_INLINE uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
	register uintptr_t link __asm__("x30") = address;

	/* XPACLRI, which does nothing without pointer authentication. */
	__asm__("hint 7" : "+r"(link));
	address = link;
#endif
	return address;
}

/*
 * arm64's code for returning from a signal handler has no unwind information. If @address is that
 * code, loads the interrupted registers and returns the interrupted address. Otherwise returns 0.
 */
static uintptr_t leave_handler(struct walk *walk, uintptr_t address)
{
#ifdef __aarch64__
	/* mov x8, __NR_rt_sigreturn; svc 0 */
	static const uint32_t code[] = { 0xd2801168, 0xd4000001 };
	const ElfW(Phdr) *segment = walk->object.segment;
	uintptr_t *value = walk->caller.value;
	const uintptr_t saved = value[CFI_SP] + sizeof(siginfo_t) +
				offsetof(ucontext_t, uc_mcontext.regs);

	if (!(segment->p_flags & PF_R) ||
	    address - walk->object.bias - segment->p_vaddr + sizeof(code) > segment->p_memsz ||
	    memcmp((const void *)address, code, sizeof(code)))
		return 0;
	/* The saved program counter comes after the general registers. */
	for (size_t i = 0; i <= CFI_REGISTERS; i++) {
		if (!read_word(walk, saved + i * sizeof(*value), &value[i]))
			return 0;
	}
	walk->caller.known = UINT32_MAX;
	return value[CFI_REGISTERS];
#else
	return 0;
#endif
}

void stack_take(struct walk *walk)
{
	struct call_stack *stack = &walk->stack;
	/* Like every address here, it is one past the instruction that the frame is at. */
	uintptr_t address = take_registers(&walk->caller) + 1;

	find_bounds(walk, walk->caller.value[CFI_SP]);
	walk->object.segment = NULL;
	stack->depth = 0;
	stack->truncated = true;
	for (size_t steps = 0; steps < 2 * HEAP_MAX_DEPTH; steps++) {
		const bool found = object_find(&walk->object, address - 1);
		uintptr_t interrupted;

		/* The stack begins at the outermost call into this library. */
		if (is_in_preload(address))
			stack->depth = 0;
		else if (stack->depth == HEAP_MAX_DEPTH)
			return;
		else if (found)
			stack->frames[stack->depth++] = modules_frame(&walk->object, address);
		else if (!(address >> HEAP_MODULE_SHIFT))
			stack->frames[stack->depth++] = address;
		interrupted = found ? leave_handler(walk, address) : 0;
		if (interrupted) {
			address = interrupted + 1;
			continue;
		}
		if (!found || !walk->object.unwind_header ||
		    !cfi_find(&walk->cfi, walk->object.unwind_header, address - 1))
			return;
		/* A thread's root says that it returns nowhere. */
		if (!step(walk)) {
			stack->truncated = walk->cfi.row.rules[CFI_RETURN].kind != CFI_UNDEFINED;
			return;
		}
		address = without_signature(walk->caller.value[CFI_RETURN]);
		if (!address) {
			stack->truncated = false;
			return;
		}
		address += walk->cfi.signal_frame;
	}
}
