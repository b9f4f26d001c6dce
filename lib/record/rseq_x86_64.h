/* SPDX-License-Identifier: MIT */
/* The restartable sequences of cells.h, for x86-64. */
#ifndef KHPROF_RECORD_RSEQ_X86_64_H
#define KHPROF_RECORD_RSEQ_X86_64_H

#include "record/thread.h"

/* Gives the sequence up if the thread is not on %[cpu]. */
#define KHPROF_UNLESS_MOVED \
	"{cmpl %[cpu], %%fs:4(%[rseq])|cmp fs:[%[rseq] + 4], %[cpu]}\n\tjne 4b\n\t"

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

/* Like khprof_add_on(), for a cell that keeps its highest value. */
KHPROF_INLINE bool khprof_raise_on(const struct khprof_thread_state *self, uint32_t cpu,
				   uint64_t *cell, uint64_t value)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[moved]")
		     KHPROF_UNLESS_MOVED
		     "{cmpq %[value], (%[cell])|cmp [%[cell]], %[value]}\n\t"
		     "jae 2f\n\t"
		     "{movq %[value], (%[cell])|mov [%[cell]], %[value]}\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cell] "r"(cell),
		       [value] "r"(value)
		     : "rax", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

/*
 * Like khprof_add_on(), for the times of a span that has ended. One store commits both sums. The
 * two maximums need no commit: raising them again, or in the stripe too, changes nothing.
 */
KHPROF_INLINE bool khprof_add_times_on(const struct khprof_thread_state *self, uint32_t cpu,
				       struct khprof_cells *cells, uint64_t now,
				       uint64_t presence_ns, uint64_t self_ns, uint64_t total_ns)
{
	typedef uint64_t pair __attribute__((vector_size(2 * sizeof(uint64_t))));

	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[moved]")
		     KHPROF_UNLESS_MOVED
		     "{cmpq %[now], %c[last_end](%[cells])"
		     "|cmp [%[cells] + %c[last_end]], %[now]}\n\t"
		     "jae 5f\n\t"
		     "{movq %[now], %c[last_end](%[cells])"
		     "|mov [%[cells] + %c[last_end]], %[now]}\n"
		     "5:\t{cmpq %[presence], %c[busiest](%[cells])"
		     "|cmp [%[cells] + %c[busiest]], %[presence]}\n\t"
		     "jae 6f\n\t"
		     "{movq %[presence], %c[busiest](%[cells])"
		     "|mov [%[cells] + %c[busiest]], %[presence]}\n"
		     "6:\t{movdqu (%[cells]), %%xmm0|movdqu xmm0, [%[cells]]}\n\t"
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
