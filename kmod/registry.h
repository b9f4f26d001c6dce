/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list of the runs that can be found. It has the live runs and the *retained* ones, which have
 * ended: each user's last few that failed, last few that did not, and any that a watcher holds.
 * An unlisted run is on it while it is live, but only the module itself finds it there.
 */
#ifndef KHPROF_REGISTRY_H
#define KHPROF_REGISTRY_H

#include <linux/uidgid.h>
#include <linux/xarray.h>

struct khprof_reader;
struct khprof_run;
struct khprof_user;

/**
 * struct khprof_watcher - a subscriber that holds each ended run that it may read, until released
 * @node: in the registry's list of watchers, whose mutex covers all members
 * @reader: the watcher's rights
 * @released: the retained runs that the watcher has released, by serial. Listing these, and
 *	not the runs that it holds, leaves nothing to allocate at a run's end.
 * @forgotten: how many runs were removed while the watcher held them; may be read without
 *	the mutex
 */
struct khprof_watcher {
	struct list_head node;
	const struct khprof_reader *reader;
	struct xarray released;
	u64 forgotten;
};

void khprof_registry_add(struct khprof_run *run);
void khprof_registry_remove(struct khprof_run *run);
void khprof_registry_retain(struct khprof_run *run);
bool khprof_registry_evict(const struct khprof_user *user, size_t bytes, size_t spared);
int khprof_registry_discard(struct khprof_run *run);
void khprof_registry_watch(struct khprof_watcher *watcher, const struct khprof_reader *reader);
int khprof_registry_release(struct khprof_watcher *watcher, struct khprof_run *run);
void khprof_registry_unwatch(struct khprof_watcher *watcher);
bool khprof_registry_is_watched(const struct khprof_run *run);
struct khprof_run *khprof_registry_next(const struct khprof_reader *reader, u64 after_serial);
struct khprof_run *khprof_registry_find(const struct khprof_reader *reader, u64 id);
void khprof_registry_await_ends(kuid_t uid);
struct khprof_run *khprof_registry_latest(const struct khprof_reader *reader);
void khprof_registry_uninit(void);

#endif /* KHPROF_REGISTRY_H */
