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
/* The first gear's tick, as a share of a sample's time. */
#define LEAST_SHARE 0.8
#define GREATEST_SHARE 0.95
/* The share of the CPU time that the unsampled ends of short tasks may hold, with room against hunting. */
#define SHIFT_FINER 0.06
#define SHIFT_COARSER 0.04
#define FEW_TICKS 3
#define MEMORY_NS 400e6

/* Near 0 if a few ticks make a whole number of rounds, so that they see only a few of its points. */
static double discord(double tick_ns, double round_ns)
{
	double least = 1;

	for (int ticks = 1; ticks <= HARMONICS; ticks++)
		least = fmin(least, ticks * fabs(remainder(ticks * tick_ns / round_ns, 1)));
	return least;
}

/* Programs keep time in round milliseconds, or by the same clock as a profiler. */
static uint64_t draw_tick(struct gears *gears, double near_ns)
{
	double best_ns = 0, best = -1;

	for (int i = 0; i < CANDIDATES; i++) {
		const double share = LEAST_SHARE +
				     (GREATEST_SHARE - LEAST_SHARE) * erand48(gears->random);
		const double tick_ns = round(near_ns * share);
		const double score = fmin(discord(tick_ns, (double)gears->sample_ns),
					  discord(tick_ns, MILLISECOND_NS));

		if (score > best) {
			best = score;
			best_ns = tick_ns;
		}
	}
	return MAX((uint64_t)best_ns, SHORTEST_TICK_NS);
}

void gears_init(struct gears *gears, uint64_t frequency, uint64_t seed)
{
	static const uint64_t finer_ns[MAX_GEARS - 1] = { 1000000, 250000 };

	*gears = (struct gears){
		.sample_ns = SECOND_NS / frequency,
		.random = { (uint16_t)seed, (uint16_t)(seed >> 16), (uint16_t)(seed >> 32) },
	};
	gears->tick_ns[gears->count++] = draw_tick(gears, (double)gears->sample_ns);
	for (size_t i = 0; i < ARRAY_SIZE(finer_ns); i++) {
		if (2 * finer_ns[i] <= gears->sample_ns)
			gears->tick_ns[gears->count++] = draw_tick(gears, (double)finer_ns[i]);
	}
	gears->due_ns = (double)gears->sample_ns * erand48(gears->random);
	gears_note_birth(gears);
}

uint64_t gears_thin(struct gears *gears, uint64_t cpu_ns)
{
	const double sample_ns = (double)gears->sample_ns;
	/* Wide enough to forget a loop's phase, but not so wide that one tick gets two samples. */
	const double spread = 1 - fmin(fmax((double)cpu_ns / sample_ns, 0.5), GREATEST_SHARE);
	uint64_t count = 0;

	gears->cpu_ns += (double)cpu_ns;
	if (gears->cpu_ns > MEMORY_NS) {
		gears->cpu_ns /= 2;
		for (unsigned int gear = 0; gear < gears->count; gear++)
			gears->short_tasks[gear] /= 2;
	}
	for (gears->due_ns -= (double)cpu_ns; gears->due_ns < 0; count++)
		gears->due_ns += sample_ns * (1 + spread * (2 * erand48(gears->random) - 1));
	return count;
}

void gears_note_birth(struct gears *gears)
{
	for (unsigned int gear = 0; gear < gears->count; gear++)
		gears->short_tasks[gear]++;
}

void gears_note_growth(struct gears *gears, uint64_t from_ns, uint64_t to_ns)
{
	for (unsigned int gear = 0; gear < gears->count; gear++) {
		const uint64_t enough_ns = FEW_TICKS * gears->tick_ns[gear];

		if (from_ns < enough_ns && to_ns >= enough_ns)
			gears->short_tasks[gear] = fmax(gears->short_tasks[gear] - 1, 0);
	}
}

unsigned int gears_choose(const struct gears *gears, unsigned int current)
{
	unsigned int gear = 0;

	/* A task ends, on average, half a tick after its last. */
	while (gear + 1 < gears->count &&
	       gears->short_tasks[gear] * (double)gears->tick_ns[gear] / 2 >
		       gears->cpu_ns * (gear < current ? SHIFT_COARSER : SHIFT_FINER))
		gear++;
	return gear;
}
