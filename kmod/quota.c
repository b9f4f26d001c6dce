// SPDX-License-Identifier: GPL-2.0
/* What each user holds, against max_runs and max_memory_mb. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "module.h"

/* Exists for as long as it has a run or a byte, which is what keeps pointers to it valid. */
struct khprof_user {
	struct list_head node;
	kuid_t uid;
	unsigned int runs;
	size_t bytes;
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
		list_add(&user->node, &users);
	}
	return user;
}

static void forget_if_idle(struct khprof_user *user)
{
	if (!user->runs && !user->bytes) {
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

struct khprof_user *khprof_quota_open_run(void)
{
	struct khprof_user *user;

	mutex_lock(&quota_mutex);
	user = find_or_add(khprof_current_payer());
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

void khprof_quota_close_run(struct khprof_user *user)
{
	mutex_lock(&quota_mutex);
	user->runs--;
	forget_if_idle(user);
	mutex_unlock(&quota_mutex);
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
