// SPDX-License-Identifier: GPL-2.0
/* Waits and bytes on the loopback. They need a network, which the debug kernel lacks. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "../module/sleeper.h"

static int ends[2];
static char block[PAGE_BYTES];

static void connect_ends(int type)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	ends[0] = socket(AF_INET, type, 0);
	ends[1] = socket(AF_INET, type, 0);
	REQUIRE(!bind(ends[0], (void *)&address, size) &&
		!getsockname(ends[0], (void *)&address, &size));
	REQUIRE(type == SOCK_DGRAM || !listen(ends[0], 1));
	REQUIRE_EQ(0, connect(ends[1], (void *)&address, size));
	if (type == SOCK_STREAM)
		ends[0] = accept(ends[0], NULL, NULL);
}

static void receive_a_byte(void)
{
	REQUIRE_EQ(1, recv(ends[0], block, 1, 0));
}

static void send_a_byte(void)
{
	REQUIRE_EQ(1, send(ends[1], "", 1, 0));
}

TEST(packet_on_the_loopback_is_a_wake_up_by_its_sender)
{
	connect_ends(SOCK_STREAM);
	EXPECT_STREQ("tcp", wait_between(SYS_recvfrom, receive_a_byte, send_a_byte).object);
	connect_ends(SOCK_DGRAM);
	EXPECT_STREQ("udp", wait_between(SYS_recvfrom, receive_a_byte, send_a_byte).object);
}

TEST(packet_from_outside_the_run_is_the_networks)
{
	const pid_t receiver = getpid();
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;
	struct khprof_run *run;
	uint64_t waits = 0;
	pid_t outsider;

	connect_ends(SOCK_STREAM);
	outsider = child_fork();
	if (!outsider) {
		gate_wait(gate);
		do
			wait_until_asleep(receiver);
		while (strtol(setting_read("/proc/%d/syscall", receiver), NULL, 10) !=
		       SYS_recvfrom);
		send_a_byte();
		_exit(0);
	}
	run = run_start();
	event_post(&gate->reached);
	receive_a_byte();
	s = run_finish(run);
	for (size_t i = 0; i < s->waits.count; i++)
		waits += s->waits.row[i].waker == KHPROF_CAUSE_NETWORK ? s->waits.row[i].count : 0;
	EXPECT_EQ(1, waits);
	EXPECT_EQ(0, child_wait(outsider));
}

static void talk_in_every_way(void)
{
	struct iovec part = { block, 100 };
	struct mmsghdr two[] = { { { .msg_iov = &part, .msg_iovlen = 1 } },
				 { { .msg_iov = &part, .msg_iovlen = 1 } } };

	REQUIRE_EQ(1000, send(ends[1], block, 1000, 0));
	REQUIRE_EQ(1000, recv(ends[0], block, 1000, MSG_PEEK));
	REQUIRE_EQ(1000, recv(ends[0], block, 1000, 0));
	REQUIRE_EQ(100, sendmsg(ends[1], &two->msg_hdr, 0));
	REQUIRE_EQ(100, recvmsg(ends[0], &two->msg_hdr, 0));
	REQUIRE_EQ(2, sendmmsg(ends[1], two, 2, 0));
	REQUIRE_EQ(2, recvmmsg(ends[0], two, 2, 0, NULL));
	REQUIRE_EQ(10, write(ends[1], block, 10));
	REQUIRE_EQ(10, read(ends[0], block, 10));
}

TEST(bytes_on_sockets_are_counted_once_at_detail_io)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_IO);

	connect_ends(SOCK_DGRAM);
	warm_up();
	IN_STAGE("talk", talk_in_every_way());
	EXPECT_TRUE(figures_match(FIGURES(.read_chars = 1310, .write_chars = 1310,
					  .read_syscalls = 5, .write_syscalls = 4),
				  kernel_of(run_finish(run), "talk"), IO_FIELDS));
}

TEST_HARNESS_MAIN
