// SPDX-License-Identifier: GPL-2.0
/*
 * Each subscriber gets a message of its own. A multicast cannot be filtered by reader on 6.1, and
 * cannot give ids as each reader's namespaces see them.
 */
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uidgid.h>
#include <linux/user_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "compat.h"
#include "events.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "netlink.h"
#include "quota.h"
#include "reader.h"
#include "registry.h"
#include "report.h"
#include "run.h"

#define MAX_PER_USER 64
#define EVENT_SIZE 512

struct subscriber {
	struct list_head node;
	struct sock *socket; /* a reference */
	u32 port;
	kuid_t payer;
	u64 sequence;
	struct khprof_reader reader;
	struct user_namespace *user_ns; /* a reference */
	struct pid *pid; /* a reference, so that the reader's pid namespace keeps its number */

	bool watches; /* it sent WATCH; only then are the members below used */
	struct khprof_watcher watcher;
	u64 told_forgotten;
	u64 refused;
	char refused_name[TASK_COMM_LEN];
};

static DEFINE_MUTEX(events_mutex);
static LIST_HEAD(subscribers);

/* Call without events_mutex, since a watcher can leave many runs to be freed. */
static void destroy(struct subscriber *subscriber)
{
	if (subscriber->watches)
		khprof_registry_unwatch(&subscriber->watcher);
	sock_put(subscriber->socket);
	put_user_ns(subscriber->user_ns);
	put_pid(subscriber->pid);
	kfree(subscriber);
}

static int check_room(const struct subscriber *new)
{
	const struct subscriber *other;
	unsigned int count = 0;

	list_for_each_entry(other, &subscribers, node) {
		if (other->socket == new->socket)
			return -EALREADY;
		count += uid_eq(other->payer, new->payer);
	}
	return count < MAX_PER_USER ? 0 : -EMFILE;
}

/* Handles KHPROF_CMD_SUBSCRIBE and KHPROF_CMD_WATCH. */
int khprof_events_subscribe(struct sk_buff *request, struct genl_info *info)
{
	struct subscriber *subscriber = kzalloc(sizeof(*subscriber), GFP_KERNEL_ACCOUNT);
	int err;

	if (!subscriber)
		return -ENOMEM;
	subscriber->socket = NETLINK_CB(request).sk;
	sock_hold(subscriber->socket);
	subscriber->port = info->snd_portid;
	subscriber->payer = khprof_current_payer();
	subscriber->user_ns = get_user_ns(current_user_ns());
	subscriber->pid = get_pid(task_pid(current));

	mutex_lock(&events_mutex);
	err = khprof_netlink_reader(&subscriber->reader, request) ?: check_room(subscriber);
	if (!err) {
		subscriber->watches = info->genlhdr->cmd == KHPROF_CMD_WATCH;
		if (subscriber->watches)
			khprof_registry_watch(&subscriber->watcher, &subscriber->reader);
		list_add_tail(&subscriber->node, &subscribers);
	}
	mutex_unlock(&events_mutex);
	if (err)
		destroy(subscriber);
	return err;
}

/* Queues or frees @skb. NULL stands for a message that could not be made, and reports a loss. */
static void deliver(struct subscriber *subscriber, struct sk_buff *skb)
{
	/*
	 * Not sent to the port, which another user can bind as soon as the socket begins to close.
	 */
	if (skb && !sock_queue_rcv_skb(subscriber->socket, skb))
		return;
	nlmsg_free(skb);
	WRITE_ONCE(subscriber->socket->sk_err, ENOBUFS);
	sk_error_report(subscriber->socket);
}

