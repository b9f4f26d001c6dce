// SPDX-License-Identifier: GPL-2.0
/* Sets up each watcher, and checks that it counted the work. */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

void settle(void)
{
	sleep(5);
}

static void reap(pid_t pid, const char *name)
{
	int status;

	must(waitpid(pid, &status, 0) == pid, "wait for a child");
	if (status)
		errx(EXIT_FAILURE, "%s failed with wait status %#x", name, status);
}

static void run_on_module(const char *program)
{
	char *const arguments[] = { (char *)program, (char *)"khprof", NULL };
	pid_t pid;

	must_be_zero(-posix_spawnp(&pid, program, NULL, NULL, arguments, environ), program);
	reap(pid, program);
}

static void unload_module(void)
{
	run_on_module("rmmod");
}

static void load_module(void)
{
	run_on_module("modprobe");
}

/* The timer can add a switch, and a first touch of the stack a fault. */
static void check_seen(const struct workload *workload, const char *what, uint64_t seen,
		       uint64_t each)
{
	if (seen < each * BATCH || seen > each * BATCH + BATCH / 32)
		errx(EXIT_FAILURE, "%s: counted %" PRIu64 " %s, expected %" PRIu64, workload->name,
		     seen, what, each * BATCH);
}

/* perf: the software counters that come closest to khprof's basic level. */

enum {
	PERF_SWITCHES,
	PERF_MINOR_FAULTS,
	PERF_EVENTS = 5
};

static int perf_fds[PERF_EVENTS];
static struct events perf_before;

static void perf_enter(void)
{
	static const uint64_t configs[PERF_EVENTS] = {
		[PERF_SWITCHES] = PERF_COUNT_SW_CONTEXT_SWITCHES,
		[PERF_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
		PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		PERF_COUNT_SW_CPU_MIGRATIONS,
		PERF_COUNT_SW_TASK_CLOCK,
	};

	for (size_t i = 0; i < PERF_EVENTS; i++) {
		struct perf_event_attr attributes = {
			.type = PERF_TYPE_SOFTWARE,
			.size = sizeof(attributes),
			.config = configs[i],
		};

		perf_fds[i] = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1,
					   PERF_FLAG_FD_CLOEXEC);
		must(perf_fds[i] >= 0, "open a perf counter");
	}
}

static uint64_t perf_read(size_t event)
{
	uint64_t value;

	must(read(perf_fds[event], &value, sizeof(value)) == sizeof(value), "read a perf counter");
	return value;
}

static void perf_mark(void)
{
	perf_before.switches = perf_read(PERF_SWITCHES);
	perf_before.minor_faults = perf_read(PERF_MINOR_FAULTS);
}

static void perf_check(const struct workload *workload)
{
	check_seen(workload, "switches", perf_read(PERF_SWITCHES) - perf_before.switches,
		   workload->each.switches);
	check_seen(workload, "faults", perf_read(PERF_MINOR_FAULTS) - perf_before.minor_faults,
		   workload->each.minor_faults);
}

/* The module comes back here, for the conditions that follow. */
static void perf_leave(void)
{
	for (size_t i = 0; i < PERF_EVENTS; i++)
		close(perf_fds[i]);
	load_module();
}

/* Tracked: this process is in a run, and each batch is one span. */

static struct khprof_run *run;
static enum khprof_detail run_detail;
static struct khprof_snapshot *earlier;
static struct khprof_span span;

static void tracked_enter(enum khprof_detail detail)
{
	run_detail = detail;
	run = start_run(KHPROF_REQUIRE_MODULE, detail);
}

static void tracked_enter_basic(void)
{
	tracked_enter(KHPROF_DETAIL_BASIC);
}

static void tracked_enter_io(void)
{
	tracked_enter(KHPROF_DETAIL_IO);
}

static void tracked_mark(void)
{
	must_be_zero(khprof_snapshot_take(run, &earlier), "take a snapshot");
	span = khprof_span_begin(khprof_stage_define("batch"));
}

static void tracked_check(const struct workload *workload)
{
	struct khprof_snapshot *later, *difference;
	struct khprof_kernel kernel;
	struct events recorded;

	khprof_span_end(span);
	must_be_zero(khprof_snapshot_take(run, &later), "take a snapshot");
	must_be_zero(khprof_snapshot_subtract(later, earlier, &difference), "subtract snapshots");
	kernel = stage_stats(difference, "batch").kernel;
	recorded = workloads_recorded(difference);

	check_total("detail level", khprof_snapshot_run(later)->detail, run_detail);
	check_total("batches", stage_stats(difference, "batch").calls, 1);
	check_seen(workload, "switches", kernel.voluntary_switches + kernel.involuntary_switches,
		   workload->each.switches);
	check_seen(workload, "faults", kernel.minor_faults, workload->each.minor_faults);
	if (run_detail == KHPROF_DETAIL_IO)
		check_total("reads", kernel.read_syscalls, workload->each.reads * BATCH);
	check_total("spans", recorded.spans, workload->each.spans * BATCH);
	check_total("adds", recorded.adds, workload->each.adds * BATCH);

	khprof_snapshot_free(difference);
	khprof_snapshot_free(later);
	khprof_snapshot_free(earlier);
}

static void tracked_leave(void)
{
	khprof_snapshot_free(finish_run(run));
}

/* Bystander: another process is in a run, asleep until its socket closes. */

static pid_t neighbour;
static int neighbour_socket;

__attribute__((noreturn)) static void hold_run(int socket, enum khprof_detail detail)
{
	struct khprof_run *held = start_run(KHPROF_REQUIRE_MODULE, detail);
	const struct khprof_run_stats *stats;
	char byte = 0;

	must(write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 0, "wait for the benchmark");
	stats = khprof_snapshot_run(finish_run(held));
	check_total("the neighbour's detail level", stats->detail, detail);
	check_total("the neighbour's tasks", stats->task_count, 1);
	_exit(EXIT_SUCCESS);
}

static void bystander_enter(enum khprof_detail detail)
{
	int sockets[2];
	char byte;

	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), "make sockets");
	neighbour = fork();
	must(neighbour >= 0, "fork");
	if (!neighbour) {
		close(sockets[0]);
		hold_run(sockets[1], detail);
	}
	close(sockets[1]);
	neighbour_socket = sockets[0];
	if (read(neighbour_socket, &byte, 1) != 1)
		errx(EXIT_FAILURE, "the neighbour did not start its run");
}

static void bystander_enter_basic(void)
{
	bystander_enter(KHPROF_DETAIL_BASIC);
}

static void bystander_enter_io(void)
{
	bystander_enter(KHPROF_DETAIL_IO);
}

static void bystander_leave(void)
{
	close(neighbour_socket);
	reap(neighbour, "the neighbour");
}

const struct condition conditions[CONDITION_COUNT] = {
	[UNDER_NOTHING] = { "base: no module", unload_module },
	[UNDER_PERF] = { "five perf counters", perf_enter, perf_mark, perf_check, perf_leave },
	[UNDER_BASIC] = { "tracked at basic", tracked_enter_basic, tracked_mark, tracked_check,
			  tracked_leave },
	[UNDER_IO] = { "tracked at io", tracked_enter_io, tracked_mark, tracked_check,
		       tracked_leave },
	[BESIDE_BASIC] = { "bystander at basic", bystander_enter_basic, .leave = bystander_leave },
	[BESIDE_IO] = { "bystander at io", bystander_enter_io, .leave = bystander_leave },
	/* After runs have ended, so that a probe left attached would show. */
	[BESIDE_IDLE_MODULE] = { "module, no live run" },
};
