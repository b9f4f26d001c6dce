// SPDX-License-Identifier: GPL-2.0
/*
 * Time that the machine took from a run. A suspend stops the run's clock. Steal
 * and interrupts stay in its CPU time, and are added up beside it.
 */
#include <linux/kernel_stat.h>

#include "lookup.h"
#include "machine.h"
#include "run.h"
#include "task.h"

/* Longer without a timer, and the CPU was idle: what it lost then was no task's. */
#define TICK_GAP_JIFFIES 2

/* The CPU's own accounts, as a timer last found them. */
struct taken {
	unsigned long tick;
	u64 steal_ns;
	u64 interrupt_ns;
};

static DEFINE_PER_CPU(struct taken, last_taken);

static struct taken taken_so_far(void)
{
	const u64 *account = kcpustat_this_cpu->cpustat;

	return (struct taken){ jiffies, account[CPUTIME_STEAL],
			       account[CPUTIME_IRQ] + account[CPUTIME_SOFTIRQ] };
}

/* These two are called in a hard interrupt, around timers such as the scheduler's tick. */
void khprof_machine_timer_enter(void)
{
	struct taken *last = this_cpu_ptr(&last_taken);

	if (!time_in_range(jiffies, last->tick, last->tick + TICK_GAP_JIFFIES))
		*last = taken_so_far();
}

void khprof_machine_timer_exit(void)
{
	struct taken *last = this_cpu_ptr(&last_taken);
	const struct taken now = taken_so_far();
	/* Attaching the probes can put an exit first. */
	const bool grew = now.tick - last->tick <= TICK_GAP_JIFFIES + 1 &&
			  (now.steal_ns != last->steal_ns ||
			   now.interrupt_ns != last->interrupt_ns);
	const struct khprof_task *t = grew ? khprof_lookup(current) : NULL;

	if (t) {
		atomic64_add(now.steal_ns - last->steal_ns, &t->run->machine.steal_ns);
		atomic64_add(now.interrupt_ns - last->interrupt_ns, &t->run->machine.interrupt_ns);
	}
	*last = now;
}
