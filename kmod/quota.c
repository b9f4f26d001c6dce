// SPDX-License-Identifier: GPL-2.0
/* What each user holds, against max_runs and max_memory_mb, and finding room for a new run. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/wait.h>

#include "module.h"

/* Once a user's newest run is this old, theirs are not short ones that will soon make room. */
#define BURST_LENGTH (5 * HZ)

/**
 * struct khprof_user - a payer's account
 * @node: in the list of users, whose mutex covers all but @queue
 * @uid: the payer
 * @applicants: tasks in khprof_quota_admit()
 * @runs: admitted, and not ended
 * @unstarted_runs: of those
 * @active_at: the last admission or start, in jiffies
 * @bytes: charged
 * @ended_runs: ever
 * @cleaned_runs: of those
 * @changes: counts whatever an applicant may be waiting for
 * @changed: woken at each of those
 * @queue: held by the applicant whose turn it is; only a handle's mutex comes before it
 *
 * It exists for as long as it has an applicant, a run, a byte or a clean-up to
 * come, which is what keeps pointers to it valid.
 */
struct khprof_user {
	struct list_head node;
	kuid_t uid;
	unsigned int applicants;
	unsigned int runs;
	unsigned int unstarted_runs;
	unsigned long active_at;
	size_t bytes;
	u64 ended_runs;
	u64 cleaned_runs;
	u64 changes;
	wait_queue_head_t changed;
	struct mutex queue;
};

static DEFINE_MUTEX(quota_mutex);
static LIST_HEAD(users);

static struct khprof_user *find_or_add(kuid_t uid)
{
	struct khprof_user *user;

	list_for_each_entry(user, &users, node) {
		if (uid_eq(user->uid, uid))
			return user;
	}
	user = kzalloc(sizeof(*user), GFP_KERNEL);
	if (user) {
		user->uid = uid;
		init_waitqueue_head(&user->changed);
		mutex_init(&user->queue);
		list_add(&user->node, &users);
	}
	return user;
}

/* Ends a change to @user, which may be gone afterwards. */
static void unlock_changed(struct khprof_user *user)
{
	WRITE_ONCE(user->changes, user->changes + 1);
	wake_up_all(&user->changed);
	if (!user->applicants && !user->runs && !user->bytes &&
	    user->cleaned_runs == user->ended_runs) {
		list_del(&user->node);
		kfree(user);
	}
	mutex_unlock(&quota_mutex);
}

