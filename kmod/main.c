// SPDX-License-Identifier: GPL-2.0
/* Parameters, and the order in which the module's parts come and go. */
#include <linux/module.h>
#include <linux/workqueue.h>

#include "device.h"
#include "faults.h"
#include "lookup.h"
#include "netlink.h"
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
