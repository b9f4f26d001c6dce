// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: profile-heap KHPROF_DUMP [ROUNDS]
 *
 * The time that record --profile heap adds to a program, over what heaptrack adds.
 * Each is timed from its start until its file is written, with all its processes.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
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

static struct cost time_command(const char *const *arguments, enum silence silence)
{
	const struct outcome outcome = must_run(arguments, silence);

	return (struct cost){
		{ [WALL] = outcome.wall_ns / ALLOCATIONS, [CPU] = outcome.cpu_ns / ALLOCATIONS }
	};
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
		timed[i].alone = time_command(plain, KEEP_ERRORS);
		/* The tools report on both streams. */
		timed[i].ours = time_command(khprof, DISCARD_ERRORS);
		timed[i].theirs = time_command(heaptrack, DISCARD_ERRORS);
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
	print_heading("ratio");
	fflush(stdout);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		measure(argv[1], workloads[i].name, rounds);
	must_run(COMMAND("rm", "-r", directory), KEEP_ERRORS);
	return 0;
}
