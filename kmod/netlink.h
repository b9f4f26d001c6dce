/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family: its dumps of runs and tasks, and the encoding of its messages. */
#ifndef KHPROF_NETLINK_H
#define KHPROF_NETLINK_H

#include "khprof_uapi.h"

struct khprof_reader;
struct khprof_run;
struct sk_buff;

int khprof_netlink_reader(struct khprof_reader *reader, struct sk_buff *request);
void *khprof_netlink_put_run(struct sk_buff *skb, u32 port, u32 sequence, int flags, u8 command,
			     const struct khprof_run *run, const struct khprof_report *report);
int khprof_netlink_put_missed(struct sk_buff *skb, u32 port, u64 forgotten, u64 refused,
			      const char *name);
int khprof_netlink_init(void);
void khprof_netlink_uninit(void);

#endif /* KHPROF_NETLINK_H */
