// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: compare-workload [STAGE PERCENT | NAPS]
 *
 * Four stages of fixed work. STAGE does PERCENT of the whole run's work on top of its own.
 * With NAPS, it only takes that many short sleeps, and records nothing itself.
 */
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define ROUNDS 20
#define STEPS_PER_PERCENT 4000
#define NAP_US 500
#define TABLE_SIZE (1 << 12)

static const struct {
	const char *name;
	int percent;
} stages[] = { { "parse", 40 }, { "match", 30 }, { "resolve", 20 }, { "report", 10 } };

static volatile uint64_t table[TABLE_SIZE];

/* Counted in steps and not by the clock, so that a busy machine slows it like any program. */
static void work(long steps)
{
	static uint64_t state = 1;

	while (steps--) {
		state = state * 6364136223846793005 + 1442695040888963407;
		state += table[state >> 52]++;
	}
}

static void run_stages(int argc, char **argv)
{
	struct khprof_run *run = start_run(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	khprof_stage_t handles[ARRAY_SIZE(stages)];
	long percents[ARRAY_SIZE(stages)];

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		handles[i] = khprof_stage_define(stages[i].name);
		percents[i] = stages[i].percent;
		if (argc == 3 && !strcmp(argv[1], stages[i].name))
			percents[i] += strtol(argv[2], NULL, 10);
	}
	for (size_t turn = 0; turn < ROUNDS * ARRAY_SIZE(stages); turn++) {
		const size_t i = turn % ARRAY_SIZE(stages);
		const struct khprof_span span = khprof_span_begin(handles[i]);

		work(percents[i] * STEPS_PER_PERCENT);
		khprof_span_end(span);
	}
	must_be_zero(khprof_finish(run, KHPROF_STATE_COMPLETED), "finish the run");
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		run_stages(argc, argv);
		return 0;
	}
	for (long naps = strtol(argv[1], NULL, 10); naps > 0; naps--)
		usleep(NAP_US);
	return 0;
}
