// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and unloads the module. Start reading with uapi/khprof_uapi.h, which is the interface, then
 * run.h, which has a run's state and the order of all locks, then task.h and account.c.
 *
 * The files, by job. A file calls only into its own line and those below it. The one circle of
 * calls is among registry.c, events.c and netlink.c.
 *
 *   entry points     device, suspend
 *   a run's life     lifecycle, admission, experiments
 *   probes           probes, exits, trial_probes
 *   finding runs     registry, events, netlink
 *   reports          report
 *   tasks            transitions, tasks, members, states, process, processes, targets
 *   experiments      pauses, paces, trial
 *   freeing a run    run
 *   charging         account, sockets, wakers, moments
 *   waits            pasts, waits, sleeps, descriptors
 *   a run's tables   region, profiles, syscalls, futexes, path, counts, names, memory, machine,
 *                    process_table, commands, slots
 *   foundations      calls, faults, lookup, ids, reader, quota, parameters
 */
#include <linux/module.h>
#include <linux/workqueue.h>

#include "device.h"
#include "faults.h"
#include "lookup.h"
#include "netlink.h"
#include "pauses.h"
#include "probes.h"
#include "registry.h"
#include "run.h"

static int __init khprof_init(void)
{
	int err;

	khprof_lookup_init();
	err = khprof_probes_init();
	if (err)
		return err;
	khprof_workqueue = alloc_workqueue("khprof", WQ_UNBOUND, 0);
	if (!khprof_workqueue)
		return -ENOMEM;
	err = khprof_faults_init();
	if (err)
		goto err_workqueue;
	err = khprof_netlink_init();
	if (err)
		goto err_faults;
	err = khprof_device_init();
	if (err)
		goto err_netlink;
	return 0;

err_netlink:
	khprof_netlink_uninit();
err_faults:
	khprof_faults_uninit();
err_workqueue:
	destroy_workqueue(khprof_workqueue);
	return err;
}

static void __exit khprof_exit(void)
{
	khprof_device_uninit();
	/*
	 * No run is live, but some may have yet to end. The first flush ends them, and the second
	 * cleans them up. Draining would not do: until the clean-up, their timers can queue work.
	 */
	flush_workqueue(khprof_workqueue);
	flush_workqueue(khprof_workqueue);
	khprof_netlink_uninit();
	khprof_probes_uninit();
	khprof_faults_uninit();
	destroy_workqueue(khprof_workqueue);
	khprof_pauses_uninit();
	khprof_registry_uninit();
}

module_init(khprof_init);
module_exit(khprof_exit);
MODULE_DESCRIPTION("Scheduler, fault and I/O statistics per application stage");
MODULE_LICENSE("GPL");
