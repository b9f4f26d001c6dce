/* SPDX-License-Identifier: MIT */
/* A run's clock. The module and every process of the run compute the same nanoseconds. */
#ifndef KHPROF_BASE_CLOCK_H
#define KHPROF_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "khprof_uapi.h"

/* The shift that this version of the library and of the module gives a new run's clock. */
#define KHPROF_CLOCK_SHIFT 32

struct khprof_clock {
	uint64_t mult; /* ns = cycles * mult >> shift; 0 if the clock is CLOCK_MONOTONIC */
	uint32_t shift;
	int64_t offset_ns; /* what the process's time namespace adds to CLOCK_MONOTONIC */
};

/* Returns UINT64_MAX if the clock cannot be read. Leaves errno alone. */
uint64_t khprof_clock_ns(clockid_t id);

/* Whether a run on this machine can use the CPU's cycle counter. */
int khprof_have_cycle_clock(void);

/* Sets the layout's clock for userspace mode. The first call takes 250 microseconds. */
void khprof_clock_choose(struct khprof_layout *layout);

static inline struct khprof_clock khprof_clock_of(const struct khprof_layout *layout)
{
	return (struct khprof_clock){ layout->flags & KHPROF_RUN_CYCLES ? layout->clock_mult : 0,
				      layout->clock_shift, 0 };
}

/* KHPROF_CYCLE_SOURCE is the kernel's name for the clock source that reads the same counter. */
#if defined(__x86_64__)
#define KHPROF_CYCLE_SOURCE "tsc"

static inline uint64_t khprof_cycles(void)
{
	return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define KHPROF_CYCLE_SOURCE "arch_sys_counter"

/*
 * Without the barrier the counter can be read early, even before an earlier read of it. On a CPU
 * whose counter has an erratum, the kernel traps the read and gives a sound value.
 */
static inline uint64_t khprof_cycles(void)
{
	uint64_t cycles;

	__asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
}
#endif

#ifdef KHPROF_CYCLE_SOURCE
static inline uint64_t khprof_cycles_ns(uint64_t mult, uint32_t shift)
{
	__extension__ const unsigned __int128 scaled = (unsigned __int128)khprof_cycles() * mult;

	return (uint64_t)(scaled >> (shift & 63));
}
#endif

/*
 * khprof_cycles_ns() for a shift of KHPROF_CLOCK_SHIFT. It is in assembly because GCC would send
 * the 128-bit product through the stack.
 */
#if defined(__x86_64__)
static inline uint64_t khprof_usual_cycles_ns(uint64_t mult)
{
	uint64_t ns = khprof_cycles(), high;

	__asm__("mul{q} %2\n\tshrd{q %3, %1, %0| %0, %1, %3}"
		: "+a"(ns), "=&d"(high)
		: "r"(mult), "i"(KHPROF_CLOCK_SHIFT)
		: "cc");
	return ns;
}
#else
#define khprof_usual_cycles_ns(mult) khprof_cycles_ns(mult, KHPROF_CLOCK_SHIFT)
#endif

static inline uint64_t khprof_now(const struct khprof_clock *clock)
{
#ifdef KHPROF_CYCLE_SOURCE
	if (__builtin_expect(clock->mult != 0, 1))
		return khprof_cycles_ns(clock->mult, clock->shift);
#endif
	return khprof_clock_ns(CLOCK_MONOTONIC) - (uint64_t)clock->offset_ns;
}

#endif /* KHPROF_BASE_CLOCK_H */
