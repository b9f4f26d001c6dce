// SPDX-License-Identifier: GPL-2.0
/* What a short run costs on the guest's clock, on which a wait takes time too. */
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

#define ROUNDS 21
/* Time for the module to clean up after a run, but not to detach its probes. */
#define PAUSE_US 100000

enum step {
	START,
	SNAPSHOT,
	FINISH,
	ALL,
	STEPS
};

static khprof_stage_t stage;

static void time_run(uint32_t flags, double ns[STEPS][ROUNDS], int round)
{
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;
	uint64_t at[STEPS];

	at[START] = now_ns();
	run = start_run(flags, KHPROF_DETAIL_BASIC);
	khprof_span_end(khprof_span_begin(stage));
	at[SNAPSHOT] = now_ns();
	must_be_zero(khprof_snapshot_take(run, &snapshot), "take a snapshot");
	check_total("spans", stage_stats(snapshot, "stage").calls, 1);
	khprof_snapshot_free(snapshot);
	at[FINISH] = now_ns();
	must_be_zero(khprof_finish(run, KHPROF_STATE_COMPLETED), "finish the run");
	at[ALL] = now_ns();
	for (int step = START; step < ALL; step++)
		ns[step][round] = (double)(at[step + 1] - at[step]);
	ns[ALL][round] = (double)(at[ALL] - at[START]);
}

static void print_run(const char *what, uint32_t flags)
{
	double ns[STEPS][ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		time_run(flags, ns, round);
		usleep(PAUSE_US);
	}
	printf("%-36s", what);
	for (int step = START; step < STEPS; step++)
		printf(" %9.0f", summarize(ns[step], ROUNDS).median / 1000);
	printf("\n");
}

static void print_command(const char *what, const char *const *arguments)
{
	double ns[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		ns[round] = must_run(arguments, DISCARD_ERRORS).wall_ns;
		usleep(PAUSE_US);
	}
	printf("%-66s %9.0f\n", what, summarize(ns, ROUNDS).median / 1000);
}

int main(void)
{
	require_counting_guest();
	stage = khprof_stage_define("stage");
	printf("Thousands of instructions in a short run\n\n");
	printf("%-36s %9s %9s %9s %9s\n", "", "start", "snapshot", "finish", "all");
	print_run("With the module", KHPROF_REQUIRE_MODULE);
	print_run("Without the module", KHPROF_NO_MODULE);
	print_command("khprof-dump record -- true", COMMAND("khprof-dump", "record", "--", "true"));
	print_command("time true", COMMAND("time", "true"));
	return EXIT_SUCCESS;
}
