// SPDX-License-Identifier: GPL-2.0
/* khprof as the watcher, of this process or of its neighbours. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"

#define MOST_NEIGHBOURS 100

/* A young run samples its critical path more often, which would show with many runs or tasks. */
#define AGEING_SECONDS 60

struct helper {
	pid_t pid;
	int socket;
};

static struct helper crowd, neighbours[MOST_NEIGHBOURS];
static unsigned int neighbour_count;

static struct khprof_run *run;
static enum khprof_detail run_detail;
static unsigned int run_tasks;
static bool no_span;
static struct khprof_snapshot *earlier;
static struct khprof_span span;

/* Forks a process that calls @enter, sleeps until it is dismissed, and calls @leave. */
static struct helper add_helper(void (*enter)(void), void (*leave)(void))
{
	struct helper helper;
	int sockets[2];
	char byte = 0;

	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), "make sockets");
	helper.pid = fork();
	must(helper.pid >= 0, "fork");
	if (!helper.pid) {
		close(sockets[0]);
		enter();
		must(write(sockets[1], &byte, 1) == 1 && read(sockets[1], &byte, 1) == 1,
		     "wait for the benchmark");
		leave();
		_exit(EXIT_SUCCESS);
	}
	close(sockets[1]);
	helper.socket = sockets[0];
	if (read(helper.socket, &byte, 1) != 1)
		errx(EXIT_FAILURE, "a helper did not get ready");
	return helper;
}

static void dismiss(const struct helper *helper)
{
	int status;

	must(write(helper->socket, "", 1) == 1, "wake a helper");
	must(waitpid(helper->pid, &status, 0) == helper->pid, "wait for a helper");
	if (status)
		errx(EXIT_FAILURE, "a helper failed with wait status %#x", status);
	close(helper->socket);
}

static void gather(void)
{
	crowd_gather(run_tasks - 2);
}

/* Extra tasks go in a child, since threads would make this process's system calls dearer. */
static void start(void)
{
	run = start_run(KHPROF_REQUIRE_MODULE, run_detail);
	if (run_tasks > 1)
		crowd = add_helper(gather, crowd_dismiss);
}

static void finish(void)
{
	struct khprof_snapshot *last = finish_run(run);

	check_total("detail level", khprof_snapshot_run(last)->detail, run_detail);
	check_total("tasks", khprof_snapshot_run(last)->task_count, run_tasks);
	khprof_snapshot_free(last);
	if (run_tasks > 1)
		dismiss(&crowd);
}

static void settle_in(void)
{
	start();
	if (!no_span)
		khprof_span_begin(khprof_stage_define("asleep"));
}

/* A neighbour is another process, in a run of its own. */
static void add_neighbour(void)
{
	neighbours[neighbour_count++] = add_helper(settle_in, finish);
}

static void dismiss_neighbours(void)
{
	while (neighbour_count)
		dismiss(&neighbours[--neighbour_count]);
}

static void set_scene(const struct condition *condition)
{
	run_detail = condition->detail;
	no_span = condition->no_span;
	run_tasks = 1 + condition->more_tasks;
	while (neighbour_count < condition->more_runs)
		add_neighbour();
}

static bool age(const struct condition *condition)
{
	if (condition->more_runs || condition->more_tasks)
		sleep(AGEING_SECONDS);
	return true;
}

bool tracked_enter(const struct condition *condition)
{
	set_scene(condition);
	start();
	return age(condition);
}

/* Each batch is one span. */
void tracked_mark(void)
{
	must_be_zero(khprof_snapshot_take(run, &earlier), "take a snapshot");
	span = khprof_span_begin(khprof_stage_define("batch"));
}

void tracked_check(const struct workload *workload)
{
	struct khprof_snapshot *later, *difference;
	struct khprof_kernel kernel;
	struct events recorded;

	khprof_span_end(span);
	must_be_zero(khprof_snapshot_take(run, &later), "take a snapshot");
	must_be_zero(khprof_snapshot_subtract(later, earlier, &difference), "subtract snapshots");
	kernel = stage_stats(difference, "batch").kernel;
	recorded = workloads_recorded(difference);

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

void tracked_leave(void)
{
	finish();
	dismiss_neighbours();
}

bool bystander_enter(const struct condition *condition)
{
	set_scene(condition);
	add_neighbour();
	return age(condition);
}

void bystander_leave(void)
{
	dismiss_neighbours();
}
