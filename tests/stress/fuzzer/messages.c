// SPDX-License-Identifier: GPL-2.0
/* Requests to the netlink family, and replies that are read late, in part or never. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzzer.h"

static struct client {
	int fd;
	uint64_t sequence; /* of the last event */
} clients[3];

static void connect_client(struct client *client)
{
	const int room = 1;

	*client = (struct client){ socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_GENERIC) };
	REQUIRE(client->fd >= 0);
	if (one_in(4))
		REQUIRE_EQ(0, setsockopt(client->fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)));
}

void messages_begin(void)
{
	for (size_t i = 0; i < COUNT_OF(clients); i++)
		connect_client(&clients[i]);
}

int fuzz_new_socket(void)
{
	struct client *client = &ANY_OF(clients);

	REQUIRE_EQ(0, close(client->fd));
	connect_client(client);
	return 0;
}

int fuzz_netlink_request(void)
{
	static const uint8_t usual[] = { KHPROF_CMD_GET_RUN,   KHPROF_CMD_GET_RUN,
					 KHPROF_CMD_GET_TASK,  KHPROF_CMD_GET_TASK,
					 KHPROF_CMD_SUBSCRIBE, KHPROF_CMD_WATCH,
					 KHPROF_CMD_RELEASE };
	const uint8_t command = one_in(8) ? random_below(12) : ANY_OF(usual);
	const bool takes_id = command == KHPROF_CMD_GET_TASK || command == KHPROF_CMD_RELEASE;
	const uint64_t id = ANY_OF(campaign->ids);
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct {
			struct nlattr header;
			uint32_t value[2];
		} attributes[2];
	} request = { .generic = { command, KHPROF_GENL_VERSION } };
	const size_t count = one_in(8) ? random_below(3) : takes_id;
	size_t size = NLMSG_LENGTH(GENL_HDRLEN) + count * sizeof(*request.attributes);

	request.header.nlmsg_len = size;
	request.header.nlmsg_flags = NLM_F_REQUEST |
				     (command >= KHPROF_CMD_SUBSCRIBE ? NLM_F_ACK : NLM_F_DUMP);
	for (size_t i = 0; i < count; i++) {
		request.attributes[i].header = (struct nlattr){ sizeof(*request.attributes),
								KHPROF_A_RUN_ID };
		memcpy(request.attributes[i].value, &id, sizeof(id));
	}
	if (one_in(3))
		mutate(&request, size);
	if (one_in(16))
		request.header.nlmsg_flags = random_bits() >> 32;
	/* One message, and for this family alone: the others are not under test. */
	request.header.nlmsg_type = campaign->family;
	size = MIN(size, MAX(request.header.nlmsg_len, sizeof(request.header)));
	return outcome(send(ANY_OF(clients).fd, &request, size, 0));
}

static void check_row(struct client *client, const struct nlmsghdr *header)
{
	const uint8_t command = ((const struct genlmsghdr *)NLMSG_DATA(header))->cmd;
	uint64_t number[__KHPROF_A_COUNT] = { 0 };

	REQUIRE_EQ(campaign->family, header->nlmsg_type);
	for (size_t at = NLMSG_LENGTH(GENL_HDRLEN); at < header->nlmsg_len;) {
		const struct nlattr *attribute = (const void *)((const char *)header + at);

		REQUIRE(attribute->nla_len >= NLA_HDRLEN && attribute->nla_type < __KHPROF_A_COUNT);
		at += NLA_ALIGN(attribute->nla_len);
		REQUIRE(at <= header->nlmsg_len);
		memcpy(&number[attribute->nla_type], attribute + 1,
		       MIN(attribute->nla_len - sizeof(*attribute), sizeof(*number)));
	}
	REQUIRE_EQ(command == KHPROF_CMD_GET_MISSED, !number[KHPROF_A_RUN_ID]);
	if (command == KHPROF_CMD_GET_MISSED)
		return;
	if (command == KHPROF_CMD_GET_TASK) {
		REACHED(task_dumped);
		return;
	}
	REQUIRE(!geteuid() || number[KHPROF_A_OWNER] == geteuid());
	if (command == KHPROF_CMD_GET_RUN) {
		REACHED(run_dumped);
		return;
	}
	REQUIRE(command >= KHPROF_CMD_RUN_STARTED && command <= KHPROF_CMD_RUN_ENDED);
	REQUIRE(number[KHPROF_A_SEQUENCE] > client->sequence);
	client->sequence = number[KHPROF_A_SEQUENCE];
	REACHED(event_received);
}

int fuzz_netlink_read(void)
{
	static uint32_t data[2048];
	const size_t room = one_in(16) ? random_below(256) : sizeof(data);
	struct client *client = &ANY_OF(clients);
	ssize_t size = recv(client->fd, data, room, MSG_TRUNC);

	if (size < 0) {
		REQUIRE(errno == EAGAIN || errno == ENOBUFS);
		return -errno;
	}
	if ((size_t)size > room)
		return -EMSGSIZE;
	for (struct nlmsghdr *header = (void *)data; size; header = NLMSG_NEXT(header, size)) {
		REQUIRE(NLMSG_OK(header, size));
		if (header->nlmsg_type == NLMSG_DONE)
			REQUIRE_EQ(0, *(const int *)NLMSG_DATA(header));
		else if (header->nlmsg_type != NLMSG_ERROR)
			check_row(client, header);
		else if (*(const int *)NLMSG_DATA(header))
			REACHED(request_refused);
	}
	return 0;
}
