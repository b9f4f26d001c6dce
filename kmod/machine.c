// SPDX-License-Identifier: GPL-2.0
/*
 * Steal and interrupt time stay in a task's CPU time, and are added up beside it. At each timer
 * interrupt, the growth of the CPU's own accounts of them goes to the run of the current task.
 */
#include <linux/kernel_stat.h>

#include "lookup.h"
#include "machine.h"
#include "run.h"
#include "task.h"

/* A CPU that went longer without a timer was idle, so what it lost meanwhile was no task's. */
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

/* Call in a hard interrupt, before a timer such as the scheduler's tick runs. */
void khprof_machine_timer_enter(void)
{
	struct taken *last = this_cpu_ptr(&last_taken);

	if (!time_in_range(jiffies, last->tick, last->tick + TICK_GAP_JIFFIES))
		*last = taken_so_far();
}

/* Call in a hard interrupt, after the timer has run. */
void khprof_machine_timer_exit(void)
{
	struct taken *last = this_cpu_ptr(&last_taken);
	const struct taken now = taken_so_far();
	/*
	 * The gap is checked here too: just after the probes are attached, an exit can come first.
	 */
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
