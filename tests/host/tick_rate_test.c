// SPDX-License-Identifier: GPL-2.0
/* The sampler's ticks and their thinning, against programs that are only imagined. */
#include "harness.h"
#include "capture/perf/tick_rate.h"

#define SECOND (1000 * MILLISECOND)
#define SEEDS 20
#define SAMPLES 2000

/* Of the samples of a loop, how many fall in the first 30% of a round. */
static uint64_t samples_in_head(struct tick_rates *rates, unsigned int rate, double round_ns)
{
	const uint64_t tick_ns = rates->tick_ns[rate];
	uint64_t head = 0, all = 0;

	for (uint64_t now_ns = tick_ns; now_ns < SAMPLES * rates->sample_ns; now_ns += tick_ns) {
		const double rounds = (double)now_ns / round_ns;
		const uint64_t count = tick_rates_thin(rates, tick_ns);

		all += count;
		head += rounds - (double)(uint64_t)rounds < 0.3 ? count : 0;
	}
	REQUIRE(all > SAMPLES * 97 / 100 && all < SAMPLES * 103 / 100);
	return head;
}

TEST(a_loop_in_step_with_the_frequency_gets_its_shares)
{
	static const uint64_t frequencies[] = { 49, 99, 100, 997, 1000, 5000 };
	static const double multiples[] = { 1, 2, 3, 10, 1.5, 1.0 / 2, 1.0 / 3, 1.0 / 8, 1.0 / 10 };

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		for (size_t i = 0; i < ARRAY_SIZE(frequencies) * ARRAY_SIZE(multiples); i++) {
			const uint64_t frequency = frequencies[i / ARRAY_SIZE(multiples)];
			const double round_ns = multiples[i % ARRAY_SIZE(multiples)] * SECOND /
						(double)frequency;
			struct tick_rates rates;

			tick_rates_init(&rates, frequency, seed * 7919 + i);
			EXPECT_BETWEEN(SAMPLES * 25 / 100,
				       samples_in_head(&rates, seed % rates.count, round_ns),
				       SAMPLES * 35 / 100);
		}
	}
}

/* Returns the rate after @count tasks of that length, one after another. */
static unsigned int run_tasks(struct tick_rates *rates, unsigned int rate, int count,
			      uint64_t task_ns)
{
	while (count--) {
		tick_rates_note_birth(rates);
		for (uint64_t ns = 0, tick_ns; ns + (tick_ns = rates->tick_ns[rate]) <= task_ns;
		     ns += tick_ns) {
			tick_rates_thin(rates, tick_ns);
			tick_rates_note_growth(rates, ns, ns + tick_ns);
			rate = tick_rates_choose(rates, rate);
		}
		rate = tick_rates_choose(rates, rate);
	}
	return rate;
}

TEST(the_gear_is_only_as_fine_as_the_tasks_need)
{
	struct tick_rates rates;

	tick_rates_init(&rates, 99, 1);
	ASSERT_EQ(3, rates.count);
	EXPECT_EQ(2, tick_rates_choose(&rates, 2));
	EXPECT_EQ(0, run_tasks(&rates, 2, 1, 200 * MILLISECOND));
	EXPECT_EQ(1, run_tasks(&rates, 0, 20, 4 * MILLISECOND));
	EXPECT_EQ(2, run_tasks(&rates, 1, 100, MILLISECOND / 2));
	EXPECT_EQ(0, run_tasks(&rates, 2, 1, 2 * SECOND));
}

TEST(the_highest_frequency_has_one_gear_that_the_kernel_can_keep)
{
	struct tick_rates rates;

	tick_rates_init(&rates, 100000, 1);
	EXPECT_EQ(1, rates.count);
	EXPECT_EQ(10000, rates.tick_ns[0]);
}

TEST_HARNESS_MAIN
