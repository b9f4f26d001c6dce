// SPDX-License-Identifier: GPL-2.0
/*
 * Times one batch of the named subject for each line of its input, and prints the nanoseconds of
 * one operation. Without a name it lists the subjects. It is built once for each build to compare.
 */
#include <stdio.h>
#include <string.h>

#include "host/host.h"

#define SPANS_IN_A_RUN 8

static uint64_t spans_in_runs;

static void run_loop(uint64_t count)
{
	while (count--) {
		struct khprof_run *run = start_run(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
		struct khprof_snapshot *snapshot;

		call_span.loop(SPANS_IN_A_RUN);
		snapshot = finish_run(run);
		spans_in_runs += call_span.total(snapshot);
		khprof_snapshot_free(snapshot);
	}
}

static uint64_t run_total(const struct khprof_snapshot *snapshot)
{
	return spans_in_runs / SPANS_IN_A_RUN;
}

static const struct subject whole_run = {
	.name = "start, snapshot and finish",
	.loop = run_loop,
	.total = run_total,
};

/* A batch lasts about 0.1 ms or more. */
static const struct {
	const struct subject *subject;
	uint64_t count;
} batches[] = {
	{ &call_span, 4096 },	   { &call_next_stage, 4096 },	  { &call_job, 4096 },
	{ &call_counter, 131072 }, { &call_distribution, 32768 }, { &whole_run, 1 },
};

static void serve(const struct subject *subject, uint64_t count)
{
	struct khprof_run *run = subject == &whole_run ? NULL : start_run(0, KHPROF_DETAIL_BASIC);
	struct khprof_snapshot *snapshot;
	uint64_t operations = 0;

	if (subject->prepare)
		subject->prepare();
	for (; getchar() == '\n'; operations += count) {
		printf("%f\n", time_loop(subject, count));
		fflush(stdout);
	}
	if (subject->conclude)
		subject->conclude();
	snapshot = run ? finish_run(run) : NULL;
	check_total(subject->name, subject->total(snapshot), operations);
	khprof_snapshot_free(snapshot);
}

int main(int argc, char **argv)
{
	calls_define();
	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		if (argc == 1)
			puts(batches[i].subject->name);
		else if (!strcmp(argv[1], batches[i].subject->name))
			serve(batches[i].subject, batches[i].count);
	}
	return EXIT_SUCCESS;
}
