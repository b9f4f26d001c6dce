// SPDX-License-Identifier: GPL-2.0
/*
 * To *forget* a retained run is to take it off the list and drop the list's reference. A run past
 * the retained_runs limit is *surplus*, and is forgotten as soon as no watcher holds it.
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

/* Surplus runs cannot be reclaimed, so they get only 1/CGROUP_SHARE of a cgroup's limit. */
#define CGROUP_SHARE 4

static DEFINE_MUTEX(registry_mutex);
static LIST_HEAD(runs); /* in order of serial; holds a reference on each */
static LIST_HEAD(watchers);
static u64 last_stamp;

/* Whether @watcher holds @run, which must be retained. */
static bool holds(struct khprof_watcher *watcher, const struct khprof_run *run)
{
	return khprof_may_read(watcher->reader, run) && !xa_load(&watcher->released, run->serial);
}

/* Whether a retained run failed, or its process did not exit with 0. */
static bool has_failed(const struct khprof_run *run)
{
	return run->status == KHPROF_RUN_FAILED || (run->exited && run->wait_status);
}

/*
 * The bytes that forgetting a retained run would free: none while anyone else has a reference. With
 * only the registry's reference left, the run's charges no longer change.
 */
static size_t freeable_bytes(const struct khprof_run *run)
{
	return kref_read(&run->ref) == 1 ? READ_ONCE(run->charged) + run->frozen->charged : 0;
}

/*
 * Moves @run to @forgotten, for put_all() to free later. Freeing a large run takes long, so it is
 * not done under the mutex that all users share.
 */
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

/*
 * If more than @keep retained runs have @newest's owner and outcome, makes the oldest of them
 * surplus and returns true.
 */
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

/*
 * Forgets @user's surplus runs in @memcg, the failed ones last, until the surplus runs of all users
 * there fit within their share of its limit.
 */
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

/* Drops a run that has just ended, and is not to be retained. The caller has its own reference. */
void khprof_registry_remove(struct khprof_run *run)
{
	mutex_lock(&registry_mutex);
	list_del(&run->node);
	mutex_unlock(&registry_mutex);
	khprof_run_put(run);
}

/* Keeps a run that has just ended, and forgets older ones. The caller has its own reference. */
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
 * Forgets one of a user's retained runs that nobody has open, and returns true. It does so only if
 * forgetting all such runs would free @bytes, leaving aside @spared bytes of those that watchers
 * hold.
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

/* Adds a watcher, which at once holds the runs that are already retained. */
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

/* Ends @watcher's hold on @run, if it has one. The caller has its own reference on the run. */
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

/* A NULL @reader is the module itself, which finds every run. */
static bool may_find(const struct khprof_reader *reader, const struct khprof_run *run)
{
	return !reader || (!run->unlisted && khprof_may_read(reader, run));
}

/* The first run after @after_serial that @reader may find, and that has @id unless that is 0. */
static struct khprof_run *get_first(const struct khprof_reader *reader, u64 after_serial, u64 id)
{
	struct khprof_run *run, *found = NULL;

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (run->serial > after_serial && (!id || run->layout.id == id) &&
		    may_find(reader, run)) {
			found = run;
			kref_get(&found->ref);
			break;
		}
	}
	mutex_unlock(&registry_mutex);
	return found;
}

/* Returns a reference on the first run after @after_serial that @reader may find, or NULL. */
struct khprof_run *khprof_registry_next(const struct khprof_reader *reader, u64 after_serial)
{
	return get_first(reader, after_serial, 0);
}

/* Returns a reference on the readable run that has @id, or NULL. */
struct khprof_run *khprof_registry_find(const struct khprof_reader *reader, u64 id)
{
	return id ? get_first(reader, 0, id) : NULL;
}

/*
 * Returns a reference on @uid's next run whose process has exited but which has not ended. It
 * touches no other user's run: a reference, however brief, would keep that from being evicted.
 */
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

/* Returns a reference on the reader's own run that started or ended last, or NULL. */
struct khprof_run *khprof_registry_latest(const struct khprof_reader *reader)
{
	struct khprof_run *run, *latest = NULL;

	/* The run of a program that has just been waited for must be seen as ended. */
	khprof_registry_await_ends(reader->uid);
	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (uid_eq(run->owner, reader->uid) && may_find(reader, run) &&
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
