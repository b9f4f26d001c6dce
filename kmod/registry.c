// SPDX-License-Identifier: GPL-2.0
/*
 * The runs that can be found: the live ones, each user's last few that failed and
 * last few that did not, and those that a watcher has yet to read.
 */
#include <linux/kref.h>
#include <linux/memcontrol.h>
#include <linux/mutex.h>
#include <linux/uidgid.h>

#include "events.h"
#include "khprof_uapi.h"
#include "parameters.h"
#include "quota.h"
#include "reader.h"
#include "region.h"
#include "registry.h"
#include "run.h"

/* Surplus runs cannot be reclaimed, so they get only this part of a cgroup's limit. */
#define CGROUP_SHARE 4

static DEFINE_MUTEX(registry_mutex);
static LIST_HEAD(runs); /* in order of serial; holds a reference on each */
static LIST_HEAD(watchers);
static u64 last_stamp;

/* This and the next two are for retained runs. */
static bool holds(struct khprof_watcher *watcher, const struct khprof_run *run)
{
	return khprof_may_read(watcher->reader, run) && !xa_load(&watcher->released, run->serial);
}

static bool has_failed(const struct khprof_run *run)
{
	return run->status == KHPROF_RUN_FAILED || (run->exited && run->wait_status);
}

/* What forgetting it would free. With the only reference ours, its charges no longer change. */
static size_t freeable_bytes(const struct khprof_run *run)
{
	return kref_read(&run->ref) == 1 ? READ_ONCE(run->charged) + run->frozen->charged : 0;
}

/* Freeing a large run takes long, so it is not done under the mutex that all users share. */
static void forget(struct khprof_run *run, struct list_head *forgotten)
{
	struct khprof_watcher *watcher;

	list_for_each_entry(watcher, &watchers, node) {
		if (holds(watcher, run))
			WRITE_ONCE(watcher->forgotten, watcher->forgotten + 1);
		xa_erase(&watcher->released, run->serial);
	}
	list_move(&run->node, forgotten);
	run->retained = false;
}

static void put_all(struct list_head *list)
{
	struct khprof_run *run, *next;
	bool was_held = false;

	list_for_each_entry_safe(run, next, list, node) {
		was_held |= run->holders != 0;
		list_del(&run->node);
		khprof_run_put(run);
		cond_resched();
	}
	if (was_held)
		khprof_events_tell_forgotten();
}

static void forget_if_unwanted(struct khprof_run *run, struct list_head *forgotten)
{
	if (run->surplus && !run->holders)
		forget(run, forgotten);
}

/* Of @newest's owner and outcome, makes the oldest run surplus, if there are more than @keep. */
static bool trim(const struct khprof_run *newest, unsigned int keep, struct list_head *forgotten)
{
	struct khprof_run *run, *oldest = NULL;
	unsigned int count = 0;

	list_for_each_entry(run, &runs, node) {
		if (!run->retained || run->surplus || !uid_eq(run->owner, newest->owner) ||
		    has_failed(run) != has_failed(newest))
			continue;
		count++;
		if (!oldest || run->stamp < oldest->stamp)
			oldest = run;
	}
	if (count <= keep)
		return false;
	oldest->surplus = true;
	forget_if_unwanted(oldest, forgotten);
	return true;
}

/* Runs that no watcher waits for go first, then those that did not fail, then the oldest. */
static bool is_evicted_before(const struct khprof_run *run, const struct khprof_run *other)
{
	if (!other)
		return true;
	if (!run->holders != !other->holders)
		return !run->holders;
	if (has_failed(run) != has_failed(other))
		return has_failed(other);
	return run->stamp < other->stamp;
}

#ifdef CONFIG_MEMCG
static size_t surplus_bytes_in(struct mem_cgroup *memcg, const struct khprof_run *run)
{
	return run->surplus && run->memcg && mem_cgroup_is_descendant(run->memcg, memcg) ?
		       freeable_bytes(run) :
		       0;
}

