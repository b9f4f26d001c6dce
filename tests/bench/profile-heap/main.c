// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: profile-heap KHPROF_DUMP [ROUNDS]
 *
 * The time that record --profile heap adds to a program, over what heaptrack adds.
 * Each is timed from its start until its file is written, with all its processes.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "workloads.h"

#define DEFAULT_ROUNDS 3
#define MAX_ROUNDS 99
#define TARGET (1.0 / 3)

static const struct workload workloads[] = {
	{ "1,000 live blocks", 1, 1000 },
	{ "500,000 live blocks", 1, 500000 },
	{ "two threads, 1,000 each", 2, 1000 },
};

static char self[PATH_MAX], directory[] = "/tmp/khprof-bench-XXXXXX";

enum figure {
	WALL,
	CPU,
	FIGURES
};

struct cost {
	double ns[FIGURES]; /* for each allocation */
};

static double nanoseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

/* The tools report on both streams. */
static struct cost time_command(const char *const *arguments, bool silence)
{
	const uint64_t start = now_ns();
	const pid_t child = fork();
	struct rusage usage;
	int status;

	must(child >= 0, "fork");
	if (!child) {
		const int null = open("/dev/null", O_WRONLY);

		must(null >= 0 && dup2(null, STDOUT_FILENO) >= 0, "discard output");
		must(!silence || dup2(null, STDERR_FILENO) >= 0, "discard output");
		execvp(arguments[0], (char *const *)arguments);
		_exit(127);
	}
	must(wait4(child, &status, 0, &usage) == child, "wait");
	if (status)
		errx(EXIT_FAILURE, "%s failed, or is not installed", arguments[0]);
	return (struct cost){ { [WALL] = (double)(now_ns() - start) / ALLOCATIONS,
				[CPU] = (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime)) /
					ALLOCATIONS } };
}

struct round {
	struct cost alone, ours, theirs;
};

static void print_row(const char *name, enum figure figure, const struct round *timed,
		      size_t rounds)
{
	double alone[MAX_ROUNDS], ours[MAX_ROUNDS], theirs[MAX_ROUNDS], ratios[MAX_ROUNDS];

	for (size_t i = 0; i < rounds; i++) {
		alone[i] = timed[i].alone.ns[figure];
		ours[i] = timed[i].ours.ns[figure] - alone[i];
		theirs[i] = timed[i].theirs.ns[figure] - alone[i];
		ratios[i] = ours[i] / theirs[i];
	}
	printf("%-26s %6.0f %7.0f %10.0f", name, summarize(alone, rounds).median,
	       summarize(ours, rounds).median, summarize(theirs, rounds).median);
	print_ratio(summarize(ratios, rounds), TARGET);
	fflush(stdout);
}

static void measure(const char *dump, const char *name, size_t rounds)
{
	struct round timed[MAX_ROUNDS];
	char file[sizeof(directory) + 8];
	const char *const plain[] = { self, "--plain", name, NULL };
	const char *const khprof[] = { dump, "record", "-o",	     file, "--profile", "heap",
				       "--", self,     "--profiled", name, NULL };
	const char *const heaptrack[] = { "heaptrack", "-o", file, self, "--plain", name, NULL };

	snprintf(file, sizeof(file), "%s/out", directory);
	for (size_t i = 0; i < rounds; i++) {
		timed[i].alone = time_command(plain, false);
		timed[i].ours = time_command(khprof, true);
		timed[i].theirs = time_command(heaptrack, true);
	}
	print_row(name, WALL, timed, rounds);
	print_row("  in CPU time", CPU, timed, rounds);
}

static int work(const char *name, bool profiled)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		if (!strcmp(workloads[i].name, name)) {
			run_workload(&workloads[i], profiled);
			return 0;
		}
	}
	errx(EXIT_FAILURE, "no workload is called %s", name);
}

int main(int argc, char **argv)
{
	size_t rounds;

	if (argc == 3 && (!strcmp(argv[1], "--plain") || !strcmp(argv[1], "--profiled")))
		return work(argv[2], !strcmp(argv[1], "--profiled"));
	rounds = argc == 3 ? strtoul(argv[2], NULL, 10) : DEFAULT_ROUNDS;
	if (argc < 2 || argc > 3 || !rounds || rounds > MAX_ROUNDS)
		errx(EXIT_FAILURE, "usage: profile-heap KHPROF_DUMP [ROUNDS, at most %d]",
		     MAX_ROUNDS);
	must(realpath("/proc/self/exe", self) && mkdtemp(directory), "make a directory");
	/* heaptrack would open its viewer. */
	unsetenv("DISPLAY");
	unsetenv("WAYLAND_DISPLAY");
	printf("%-26s %6s %7s %10s", "ns for each allocation", "alone", "+khprof", "+heaptrack");
	print_ratio_heading();
	fflush(stdout);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		measure(argv[1], workloads[i].name, rounds);
	time_command((const char *const[]){ "rm", "-r", directory, NULL }, false);
	return 0;
}
