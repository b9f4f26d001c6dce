// SPDX-License-Identifier: GPL-2.0
/* The guest whose clock advances a nanosecond for each instruction. */
#include <unistd.h>

#include "bench.h"

void settle(void)
{
	sleep(getenv("KHPROF_GUEST") ? 5 : 2);
}

void require_counting_guest(void)
{
	const uint64_t turns = 1000000;
	uint64_t left = turns, elapsed;

	/* These benchmarks unload the module and mount things: for a throwaway kernel only. */
	if (!getenv("KHPROF_GUEST"))
		errx(EXIT_FAILURE, "this runs only in the test guest; use make bench-guest");
	settle();
	elapsed = now_ns();
#ifdef __x86_64__
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc", "memory");
#else
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc", "memory");
#endif
	elapsed = now_ns() - elapsed;
	if (elapsed < 2 * turns || elapsed > 2 * turns + turns / 25)
		errx(EXIT_FAILURE, "the guest's clock does not count instructions; use --icount");
}
