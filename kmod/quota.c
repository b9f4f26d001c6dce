// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uidgid.h>
#include <linux/user_namespace.h>
#include <linux/vmalloc.h>
#include <linux/wait.h>

#include "parameters.h"
#include "quota.h"

/* A user who has started no run for this long is not in a burst of short runs. */
#define BURST_LENGTH (5 * HZ)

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

/* Unlocks quota_mutex after a change to @user, and wakes applicants. It may free @user. */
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

/* The caller's effective uid; but whoever made a user namespace pays for all the uids in it. */
kuid_t khprof_current_payer(void)
{
	const struct user_namespace *ns = current_user_ns();
	kuid_t uid = current_euid();

	for (; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

/* Returns the account of @payer, valid until the applicant is removed; NULL without memory. */
struct khprof_user *khprof_quota_add_applicant(kuid_t payer)
{
	struct khprof_user *user;

	mutex_lock(&quota_mutex);
	user = find_or_add(payer);
	if (user)
		user->applicants++;
	mutex_unlock(&quota_mutex);
	return user;
}

void khprof_quota_remove_applicant(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->applicants--;
	unlock_changed(user);
}

/*
 * Counts one more run, of @bytes, if the quota has room. Otherwise returns -EMFILE, or -EDQUOT with
 * the missing bytes in *@shortage.
 */
int khprof_quota_take(struct khprof_user *user, size_t bytes, size_t *shortage)
{
	const size_t limit = khprof_memory_limit();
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

/*
 * For how many more jiffies the user's runs count as a burst of short ones, which will soon make
 * room. Many runs that are being allocated at once can be slow to start, so those get longer.
 */
long khprof_quota_burst_left(struct khprof_user *user)
{
	long left = 0;

	mutex_lock(&quota_mutex);
	if (user->runs)
		left = user->active_at + (user->unstarted_runs ? khprof_max_wait() : BURST_LENGTH) -
		       jiffies;
	mutex_unlock(&quota_mutex);
	return left;
}

/* Stops counting a run that never started. */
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
	/* The burst may now end sooner than a waiting applicant has reckoned. */
	unlock_changed(user);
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

/* Charges @bytes for a live run that grows, and allocates them zeroed. NULL past the limit. */
void *khprof_quota_alloc(struct khprof_user *user, size_t bytes)
{
	void *memory;
	bool fits;

	mutex_lock(&quota_mutex);
	fits = user->bytes + bytes <= khprof_memory_limit();
	if (fits)
		user->bytes += bytes;
	mutex_unlock(&quota_mutex);
	if (!fits)
		return NULL;
	memory = __vmalloc(bytes, KHPROF_GFP | __GFP_ZERO);
	if (!memory)
		khprof_quota_uncharge(user, bytes);
	return memory;
}

/* Charges @bytes for a late page, unless that takes the user past twice the limit. */
bool khprof_quota_stretch(struct khprof_user *user, size_t bytes)
{
	bool fits;

	mutex_lock(&quota_mutex);
	fits = (user->bytes + bytes) / 2 <= khprof_memory_limit();
	if (fits)
		user->bytes += bytes;
	mutex_unlock(&quota_mutex);
	return fits;
}

/*
 * Charges @bytes even past the limit. This is for a run's frozen copy, which must not be lost, and
 * which soon replaces the larger live region; and for the sums of its dropped processes.
 */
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
