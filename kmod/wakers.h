/* SPDX-License-Identifier: GPL-2.0 */
/* Tells who or what is waking a task: a task, a timer, a packet or some other interrupt. */
#ifndef KHPROF_WAKERS_H
#define KHPROF_WAKERS_H

#include <linux/types.h>

struct khprof_task;
struct net_device;

void khprof_timer_enter(void);
void khprof_timer_exit(void);
void khprof_packet_send(const struct net_device *device);
void khprof_packet_receive(const struct net_device *device);
void khprof_softirq_exit(bool delivers);
void khprof_wakers_forget(void);
void khprof_wakers_note(struct khprof_task *t);

#endif /* KHPROF_WAKERS_H */
