/* SPDX-License-Identifier: MIT */
/*
 * Decides how often perf interrupts a thread (a tick), and which ticks become samples.
 *
 * perf's periods are fixed, so they can fall in step with a program's loop. Ticks therefore come a
 * little more often than --frequency asks, at a period that fits no round time, and are thinned out
 * at random.
 *
 * Each new task begins a whole period, so a short one would have no tick. Events that follow tasks
 * therefore have finer rates too, which are used while many tasks are short.
 */
#ifndef DUMP_CAPTURE_PERF_TICK_RATE_H
#define DUMP_CAPTURE_PERF_TICK_RATE_H

#include <stdint.h>

#define MAX_TICK_RATES 3

struct tick_rates {
	uint64_t sample_ns; /* the CPU time that a sample stands for */
	uint64_t tick_ns[MAX_TICK_RATES]; /* each rate's period, the coarsest first */
	unsigned int count;
	/* The next two are of the recent past: they decay as CPU time goes by. */
	double short_tasks[MAX_TICK_RATES]; /* by rate, new tasks that have not had a few ticks */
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
/* Returns the index of the rate that suits the tasks which were born recently. */
unsigned int tick_rates_choose(const struct tick_rates *rates, unsigned int current);

#endif /* DUMP_CAPTURE_PERF_TICK_RATE_H */
