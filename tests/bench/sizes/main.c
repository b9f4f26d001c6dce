// SPDX-License-Identifier: GPL-2.0
/* A run's memory, and a snapshot's instructions, with this guest's possible CPUs. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

#define ROUNDS 5
#define CGROUP "/sys/fs/cgroup/sizes"
#define CPUS "/sys/devices/system/cpu"

static const unsigned int task_counts[] = { 1, 1000, 2000, 4000 };
static khprof_stage_t stage;

static void put(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);

	must(fd >= 0 && write(fd, text, strlen(text)) > 0 && !close(fd), "set up a cgroup");
}

static uint64_t charged_kib(void)
{
	const int fd = open(CGROUP "/memory.current", O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	must(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, "read the cgroup's memory");
	close(fd);
	return strtoull(text, NULL, 10) / 1024;
}

/* The library sizes some parts by the CPUs on line, so it is shown all of them as on line. */
static uint64_t measure_memory(void)
{
	struct khprof_run *run;
	uint64_t kib;

	put("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	must(!mkdir(CGROUP, 0755), "make a cgroup");
	put(CGROUP "/cgroup.procs", "0");
	must(!mount(CPUS "/possible", CPUS "/online", NULL, MS_BIND, NULL),
	     "mount over cpu/online");
	kib = charged_kib();
	run = start_run(KHPROF_REQUIRE_MODULE, KHPROF_DETAIL_BASIC);
	kib = charged_kib() - kib;
	khprof_snapshot_free(finish_run(run));
	return kib;
}

static void record_span(void)
{
	khprof_span_end(khprof_span_begin(stage));
}

static double measure_snapshot(unsigned int tasks)
{
	struct khprof_run *run = start_run(KHPROF_REQUIRE_MODULE, KHPROF_DETAIL_BASIC);
	double instructions[ROUNDS];

	crowd_gather(tasks - 1);
	crowd_do(record_span);
	record_span();
	settle();
	for (int round = 0; round < ROUNDS; round++) {
		const uint64_t start = now_ns();
		struct khprof_snapshot *snapshot;

		must_be_zero(khprof_snapshot_take(run, &snapshot), "take a snapshot");
		instructions[round] = (double)(now_ns() - start);
		check_total("tasks", khprof_snapshot_run(snapshot)->task_count, tasks);
		check_total("spans", stage_stats(snapshot, "stage").calls, tasks);
		khprof_snapshot_free(snapshot);
	}
	khprof_snapshot_free(finish_run(run));
	crowd_dismiss();
	return summarize(instructions, ROUNDS).median;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--heading")) {
		printf("A run's memory, and thousands of instructions in a snapshot\n\n");
		printf("%-14s %10s", "possible CPUs", "KiB");
		for (size_t i = 0; i < ARRAY_SIZE(task_counts); i++)
			printf(" %6u tasks", task_counts[i]);
		printf("\n");
		return EXIT_SUCCESS;
	}
	require_counting_guest();
	stage = khprof_stage_define("stage");
	printf("%-14ld %10.0f", sysconf(_SC_NPROCESSORS_CONF), (double)measure_memory());
	for (size_t i = 0; i < ARRAY_SIZE(task_counts); i++)
		printf(" %12.0f", measure_snapshot(task_counts[i]) / 1000);
	printf("\n");
	return EXIT_SUCCESS;
}
