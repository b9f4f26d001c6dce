// SPDX-License-Identifier: GPL-2.0
/* The least that the hardware asks for each job, with nothing of khprof in it. */
#ifndef __x86_64__
#error "the floors are written for x86-64"
#endif

#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/rseq.h>
#include <x86intrin.h>

#include "host.h"

static uint64_t operations;

static void reset_operations(void)
{
	operations = 0;
}

static uint64_t operations_total(const struct khprof_snapshot *snapshot)
{
	return operations;
}

static void tsc_pair_loop(uint64_t count)
{
	uint64_t ticks = 0;

	REPEAT(count, ticks -= __rdtsc(); ticks += __rdtsc());
	if (ticks)
		operations += count;
}

const struct subject floor_tsc_pair = {
	.name = "two TSC reads",
	.prepare = reset_operations,
	.loop = tsc_pair_loop,
	.total = operations_total,
};

/* Two cache lines each, since CPUs prefetch them in pairs. */
#define CELL_SHIFT 7

/* The threads are pinned, to CPUs that a cpu_set_t can name. */
static struct {
	uint64_t value;
} __attribute__((aligned(1 << CELL_SHIFT))) cells[CPU_SETSIZE];

/* A bare per-CPU add: no on/off check, no handle and no bounds check. An rseq abort restarts it. */
static inline void rseq_add(ptrdiff_t area, void *base)
{
	/* clang-format off */
	__asm__ volatile(".pushsection .data.rel.ro, \"aw\"\n\t"
			 ".balign 32\n"
			 "3:\t.long 0, 0\n\t"
			 ".quad 1f, 2f - 1f, 4f\n\t"
			 ".popsection\n\t"
			 ".pushsection .text.unlikely, \"ax\"\n\t"
			 ".long %c[signature]\n"
			 "4:\tjmp 0f\n\t"
			 ".popsection\n"
			 "0:\tleaq 3b(%%rip), %%rax\n\t"
			 "movq %%rax, %%fs:%c[descriptor](%[area])\n"
			 "1:\tmovl %%fs:%c[cpu](%[area]), %%eax\n\t"
			 "shlq %[shift], %%rax\n\t"
			 "addq $1, (%[base], %%rax)\n"
			 "2:"
			 :
			 : [area] "r"(area), [base] "r"(base), [shift] "i"(CELL_SHIFT),
			   [signature] "i"(RSEQ_SIG), [cpu] "i"(offsetof(struct rseq, cpu_id)),
			   [descriptor] "i"(offsetof(struct rseq, rseq_cs))
			 : "rax", "cc", "memory");
	/* clang-format on */
}

static ptrdiff_t stored_area;
static void *stored_base;

static void rseq_prepare(void)
{
	if (!__rseq_size)
		errx(EXIT_FAILURE, "the C library has not registered rseq");
	memset(cells, 0, sizeof(cells));
	stored_area = __rseq_offset;
	stored_base = cells;
}

/* The operands stay in registers. */
static void rseq_loop(uint64_t count)
{
	const ptrdiff_t area = __rseq_offset;

	REPEAT(count, rseq_add(area, cells));
}

/* The operands come from memory, as they must for a counter placed at run time. */
static void rseq_loaded_loop(uint64_t count)
{
	REPEAT(count, rseq_add(stored_area, stored_base));
}

static uint64_t rseq_total(const struct khprof_snapshot *snapshot)
{
	uint64_t total = 0;

	for (size_t cpu = 0; cpu < ARRAY_SIZE(cells); cpu++)
		total += cells[cpu].value;
	return total;
}

const struct subject floor_rseq_add = {
	.name = "bare rseq add",
	.prepare = rseq_prepare,
	.loop = rseq_loop,
	.total = rseq_total,
};

const struct subject floor_rseq_loaded = {
	.name = "loaded rseq add",
	.prepare = rseq_prepare,
	.loop = rseq_loaded_loop,
	.total = rseq_total,
};
