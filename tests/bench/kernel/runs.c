// SPDX-License-Identifier: GPL-2.0
/* khprof as the watcher, of this process or of its neighbours. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"

#define MOST_NEIGHBOURS 100

/* A young run samples its critical path more often, and a hundred of them would show. */
#define AGEING_SECONDS 60

struct neighbour {
	pid_t pid;
	int socket;
};

static struct neighbour neighbours[MOST_NEIGHBOURS];
static unsigned int neighbour_count;

static struct khprof_run *run;
static enum khprof_detail run_detail;
static unsigned int run_tasks;
static struct khprof_snapshot *earlier;
static struct khprof_span span;

static void start(enum khprof_detail detail, unsigned int more_tasks)
{
	run_detail = detail;
	run_tasks = 1 + more_tasks;
	run = start_run(KHPROF_REQUIRE_MODULE, detail);
	crowd_gather(more_tasks);
}

static void finish(void)
{
	struct khprof_snapshot *last = finish_run(run);

	check_total("detail level", khprof_snapshot_run(last)->detail, run_detail);
	check_total("tasks", khprof_snapshot_run(last)->task_count, run_tasks);
	khprof_snapshot_free(last);
	crowd_dismiss();
}

/* A neighbour is another process in a run, asleep until it is sent a byte. */
static void add_neighbour(enum khprof_detail detail, unsigned int more_tasks)
{
	struct neighbour *neighbour = &neighbours[neighbour_count++];
	int sockets[2];
	char byte = 0;

	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), "make sockets");
	neighbour->pid = fork();
	must(neighbour->pid >= 0, "fork");
	if (!neighbour->pid) {
		close(sockets[0]);
		start(detail, more_tasks);
		must(write(sockets[1], &byte, 1) == 1 && read(sockets[1], &byte, 1) == 1,
		     "wait for the benchmark");
		finish();
		_exit(EXIT_SUCCESS);
	}
	close(sockets[1]);
	neighbour->socket = sockets[0];
	if (read(neighbour->socket, &byte, 1) != 1)
		errx(EXIT_FAILURE, "a neighbour did not start its run");
}

static void dismiss_neighbours(void)
{
	while (neighbour_count) {
		const struct neighbour *neighbour = &neighbours[--neighbour_count];
		int status;

		must(write(neighbour->socket, "", 1) == 1, "wake a neighbour");
		must(waitpid(neighbour->pid, &status, 0) == neighbour->pid, "wait for a neighbour");
		if (status)
			errx(EXIT_FAILURE, "a neighbour failed with wait status %#x", status);
		close(neighbour->socket);
	}
}

static void add_more_runs(const struct condition *condition)
{
	while (neighbour_count < condition->more_runs)
		add_neighbour(condition->detail, 0);
	if (condition->more_runs)
		sleep(AGEING_SECONDS);
}

bool tracked_enter(const struct condition *condition)
{
	add_more_runs(condition);
	start(condition->detail, condition->more_tasks);
	return true;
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
	add_more_runs(condition);
	add_neighbour(condition->detail, condition->more_tasks);
	return true;
}

void bystander_leave(void)
{
	dismiss_neighbours();
}
