// SPDX-License-Identifier: GPL-2.0
/* Parameters, and the order in which the module's parts come and go. */
#include <linux/module.h>

#include "module.h"

unsigned int khprof_max_runs = 128;
module_param_named(max_runs, khprof_max_runs, uint, 0644);
MODULE_PARM_DESC(max_runs, "Live runs per user (default 128)");

unsigned int khprof_max_memory_mb = 1024;
module_param_named(max_memory_mb, khprof_max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "MiB pinned per user, retained runs included (default 1024)");

unsigned int khprof_max_tasks = 4096;
module_param_named(max_tasks, khprof_max_tasks, uint, 0644);
MODULE_PARM_DESC(max_tasks, "Tasks alive at once in a run (default 4096)");

unsigned int khprof_retained_runs = 8;
module_param_named(retained_runs, khprof_retained_runs, uint, 0644);
MODULE_PARM_DESC(retained_runs, "Failed runs kept per user, and as many others (default 8)");

unsigned int khprof_max_wait_s = 60;
module_param_named(max_wait_s, khprof_max_wait_s, uint, 0644);
MODULE_PARM_DESC(max_wait_s, "Seconds that a watched run may wait for room (default 60)");

bool khprof_allow_io = true;
module_param_named(allow_io, khprof_allow_io, bool, 0644);
MODULE_PARM_DESC(allow_io, "Allow the system-call probes: level io and the profile (default Y)");

struct workqueue_struct *khprof_workqueue;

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
	 * No run is live, but some may have yet to end, and then to be cleaned
	 * up. Draining would not do: until then their timers can queue work.
	 */
	flush_workqueue(khprof_workqueue);
	flush_workqueue(khprof_workqueue);
	khprof_netlink_uninit();
	khprof_faults_uninit();
	destroy_workqueue(khprof_workqueue);
	khprof_probes_uninit();
	khprof_registry_uninit();
}

module_init(khprof_init);
module_exit(khprof_exit);
MODULE_DESCRIPTION("Scheduler, fault and I/O statistics per application stage");
MODULE_LICENSE("GPL");
