// SPDX-License-Identifier: GPL-2.0
/* What each user holds, against max_runs and max_memory_mb. */
#include <linux/slab.h>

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

struct khprof_user *khprof_quota_open_run(kuid_t uid)
{
	struct khprof_user *user;

	mutex_lock(&quota_mutex);
	user = find_or_add(uid);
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

/* @force is for a run's frozen copy, which must not be lost and soon replaces more. */
bool khprof_quota_charge(struct khprof_user *user, size_t bytes, bool force)
{
	bool allowed;

	mutex_lock(&quota_mutex);
	allowed = force || user->bytes + bytes <= (size_t)READ_ONCE(khprof_max_memory_mb) << 20;
	if (allowed)
		user->bytes += bytes;
	mutex_unlock(&quota_mutex);
	return allowed;
}

void khprof_quota_uncharge(struct khprof_user *user, size_t bytes)
{
	mutex_lock(&quota_mutex);
	user->bytes -= bytes;
	forget_if_idle(user);
	mutex_unlock(&quota_mutex);
}
