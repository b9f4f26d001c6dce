/* SPDX-License-Identifier: GPL-2.0 */
/* Which runs are let in, which are kept once they have ended, and who is told. */
#ifndef KHPROF_REGISTRY_H
#define KHPROF_REGISTRY_H

#include <linux/uidgid.h>
#include <linux/xarray.h>

#include "khprof_uapi.h"

struct genl_info;
struct khprof_reader;
struct khprof_run;
struct khprof_user;
struct sk_buff;

/**
 * struct khprof_watcher - holds each ended run that it may read, until it releases it
 * @node: in the registry, whose mutex covers the rest
 * @reader: its rights
 * @released: the retained runs that it has had, by serial. Noting these, and not the
 *	ones that it holds, leaves nothing to allocate at a run's end.
 * @forgotten: runs that went while it held them; may be read without the mutex
 */
struct khprof_watcher {
	struct list_head node;
	const struct khprof_reader *reader;
	struct xarray released;
	u64 forgotten;
};

/* main.c */
extern unsigned int khprof_max_wait_s;

/* quota.c */
kuid_t khprof_current_payer(void);
int khprof_quota_admit(struct khprof_run *run, size_t bytes);
void khprof_quota_close_run(struct khprof_user *user);
void khprof_quota_run_started(struct khprof_user *user);
void khprof_quota_run_ended(struct khprof_user *user);
void khprof_quota_run_cleaned(struct khprof_user *user);
void khprof_quota_overdraw(struct khprof_user *user, size_t bytes);
void khprof_quota_uncharge(struct khprof_user *user, size_t bytes);

/* registry.c */
void khprof_registry_add(struct khprof_run *run);
void khprof_registry_retain(struct khprof_run *run);
void khprof_registry_await_ends(kuid_t uid);
bool khprof_registry_evict(const struct khprof_user *user, size_t bytes, size_t spared);
int khprof_registry_discard(struct khprof_run *run);
struct khprof_run *khprof_registry_next(const struct khprof_reader *reader, u64 after_serial);
struct khprof_run *khprof_registry_find(const struct khprof_reader *reader, u64 id);
struct khprof_run *khprof_registry_latest(const struct khprof_reader *reader);
void khprof_registry_watch(struct khprof_watcher *watcher, const struct khprof_reader *reader);
int khprof_registry_release(struct khprof_watcher *watcher, struct khprof_run *run);
void khprof_registry_unwatch(struct khprof_watcher *watcher);
bool khprof_registry_is_watched(const struct khprof_run *run);
void khprof_registry_uninit(void);

/* events.c */
int khprof_events_subscribe(struct sk_buff *request, struct genl_info *info);
int khprof_events_release(struct sk_buff *request, struct genl_info *info);
int khprof_events_get_missed(struct sk_buff *request, struct genl_info *info);
void khprof_events_send(struct khprof_run *run, enum khprof_genl_command command, u32 state);
void khprof_events_refuse(const struct khprof_run *run);
void khprof_events_tell_forgotten(void);
int khprof_events_init(void);
void khprof_events_uninit(void);

/* netlink.c */
int khprof_netlink_put_missed(struct sk_buff *skb, u32 port, u64 forgotten, u64 refused,
			      const char *name);

#endif /* KHPROF_REGISTRY_H */
