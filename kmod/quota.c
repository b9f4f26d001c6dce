// SPDX-License-Identifier: GPL-2.0
/* What each user holds, against max_runs and max_memory_mb. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/wait.h>

#include "module.h"

/*
 * Exists for as long as it has a run, a byte or a clean-up to come, which is
 * what keeps pointers to it valid.
 */
struct khprof_user {
	struct list_head node;
	kuid_t uid;
	unsigned int runs;
	size_t bytes;
	u64 ended_runs;
	u64 cleaned_runs;
	wait_queue_head_t cleaned;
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
		init_waitqueue_head(&user->cleaned);
		list_add(&user->node, &users);
	}
	return user;
}

static void forget_if_idle(struct khprof_user *user)
{
	if (!user->runs && !user->bytes && user->cleaned_runs == user->ended_runs) {
		list_del(&user->node);
		kfree(user);
	}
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

struct khprof_user *khprof_quota_open_run(kuid_t payer)
{
	struct khprof_user *user;

	mutex_lock(&quota_mutex);
	user = find_or_add(payer);
	if (!user) {
		user = ERR_PTR(-ENOMEM);
	} else if (user->runs >= READ_ONCE(khprof_max_runs)) {
		forget_if_idle(user);
		user = ERR_PTR(-EMFILE);
	} else {
		user->runs++;
	}
	mutex_unlock(&quota_mutex);
	return user;
}

/* For a run that never started. */
void khprof_quota_close_run(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->runs--;
	forget_if_idle(user);
	mutex_unlock(&quota_mutex);
}

/* For one that did. khprof_quota_run_cleaned() must follow. */
void khprof_quota_run_ended(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->runs--;
	WRITE_ONCE(user->ended_runs, user->ended_runs + 1);
	mutex_unlock(&quota_mutex);
}

void khprof_quota_run_cleaned(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	WRITE_ONCE(user->cleaned_runs, user->cleaned_runs + 1);
	wake_up_all(&user->cleaned);
	forget_if_idle(user);
	mutex_unlock(&quota_mutex);
}

/*
 * Waits until the runs that have ended, retained or not, have given back what
 * they will. It does not wait for more than that many, so later ones cannot starve it.
 */
int khprof_quota_await_cleanups(struct khprof_user *user)
{
	const u64 ended = READ_ONCE(user->ended_runs);

	return wait_event_killable(user->cleaned, READ_ONCE(user->cleaned_runs) >= ended);
}

/*
 * Returns 0, or by how much the quota falls short. @force is for a run's frozen
 * copy, which must not be lost and soon replaces more.
 */
size_t khprof_quota_charge(struct khprof_user *user, size_t bytes, bool force)
{
	const size_t limit = (size_t)READ_ONCE(khprof_max_memory_mb) << 20;
	size_t shortage = 0;

	mutex_lock(&quota_mutex);
	if (force || user->bytes + bytes <= limit)
		user->bytes += bytes;
	else
		shortage = user->bytes + bytes - limit;
	mutex_unlock(&quota_mutex);
	return shortage;
}

void khprof_quota_uncharge(struct khprof_user *user, size_t bytes)
{
	mutex_lock(&quota_mutex);
	user->bytes -= bytes;
	forget_if_idle(user);
	mutex_unlock(&quota_mutex);
}