/* Forgets @user's surplus runs in @memcg, failed ones last, while all users' exceed their share. */
static void trim_cgroup(struct mem_cgroup *memcg, const struct khprof_user *user,
			struct list_head *forgotten)
{
	const unsigned long limit = min(READ_ONCE(memcg->memory.max),
					READ_ONCE(memcg->memory.high));
	struct khprof_run *run, *next;
	long excess;
	int failed;

	if (limit == PAGE_COUNTER_MAX)
		return;
	excess = -(long)(limit / CGROUP_SHARE << PAGE_SHIFT);
	list_for_each_entry(run, &runs, node)
		excess += surplus_bytes_in(memcg, run);
	for (failed = 0; failed <= 1 && excess > 0; failed++) {
		list_for_each_entry_safe(run, next, &runs, node) {
			const size_t bytes = surplus_bytes_in(memcg, run);

			if (excess > 0 && bytes && run->user == user && has_failed(run) == failed) {
				excess -= bytes;
				forget(run, forgotten);
			}
		}
	}
}
#else
static void trim_cgroup(struct mem_cgroup *memcg, const struct khprof_user *user,
			struct list_head *forgotten)
{
}
#endif

void khprof_registry_add(struct khprof_run *run)
{
	kref_get(&run->ref);
	mutex_lock(&registry_mutex);
	run->serial = ++last_stamp;
	run->stamp = run->serial;
	list_add_tail(&run->node, &runs);
	mutex_unlock(&registry_mutex);
	khprof_quota_run_started(run->user);
}

/* The caller has a reference of its own. */
void khprof_registry_retain(struct khprof_run *run)
{
	struct khprof_watcher *watcher;
	struct mem_cgroup *memcg;
	LIST_HEAD(forgotten);

	mutex_lock(&registry_mutex);
	run->retained = true;
	run->stamp = ++last_stamp;
	list_for_each_entry(watcher, &watchers, node)
		run->holders += holds(watcher, run);
	while (trim(run, READ_ONCE(khprof_retained_runs), &forgotten))
		;
	for (memcg = run->memcg; memcg; memcg = parent_mem_cgroup(memcg))
		trim_cgroup(memcg, run->user, &forgotten);
	mutex_unlock(&registry_mutex);
	put_all(&forgotten);
}

/*
 * Forgets one of a user's retained runs that nobody has open, provided that
 * forgetting them all, but for @spared bytes of those that watchers hold, would
 * free @bytes. Returns whether it did.
 */
bool khprof_registry_evict(const struct khprof_user *user, size_t bytes, size_t spared)
{
	struct khprof_run *run, *first = NULL;
	size_t freeable = 0, held = 0;
	LIST_HEAD(forgotten);

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		const size_t size = run->retained && run->user == user ? freeable_bytes(run) : 0;

		freeable += size;
		held += run->holders ? size : 0;
		if (size && is_evicted_before(run, first))
			first = run;
	}
	freeable -= min(held, spared);
	if (freeable >= bytes)
		forget(first, &forgotten);
	mutex_unlock(&registry_mutex);
	put_all(&forgotten);
	return freeable >= bytes;
}

int khprof_registry_discard(struct khprof_run *run)
{
	LIST_HEAD(forgotten);
	int err = 0;

	/* The run's mutex makes ending and being retained one step. */
	mutex_lock(&run->mutex);
	mutex_lock(&registry_mutex);
	if (run->retained)
		forget(run, &forgotten);
	else
		err = run->phase == KHPROF_ENDED ? -ENOENT : -EBUSY;
	mutex_unlock(&registry_mutex);
	mutex_unlock(&run->mutex);
	put_all(&forgotten);
	return err;
}

/* It holds the runs that are retained already, too. */
void khprof_registry_watch(struct khprof_watcher *watcher, const struct khprof_reader *reader)
{
	struct khprof_run *run;

	watcher->reader = reader;
	xa_init_flags(&watcher->released, XA_FLAGS_ACCOUNT);
	mutex_lock(&registry_mutex);
	list_add(&watcher->node, &watchers);
	list_for_each_entry(run, &runs, node)
		run->holders += run->retained && holds(watcher, run);
	mutex_unlock(&registry_mutex);
}

