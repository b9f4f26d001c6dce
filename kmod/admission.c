// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>
#include <linux/wait.h>

#include "admission.h"
#include "parameters.h"
#include "quota.h"
#include "registry.h"
#include "run.h"

/*
 * Takes room for a run by evicting retained ones. Of those that watchers hold, @spared bytes stay.
 */
static int take_evicting(struct khprof_user *user, size_t bytes, size_t spared)
{
	size_t shortage;
	int err;

	do {
		err = khprof_quota_take(user, bytes, &shortage);
	} while (err == -EDQUOT && khprof_registry_evict(user, shortage, spared));
	return err;
}

/*
 * Waits for as many clean-ups, which give back memory, as runs have ended so far. Runs that end
 * later do not raise that number, so they cannot starve the caller.
 */
static int await_cleanups(struct khprof_user *user)
{
	const u64 ended = READ_ONCE(user->ended_runs);

	return wait_event_killable(user->changed, READ_ONCE(user->cleaned_runs) >= ended);
}

/*
 * Takes room for a run. If there is none, first lets ending runs end: the run of a program that has
 * just been waited for must not count against max_runs, or hold its memory.
 */
static int take_after_ends(struct khprof_user *user, size_t bytes)
{
	size_t shortage;
	int err = khprof_quota_take(user, bytes, &shortage);

	if (err) {
		khprof_registry_await_ends(user->uid);
		err = khprof_quota_take(user, bytes, &shortage);
	}
	if (err != -EDQUOT)
		return err;
	/*
	 * Held runs may keep half of the quota. So a burst of runs evicts none of them, and a stuck
	 * watcher delays new runs little.
	 */
	return await_cleanups(user) ?: take_evicting(user, bytes, khprof_memory_limit() / 2);
}

/* A refused run is lost to its watchers, so a run that has any waits for room. Others do not. */
static int find_room(struct khprof_run *run, size_t bytes, unsigned long deadline)
{
	struct khprof_user *user = run->user;

	for (;;) {
		const u64 seen = READ_ONCE(user->changes);
		const int err = take_after_ends(user, bytes);
		long patience;

		if (!err || err == -ERESTARTSYS)
			return err;
		patience = min_t(long, khprof_quota_burst_left(user), deadline - jiffies);
		if (patience <= 0 || bytes > khprof_memory_limit() ||
		    !khprof_registry_is_watched(run))
			return take_evicting(user, bytes, 0);
		if (wait_event_interruptible_timeout(
			    user->changed, READ_ONCE(user->changes) != seen, patience) < 0)
			return -ERESTARTSYS;
	}
}

/*
 * Counts @run, whose owner and payer are set, and charges @bytes to its payer. After a success,
 * either khprof_quota_close_run() or khprof_quota_run_started() must follow. A signal, or the
 * freezer, ends the wait for room with -ERESTARTSYS.
 */
int khprof_admit(struct khprof_run *run, size_t bytes)
{
	const unsigned long deadline = jiffies + khprof_max_wait();
	struct khprof_user *user = khprof_quota_add_applicant(run->payer);
	int err;

	if (!user)
		return -ENOMEM;

	run->user = user;
	run->charged = bytes;
	err = mutex_lock_interruptible(&user->queue) ? -ERESTARTSYS : 0;
	if (!err) {
		err = find_room(run, bytes, deadline);
		mutex_unlock(&user->queue);
	}
	khprof_quota_remove_applicant(user);
	return err;
}
