/* SPDX-License-Identifier: MIT */
/*
 * The inline part of khprof.h. Do not include it yourself.
 *
 * Everything declared here is compiled into programs, so none of it can change.
 * Bindings that cannot use the inline functions call the khprof_call_* ones,
 * which are complete by themselves.
 */
#ifndef KHPROF_INLINE_H
#define KHPROF_INLINE_H

/* Nonzero while a run is going. */
extern uint32_t khprof_epoch;

#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__) && defined(__GLIBC__)
#if __GLIBC_PREREQ(2, 35)
#define KHPROF_HAVE_RSEQ 1
#endif
#endif

#ifdef KHPROF_HAVE_RSEQ
/* Where glibc keeps a thread's rseq area, from the thread pointer. */
extern const ptrdiff_t khprof_rseq_offset __asm__("__rseq_offset");

/*
 * By counter id, the address of the first CPU's cell; each next CPU's is 4,096
 * bytes on. 0 between runs, in a forked child, and in a run that is laid out
 * otherwise. An address that has just been withdrawn is still safe to add to.
 */
extern uint64_t khprof_counter_cells[1024];

/* The thread may add inline on CPUs below this one. 0 at first, and in a job. */
extern __thread uint32_t khprof_inline_cpus __attribute__((tls_model("initial-exec")));

/*
 * Starts a restartable sequence that ends at label 2. The kernel sends a thread
 * that is preempted or signalled within it to label 4, which the signature
 * that glibc registers must precede. The "?" keeps the pieces in the section
 * group of a C++ inline function, so that they are discarded with it.
 */
#ifdef __x86_64__
#define KHPROF_RSEQ_BEGIN(rseq_offset, aborted)                                        \
	".pushsection .data.rel.ro.khprof, \"aw?\"\n\t"                                \
	".balign 32\n"                                                                 \
	"3:\t.long 0, 0\n\t"                                                           \
	".quad 1f, 2f - 1f, 4f\n\t"                                                    \
	".popsection\n\t"                                                              \
	".pushsection .text.khprof_abort, \"ax?\"\n\t"                                 \
	".byte 0x0f, 0xb9, 0x3d\n\t"                                                   \
	".long 0x53053053\n"                                                           \
	"4:\t" KHPROF_RSEQ_FORGET(rseq_offset) "jmp " aborted "\n\t"                   \
					       ".popsection\n\t"                       \
					       "leaq 3b(%%rip), %%rax\n\t"             \
					       "movq %%rax, %%fs:8(" rseq_offset ")\n" \
					       "1:\t"

#define KHPROF_RSEQ_CLEAR(rseq_offset) "movq $0, %%fs:8(" rseq_offset ")\n\t"
#else
/*
 * Leaves the rseq area's address in x9, and uses x10. Label 4 is in line, since
 * a conditional branch may not reach another section.
 */
/* clang-format off */
#define KHPROF_RSEQ_BEGIN(rseq_offset, aborted)				\
	".pushsection .data.rel.ro.khprof, \"aw?\"\n\t"			\
	".balign 32\n"							\
	"3:\t.long 0, 0\n\t"						\
	".quad 1f, 2f - 1f, 4f\n\t"					\
	".popsection\n\t"						\
	"mrs x9, tpidr_el0\n\t"						\
	"add x9, x9, " rseq_offset "\n\t"				\
	"b 0f\n\t"							\
	".inst 0xd428bc00\n"						\
	"4:\t" KHPROF_RSEQ_FORGET(rseq_offset) "b " aborted "\n"	\
	"0:\tadrp x10, 3b\n\t"						\
	"add x10, x10, :lo12:3b\n\t"					\
	"str x10, [x9, #8]\n"						\
	"1:\t"
/* clang-format on */

#define KHPROF_RSEQ_CLEAR(rseq_offset) "str xzr, [x9, #8]\n\t"
#endif

/* The kernel must not be left pointing into code that dlclose() may unmap. */
#if defined(__PIC__) && !defined(__PIE__)
#define KHPROF_RSEQ_FORGET(rseq_offset) KHPROF_RSEQ_CLEAR(rseq_offset)
#else
#define KHPROF_RSEQ_FORGET(rseq_offset)
#endif
#endif

struct khprof_span khprof_call_span_begin(khprof_stage_t stage);
void khprof_call_span_end(struct khprof_span span);
void khprof_call_add(khprof_counter_t counter, uint64_t amount);
void khprof_call_set(khprof_gauge_t gauge, uint64_t value);
void khprof_call_observe(khprof_distribution_t distribution, uint64_t value);

static inline int khprof_enabled(void)
{
	return __atomic_load_n(&khprof_epoch, __ATOMIC_RELAXED) != 0;
}

static inline struct khprof_span khprof_span_begin(khprof_stage_t stage)
{
	const struct khprof_span none = { { 0, 0 } };

	return khprof_enabled() ? khprof_call_span_begin(stage) : none;
}

static inline void khprof_span_end(struct khprof_span span)
{
	if (span.opaque[0])
		khprof_call_span_end(span);
}

static inline void khprof_scope_end(const struct khprof_span *span)
{
	khprof_span_end(*span);
}

#define KHPROF_SCOPE_NUMBERED(stage, number) KHPROF_SCOPE_PASTED(stage, number)
#define KHPROF_SCOPE_PASTED(stage, number)             \
	const struct khprof_span khprof_scope_##number \
		__attribute__((cleanup(khprof_scope_end), unused)) = khprof_span_begin(stage)

static inline void khprof_add(khprof_counter_t counter, uint64_t amount)
{
#ifdef KHPROF_HAVE_RSEQ
	const uint64_t cell = __atomic_load_n(&khprof_counter_cells[counter.id], __ATOMIC_RELAXED);

	if (__builtin_expect(cell != 0, 1)) {
		/* clang-format off */
#ifdef __x86_64__
		__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[call]")
			     "movl %%fs:4(%[rseq]), %%eax\n\t"
			     "cmpl %[cpus], %%eax\n\t"
			     "jae 4b\n\t"
			     "shlq $12, %%rax\n\t"
			     "addq %[amount], (%[cell], %%rax)\n"
			     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
			     :
			     : [rseq] "r"(khprof_rseq_offset), [cpus] "m"(khprof_inline_cpus),
			       [cell] "r"(cell), [amount] "er"(amount)
			     : "rax", "cc"
			     : call);
#else
		__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[call]")
			     "ldr w10, [x9, #4]\n\t"
			     "ldr w11, %[cpus]\n\t"
			     "cmp w10, w11\n\t"
			     "b.hs 4b\n\t"
			     "add x10, %[cell], x10, lsl #12\n\t"
			     "ldr x11, [x10]\n\t"
			     "add x11, x11, %[amount]\n\t"
			     "str x11, [x10]\n"
			     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
			     :
			     : [rseq] "r"(khprof_rseq_offset), [cpus] "m"(khprof_inline_cpus),
			       [cell] "r"(cell), [amount] "r"(amount)
			     : "x9", "x10", "x11", "cc"
			     : call);
#endif
		/* clang-format on */
		return;
call:
		khprof_call_add(counter, amount);
		return;
	}
#endif
	if (__builtin_expect(khprof_enabled(), 0))
		khprof_call_add(counter, amount);
}

static inline void khprof_set(khprof_gauge_t gauge, uint64_t value)
{
	if (khprof_enabled())
		khprof_call_set(gauge, value);
}

static inline void khprof_observe(khprof_distribution_t distribution, uint64_t value)
{
	if (khprof_enabled())
		khprof_call_observe(distribution, value);
}

#endif /* KHPROF_INLINE_H */
