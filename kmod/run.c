// SPDX-License-Identifier: GPL-2.0
/* Frees a run once its last reference is gone, and checks its clock. */
#include <linux/kref.h>
#include <linux/ktime.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "khprof_uapi.h"
#include "path.h"
#include "process_table.h"
#include "profiles.h"
#include "quota.h"
#include "region.h"
#include "run.h"
#include "slots.h"

#define CLOCK_SLACK_NS (10 * NSEC_PER_MSEC)

struct workqueue_struct *khprof_workqueue;

static void release(struct kref *ref)
{
	struct khprof_run *run = container_of(ref, struct khprof_run, ref);

	khprof_region_put(run->region);
	khprof_region_put(run->frozen);
	khprof_slots_free(run);
	khprof_path_free(run);
	khprof_counts_free(run);
	vfree(run->names);
	khprof_process_table_free(run);
	khprof_profiles_put(run->profiles);
	put_pid(run->process);
	mem_cgroup_put(run->memcg);
	if (run->phase == KHPROF_NEW)
		khprof_quota_close_run(run->user);
	khprof_quota_uncharge(run->user, run->charged);
	kvfree(run);
}

void khprof_run_put(struct khprof_run *run)
{
	kref_put(&run->ref, release);
}

/*
 * Flags the run if its cycle counter has been reset, or has lost the kernel's trust. Call with the
 * mutex of a live run held.
 */
void khprof_run_check_clock(struct khprof_run *run)
{
	const u64 expected = ktime_get_ns() - run->monotonic_ns;
	const u64 now = khprof_now(run);

	if ((run->layout.flags & KHPROF_RUN_CYCLES) && !run->machine.stopped &&
	    (!khprof_cycles_khz() ||
	     now + CLOCK_SLACK_NS + expected / 64 < run->start_ns + expected))
		run->error_flags |= KHPROF_REPORT_BAD_CLOCK;
}

/* How long a run that has started has been under experiments by @now. Call with its mutex held. */
u64 khprof_run_experiment_time(const struct khprof_run *run, u64 now)
{
	const u64 since_ns = max(run->experiment_since_ns, run->start_ns);

	return run->experiment_ns + (run->experiment_since_ns ? max(now, since_ns) - since_ns : 0);
}

/* If the registered process has exited, waits until the run has ended or passed on. */
void khprof_run_await_end(struct khprof_run *run)
{
	flush_work(&run->end_work);
}
