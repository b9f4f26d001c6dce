// SPDX-License-Identifier: GPL-2.0
#include <linux/kref.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "commands.h"
#include "futexes.h"
#include "khprof_uapi.h"
#include "profiles.h"
#include "quota.h"
#include "run.h"
#include "syscalls.h"
#include "targets.h"

size_t khprof_profiles_cost(const struct khprof_layout *layout)
{
	return (layout->flags & KHPROF_RUN_SYSCALLS ? khprof_syscalls_cost(layout) : 0) +
	       (layout->flags & KHPROF_RUN_FUTEXES ? khprof_futexes_cost() : 0) +
	       (layout->flags & KHPROF_RUN_COMMANDS ? khprof_commands_cost() : 0) +
	       (layout->flags & KHPROF_RUN_TARGETS ? khprof_targets_cost(layout) : 0);
}

/*
 * Allocates the profiles that the run's flags ask for, and moves their part of the run's charge to
 * them. The caller must put run->profiles after a failure too.
 */
int khprof_profiles_create(struct khprof_run *run)
{
	const u32 flags = run->layout.flags;
	struct khprof_profiles *profiles;

	if (!(flags & KHPROF_RUN_PROFILES))
		return 0;
	profiles = kzalloc(sizeof(*profiles), KHPROF_GFP);
	if (!profiles)
		return -ENOMEM;
	kref_init(&profiles->ref);
	profiles->user = run->user;
	profiles->charged = khprof_profiles_cost(&run->layout);
	run->charged -= profiles->charged;
	run->profiles = profiles;

	if (flags & KHPROF_RUN_SYSCALLS) {
		profiles->syscalls = khprof_syscalls_create(&run->layout);
		if (!profiles->syscalls)
			return -ENOMEM;
	}
	if (flags & KHPROF_RUN_FUTEXES) {
		profiles->futexes = khprof_futexes_create();
		if (!profiles->futexes)
			return -ENOMEM;
	}
	if (flags & KHPROF_RUN_COMMANDS) {
		profiles->commands = khprof_commands_create();
		if (!profiles->commands)
			return -ENOMEM;
	}
	if (flags & KHPROF_RUN_TARGETS) {
		profiles->targets = khprof_targets_create(&run->layout);
		if (!profiles->targets)
			return -ENOMEM;
	}
	return 0;
}

static void release(struct kref *ref)
{
	struct khprof_profiles *profiles = container_of(ref, struct khprof_profiles, ref);

	vfree(profiles->syscalls);
	vfree(profiles->futexes);
	khprof_commands_free(profiles->commands);
	vfree(profiles->targets);
	khprof_quota_uncharge(profiles->user, profiles->charged);
	kfree(profiles);
}

void khprof_profiles_put(struct khprof_profiles *profiles)
{
	if (profiles)
		kref_put(&profiles->ref, release);
}