/* The caller has a reference of its own. A run that is not held is left as it is. */
int khprof_registry_release(struct khprof_watcher *watcher, struct khprof_run *run)
{
	LIST_HEAD(forgotten);
	int err = 0;

	mutex_lock(&registry_mutex);
	if (run->retained && holds(watcher, run)) {
		err = xa_insert(&watcher->released, run->serial, run, KHPROF_GFP);
		run->holders -= !err;
		forget_if_unwanted(run, &forgotten);
	}
	mutex_unlock(&registry_mutex);
	put_all(&forgotten);
	return err;
}

void khprof_registry_unwatch(struct khprof_watcher *watcher)
{
	struct khprof_run *run, *next;
	LIST_HEAD(forgotten);

	mutex_lock(&registry_mutex);
	list_del(&watcher->node);
	list_for_each_entry_safe(run, next, &runs, node) {
		run->holders -= run->retained && holds(watcher, run);
		forget_if_unwanted(run, &forgotten);
	}
	mutex_unlock(&registry_mutex);
	xa_destroy(&watcher->released);
	put_all(&forgotten);
}

/* Whether a watcher would hold @run at its end. */
bool khprof_registry_is_watched(const struct khprof_run *run)
{
	const struct khprof_watcher *watcher;
	bool watched = false;

	mutex_lock(&registry_mutex);
	list_for_each_entry(watcher, &watchers, node)
		watched |= khprof_may_read(watcher->reader, run);
	mutex_unlock(&registry_mutex);
	return watched;
}

/* The first run after @after_serial that @reader may read, and that has @id unless that is 0. */
static struct khprof_run *get_first(const struct khprof_reader *reader, u64 after_serial, u64 id)
{
	struct khprof_run *run, *found = NULL;

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (run->serial > after_serial && (!id || run->layout.id == id) &&
		    khprof_may_read(reader, run)) {
			found = run;
			kref_get(&found->ref);
			break;
		}
	}
	mutex_unlock(&registry_mutex);
	return found;
}

/* This and the next two return a reference, or NULL. */
struct khprof_run *khprof_registry_next(const struct khprof_reader *reader, u64 after_serial)
{
	return get_first(reader, after_serial, 0);
}

struct khprof_run *khprof_registry_find(const struct khprof_reader *reader, u64 id)
{
	return id ? get_first(reader, 0, id) : NULL;
}

/* Touches no other user's run: a reference, however brief, would keep it from being evicted. */
static struct khprof_run *get_next_ending(kuid_t uid, u64 after_serial)
{
	struct khprof_run *run, *found = NULL;

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (run->serial > after_serial && !run->retained && READ_ONCE(run->exited) &&
		    (uid_eq(run->payer, uid) || uid_eq(run->owner, uid))) {
			found = run;
			kref_get(&found->ref);
			break;
		}
	}
	mutex_unlock(&registry_mutex);
	return found;
}

/* Waits for the end of each run that @uid owns or pays for, and whose process has exited. */
void khprof_registry_await_ends(kuid_t uid)
{
	struct khprof_run *run;
	u64 serial = 0;

	while ((run = get_next_ending(uid, serial))) {
		serial = run->serial;
		khprof_run_await_end(run);
		khprof_run_put(run);
	}
}

struct khprof_run *khprof_registry_latest(const struct khprof_reader *reader)
{
	struct khprof_run *run, *latest = NULL;

	/* A program that has just been waited for must count as ended. */
	khprof_registry_await_ends(reader->uid);
	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (uid_eq(run->owner, reader->uid) && khprof_may_read(reader, run) &&
		    (!latest || run->stamp > latest->stamp))
			latest = run;
	}
	if (latest)
		kref_get(&latest->ref);
	mutex_unlock(&registry_mutex);
	return latest;
}

void khprof_registry_uninit(void)
{
	put_all(&runs);
}
