// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, with runs that have only just ended and callers that never wait. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "family.h"
#include "stress.h"

/* Of every so many cycles, one is under load. */
#define LOADED_EVERY stress_size(4, 20)

static char *image;
static size_t image_size;
static uint64_t refusals, opens, dumps;
static struct client *idle_client;

static void load(void)
{
	REQUIRE_EQ(0, syscall(SYS_init_module, image, image_size, ""));
}

static int try_unload(void)
{
	return syscall(SYS_delete_module, "khprof", O_NONBLOCK) ? -errno : 0;
}

static void unload(void)
{
	int err;

	while ((err = try_unload())) {
		REQUIRE_EQ(-EWOULDBLOCK, err);
		refusals++;
		sleep_for(MILLISECOND);
	}
}

/* Keeps using the module. At any point in here, the module may unload, or must refuse to. */
static void pester(void)
{
	const int fd = open("/dev/khprof", O_RDWR | O_CLOEXEC);
	struct client client = { socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC),
				 idle_client->family };
	const uint64_t start_ns = now_ns();
	struct row row;
	int err;

	if (fd >= 0) {
		err = DEVICE_CALL(fd, KHPROF_IOC_OPEN, khprof_open, .flags = KHPROF_OPEN_LATEST);
		REQUIRE(!err || err == -ENOENT);
		close(fd);
		opens++;
	} else {
		REQUIRE(errno == ENOENT || errno == ENODEV || errno == ENXIO);
	}
	err = client_ask(&client, KHPROF_CMD_GET_RUN, NLM_F_DUMP, 0, NULL, 0);
	/* EPROTONOSUPPORT is for a dump that found the family and not the module. */
	REQUIRE(!err || err == -ENOENT || err == -EPROTONOSUPPORT);
	dumps += !err;
	client_send(&client, KHPROF_CMD_SUBSCRIBE, 0, 0, NULL, 0);
	client_next(&client, &row, MSG_DONTWAIT);
	take_faults(1);
	close(client.fd);
	/* The module is then free for half of the time, on a machine of any speed. */
	sleep_for(now_ns() - start_ns);
}

/* A process that leaves its run by finishing, by exiting or by being killed. */
static pid_t start_runner(struct gate *gate)
{
	const uint32_t flags = one_in(4) ? EVERY_PROBE : random_below(2) * KHPROF_RUN_IO;
	const bool finishes = one_in(2);
	const pid_t child = child_fork();
	int fd;

	if (child)
		return child;
	fd = small_run_start(flags);
	write_nowhere(3, 7);
	gate_stop(gate);
	if (finishes)
		REQUIRE_EQ(0, small_run_finish(fd));
	_exit(0);
}

static void cycle_under_load(void)
{
	static struct gate *gate;
	const bool killed = one_in(3), read_first = one_in(2);
	struct khprof_report report;
	struct crowd *crowd;
	pid_t runner;
	int fd;

	gate = gate ? gate : gate_new();
	load();
	idle_client = subscriber_open();
	runner = start_runner(gate);
	crowd = crowd_start(1, pester);
	gate_wait(gate);
	crowd_await_rounds(crowd, 2);
	REQUIRE_EQ(-EWOULDBLOCK, try_unload());
	fd = device_bind(KHPROF_OPEN_LATEST, 0);
	REQUIRE_EQ(0, audit(fd, &report));
	REQUIRE_EQ(21, report.field[KHPROF_FIELD_WRITE_CHARS]);

	if (killed)
		REQUIRE_EQ(0, kill(runner, SIGKILL));
	else
		gate_open(gate);
	/* Otherwise the unloading races with the run's end. */
	if (read_first) {
		REQUIRE_EQ(0, waitid(P_PID, runner, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
		REQUIRE_EQ(0, audit(fd, &report));
		REQUIRE(report.flags & KHPROF_REPORT_ENDED);
		REQUIRE_EQ(21, report.field[KHPROF_FIELD_WRITE_CHARS]);
	}
	close(fd);
	unload();
	crowd_stop(crowd);
	REQUIRE_EQ(killed ? -SIGKILL : 0, child_wait(runner));
	client_close(idle_client);
}

static void cycle_at_rest(void)
{
	load();
	REQUIRE_EQ(-ENOENT, device_bind(KHPROF_OPEN_LATEST, 0));
	unload();
}

static void cycle(void)
{
	const uint64_t cycles = stress_size(20, 1000);
	char path[128];

	snprintf(path, sizeof(path), "/lib/modules/%s/khprof.ko",
		 setting_read("/proc/sys/kernel/osrelease"));
	image = file_read(path, &image_size);
	unload();
	for (uint64_t i = 1; i <= cycles; i++) {
		if (i % LOADED_EVERY)
			cycle_at_rest();
		else
			cycle_under_load();
		REQUIRE(access("/sys/module/khprof", F_OK) && access("/dev/khprof", F_OK));
		if (!(i % 100))
			note("past %" PRIu64 " cycles", i);
	}
	REQUIRE(opens && dumps);
	note("%" PRIu64 " cycles, %" PRIu64 " under load, with %" PRIu64 " opens, %" PRIu64
	     " dumps and %" PRIu64 " refusals to unload",
	     cycles, cycles / LOADED_EVERY, opens, dumps, refusals);
	REQUIRE_EQ(0, system("/usr/local/bin/modprobe khprof"));
}

TEST(module_comes_and_goes)
{
	stress_run(cycle);
}

TEST_HARNESS_MAIN
