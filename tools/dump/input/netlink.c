// SPDX-License-Identifier: MIT
#include "input/netlink.h"

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "lib/snapshot/builder.h"

/* The most that the kernel puts into one read of a dump. */
#define READ_SIZE 32768
/* The socket buffer that is asked for. The kernel grants at most net.core.rmem_max. */
#define EVENT_BUFFER_SIZE (4 << 20)

struct netlink {
	struct nl_sock *socket;
	int family;
	uint64_t sequence; /* of the last event */
	bool holds; /* see netlink_holds_runs() */
	/* The last read, and what is left of it. */
	unsigned char *data;
	struct nlmsghdr *next;
	int left;
};

/* Not const, since libnl before 3.5 does not take that. */
static struct nla_policy policy[__KHPROF_A_COUNT] = {
	[KHPROF_A_RUN_ID] = { .type = NLA_U64 },
	[KHPROF_A_NAME] = { .type = NLA_STRING },
	[KHPROF_A_PID] = { .type = NLA_U32 },
	[KHPROF_A_FLAGS] = { .type = NLA_U32 },
	[KHPROF_A_TASK_COUNT] = { .type = NLA_U64 },
	[KHPROF_A_FIELDS] = { .minlen = sizeof(uint64_t) },
	[KHPROF_A_RUN_FLAGS] = { .type = NLA_U32 },
	[KHPROF_A_OWNER] = { .type = NLA_U32 },
	[KHPROF_A_STATE] = { .type = NLA_U32 },
	[KHPROF_A_WAIT_STATUS] = { .type = NLA_U32 },
	[KHPROF_A_REALTIME_NS] = { .type = NLA_U64 },
	[KHPROF_A_WALL_NS] = { .type = NLA_U64 },
	[KHPROF_A_PEAK_RESIDENT_BYTES] = { .type = NLA_U64 },
	[KHPROF_A_TID] = { .type = NLA_U32 },
	[KHPROF_A_START_NS] = { .type = NLA_U64 },
	[KHPROF_A_SEQUENCE] = { .type = NLA_U64 },
	[KHPROF_A_FORGOTTEN] = { .type = NLA_U64 },
	[KHPROF_A_REFUSED] = { .type = NLA_U64 },
};

/* libnl has error numbers of its own, and merges some of the system's. */
static int system_error(int result)
{
	switch (-result) {
	case NLE_OBJ_NOTFOUND:
		return -ENODEV;
	case NLE_AGAIN:
		return -EAGAIN;
	case NLE_NOMEM:
		return errno == ENOBUFS ? -ENOBUFS : -ENOMEM;
	default:
		return errno ? -errno : -EPROTO;
	}
}

void netlink_close(struct netlink *netlink)
{
	if (!netlink)
		return;
	nl_socket_free(netlink->socket);
	free(netlink->data);
	free(netlink);
}

/* The caller closes *@result after an error too. */
static int connect_family(struct netlink **result)
{
	struct netlink *netlink = allocated(calloc(1, sizeof(*netlink)));
	int err;

	*result = netlink;
	netlink->socket = allocated(nl_socket_alloc());
	nl_socket_set_msg_buf_size(netlink->socket, READ_SIZE);
	errno = 0;
	err = genl_connect(netlink->socket);
	if (err)
		return system_error(err);
	netlink->family = genl_ctrl_resolve(netlink->socket, KHPROF_GENL_NAME);
	return netlink->family < 0 ? system_error(netlink->family) : 0;
}

/* With an @id of 0, the request names no run. */
static int send_request(struct netlink *netlink, uint8_t command, int flags, uint64_t id)
{
	struct nl_msg *message = allocated(nlmsg_alloc());
	int sent;

	if (!genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, flags, command,
			 KHPROF_GENL_VERSION) ||
	    (id && nla_put_u64(message, KHPROF_A_RUN_ID, id)))
		out_of_memory();
	errno = 0;
	sent = nl_send_auto(netlink->socket, message);
	sent = sent < 0 ? system_error(sent) : 0;
	nlmsg_free(message);
	return sent;
}

/* The message lasts until the next call. Returns NULL and sets *@err on failure. */
static struct nlmsghdr *receive(struct netlink *netlink, int *err)
{
	struct nlmsghdr *message;

	while (!netlink->data || !nlmsg_ok(netlink->next, netlink->left)) {
		struct sockaddr_nl sender;
		int size;

		free(netlink->data);
		netlink->data = NULL;
		errno = 0;
		size = nl_recv(netlink->socket, &sender, &netlink->data, NULL);
		if (size <= 0) {
			*err = size ? system_error(size) : -EAGAIN;
			return NULL;
		}
		netlink->next = (struct nlmsghdr *)netlink->data;
		/* Only the kernel has port 0. */
		netlink->left = sender.nl_pid ? 0 : size;
	}
	message = netlink->next;
	netlink->next = nlmsg_next(message, &netlink->left);
	return message;
}