static void send_one(struct subscriber *subscriber, struct khprof_run *run, u8 command, u32 state)
{
	struct sk_buff *skb = genlmsg_new(EVENT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	struct khprof_report report = {};
	struct khprof_ids ids;
	void *header = NULL;

	/* An event that cannot be sent takes a number too, so that the reader sees the hole. */
	subscriber->sequence++;
	khprof_report_summary(run, &subscriber->reader, &report);
	report.owner = from_kuid_munged(subscriber->user_ns, run->owner);
	if (command == KHPROF_CMD_STATE_CHANGED) {
		rcu_read_lock();
		khprof_ids_get(&ids, current);
		rcu_read_unlock();
		report.state = state;
		report.pid = 0;
		khprof_ids_translate(&ids, &subscriber->reader, NULL, &report.pid);
	}
	if (skb)
		header = khprof_netlink_put_run(skb, subscriber->port, 0, 0, command, run, &report);
	if (header &&
	    !nla_put_u64_64bit(skb, KHPROF_A_SEQUENCE, subscriber->sequence, KHPROF_A_PAD)) {
		genlmsg_end(skb, header);
	} else {
		nlmsg_free(skb);
		skb = NULL;
	}
	deliver(subscriber, skb);
}

/* Call with the run's mutex held. A change of state must be sent by the process that changed. */
void khprof_events_send(struct khprof_run *run, enum khprof_genl_command command, u32 state)
{
	struct subscriber *subscriber;

	/* No mutex is needed: a subscription that this test misses began after the event. */
	if (run->unlisted || list_empty(&subscribers))
		return;
	mutex_lock(&events_mutex);
	list_for_each_entry(subscriber, &subscribers, node) {
		if (khprof_may_read(&subscriber->reader, run))
			send_one(subscriber, run, command, state);
	}
	mutex_unlock(&events_mutex);
}

static void send_missed(struct subscriber *subscriber)
{
	struct sk_buff *skb = genlmsg_new(EVENT_SIZE, GFP_KERNEL | __GFP_NOWARN);

	subscriber->told_forgotten = READ_ONCE(subscriber->watcher.forgotten);
	if (skb && khprof_netlink_put_missed(skb, subscriber->port, subscriber->told_forgotten,
					     subscriber->refused, subscriber->refused_name)) {
		nlmsg_free(skb);
		skb = NULL;
	}
	deliver(subscriber, skb);
}

/* Sends KHPROF_CMD_GET_MISSED to each watcher that has lost a held run since it was last told. */
void khprof_events_tell_forgotten(void)
{
	struct subscriber *subscriber;

	mutex_lock(&events_mutex);
	list_for_each_entry(subscriber, &subscribers, node) {
		if (READ_ONCE(subscriber->watcher.forgotten) != subscriber->told_forgotten)
			send_missed(subscriber);
	}
	mutex_unlock(&events_mutex);
}

/*
 * Tells the watchers that @run could not be created. Call in the task that asked for the run. Only
 * the run's owner need be set.
 */
void khprof_events_refuse(const struct khprof_run *run)
{
	struct subscriber *subscriber;

	if (fatal_signal_pending(current))
		return;
	mutex_lock(&events_mutex);
	list_for_each_entry(subscriber, &subscribers, node) {
		if (!subscriber->watches || !khprof_may_read(&subscriber->reader, run))
			continue;
		subscriber->refused++;
		get_task_comm(subscriber->refused_name, current);
		send_missed(subscriber);
	}
	mutex_unlock(&events_mutex);
}

static struct subscriber *watcher_of(const struct sk_buff *request)
{
	struct subscriber *subscriber;

	list_for_each_entry(subscriber, &subscribers, node) {
		if (subscriber->watches && subscriber->socket == NETLINK_CB(request).sk)
			return subscriber;
	}
	return NULL;
}

int khprof_events_get_missed(struct sk_buff *request, struct genl_info *info)
{
	struct subscriber *subscriber;

	mutex_lock(&events_mutex);
	subscriber = watcher_of(request);
	if (subscriber)
		send_missed(subscriber);
	mutex_unlock(&events_mutex);
	return subscriber ? 0 : -ENOTCONN;
}

int khprof_events_release(struct sk_buff *request, struct genl_info *info)
{
	struct subscriber *subscriber;
	struct khprof_run *run;
	int err;

	if (!info->attrs[KHPROF_A_RUN_ID])
		return -EINVAL;
	/* The request keeps the socket open, so the subscriber stays valid after the unlock. */
	mutex_lock(&events_mutex);
	subscriber = watcher_of(request);
	mutex_unlock(&events_mutex);
	if (!subscriber)
		return -ENOTCONN;
	run = khprof_registry_find(&subscriber->reader, nla_get_u64(info->attrs[KHPROF_A_RUN_ID]));
	if (!run)
		return 0;
	err = khprof_registry_release(&subscriber->watcher, run);
	khprof_run_put(run);
	return err;
}

static void destroy_all(struct list_head *list)
{
	struct subscriber *subscriber, *next;

	list_for_each_entry_safe(subscriber, next, list, node) {
		list_del(&subscriber->node);
		destroy(subscriber);
	}
}

/* Some netlink socket is closing. If it is a subscriber's, the subscription ends. */
static int on_release(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *released = data;
	struct subscriber *subscriber, *next;
	LIST_HEAD(closed);

	if (event != NETLINK_URELEASE || released->protocol != NETLINK_GENERIC ||
	    list_empty(&subscribers))
		return NOTIFY_DONE;
	mutex_lock(&events_mutex);
	list_for_each_entry_safe(subscriber, next, &subscribers, node) {
		if (subscriber->port == released->portid &&
		    net_eq(sock_net(subscriber->socket), released->net) &&
		    sock_flag(subscriber->socket, SOCK_DEAD))
			list_move(&subscriber->node, &closed);
	}
	mutex_unlock(&events_mutex);
	destroy_all(&closed);
	return NOTIFY_DONE;
}

static struct notifier_block release_notifier = { .notifier_call = on_release };

int __init khprof_events_init(void)
{
	return netlink_register_notifier(&release_notifier);
}

void khprof_events_uninit(void)
{
	netlink_unregister_notifier(&release_notifier);
	destroy_all(&subscribers);
}
