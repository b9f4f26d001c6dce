// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/pm_domain.h>
#include <linux/smp.h>

#include "clock.h"
#include "khprof_uapi.h"
#include "machine.h"
#include "region.h"
#include "registry.h"
#include "run.h"
#include "suspend.h"
#include "tasks.h"

/*
 * Holds the run's clock still. The task that suspends the machine is not frozen, and may be one of
 * the run's, so probes go on reading the clock.
 */
static void stop_clock(struct khprof_run *run)
{
	struct khprof_machine *machine = &run->machine;

	mutex_lock(&run->mutex);
	machine->stopped = true;
	machine->monotonic_ns = ktime_get_ns();
	machine->boottime_ns = ktime_get_boottime_ns();
	WRITE_ONCE(run->stopped_at_ns, khprof_now(run));
	mutex_unlock(&run->mutex);
}

/*
 * During the suspend the cycle counter may have gone on, stood still or been reset. Whichever it
 * was, paused_ns is set so that the run's clock goes on from where it stopped.
 */
static void restart_cycles(struct khprof_run *run)
{
	unsigned int cpu;

	/* Charge each task up to the stop, while the marks in the stage words are still valid. */
	khprof_tasks_settle(run);
	WRITE_ONCE(run->paused_ns, run->paused_ns + khprof_cycle_time(run) - run->stopped_at_ns);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(khprof_running_on(run, cpu)->paused_ns, run->paused_ns);
	/* Settling again gives each stage word a mark that includes the new paused_ns. */
	khprof_tasks_settle(run);
	/* Wait out running probes, so that none pairs the old paused_ns with a running clock. */
	kick_all_cpus_sync();
	WRITE_ONCE(run->stopped_at_ns, U64_MAX);
}

static void restart_clock(struct khprof_run *run)
{
	struct khprof_machine *machine = &run->machine;

	mutex_lock(&run->mutex);
	if (machine->stopped && run->phase == KHPROF_LIVE) {
		const u64 awake_ns = ktime_get_ns() - machine->monotonic_ns;
		u64 stopped_ns = ktime_get_boottime_ns() - machine->boottime_ns;

		/* CLOCK_MONOTONIC pauses by itself, and must go on matching perf's timestamps. */
		if (run->layout.flags & KHPROF_RUN_CYCLES) {
			restart_cycles(run);
			run->monotonic_ns += awake_ns;
		} else {
			stopped_ns -= min(awake_ns, stopped_ns);
		}
		machine->suspended_ns += stopped_ns;
	}
	machine->stopped = false;
	mutex_unlock(&run->mutex);
}

static void visit_runs(void (*visit)(struct khprof_run *run))
{
	struct khprof_run *run;
	u64 serial = 0;

	while ((run = khprof_registry_next(NULL, serial))) {
		serial = run->serial;
		visit(run);
		khprof_run_put(run);
	}
}

static int before_suspend(struct device *device)
{
	visit_runs(stop_clock);
	return 0;
}

static void after_resume(struct device *device)
{
	visit_runs(restart_clock);
}

/* Unlike a notifier's, a device's callbacks come while user space is frozen. */
static struct dev_pm_domain suspend_callbacks = {
	.ops = { .prepare = before_suspend, .complete = after_resume },
};

void __init khprof_suspend_watch(struct device *device)
{
	dev_pm_domain_set(device, &suspend_callbacks);
}