/* NLMSG_DONE and NLMSG_ERROR each end a reply, and each begins with the request's result. */
static bool is_last(const struct nlmsghdr *message, int *err)
{
	if (message->nlmsg_type != NLMSG_DONE && message->nlmsg_type != NLMSG_ERROR)
		return false;
	*err = nlmsg_datalen(message) < (int)sizeof(*err) ? -EPROTO : *(int *)nlmsg_data(message);
	return true;
}

static uint32_t u32_or_zero(struct nlattr *attribute)
{
	return attribute ? nla_get_u32(attribute) : 0;
}

static uint64_t u64_or_zero(struct nlattr *attribute)
{
	return attribute ? nla_get_u64(attribute) : 0;
}

static int parse_row(struct nlmsghdr *message, struct netlink_row *row, uint64_t *sequence)
{
	struct nlattr *found[__KHPROF_A_COUNT];

	if (genlmsg_parse(message, 0, found, __KHPROF_A_COUNT - 1, policy) ||
	    !found[KHPROF_A_RUN_ID] || !found[KHPROF_A_NAME] || !found[KHPROF_A_FIELDS])
		return -EPROTO;
	*row = (struct netlink_row){
		.id = nla_get_u64(found[KHPROF_A_RUN_ID]),
		.pid = u32_or_zero(found[KHPROF_A_PID]),
		.flags = u32_or_zero(found[KHPROF_A_FLAGS]),
		.task_count = u64_or_zero(found[KHPROF_A_TASK_COUNT]),
		.run_flags = u32_or_zero(found[KHPROF_A_RUN_FLAGS]),
		.owner = u32_or_zero(found[KHPROF_A_OWNER]),
		.state = u32_or_zero(found[KHPROF_A_STATE]),
		.wait_status = u32_or_zero(found[KHPROF_A_WAIT_STATUS]),
		.realtime_ns = u64_or_zero(found[KHPROF_A_REALTIME_NS]),
		.wall_ns = u64_or_zero(found[KHPROF_A_WALL_NS]),
		.peak_resident_bytes = u64_or_zero(found[KHPROF_A_PEAK_RESIDENT_BYTES]),
		.tid = u32_or_zero(found[KHPROF_A_TID]),
		.start_ns = u64_or_zero(found[KHPROF_A_START_NS]),
	};
	nla_strlcpy(row->name, found[KHPROF_A_NAME], sizeof(row->name));
	/* An older module sends fewer columns, and the figures that it lacks stay unknown. */
	row->kernel = khprof_unknown_kernel;
	nla_memcpy(&row->kernel, found[KHPROF_A_FIELDS], KHPROF_KERNEL_FIELDS * sizeof(uint64_t));
	if (sequence)
		*sequence = u64_or_zero(found[KHPROF_A_SEQUENCE]);
	return row->state < KHPROF_RUN_STATES ? 0 : -EPROTO;
}

static int parse_missed(struct nlmsghdr *message, struct netlink_event *event)
{
	struct nlattr *found[__KHPROF_A_COUNT];

	if (genlmsg_parse(message, 0, found, __KHPROF_A_COUNT - 1, policy) || !found[KHPROF_A_NAME])
		return -EPROTO;
	event->forgotten = u64_or_zero(found[KHPROF_A_FORGOTTEN]);
	event->refused = u64_or_zero(found[KHPROF_A_REFUSED]);
	nla_strlcpy(event->run.name, found[KHPROF_A_NAME], sizeof(event->run.name));
	return 0;
}

static int parse_event(struct netlink *netlink, struct nlmsghdr *message,
		       struct netlink_event *event)
{
	const uint64_t expected = netlink->sequence + 1;
	int err;

	*event = (struct netlink_event){ .what = genlmsg_hdr(message)->cmd };
	if (event->what == KHPROF_CMD_GET_MISSED)
		return parse_missed(message, event);
	err = parse_row(message, &event->run, &netlink->sequence);
	event->after_loss = netlink->sequence != expected;
	return err;
}

static int receive_rows(struct netlink *netlink, struct netlink_list *list)
{
	struct nlmsghdr *message;
	int err = 0;

	while (!err && (message = receive(netlink, &err)) && !is_last(message, &err)) {
		APPEND(*list, (struct netlink_row){ 0 });
		err = parse_row(message, &list->row[list->count - 1], NULL);
	}
	return err;
}

/* Each dump has a socket of its own, so that it meets no event and no earlier module. */
static int dump(uint8_t command, uint64_t id, struct netlink_list *list)
{
	struct netlink *netlink;
	int err = connect_family(&netlink);

	*list = (struct netlink_list){ 0 };
	if (!err)
		err = send_request(netlink, command, NLM_F_DUMP, id);
	if (!err)
		err = receive_rows(netlink, list);
	netlink_close(netlink);
	if (err) {
		free(list->row);
		*list = (struct netlink_list){ 0 };
	}
	return err;
}

