/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink family on a bare socket, so that a test decides each byte and each read. */
#ifndef KHPROF_TESTS_FAMILY_H
#define KHPROF_TESTS_FAMILY_H

#include <linux/genetlink.h>
#include <sys/socket.h>

#include "live.h"

/* The kernel fills no more than this, so a dump of a few dozen rows takes several reads. */
#define SMALL_READ 4096
#define MAX_ROWS 512

struct client {
	int fd;
	uint16_t family;
	unsigned int reads;
	size_t size;
	size_t offset;
	uint32_t data[SMALL_READ / sizeof(uint32_t)];
};

struct row {
	uint8_t command;
	char name[16];
	uint64_t number[__KHPROF_A_COUNT]; /* indexed by netlink attribute */
	struct khprof_kernel kernel;
};

#define OF(row, attribute) ((row).number[KHPROF_A_##attribute])

struct rows {
	size_t count;
	struct row row[MAX_ROWS];
};

/* The bytes of all requests that were sent, which a run at level io counts as written. */
static uint64_t requested_bytes;

/* Returns 0 or -errno. @type 0 sends no attribute. */
static inline int client_try(struct client *client, uint8_t command, int flags, uint16_t type,
			     const void *value, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char value[32];
	} request = {
		{ NLMSG_LENGTH(GENL_HDRLEN), client->family, NLM_F_REQUEST | flags },
		{ command, KHPROF_GENL_VERSION },
		{ NLA_HDRLEN + size, type },
	};

	if (type) {
		memcpy(request.value, value, size);
		request.header.nlmsg_len += NLA_ALIGN(NLA_HDRLEN + size);
	}
	if (send(client->fd, &request, request.header.nlmsg_len, 0) < 0)
		return -errno;
	__atomic_add_fetch(&requested_bytes, request.header.nlmsg_len, __ATOMIC_RELAXED);
	return 0;
}

static inline void client_send(struct client *client, uint8_t command, int flags, uint16_t type,
			       const void *value, size_t size)
{
	REQUIRE_EQ(0, client_try(client, command, flags, type, value, size));
}

/* Returns 1 for a row, 0 at the end of a reply, or a negative errno. */
static inline int client_next(struct client *client, struct row *row, int flags)
{
	const struct nlmsghdr *header;

	*row = (struct row){ 0 };
	if (client->offset >= client->size) {
		const ssize_t size = recv(client->fd, client->data, SMALL_READ, flags | MSG_TRUNC);

		if (size < 0)
			return -errno;
		REQUIRE(size <= SMALL_READ);
		client->size = size;
		client->offset = 0;
		client->reads++;
	}
	header = (const void *)((const char *)client->data + client->offset);
	client->offset += NLMSG_ALIGN(header->nlmsg_len);
	if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
		return *(const int *)NLMSG_DATA(header);

	row->command = ((const struct genlmsghdr *)NLMSG_DATA(header))->cmd;
	for (size_t at = NLMSG_LENGTH(GENL_HDRLEN); at < header->nlmsg_len;) {
		const struct nlattr *attribute = (const void *)((const char *)header + at);
		const size_t size = attribute->nla_len - NLA_HDRLEN;
		const bool ours = header->nlmsg_type != GENL_ID_CTRL;

		if (ours && attribute->nla_type == KHPROF_A_NAME)
			memcpy(row->name, attribute + 1, MIN(size, sizeof(row->name)));
		else if (ours && attribute->nla_type == KHPROF_A_FIELDS)
			memcpy(&row->kernel, attribute + 1, MIN(size, sizeof(row->kernel)));
		else if (attribute->nla_type < __KHPROF_A_COUNT && size <= sizeof(uint64_t))
			memcpy(&row->number[attribute->nla_type], attribute + 1, size);
		at += NLA_ALIGN(attribute->nla_len);
	}
	return 1;
}

static inline struct client *client_open(void)
{
	struct client *client = shared_memory(sizeof(*client));
	struct row row;

	client->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	REQUIRE(client->fd >= 0);
	client->family = GENL_ID_CTRL;
	client_send(client, CTRL_CMD_GETFAMILY, 0, CTRL_ATTR_FAMILY_NAME, KHPROF_GENL_NAME,
		    sizeof(KHPROF_GENL_NAME));
	REQUIRE_EQ(1, client_next(client, &row, 0));
	client->family = row.number[CTRL_ATTR_FAMILY_ID];
	return client;
}

static inline void client_close(struct client *client)
{
	close(client->fd);
	munmap(client, sizeof(*client));
}

/* What the kernel says in the end to a request. */
static inline int client_ask(struct client *client, uint8_t command, int flags, uint16_t type,
			     const void *value, size_t size)
{
	struct row row;
	int result;

	client_send(client, command, flags ? flags : NLM_F_ACK, type, value, size);
	while ((result = client_next(client, &row, 0)) > 0)
		;
	return result;
}

static inline int client_subscribe(struct client *client)
{
	return client_ask(client, KHPROF_CMD_SUBSCRIBE, 0, 0, NULL, 0);
}

static inline struct client *subscriber_open(void)
{
	struct client *client = client_open();

	REQUIRE_EQ(0, client_subscribe(client));
	return client;
}

static inline struct row next_event(struct client *client)
{
	struct row row;

	REQUIRE_EQ(1, client_next(client, &row, 0));
	return row;
}

/* Dumps the runs, or the tasks of the run @id. @between, if any, is called after each read. */
static inline const struct rows *dump_with(uint64_t id, void (*between)(void), unsigned int *reads)
{
	struct rows *rows = shared_memory(sizeof(*rows));
	struct client *client = client_open();
	int result;

	client->reads = 0;
	client_send(client, id ? KHPROF_CMD_GET_TASK : KHPROF_CMD_GET_RUN, NLM_F_DUMP,
		    id ? KHPROF_A_RUN_ID : 0, &id, sizeof(id));
	while ((result = client_next(client, &rows->row[rows->count], 0)) > 0) {
		REQUIRE(++rows->count < MAX_ROWS);
		if (between && client->offset >= client->size)
			between();
	}
	REQUIRE_EQ(0, result);
	if (reads)
		*reads = client->reads;
	close(client->fd);
	return rows;
}

static inline const struct rows *dump(uint64_t id)
{
	return dump_with(id, NULL, NULL);
}

static inline size_t rows_with(const struct rows *rows, enum khprof_genl_attribute attribute,
			       uint64_t value)
{
	size_t count = 0;

	for (size_t i = 0; i < rows->count; i++)
		count += rows->row[i].number[attribute] == value;
	return count;
}

#endif /* KHPROF_TESTS_FAMILY_H */
