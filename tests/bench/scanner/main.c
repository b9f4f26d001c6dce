// SPDX-License-Identifier: GPL-2.0
/* Usage: scanner ON COMPILED_OUT TREE. Counts the instructions of two builds of the scanner. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "bench.h"

#define ROUNDS 3
#define EMPTY "/disk/empty"

static uint64_t files, bytes;

static int count_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	if (S_ISREG(status->st_mode)) {
		files++;
		bytes += (uint64_t)status->st_size;
	}
	return 0;
}

/* Status 1 means findings, which any tree may have. */
static struct outcome scan(const char *program, const char *tree)
{
	struct outcome outcome;

	settle();
	outcome = run_command(COMMAND(program, tree), KEEP_ERRORS);
	if (outcome.status > 1)
		errx(EXIT_FAILURE, "%s failed", program);
	return outcome;
}

/* The latest run must have been measured by the module, and have seen every file. */
static void check_profile(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): the command is a constant */
	FILE *dump = popen("khprof-dump show --format prometheus", "r");
	uint64_t scanned = 0;
	char line[512];

	must(dump, "run khprof-dump");
	while (fgets(line, sizeof(line), dump)) {
		if (strstr(line, "stage_duration_seconds_count{") && strstr(line, "\"scan-file\""))
			scanned = strtoull(strrchr(line, ' '), NULL, 10);
	}
	check_total("khprof-dump's wait status", (uint64_t)pclose(dump), 0);
	check_total("files scanned", scanned, files);
}

static void print_row(const char *name, double *on, double *off)
{
	double percent[ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		percent[round] = 100 * (on[round] / off[round] - 1);
	printf("%-22s %8.0f %12.0f", name, summarize(on, ROUNDS).median / 1e6,
	       summarize(off, ROUNDS).median / 1e6);
	print_ratio(summarize(percent, ROUNDS), 0.7);
}

int main(int argc, char **argv)
{
	double guest[2][ROUNDS], own[2][ROUNDS], fixed[ROUNDS], per_file[ROUNDS];

	if (argc != 4)
		errx(2, "usage: scanner ON COMPILED_OUT TREE");
	require_counting_guest();
	must(!mkdir(EMPTY, 0755), "make a directory");
	must(!nftw(argv[3], count_file, 64, FTW_PHYS), "walk the tree");
	for (int round = 0; round < ROUNDS; round++) {
		for (int build = 0; build < 2; build++) {
			const struct outcome outcome = scan(argv[1 + build], argv[3]);

			guest[build][round] = outcome.wall_ns;
			own[build][round] = outcome.cpu_ns;
		}
		check_profile();
		fixed[round] = scan(argv[1], EMPTY).wall_ns - scan(argv[2], EMPTY).wall_ns;
		per_file[round] = (guest[0][round] - guest[1][round] - fixed[round]) /
				  (double)files;
	}
	printf("The scanner on %.0f files of %.0f MiB in all: medians of %d rounds\n\n",
	       (double)files, (double)bytes / (1 << 20), ROUNDS);
	printf("%-22s %8s %12s", "million instructions", "on", "compiled out");
	print_heading("% more");
	print_row("the scanner's own", own[0], own[1]);
	print_row("the whole guest's", guest[0], guest[1]);
	printf("\nThat is %.1f million for a run over no files, and %.0f more for each file.\n",
	       summarize(fixed, ROUNDS).median / 1e6, summarize(per_file, ROUNDS).median);
	return EXIT_SUCCESS;
}
