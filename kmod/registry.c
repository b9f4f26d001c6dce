// SPDX-License-Identifier: GPL-2.0
/* The runs that can be found: the live ones, and each user's last few that ended. */
#include "module.h"

static DEFINE_MUTEX(registry_mutex);
static LIST_HEAD(runs); /* in order of serial; holds a reference on each */
static u64 ticks;

/* Freeing a large run takes long, so it is not done under the mutex that all users share. */
static void forget(struct khprof_run *run, struct list_head *forgotten)
{
	list_move(&run->node, forgotten);
	run->retained = false;
}

static void put_all(struct list_head *list)
{
	struct khprof_run *run, *next;

	list_for_each_entry_safe(run, next, list, node) {
		list_del(&run->node);
		khprof_run_put(run);
	}
}

/* Forgets the owner's oldest retained run, if there are more than @keep. */
static bool trim(kuid_t owner, unsigned int keep, struct list_head *forgotten)
{
	struct khprof_run *run, *oldest = NULL;
	unsigned int count = 0;

	list_for_each_entry(run, &runs, node) {
		if (!run->retained || !uid_eq(run->owner, owner))
			continue;
		count++;
		if (!oldest || run->stamp < oldest->stamp)
			oldest = run;
	}
	if (count > keep)
		forget(oldest, forgotten);
	return count > keep;
}

void khprof_registry_add(struct khprof_run *run)
{
	kref_get(&run->ref);
	mutex_lock(&registry_mutex);
	run->serial = ++ticks;
	run->stamp = run->serial;
	list_add_tail(&run->node, &runs);
	mutex_unlock(&registry_mutex);
}

/* The caller has a reference of its own. */
void khprof_registry_retain(struct khprof_run *run)
{
	LIST_HEAD(forgotten);

	mutex_lock(&registry_mutex);
	run->retained = true;
	run->stamp = ++ticks;
	while (trim(run->owner, READ_ONCE(khprof_retained_runs), &forgotten))
		;
	mutex_unlock(&registry_mutex);
	put_all(&forgotten);
}

/*
 * Forgets the oldest of a user's retained runs that nobody has open, provided
 * that forgetting them all would free @bytes. Returns whether it did.
 */
bool khprof_registry_evict(const struct khprof_user *user, size_t bytes)
{
	struct khprof_run *run, *oldest = NULL;
	size_t freeable = 0;
	LIST_HEAD(forgotten);

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		/* With the only reference ours, the run's charges no longer change. */
		if (!run->retained || run->user != user || kref_read(&run->ref) != 1)
			continue;
		freeable += READ_ONCE(run->charged) + run->frozen->charged;
		if (!oldest || run->stamp < oldest->stamp)
			oldest = run;
	}
	if (freeable >= bytes)
		forget(oldest, &forgotten);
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

struct khprof_run *khprof_registry_latest(const struct khprof_reader *reader)
{
	const struct khprof_reader owner = { .uid = reader->uid };
	struct khprof_run *run, *latest = NULL;
	u64 serial = 0;

	/* A program that has just been waited for must count as ended. */
	while ((run = khprof_registry_next(&owner, serial))) {
		serial = run->serial;
		khprof_run_await_end(run);
		khprof_run_put(run);
	}
	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (uid_eq(run->owner, reader->uid) && (!latest || run->stamp > latest->stamp))
			latest = run;
	}
	if (latest)
		kref_get(&latest->ref);
	mutex_unlock(&registry_mutex);
	return latest;
}

/* Touches no other payer's run: a reference, however brief, would keep it from being evicted. */
static struct khprof_run *get_next_ending(kuid_t payer, u64 after_serial)
{
	struct khprof_run *run, *found = NULL;

	mutex_lock(&registry_mutex);
	list_for_each_entry(run, &runs, node) {
		if (run->serial > after_serial && !run->retained && uid_eq(run->payer, payer) &&
		    READ_ONCE(run->exited)) {
			found = run;
			kref_get(&found->ref);
			break;
		}
	}
	mutex_unlock(&registry_mutex);
	return found;
}

/* Waits until those of the payer's runs whose process has exited have ended. */
void khprof_registry_await_ends(kuid_t payer)
{
	struct khprof_run *run;
	u64 serial = 0;

	while ((run = get_next_ending(payer, serial))) {
		serial = run->serial;
		khprof_run_await_end(run);
		khprof_run_put(run);
	}
}

void khprof_registry_uninit(void)
{
	put_all(&runs);
}
