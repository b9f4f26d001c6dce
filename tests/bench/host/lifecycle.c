// SPDX-License-Identifier: GPL-2.0
/* What a run's start, transitions and finish take in userspace mode, among many threads. */
#include <stdio.h>
#include <unistd.h>

#include "host.h"

#define THREADS 64
#define ROUNDS 301
/* Long enough for the threads to be asleep again. */
#define PAUSE_US 2000

enum step {
	START,
	TRANSITION,
	FINISH,
	TRANSITION_AFTER_SPANS,
	FINISH_AFTER_SPANS,
	STEPS
};

static const struct {
	const char *name;
	double target_us;
} steps[STEPS] = {
	[START] = { "start", 150 },
	[TRANSITION] = { "transition", 20 },
	[FINISH] = { "finish", 150 },
	[TRANSITION_AFTER_SPANS] = { "transition, all have recorded", 20 },
	[FINISH_AFTER_SPANS] = { "finish, all have recorded", 150 },
};

static double us[STEPS][ROUNDS];

#define TIME_STEP(step, call)                                        \
	do {                                                         \
		const uint64_t before = now_ns();                    \
		const int result = call;                             \
		us[step][round] = (double)(now_ns() - before) / 1e3; \
		must_be_zero(result, steps[step].name);              \
	} while (0)

static void record_a_span(void)
{
	khprof_span_end(khprof_span_begin(KHPROF_STAGE_SOURCE_READ));
}

static void run_round(int round)
{
	const struct khprof_options options = { .size = sizeof(options),
						.flags = KHPROF_NO_MODULE };
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;

	must_be_zero(khprof_start(&options, &run), "start a run");
	crowd_do(record_a_span);
	must_be_zero(khprof_snapshot_take(run, &snapshot), "take a snapshot");
	check_total("spans", stage_stats(snapshot, "source-read").calls, THREADS);
	khprof_snapshot_free(snapshot);
	usleep(PAUSE_US);
	must_be_zero(khprof_transition(run, KHPROF_STATE_ACQUIRING), "warm up");
	TIME_STEP(TRANSITION_AFTER_SPANS, khprof_transition(run, KHPROF_STATE_SCANNING));
	TIME_STEP(FINISH_AFTER_SPANS, khprof_finish(run, KHPROF_STATE_COMPLETED));

	TIME_STEP(START, khprof_start(&options, &run));
	TIME_STEP(TRANSITION, khprof_transition(run, KHPROF_STATE_SCANNING));
	TIME_STEP(FINISH, khprof_finish(run, KHPROF_STATE_COMPLETED));
}

void measure_lifecycle(void)
{
	crowd_gather(THREADS);
	for (int round = 0; round < ROUNDS; round++)
		run_round(round);
	crowd_dismiss();

	printf("A run in userspace mode, with %d threads alive: medians of %d rounds\n\n", THREADS,
	       ROUNDS);
	printf("%-30s", "step");
	print_heading("us");
	for (enum step step = 0; step < STEPS; step++) {
		printf("%-30s", steps[step].name);
		print_amount(summarize(us[step], ROUNDS), steps[step].target_us);
	}
	printf("\n");
}
