/* SPDX-License-Identifier: MIT */
/* The restartable sequences of cells.h, for x86-64. */
#ifndef KHPROF_RECORD_RSEQ_X86_64_H
#define KHPROF_RECORD_RSEQ_X86_64_H

#include "record/thread.h"

/* Gives the sequence up if the thread is not on %[cpu]. */
#define KHPROF_UNLESS_MOVED \
	"{cmpl %[cpu], %%fs:4(%[rseq])|cmp fs:[%[rseq] + 4], %[cpu]}\n\tjne 4b\n\t"

/* Sets a member of %[cells] to an operand, unless it is higher already. */
/* clang-format off */
#define KHPROF_RAISE(member, value)							\
	"{cmpq %[" value "], %c[" member "](%[cells])"					\
	"|cmp [%[cells] + %c[" member "]], %[" value "]}\n\t"				\
	"jae 5f\n\t"									\
	"{movq %[" value "], %c[" member "](%[cells])"					\
	"|mov [%[cells] + %c[" member "]], %[" value "]}\n"				\
	"5:\t"
/* clang-format on */

/* The thread's CPU. It is higher than any count of CPUs if the thread has no rseq area. */
KHPROF_INLINE uint32_t khprof_cpu(const struct khprof_thread_state *self)
{
	uint32_t cpu;

	__asm__ volatile("{movl %%fs:4(%1), %0|mov %0, fs:[%1 + 4]}"
			 : "=r"(cpu)
			 : "r"(self->rseq_offset));
	return cpu;
}

/* Adds to @cell. Returns false, having added nothing, unless the thread is on @cpu throughout. */
KHPROF_INLINE bool khprof_add_on(const struct khprof_thread_state *self, uint32_t cpu,
				 uint64_t *cell, uint64_t amount)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[moved]")
		     KHPROF_UNLESS_MOVED
		     "{addq %[amount], (%[cell])|add qword ptr [%[cell]], %[amount]}\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cell] "r"(cell),
		       [amount] "er"(amount)
		     : "rax", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

/*
 * Like khprof_add_on(), for a value in a histogram. The extremes come first, so that no reader has a
 * count without them. They need no commit: raising them again, or in the stripe too, changes
 * nothing.
 */
KHPROF_INLINE bool khprof_count_on(const struct khprof_thread_state *self, uint32_t cpu,
				   struct khprof_cells *cells, uint64_t *bucket, uint64_t value)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[moved]")
		     KHPROF_UNLESS_MOVED
		     KHPROF_RAISE("max", "value")
		     KHPROF_RAISE("inverted_min", "inverted")
		     "{incq (%[bucket])|inc qword ptr [%[bucket]]}\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cells] "r"(cells),
		       [bucket] "r"(bucket), [value] "r"(value), [inverted] "r"(~value),
		       [max] "i"(offsetof(struct khprof_cells, max)),
		       [inverted_min] "i"(offsetof(struct khprof_cells, inverted_min))
		     : "rax", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

/* The same for the times of a span that has ended. One store commits both sums. */
KHPROF_INLINE bool khprof_add_times_on(const struct khprof_thread_state *self, uint32_t cpu,
				       struct khprof_cells *cells, uint64_t now,
				       uint64_t presence_ns, uint64_t self_ns, uint64_t total_ns)
{
	typedef uint64_t pair __attribute__((vector_size(2 * sizeof(uint64_t))));

	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[moved]")
		     KHPROF_UNLESS_MOVED
		     KHPROF_RAISE("last_end", "now")
		     KHPROF_RAISE("busiest", "presence")
		     "{movdqu (%[cells]), %%xmm0|movdqu xmm0, [%[cells]]}\n\t"
		     "{paddq %[amounts], %%xmm0|paddq xmm0, %[amounts]}\n\t"
		     "{movdqu %%xmm0, (%[cells])|movdqu [%[cells]], xmm0}\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cells] "r"(cells),
		       [now] "r"(now), [presence] "r"(presence_ns),
		       [last_end] "i"(offsetof(struct khprof_cells, last_end_ns)),
		       [busiest] "i"(offsetof(struct khprof_cells, busiest_ns)),
		       [amounts] "x"((pair){ self_ns, total_ns })
		     : "rax", "xmm0", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

#endif /* KHPROF_RECORD_RSEQ_X86_64_H */