/* Whoever made a user namespace answers for all the uids in it. */
kuid_t khprof_current_payer(void)
{
	const struct user_namespace *ns = current_user_ns();
	kuid_t uid = current_euid();

	for (; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

static size_t memory_limit(void)
{
	return (size_t)READ_ONCE(khprof_max_memory_mb) << 20;
}

/* With EDQUOT, *@shortage is by how much the quota falls short. */
static int take(struct khprof_user *user, size_t bytes, size_t *shortage)
{
	const size_t limit = memory_limit();
	int err = 0;

	mutex_lock(&quota_mutex);
	if (user->runs >= READ_ONCE(khprof_max_runs)) {
		err = -EMFILE;
	} else if (user->bytes + bytes > limit) {
		*shortage = user->bytes + bytes - limit;
		err = -EDQUOT;
	} else {
		user->runs++;
		user->unstarted_runs++;
		user->active_at = jiffies;
		user->bytes += bytes;
	}
	mutex_unlock(&quota_mutex);
	return err;
}

/* Retained runs give way, but for @spared bytes of those that watchers hold. */
static int take_evicting(struct khprof_user *user, size_t bytes, size_t spared)
{
	size_t shortage;
	int err;

	do {
		err = take(user, bytes, &shortage);
	} while (err == -EDQUOT && khprof_registry_evict(user, shortage, spared));
	return err;
}

/*
 * Waits until the runs that have ended, retained or not, have given back what
 * they will. It does not wait for more than that many, so later ones cannot starve it.
 */
static int await_cleanups(struct khprof_user *user)
{
	const u64 ended = READ_ONCE(user->ended_runs);

	return wait_event_killable(user->changed, READ_ONCE(user->cleaned_runs) >= ended);
}

/* The run of a program that has just been waited for must not hold its place, or its memory. */
static int take_after_ends(struct khprof_user *user, size_t bytes)
{
	size_t shortage;
	int err = take(user, bytes, &shortage);

	if (err) {
		khprof_registry_await_ends(user->uid);
		err = take(user, bytes, &shortage);
	}
	if (err != -EDQUOT)
		return err;
	/* Half is spared, so that a burst costs no held run and a stuck watcher delays little. */
	return await_cleanups(user) ?: take_evicting(user, bytes, memory_limit() / 2);
}

static unsigned long max_wait(void)
{
	return (unsigned long)READ_ONCE(khprof_max_wait_s) * HZ;
}

/*
 * For how many more jiffies the user's runs can be taken for a burst of short ones.
 * Many runs that are being allocated at once can be slow to start, so they get longer.
 */
static long burst_left(struct khprof_user *user)
{
	long left = 0;

	mutex_lock(&quota_mutex);
	if (user->runs)
		left = user->active_at + (user->unstarted_runs ? max_wait() : BURST_LENGTH) -
		       jiffies;
	mutex_unlock(&quota_mutex);
	return left;
}

/* A run that is refused is lost to its watchers, so only one that has any waits for room. */
static int find_room(struct khprof_run *run, size_t bytes, unsigned long deadline)
{
	struct khprof_user *user = run->user;

	for (;;) {
		const u64 seen = READ_ONCE(user->changes);
		const int err = take_after_ends(user, bytes);
		long patience;

		if (!err || err == -ERESTARTSYS)
			return err;
		patience = min_t(long, burst_left(user), deadline - jiffies);
		if (patience <= 0 || bytes > memory_limit() || !khprof_registry_is_watched(run))
			return take_evicting(user, bytes, 0);
		if (wait_event_interruptible_timeout(
			    user->changed, READ_ONCE(user->changes) != seen, patience) < 0)
			return -ERESTARTSYS;
	}
}

/*
 * Counts @run, whose owner and payer are set, and charges it @bytes. Either
 * khprof_quota_close_run() or khprof_quota_run_started() must follow. A signal, or the
 * freezer, ends the wait with ERESTARTSYS.
 */
int khprof_quota_admit(struct khprof_run *run, size_t bytes)
{
	const unsigned long deadline = jiffies + max_wait();
	struct khprof_user *user;
	int err;

	mutex_lock(&quota_mutex);
	user = find_or_add(run->payer);
	if (user)
		user->applicants++;
	mutex_unlock(&quota_mutex);
	if (!user)
		return -ENOMEM;

	run->user = user;
	run->charged = bytes;
	err = mutex_lock_interruptible(&user->queue) ? -ERESTARTSYS : 0;
	if (!err) {
		err = find_room(run, bytes, deadline);
		mutex_unlock(&user->queue);
	}
	mutex_lock(&quota_mutex);
	user->applicants--;
	unlock_changed(user);
	return err;
}

/* For a run that never started. */
void khprof_quota_close_run(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->runs--;
	user->unstarted_runs--;
	unlock_changed(user);
}

void khprof_quota_run_started(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->unstarted_runs--;
	user->active_at = jiffies;
	mutex_unlock(&quota_mutex);
}

/* khprof_quota_run_cleaned() must follow. */
void khprof_quota_run_ended(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->runs--;
	WRITE_ONCE(user->ended_runs, user->ended_runs + 1);
	unlock_changed(user);
}

void khprof_quota_run_cleaned(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	WRITE_ONCE(user->cleaned_runs, user->cleaned_runs + 1);
	unlock_changed(user);
}

/* Even past the limit: for a run's frozen copy, which must not be lost and soon replaces more. */
void khprof_quota_overdraw(struct khprof_user *user, size_t bytes)
{
	mutex_lock(&quota_mutex);
	user->bytes += bytes;
	mutex_unlock(&quota_mutex);
}

void khprof_quota_uncharge(struct khprof_user *user, size_t bytes)
{
	mutex_lock(&quota_mutex);
	user->bytes -= bytes;
	unlock_changed(user);
}
