/* SPDX-License-Identifier: GPL-2.0 */
/* Time that the machine took from a run: for the hypervisor, for interrupts and for suspends. */
#ifndef KHPROF_MACHINE_H
#define KHPROF_MACHINE_H

#include <linux/atomic.h>

/**
 * struct khprof_machine - what a run lost to the machine
 * @steal_ns: see struct khprof_report; machine.c adds to it
 * @interrupt_ns: see struct khprof_report; machine.c adds to it
 * @suspended_ns: see struct khprof_report. suspend.c keeps this and the members below,
 *	under the run's mutex.
 * @stopped: the machine is being suspended
 * @monotonic_ns: when @stopped was set, on CLOCK_MONOTONIC
 * @boottime_ns: when @stopped was set, on CLOCK_BOOTTIME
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

#endif /* KHPROF_MACHINE_H */
