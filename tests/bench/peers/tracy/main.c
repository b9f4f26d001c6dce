// SPDX-License-Identifier: GPL-2.0
/*
 * A span against a zone of Tracy's. Tracy's calling thread only queues a zone, and a thread in the
 * background compresses and sends it, so this counts CPU time until the zone has left the process.
 */
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tracy.h"

#define ROUNDS 301
/* Enough that the background threads' idle polls are a small part of a batch. */
#define BATCH 65536

enum figure {
	SPAN,
	ZONE_IN_CALLER,
	ZONE_IN_PROCESS,
	FIGURES
};

static double ns[FIGURES][ROUNDS];

static void leave_the_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int any;

	must(!unshare(CLONE_NEWNET), "make a network namespace; use make bench-peers");
	any = socket(AF_INET, SOCK_DGRAM, 0);
	must(any >= 0 && !ioctl(any, SIOCSIFFLAGS, &loopback), "bring loopback up");
	close(any);
}

/* The process's clock lags for a thread that is running on another CPU. */
static void keep_to_one_cpu(void)
{
	const int own = sched_getcpu();
	cpu_set_t cpus;

	must(own >= 0, "find the CPU");
	CPU_ZERO(&cpus);
	CPU_SET(own, &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus), "pin the process");
}

/*
 * Tracy's constructor starts threads that listen and broadcast. These run before it, however the
 * program is started.
 */
static void (*const before_tracy[])(void) __attribute__((section(".preinit_array"), used)) = {
	leave_the_network,
	keep_to_one_cpu,
};

static double cpu_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void time_spans(int round)
{
	const double start = cpu_ns(CLOCK_THREAD_CPUTIME_ID);

	call_span.loop(BATCH);
	ns[SPAN][round] = (cpu_ns(CLOCK_THREAD_CPUTIME_ID) - start) / BATCH;
}

static void time_zones(int round)
{
	const double process = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
	const double caller = cpu_ns(CLOCK_THREAD_CPUTIME_ID);

	zone_loop(BATCH);
	ns[ZONE_IN_CALLER][round] = (cpu_ns(CLOCK_THREAD_CPUTIME_ID) - caller) / BATCH;
	viewer_await((round + 1ULL) * BATCH);
	ns[ZONE_IN_PROCESS][round] = (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - process) / BATCH;
}

static void print_rows(void)
{
	static const char *const names[FIGURES] = {
		[ZONE_IN_CALLER] = "zone, its thread", [ZONE_IN_PROCESS] = "zone, all threads"
	};
	double ratios[FIGURES][ROUNDS];

	for (enum figure zone = ZONE_IN_CALLER; zone < FIGURES; zone++)
		for (int round = 0; round < ROUNDS; round++)
			ratios[zone][round] = ns[zone][round] / ns[SPAN][round];

	printf("How many times faster than Tracy, in CPU time: medians of %d rounds\n\n", ROUNDS);
	printf("%-27s %6s  %-18s %6s", "call", "ns", "against", "ns");
	print_heading("ratio");
	for (enum figure zone = ZONE_IN_CALLER; zone < FIGURES; zone++) {
		printf("%-27s %6.2f  %-18s %6.2f", call_span.name,
		       summarize(ns[SPAN], ROUNDS).median, names[zone],
		       summarize(ns[zone], ROUNDS).median);
		print_ratio(summarize(ratios[zone], ROUNDS),
			    zone == ZONE_IN_PROCESS ? AT_LEAST(1) : NO_TARGET);
	}
	printf("\n");
}

int main(void)
{
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;

	viewer_start();
	viewer_await(0);
	calls_define();
	run = start_run(0, KHPROF_DETAIL_BASIC);
	for (int round = 0; round < ROUNDS; round++) {
		/* Each goes first in every other round. */
		(round % 2 ? time_zones : time_spans)(round);
		(round % 2 ? time_spans : time_zones)(round);
	}
	snapshot = finish_run(run);
	check_total(call_span.name, call_span.total(snapshot), (uint64_t)ROUNDS * BATCH);
	khprof_snapshot_free(snapshot);
	viewer_stop();
	print_rows();
	return EXIT_SUCCESS;
}
