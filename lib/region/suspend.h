/* SPDX-License-Identifier: MIT */
/*
 * Keeps the machine's suspends out of a run's time. CLOCK_MONOTONIC leaves them out by itself, but
 * the cycle counter may go on or be reset during one, so its change is measured and taken off.
 */
#ifndef KHPROF_REGION_SUSPEND_H
#define KHPROF_REGION_SUSPEND_H

#include "base/clock.h"
#include "region/region.h"

/* No suspend fits between two readings of the clock that are closer than this. */
#define KHPROF_PAUSE_WINDOW_NS (1U << 24)

/* How much to take off @clock_ns, which the caller has just read. Makes no system call. */
uint64_t khprof_paused_ns(const struct khprof_region *region, uint64_t clock_ns);

/* The run's time, as seen from the initial time namespace. @region must be mapped. */
uint64_t khprof_run_now(const struct khprof_region *region);

/* Starts watching for suspends, in userspace mode. */
void khprof_pause_begin(const struct khprof_region *region);
/* How long the machine has been suspended since khprof_pause_begin(); unknown without that call. */
uint64_t khprof_suspended_ns(const struct khprof_region *region);

#endif /* KHPROF_REGION_SUSPEND_H */