/* If a request that names no run gives ENOENT, the module's family is gone. */
static int family_gone(int err)
{
	return err == -ENOENT ? -ENODEV : err;
}

int netlink_runs(struct netlink_list *runs)
{
	return family_gone(dump(KHPROF_CMD_GET_RUN, 0, runs));
}

int netlink_tasks(uint64_t id, struct netlink_list *tasks)
{
	const int err = dump(KHPROF_CMD_GET_TASK, id, tasks);

	for_each_mutable(task, *tasks)
		task->wall_ns = khprof_kernel_time(&task->kernel);
	return err;
}

/* An unloading module tells its subscribers nothing, but netlink's controller announces it. */
static int join_controller(struct netlink *netlink)
{
	int result;

	errno = 0;
	result = genl_ctrl_resolve_grp(netlink->socket, "nlctrl", "notify");
	if (result >= 0)
		result = nl_socket_add_membership(netlink->socket, result);
	return result < 0 ? system_error(result) : 0;
}

static bool tells_of_unloading(const struct netlink *netlink, struct nlmsghdr *message)
{
	struct nlattr *family = nlmsg_find_attr(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	return genlmsg_hdr(message)->cmd == CTRL_CMD_DELFAMILY && family &&
	       nla_get_u16(family) == netlink->family;
}

/* Events can overtake the acknowledgement. The caller's netlink_runs() makes up for those. */
static int subscribe(struct netlink *netlink, uint8_t command)
{
	struct netlink_event event;
	struct nlmsghdr *message;
	int err = send_request(netlink, command, NLM_F_ACK, 0);

	netlink->holds = command == KHPROF_CMD_WATCH;
	while (!err && (message = receive(netlink, &err)) && !is_last(message, &err)) {
		if (message->nlmsg_type == netlink->family)
			err = parse_event(netlink, message, &event);
		else if (message->nlmsg_type == GENL_ID_CTRL &&
			 tells_of_unloading(netlink, message))
			err = -ENODEV;
	}
	return family_gone(err);
}

int netlink_watch(struct netlink **subscription)
{
	struct netlink *netlink;
	int err = connect_family(&netlink);

	if (!err) {
		nl_socket_set_buffer_size(netlink->socket, EVENT_BUFFER_SIZE, 0);
		err = join_controller(netlink);
	}
	if (!err)
		err = subscribe(netlink, KHPROF_CMD_WATCH);
	if (err == -EOPNOTSUPP)
		err = subscribe(netlink, KHPROF_CMD_SUBSCRIBE);
	if (!err && nl_socket_set_nonblocking(netlink->socket))
		err = -errno;
	if (err)
		netlink_close(netlink);
	else
		nl_socket_disable_auto_ack(netlink->socket);
	*subscription = err ? NULL : netlink;
	return err;
}

bool netlink_holds_runs(const struct netlink *subscription)
{
	return subscription->holds;
}

int netlink_release(struct netlink *subscription, uint64_t id)
{
	return subscription->holds ? send_request(subscription, KHPROF_CMD_RELEASE, 0, id) : 0;
}

/*
 * The request is sent even to a module that lacks the command. If that module has been replaced,
 * the new one answers ENOTCONN, which reveals the reload.
 */
int netlink_ask_missed(struct netlink *subscription)
{
	return send_request(subscription, KHPROF_CMD_GET_MISSED, 0, 0);
}

int netlink_fd(const struct netlink *subscription)
{
	return nl_socket_get_fd(subscription->socket);
}

int netlink_next_event(struct netlink *subscription, struct netlink_event *event)
{
	struct nlmsghdr *message;
	int err = 0;

	while ((message = receive(subscription, &err))) {
		if (message->nlmsg_type == subscription->family)
			return parse_event(subscription, message, event);
		if (message->nlmsg_type == GENL_ID_CTRL &&
		    tells_of_unloading(subscription, message))
			return -ENODEV;
		/* The request found no module, or one that has been loaded since. */
		if (is_last(message, &err) && (err == -ENOENT || err == -ENOTCONN))
			return -ENODEV;
	}
	return err;
}

void netlink_complain(int err)
{
	if (err == -ENODEV) {
		complain("the khprof module is not loaded");
		complain("load it with 'sudo modprobe khprof'");
	} else if (err == -EPROTO) {
		complain("this khprof-dump does not understand the module's messages");
		complain(
			"use the khprof-dump that came with the module; after an upgrade, reload it");
	} else {
		complain("cannot ask the module over netlink: %s", strerror(-err));
		if (err == -EMFILE)
			complain(
				"a user can have 64 subscriptions; end another 'khprof-dump watch'");
	}
}
