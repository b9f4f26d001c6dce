// SPDX-License-Identifier: MIT
/* Decides whether the cycle counter can be trusted, and measures its rate for userspace mode. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/files.h"

#define CALIBRATION_NS 250000
#define SAMPLES 64

KHPROF_RECORDING uint64_t khprof_clock_ns(clockid_t id)
{
	const int saved_errno = errno;
	struct timespec time;

	if (!clock_gettime(id, &time))
		return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
	errno = saved_errno;
	return UINT64_MAX;
}

#ifdef KHPROF_CYCLE_SOURCE
/* The kernel uses the counter only once it has found it steady and the same on all CPUs. */
int khprof_have_cycle_clock(void)
{
	char name[32];

	return khprof_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource",
				name, sizeof(name)) > 0 &&
	       !strcmp(name, KHPROF_CYCLE_SOURCE "\n");
}

struct reading {
	double cycles;
	double ns;
};

static uint64_t ordered_cycles(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
#endif
	return khprof_cycles();
}

/*
 * Reads the counter and CLOCK_MONOTONIC together. One reading is too coarse, so this averages those
 * that nothing interrupted.
 */
static struct reading read_both(uint64_t first_cycles, uint64_t first_ns)
{
	uint64_t middle[SAMPLES], width[SAMPLES], ns[SAMPLES], narrowest = UINT64_MAX;
	struct reading sum = { 0, 0 };
	int used = 0, i;

	for (i = 0; i < SAMPLES; i++) {
		const uint64_t before = ordered_cycles();

		ns[i] = khprof_clock_ns(CLOCK_MONOTONIC) - first_ns;
		width[i] = ordered_cycles() - before;
		middle[i] = before - first_cycles + width[i] / 2;
		narrowest = width[i] < narrowest ? width[i] : narrowest;
	}
	for (i = 0; i < SAMPLES; i++) {
		if (width[i] <= narrowest + narrowest / 2) {
			sum.cycles += (double)middle[i];
			sum.ns += (double)ns[i];
			used++;
		}
	}
	return (struct reading){ sum.cycles / used, sum.ns / used };
}

/* Returns the nanoseconds per cycle, shifted left by KHPROF_CLOCK_SHIFT, or 0 on failure. */
static uint64_t calibrate(void)
{
	const uint64_t cycles = ordered_cycles(), ns = khprof_clock_ns(CLOCK_MONOTONIC);
	const struct reading first = read_both(cycles, ns);
	struct reading last;

	do
		last = read_both(cycles, ns);
	while (last.ns - first.ns < CALIBRATION_NS);
	if (last.cycles <= first.cycles)
		return 0;
	return (uint64_t)((last.ns - first.ns) / (last.cycles - first.cycles) *
			  (1ULL << KHPROF_CLOCK_SHIFT));
}

void khprof_clock_choose(struct khprof_layout *layout)
{
	static uint64_t known_mult;
	uint64_t mult = __atomic_load_n(&known_mult, __ATOMIC_RELAXED);

	if (!khprof_have_cycle_clock())
		return;
	if (!mult)
		mult = calibrate();
	if (!mult)
		return;
	__atomic_store_n(&known_mult, mult, __ATOMIC_RELAXED);
	layout->flags |= KHPROF_RUN_CYCLES;
	layout->clock_mult = mult;
	layout->clock_shift = KHPROF_CLOCK_SHIFT;
}
#else
int khprof_have_cycle_clock(void)
{
	return 0;
}

void khprof_clock_choose(struct khprof_layout *layout)
{
	layout->flags &= ~KHPROF_RUN_CYCLES;
}
#endif
