/* SPDX-License-Identifier: GPL-2.0 */
/* Tells netlink subscribers when a run starts, changes state or ends, and what they missed. */
#ifndef KHPROF_EVENTS_H
#define KHPROF_EVENTS_H

#include "khprof_uapi.h"

struct genl_info;
struct khprof_run;
struct sk_buff;

int khprof_events_subscribe(struct sk_buff *request, struct genl_info *info);
void khprof_events_send(struct khprof_run *run, enum khprof_genl_command command, u32 state);
void khprof_events_tell_forgotten(void);
void khprof_events_refuse(const struct khprof_run *run);
int khprof_events_get_missed(struct sk_buff *request, struct genl_info *info);
int khprof_events_release(struct sk_buff *request, struct genl_info *info);
int khprof_events_init(void);
void khprof_events_uninit(void);

#endif /* KHPROF_EVENTS_H */
