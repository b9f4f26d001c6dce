// SPDX-License-Identifier: GPL-2.0
/* A module that goes wrong on request, to show that the guest notices. */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool warn;
module_param(warn, bool, 0);

static bool hold;
module_param(hold, bool, 0);

static bool leak;
module_param(leak, bool, 0);

static int __init faulty_init(void)
{
	WARN(warn, "planted warning\n");

	/* Keeps the standard input of insmod open for good. */
	if (hold && !fget(0))
		return -EBADF;

	/* Many, because a stale pointer on a stack can hide one. */
	for (int i = 0; leak && i < 16; i++) {
		if (!kzalloc(1000, GFP_KERNEL))
			return -ENOMEM;
	}
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Planted faults for testing the test guest");
MODULE_LICENSE("GPL");
