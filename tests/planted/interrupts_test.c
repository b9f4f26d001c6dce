// SPDX-License-Identifier: GPL-2.0
/* Interrupt time within a run's CPU time. It needs a network, which the debug kernel lacks. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "harness.h"

TEST(soft_interrupts_are_told_from_the_programs_own_work)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct khprof_run *run = run_start();
	const struct khprof_run_stats *stats;
	socklen_t size = sizeof(address);
	uint64_t computing_ns;
	char byte = 0;

	ASSERT_EQ(0, bind(fd, (void *)&address, size));
	ASSERT_EQ(0, getsockname(fd, (void *)&address, &size));
	compute_for(300 * MILLISECOND);
	stats = run_snapshot(run)->run.row;
	computing_ns = stats->interrupt_ns;
	EXPECT_LT(computing_ns, stats->totals.cpu_ns / 2);

	/* A loopback packet is received in a soft interrupt, on the sender's time. */
	while (stats->interrupt_ns < computing_ns + 40 * MILLISECOND) {
		for (int i = 0; i < 1000; i++) {
			ASSERT_EQ(1, sendto(fd, &byte, 1, 0, (void *)&address, size));
			ASSERT_EQ(1, recv(fd, &byte, 1, 0));
		}
		stats = run_snapshot(run)->run.row;
	}
	EXPECT_LT(stats->interrupt_ns, stats->totals.cpu_ns);
}

TEST_HARNESS_MAIN
