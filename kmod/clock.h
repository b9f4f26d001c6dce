/* SPDX-License-Identifier: GPL-2.0 */
/* A run's clock, in nanoseconds: the CPU's cycle counter, scaled, or else CLOCK_MONOTONIC. */
#ifndef KHPROF_CLOCK_H
#define KHPROF_CLOCK_H

#include <linux/ktime.h>
#include <linux/math64.h>

#include "compat.h"
#include "khprof_uapi.h"
#include "run.h"

#define KHPROF_CLOCK_SHIFT 32

/* The cycle counter in nanoseconds, less the suspends that are over. */
static __always_inline u64 khprof_cycle_time(const struct khprof_run *run)
{
	return mul_u64_u64_shr(khprof_cycles(), run->layout.clock_mult, KHPROF_CLOCK_SHIFT) -
	       READ_ONCE(run->paused_ns);
}

static __always_inline u64 khprof_now(const struct khprof_run *run)
{
	if (run->layout.flags & KHPROF_RUN_CYCLES)
		return min(khprof_cycle_time(run), READ_ONCE(run->stopped_at_ns));
	return ktime_get_mono_fast_ns();
}

#endif /* KHPROF_CLOCK_H */
