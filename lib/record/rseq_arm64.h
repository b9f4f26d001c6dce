/* SPDX-License-Identifier: MIT */
/* The restartable sequences of cells.h, for arm64. rseq_x86_64.h says what each does. */
#ifndef KHPROF_RECORD_RSEQ_ARM64_H
#define KHPROF_RECORD_RSEQ_ARM64_H

#include "record/thread.h"

/* clang-format off */
#define KHPROF_RSEQ_BEGIN_ON(rseq_offset, cpu, moved)	\
	KHPROF_RSEQ_BEGIN(rseq_offset, moved)		\
	"ldr w10, [x9, #4]\n\t"				\
	"cmp w10, " cpu "\n\t"				\
	"b.ne 4b\n\t"

#define KHPROF_RAISE(member, value)				\
	"ldr x10, [%[cells], %[" member "]]\n\t"		\
	"cmp x10, %[" value "]\n\t"				\
	"b.hs 5f\n\t"						\
	"str %[" value "], [%[cells], %[" member "]]\n"		\
	"5:\t"
/* clang-format on */

KHPROF_INLINE uint32_t khprof_cpu(const struct khprof_thread_state *self)
{
	const char *area = (const char *)__builtin_thread_pointer() + self->rseq_offset;
	uint32_t cpu;

	__asm__ volatile("ldr %w0, [%1, #4]" : "=r"(cpu) : "r"(area));
	return cpu;
}

KHPROF_INLINE bool khprof_add_on(const struct khprof_thread_state *self, uint32_t cpu,
				 uint64_t *cell, uint64_t amount)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN_ON("%[rseq]", "%w[cpu]", "%l[moved]")
		     "ldr x10, [%[cell]]\n\t"
		     "add x10, x10, %[amount]\n\t"
		     "str x10, [%[cell]]\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cell] "r"(cell),
		       [amount] "r"(amount)
		     : "x9", "x10", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

KHPROF_INLINE bool khprof_count_on(const struct khprof_thread_state *self, uint32_t cpu,
				   struct khprof_cells *cells, uint64_t *bucket, uint64_t value)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN_ON("%[rseq]", "%w[cpu]", "%l[moved]")
		     KHPROF_RAISE("max", "value")
		     KHPROF_RAISE("inverted_min", "inverted")
		     "ldr x10, [%[bucket]]\n\t"
		     "add x10, x10, #1\n\t"
		     "str x10, [%[bucket]]\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cells] "r"(cells),
		       [bucket] "r"(bucket), [value] "r"(value), [inverted] "r"(~value),
		       [max] "i"(offsetof(struct khprof_cells, max)),
		       [inverted_min] "i"(offsetof(struct khprof_cells, inverted_min))
		     : "x9", "x10", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

KHPROF_INLINE bool khprof_add_times_on(const struct khprof_thread_state *self, uint32_t cpu,
				       struct khprof_cells *cells, uint64_t now,
				       uint64_t presence_ns, uint64_t self_ns, uint64_t total_ns)
{
	/* clang-format off */
	__asm__ goto(KHPROF_RSEQ_BEGIN_ON("%[rseq]", "%w[cpu]", "%l[moved]")
		     KHPROF_RAISE("last_end", "now")
		     KHPROF_RAISE("busiest", "presence")
		     "ldp x10, x11, [%[cells]]\n\t"
		     "add x10, x10, %[self]\n\t"
		     "add x11, x11, %[total]\n\t"
		     "stp x10, x11, [%[cells]]\n"
		     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
		     :
		     : [rseq] "r"(self->rseq_offset), [cpu] "r"(cpu), [cells] "r"(cells),
		       [now] "r"(now), [presence] "r"(presence_ns),
		       [self] "r"(self_ns), [total] "r"(total_ns),
		       [last_end] "i"(offsetof(struct khprof_cells, last_end_ns)),
		       [busiest] "i"(offsetof(struct khprof_cells, busiest_ns))
		     : "x9", "x10", "x11", "cc"
		     : moved);
	/* clang-format on */
	return true;
moved:
	return false;
}

#endif /* KHPROF_RECORD_RSEQ_ARM64_H */
