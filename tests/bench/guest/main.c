// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the instructions of every workload under every condition. What a
 * condition adds is taken against the base of the same round.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "guest.h"

#define ROUNDS 11
#define LONGEST_TICK_US 10000

/* The most that a condition may add, as a share of what perf adds. */
static const double targets[WORKLOAD_COUNT][CONDITION_COUNT] = {
	[WORK_PIPE][UNDER_BASIC] = 0.25,
};

static double instructions[WORKLOAD_COUNT][CONDITION_COUNT][ROUNDS];

static void call(void (*optional)(void))
{
	if (optional)
		optional();
}

/* Under -icount shift=0 a nanosecond is an instruction, and this loop has two. */
static void check_guest(void)
{
	const uint64_t turns = 1000000;
	uint64_t left = turns, elapsed;

	/* The benchmark unloads the module, which is for a throwaway kernel only. */
	if (!getenv("KHPROF_GUEST"))
		errx(EXIT_FAILURE, "this runs only in the test guest; use make bench-guest");
	settle();
	elapsed = now_ns();
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc", "memory");
	elapsed = now_ns() - elapsed;
	if (elapsed < 2 * turns || elapsed > 2 * turns + turns / 25)
		errx(EXIT_FAILURE, "the guest's clock does not count instructions; use --icount");
}

static double count_batch(const struct workload *workload, const struct condition *condition)
{
	uint64_t elapsed;

	/* The first batch pays for first uses, and for the pages that a fork shared. */
	call(workload->prepare);
	workload->batch();

	/* The guest is so regular that a tick could hit the same short batch in every round. */
	usleep(arc4random_uniform(LONGEST_TICK_US));
	call(workload->prepare);
	call(condition->before);
	elapsed = now_ns();
	workload->batch();
	elapsed = now_ns() - elapsed;
	if (condition->after)
		condition->after(workload);
	return (double)elapsed / BATCH;
}

static void run_round(int round)
{
	for (size_t c = 0; c < CONDITION_COUNT; c++) {
		/* Both perf and the module switch their hooks off some time after last use. */
		call(conditions[c].enter);
		settle();
		for (size_t w = 0; w < WORKLOAD_COUNT; w++)
			instructions[w][c][round] = count_batch(&workloads[w], &conditions[c]);
		call(conditions[c].leave);
		settle();
	}
}

static double added(size_t workload, size_t condition, int round)
{
	return instructions[workload][condition][round] -
	       instructions[workload][UNDER_NOTHING][round];
}

static void print_row(size_t w, size_t c)
{
	double totals[ROUNDS], extras[ROUNDS], ratios[ROUNDS];
	/* Elsewhere perf adds little or nothing, so the ratio is to the base. */
	const bool against_perf = w == WORK_PIPE;
	struct summary extra;

	for (int round = 0; round < ROUNDS; round++) {
		totals[round] = instructions[w][c][round];
		extras[round] = added(w, c, round);
		ratios[round] = against_perf ?
					extras[round] / added(w, UNDER_PERF, round) :
					totals[round] / instructions[w][UNDER_NOTHING][round];
	}
	printf("  %-22s %8.0f", conditions[c].name, summarize(totals, ROUNDS).median);
	if (c == UNDER_NOTHING) {
		printf("\n");
		return;
	}
	extra = summarize(extras, ROUNDS);
	printf(" %+7ld  %-14s", lround(extra.median), against_perf ? "added by perf" : "base");
	print_ratio(summarize(ratios, ROUNDS), targets[w][c]);
}

/* The library's own calls: with no run they are off, which is the base. */
static void print_call(size_t w)
{
	printf("%s\n", workloads[w].name);
	printf("  %-22s %8.0f\n", "no run",
	       summarize(instructions[w][UNDER_NOTHING], ROUNDS).median);
	printf("  %-22s %8.0f\n", conditions[UNDER_BASIC].name,
	       summarize(instructions[w][UNDER_BASIC], ROUNDS).median);
}

int main(void)
{
	struct utsname system;

	check_guest();
	workloads_init();
	for (int round = 0; round < ROUNDS; round++)
		run_round(round);

	uname(&system);
	printf("Instructions in a guest on Linux %s: medians of %d rounds\n\n", system.release,
	       ROUNDS);
	printf("%-24s %8s %7s  %-14s", "event", "each", "added", "against");
	print_ratio_heading();
	for (size_t w = 0; w < WORKLOAD_COUNT; w++) {
		if (workloads[w].each.spans || workloads[w].each.adds) {
			print_call(w);
			continue;
		}
		printf("%s\n", workloads[w].name);
		for (size_t c = 0; c < CONDITION_COUNT; c++)
			print_row(w, c);
	}
	return EXIT_SUCCESS;
}
