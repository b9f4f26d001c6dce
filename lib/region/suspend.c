// SPDX-License-Identifier: MIT
#include "region/suspend.h"

/* Two clocks are compared only if reading them took no longer than this. */
#define STEADY_NS 1000000
/* A smaller rise in the time asleep is only the error of comparing the clocks. */
#define LEAST_SUSPEND_NS (4 * STEADY_NS)

struct clocks {
	uint64_t asleep_ns; /* how long the machine has been suspended since it booted */
	uint64_t lead_ns; /* the run's clock less CLOCK_MONOTONIC */
};

static KHPROF_RECORDING struct clocks compare_clocks(const struct khprof_region *region)
{
	const struct khprof_clock clock = khprof_clock_of(&region->layout);
	uint64_t before, run, boottime;

	do {
		before = khprof_clock_ns(CLOCK_MONOTONIC);
		run = khprof_now(&clock);
		boottime = khprof_clock_ns(CLOCK_BOOTTIME);
	} while (khprof_clock_ns(CLOCK_MONOTONIC) - before > STEADY_NS);
	return (struct clocks){ boottime - before, run - before };
}

void khprof_pause_begin(const struct khprof_region *region)
{
	struct khprof_pause *pause = &khprof_control(region)->pause;
	const struct clocks now = compare_clocks(region);

	khprof_store(&pause->first_lead_ns, now.lead_ns);
	khprof_store(&pause->asleep_ns, now.asleep_ns);
	khprof_release(&pause->first_asleep_ns, now.asleep_ns + 1);
}

/* Any thread may do this for the whole run. Threads that race store nearly the same values. */
static KHPROF_RECORDING void look_for_suspend(const struct khprof_region *region)
{
	struct khprof_pause *pause = &khprof_control(region)->pause;
	const struct clocks now = compare_clocks(region);

	if (!khprof_acquire(&pause->first_asleep_ns) ||
	    (int64_t)(now.asleep_ns - khprof_acquire(&pause->asleep_ns)) < LEAST_SUSPEND_NS)
		return;
	khprof_store(&pause->paused_ns, now.lead_ns - khprof_load(&pause->first_lead_ns));
	khprof_release(&pause->asleep_ns, now.asleep_ns);
}

KHPROF_RECORDING uint64_t khprof_paused_ns(const struct khprof_region *region, uint64_t clock_ns)
{
	struct khprof_pause *pause = &khprof_control(region)->pause;

	if (!(region->layout.flags & KHPROF_RUN_CYCLES))
		return 0;
	if (region->module)
		return region->layout.running.count ?
			       khprof_load(&khprof_running_on(region, 0)->paused_ns) :
			       0;
	if (clock_ns - khprof_acquire(&pause->checked_ns) >= KHPROF_PAUSE_WINDOW_NS) {
		look_for_suspend(region);
		khprof_release(&pause->checked_ns, clock_ns);
	}
	return khprof_load(&pause->paused_ns);
}

uint64_t khprof_run_now(const struct khprof_region *region)
{
	const struct khprof_clock clock = khprof_clock_of(&region->layout);
	const uint64_t now = khprof_now(&clock);

	return now - khprof_paused_ns(region, now);
}

uint64_t khprof_suspended_ns(const struct khprof_region *region)
{
	const struct khprof_pause *pause = &khprof_control(region)->pause;
	const uint64_t first = khprof_acquire(&pause->first_asleep_ns);

	look_for_suspend(region);
	return first ? khprof_load(&pause->asleep_ns) - (first - 1) : KHPROF_UNKNOWN;
}
