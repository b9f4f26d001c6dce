// SPDX-License-Identifier: MIT
#include "capture/perf/tick_rate.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/errors.h"

/* The kernel's cpu-clock has no shorter period. */
#define SHORTEST_TICK_NS 10000
#define MILLISECOND_NS 1e6
#define CANDIDATES 32
#define HARMONICS 64
/* The bounds of a period, as a share of the round time that it is drawn for. */
#define LEAST_SHARE 0.8
#define GREATEST_SHARE 0.95
/*
 * The share of the CPU time that the unsampled ends of short tasks may hold. The two differ so that
 * the rate does not keep changing back and forth.
 */
#define SHARE_TO_GO_FINER 0.06
#define SHARE_TO_GO_COARSER 0.04
#define FEW_TICKS 3
#define MEMORY_NS 400e6

/* Near 0 if a few ticks span a whole number of a loop's rounds, and so see few of its points. */
static double distance_from_lockstep(double tick_ns, double round_ns)
{
	double least = 1;

	for (int ticks = 1; ticks <= HARMONICS; ticks++)
		least = fmin(least, ticks * fabs(remainder(ticks * tick_ns / round_ns, 1)));
	return least;
}

/*
 * Draws a period that is out of step with milliseconds and with --frequency, as loops may use both.
 */
static uint64_t draw_tick(struct tick_rates *rates, double near_ns)
{
	double best_ns = 0, best = -1;

	for (int i = 0; i < CANDIDATES; i++) {
		const double share = LEAST_SHARE +
				     (GREATEST_SHARE - LEAST_SHARE) * erand48(rates->random);
		const double tick_ns = round(near_ns * share);
		const double score = fmin(distance_from_lockstep(tick_ns, (double)rates->sample_ns),
					  distance_from_lockstep(tick_ns, MILLISECOND_NS));

		if (score > best) {
			best = score;
			best_ns = tick_ns;
		}
	}
	return MAX((uint64_t)best_ns, SHORTEST_TICK_NS);
}

void tick_rates_init(struct tick_rates *rates, uint64_t frequency, uint64_t seed)
{
	static const uint64_t finer_ns[MAX_TICK_RATES - 1] = { 1000000, 250000 };

	*rates = (struct tick_rates){
		.sample_ns = SECOND_NS / frequency,
		.random = { (uint16_t)seed, (uint16_t)(seed >> 16), (uint16_t)(seed >> 32) },
	};
	rates->tick_ns[rates->count++] = draw_tick(rates, (double)rates->sample_ns);
	for (size_t i = 0; i < ARRAY_SIZE(finer_ns); i++) {
		if (2 * finer_ns[i] <= rates->sample_ns)
			rates->tick_ns[rates->count++] = draw_tick(rates, (double)finer_ns[i]);
	}
	rates->due_ns = (double)rates->sample_ns * erand48(rates->random);
	tick_rates_note_birth(rates);
}

uint64_t tick_rates_thin(struct tick_rates *rates, uint64_t cpu_ns)
{
	const double sample_ns = (double)rates->sample_ns;
	/*
	 * The distance between samples varies at random by @spread: enough to fall out of step with
	 * a program's loop, but not so much that one tick gets two samples.
	 */
	const double spread = 1 - fmin(fmax((double)cpu_ns / sample_ns, 0.5), GREATEST_SHARE);
	uint64_t count = 0;

	rates->cpu_ns += (double)cpu_ns;
	if (rates->cpu_ns > MEMORY_NS) {
		rates->cpu_ns /= 2;
		for (unsigned int rate = 0; rate < rates->count; rate++)
			rates->short_tasks[rate] /= 2;
	}
	for (rates->due_ns -= (double)cpu_ns; rates->due_ns < 0; count++)
		rates->due_ns += sample_ns * (1 + spread * (2 * erand48(rates->random) - 1));
	return count;
}

void tick_rates_note_birth(struct tick_rates *rates)
{
	for (unsigned int rate = 0; rate < rates->count; rate++)
		rates->short_tasks[rate]++;
}

void tick_rates_note_growth(struct tick_rates *rates, uint64_t from_ns, uint64_t to_ns)
{
	for (unsigned int rate = 0; rate < rates->count; rate++) {
		const uint64_t enough_ns = FEW_TICKS * rates->tick_ns[rate];

		if (from_ns < enough_ns && to_ns >= enough_ns)
			rates->short_tasks[rate] = fmax(rates->short_tasks[rate] - 1, 0);
	}
}

unsigned int tick_rates_choose(const struct tick_rates *rates, unsigned int current)
{
	unsigned int rate = 0;

	/* A task ends, on average, half a tick after its last. */
	while (rate + 1 < rates->count &&
	       rates->short_tasks[rate] * (double)rates->tick_ns[rate] / 2 >
		       rates->cpu_ns * (rate < current ? SHARE_TO_GO_COARSER : SHARE_TO_GO_FINER))
		rate++;
	return rate;
}
