// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: profile-cpu KHPROF_DUMP KHPROF_SCAN DIRECTORY [ROUNDS]
 *
 * The scanner under record --profile cpu, over the same under perf record --call-graph dwarf.
 * Both sample at 99 Hz. Either tool runs this program, which times the scanner from inside.
 * The scanner records its spans under every watcher: in a run of its own if there is no other.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

#define DEFAULT_ROUNDS 5
#define MAX_ROUNDS 99
#define PASSES 8
#define SCANNER_FOUND_SOMETHING 1
#define PERF "perf", "record", "-F", "99", "--call-graph", "dwarf", "--no-buildid-cache"

enum watcher {
	ALONE,
	KHPROF,
	PERF_RECORD,
	WATCHERS
};

enum figure {
	SCANNER_WALL,
	SCANNER_CPU,
	TOOL_CPU,
	COMMAND_WALL,
	COMMAND_CPU,
	FILE_SIZE,
	FIGURES
};

static const struct {
	const char *name;
	double target;
} rows[FIGURES] = {
	[SCANNER_WALL] = { "scanner's wall time, ms", 1 },
	[SCANNER_CPU] = { "scanner's CPU time, ms", NO_TARGET },
	[TOOL_CPU] = { "tool's CPU meanwhile, ms", NO_TARGET },
	[COMMAND_WALL] = { "with the tool: wall, ms", NO_TARGET },
	[COMMAND_CPU] = { "with the tool: CPU, ms", NO_TARGET },
	[FILE_SIZE] = { "file, KiB", 1.0 / 20 },
};

struct cost {
	double wall_ms;
	double cpu_ms;
	int status;
	double parent_cpu_ms;
};

static char self[PATH_MAX], scratch[] = "/tmp/khprof-bench-XXXXXX";
static char output[sizeof(scratch) + 8], timing[sizeof(scratch) + 8];
static const char *dump, *scanner, *directory;

static struct cost run_silently(const char *const *arguments)
{
	const struct outcome outcome = run_command(arguments, DISCARD_ERRORS);

	return (struct cost){ outcome.wall_ns / 1e6, outcome.cpu_ns / 1e6, outcome.status };
}

#define RUN(...) run_silently(COMMAND(__VA_ARGS__))

static double parent_cpu_ms(void)
{
	struct timespec time;
	clockid_t clock;

	must(!clock_getcpuclockid(getppid(), &clock) && !clock_gettime(clock, &time),
	     "read the tool's clock");
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int time_scanner(const char *path, const char *program, const char *tree)
{
	const char *arguments[PASSES + 2] = { program };
	const double before_ms = parent_cpu_ms();
	FILE *file = fopen(path, "we");
	struct cost cost;

	for (size_t i = 1; i <= PASSES; i++)
		arguments[i] = tree;
	cost = run_silently(arguments);
	cost.parent_cpu_ms = parent_cpu_ms() - before_ms;
	must(file && fwrite(&cost, sizeof(cost), 1, file) == 1 && !fclose(file), "keep the times");
	return cost.status > SCANNER_FOUND_SOMETHING;
}

static struct cost scan_under(enum watcher watcher)
{
#define SCAN self, "--time", timing, scanner, directory
	if (watcher == KHPROF)
		return RUN(dump, "record", "--profile", "cpu", "-o", output, "--", SCAN);
	if (watcher == PERF_RECORD)
		return RUN(PERF, "-o", output, "--", SCAN);
	return RUN(SCAN);
}

static void measure(enum watcher watcher, double figures[FIGURES][MAX_ROUNDS], size_t round)
{
	const struct cost command = scan_under(watcher);
	FILE *file = fopen(timing, "re");
	struct stat written = { 0 };
	struct cost scan;

	if (command.status)
		errx(EXIT_FAILURE, "the scan of %s failed", directory);
	must(file && fread(&scan, sizeof(scan), 1, file) == 1 && !fclose(file), "read the times");
	must(watcher == ALONE || !stat(output, &written), "find the tool's file");
	if (watcher == KHPROF &&
	    RUN(dump, "show", "--view", "cpu", "--stage", "match-rules", output).status)
		errx(EXIT_FAILURE, "the record has no CPU profile of the scanner");
	unlink(output);
	unlink(timing);
	figures[SCANNER_WALL][round] = scan.wall_ms;
	figures[SCANNER_CPU][round] = scan.cpu_ms;
	figures[TOOL_CPU][round] = scan.parent_cpu_ms;
	figures[COMMAND_WALL][round] = command.wall_ms;
	figures[COMMAND_CPU][round] = command.cpu_ms;
	figures[FILE_SIZE][round] = (double)written.st_size / 1024;
}

static void compare(size_t rounds)
{
	static double figures[WATCHERS][FIGURES][MAX_ROUNDS];

	/* This fills the page cache, and the first round overwrites its figures. */
	measure(ALONE, figures[ALONE], 0);
	for (size_t round = 0; round < rounds; round++) {
		for (size_t turn = 0; turn < WATCHERS; turn++) {
			const enum watcher watcher = (round + turn) % WATCHERS;

			measure(watcher, figures[watcher], round);
		}
	}
	printf("%-26s %7s %7s %7s", "CPU profile at 99 Hz", "alone", "khprof", "perf");
	print_heading("ratio");
	for (enum figure figure = 0; figure < FIGURES; figure++) {
		double ratios[MAX_ROUNDS];

		for (size_t i = 0; i < rounds; i++)
			ratios[i] = figures[KHPROF][figure][i] / figures[PERF_RECORD][figure][i];
		printf("%-26s", rows[figure].name);
		for (enum watcher watcher = 0; watcher < WATCHERS; watcher++)
			printf(" %7.0f", summarize(figures[watcher][figure], rounds).median);
		print_ratio(summarize(ratios, rounds), rows[figure].target);
	}
}

int main(int argc, char **argv)
{
	size_t rounds;
	bool allowed;

	if (argc == 5 && !strcmp(argv[1], "--time"))
		return time_scanner(argv[2], argv[3], argv[4]);
	rounds = argc == 5 ? strtoul(argv[4], NULL, 10) : DEFAULT_ROUNDS;
	if (argc < 4 || argc > 5 || !rounds || rounds > MAX_ROUNDS)
		errx(EXIT_FAILURE,
		     "usage: profile-cpu KHPROF_DUMP KHPROF_SCAN DIRECTORY [ROUNDS, at most %d]",
		     MAX_ROUNDS);
	dump = argv[1];
	scanner = argv[2];
	directory = argv[3];
	must(realpath("/proc/self/exe", self) && mkdtemp(scratch), "make a directory");
	snprintf(output, sizeof(output), "%s/out", scratch);
	snprintf(timing, sizeof(timing), "%s/times", scratch);
	allowed = !RUN(PERF, "-o", output, "true").status;
	unlink(output);
	if (allowed)
		compare(rounds);
	else
		puts("CPU profile: not measured, since perf record fails here. Try as root.");
	return rmdir(scratch) ? EXIT_FAILURE : EXIT_SUCCESS;
}
