// SPDX-License-Identifier: GPL-2.0
/*
 * Events for netlink subscribers. Each gets its own message: a multicast
 * cannot be filtered by reader on 6.1, nor put ids in each reader's terms.
 */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "module.h"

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
};

static DEFINE_MUTEX(events_mutex);
static LIST_HEAD(subscribers);

static void forget(struct subscriber *subscriber)
{
	list_del(&subscriber->node);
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

int khprof_events_subscribe(struct sk_buff *request, struct genl_info *info)
{
	struct subscriber *subscriber = kzalloc(sizeof(*subscriber), GFP_KERNEL_ACCOUNT);
	int err;

	if (!subscriber)
		return -ENOMEM;
	INIT_LIST_HEAD(&subscriber->node);
	subscriber->socket = NETLINK_CB(request).sk;
	sock_hold(subscriber->socket);
	subscriber->port = info->snd_portid;
	subscriber->payer = khprof_current_payer();
	subscriber->user_ns = get_user_ns(current_user_ns());
	subscriber->pid = get_pid(task_pid(current));

	mutex_lock(&events_mutex);
	err = khprof_netlink_reader(&subscriber->reader, request) ?: check_room(subscriber);
	if (err)
		forget(subscriber);
	else
		list_add_tail(&subscriber->node, &subscribers);
	mutex_unlock(&events_mutex);
	return err;
}

static void send_one(struct subscriber *subscriber, struct khprof_run *run, u8 command, u32 state)
{
	struct sk_buff *skb = genlmsg_new(EVENT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	struct khprof_report report = {};
	struct khprof_ids ids;
	void *header = NULL;

	/* Also for one that cannot be sent, so that the reader learns of the loss. */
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
	if (!header ||
	    nla_put_u64_64bit(skb, KHPROF_A_SEQUENCE, subscriber->sequence, KHPROF_A_PAD)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	/* Not by its port, which is another user's to bind as soon as the socket begins to close. */
	if (sock_queue_rcv_skb(subscriber->socket, skb)) {
		nlmsg_free(skb);
		WRITE_ONCE(subscriber->socket->sk_err, ENOBUFS);
		sk_error_report(subscriber->socket);
	}
}

/* Call with the run's mutex held, and for a change of state, in the process that made it. */
void khprof_events_send(struct khprof_run *run, enum khprof_genl_command command, u32 state)
{
	struct subscriber *subscriber;

	/* A subscription that this misses began after the event. */
	if (list_empty(&subscribers))
		return;
	mutex_lock(&events_mutex);
	list_for_each_entry(subscriber, &subscribers, node) {
		if (khprof_may_read(&subscriber->reader, run))
			send_one(subscriber, run, command, state);
	}
	mutex_unlock(&events_mutex);
}

static int on_release(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *released = data;
	struct subscriber *subscriber, *next;

	if (event != NETLINK_URELEASE || released->protocol != NETLINK_GENERIC ||
	    list_empty(&subscribers))
		return NOTIFY_DONE;
	mutex_lock(&events_mutex);
	list_for_each_entry_safe(subscriber, next, &subscribers, node) {
		if (subscriber->port == released->portid &&
		    net_eq(sock_net(subscriber->socket), released->net) &&
		    sock_flag(subscriber->socket, SOCK_DEAD))
			forget(subscriber);
	}
	mutex_unlock(&events_mutex);
	return NOTIFY_DONE;
}

static struct notifier_block release_notifier = { .notifier_call = on_release };

int __init khprof_events_init(void)
{
	return netlink_register_notifier(&release_notifier);
}

void khprof_events_uninit(void)
{
	struct subscriber *subscriber, *next;

	netlink_unregister_notifier(&release_notifier);
	list_for_each_entry_safe(subscriber, next, &subscribers, node)
		forget(subscriber);
}
