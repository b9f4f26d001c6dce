/* SPDX-License-Identifier: MIT */
/*
 * How often perf interrupts, and which of its ticks become samples.
 *
 * perf's periods are fixed, and a new task begins a whole one. So ticks come more often than
 * --frequency asks, at periods that fit no loop which fits that, and are thinned at random.
 * Events that follow tasks also have finer rates, for the times when tasks are short.
 */
#ifndef DUMP_CAPTURE_PERF_TICK_RATE_H
#define DUMP_CAPTURE_PERF_TICK_RATE_H

#include <stdint.h>

#define MAX_TICK_RATES 3

struct tick_rates {
	uint64_t sample_ns; /* what a sample stands for */
	uint64_t tick_ns[MAX_TICK_RATES]; /* the coarsest first */
	unsigned int count;
	/* Of the recent past: */
	double short_tasks[MAX_TICK_RATES]; /* born, and yet to run for a few ticks of that rate */
	double cpu_ns;
	double due_ns; /* the CPU time until the next sample */
	unsigned short random[3];
};

void tick_rates_init(struct tick_rates *rates, uint64_t frequency, uint64_t seed);
/* Takes in CPU time, and returns how many samples fall within it. */
uint64_t tick_rates_thin(struct tick_rates *rates, uint64_t cpu_ns);
void tick_rates_note_birth(struct tick_rates *rates);
/* A task's CPU time has grown from @from_ns to @to_ns. */
void tick_rates_note_growth(struct tick_rates *rates, uint64_t from_ns, uint64_t to_ns);
/* The rate that suits the tasks which were born of late. */
unsigned int tick_rates_choose(const struct tick_rates *rates, unsigned int current);

#endif /* DUMP_CAPTURE_PERF_TICK_RATE_H */
