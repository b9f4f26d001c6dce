/* SPDX-License-Identifier: GPL-2.0 */
/* Time that the machine took from a run. See machine.c. */
#ifndef KHPROF_MACHINE_H
#define KHPROF_MACHINE_H

#include <linux/atomic.h>

struct device;

/**
 * struct khprof_machine - what a run lost to the machine
 * @steal_ns: reported, like the next two
 * @interrupt_ns: see @steal_ns
 * @suspended_ns: the run's mutex covers this and the rest
 * @stopped: the machine is being suspended, and the last two say since when
 * @monotonic_ns: on CLOCK_MONOTONIC
 * @boottime_ns: on CLOCK_BOOTTIME
 */
struct khprof_machine {
	atomic64_t steal_ns;
	atomic64_t interrupt_ns;
	u64 suspended_ns;
	bool stopped;
	u64 monotonic_ns;
	u64 boottime_ns;
};

void khprof_machine_timer_enter(void);
void khprof_machine_timer_exit(void);
void khprof_machine_watch_suspends(struct device *device);

#endif /* KHPROF_MACHINE_H */
