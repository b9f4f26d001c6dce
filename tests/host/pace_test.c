// SPDX-License-Identifier: GPL-2.0
/* How long the sampler sleeps between polls. */
#include "harness.h"
#include "capture/pace.h"
#include "lib/region/stage_log.h"

#define START_NS (1000 * MILLISECOND)

TEST(only_a_quiet_program_is_polled_seldom)
{
	struct pace pace = { 0 };

	EXPECT_EQ(SHORTEST_POLL_NS, pace_next(&pace, START_NS, 0, true));
	EXPECT_EQ(SHORTEST_POLL_NS, pace_next(&pace, START_NS + SHORTEST_POLL_NS, 1, false));
	EXPECT_EQ(LONGEST_POLL_NS, pace_next(&pace, START_NS + LONGEST_POLL_NS, 1, false));
	EXPECT_EQ(SHORTEST_POLL_NS, pace_next(&pace, 2 * START_NS, 0, true));
}

TEST(the_fastest_burst_so_far_would_fill_half_a_ring)
{
	struct pace pace = { .polled_ns = START_NS };

	EXPECT_EQ(50 * MILLISECOND,
		  pace_next(&pace, START_NS + 100 * MILLISECOND, KHPROF_LOG_ROOM, false));
	EXPECT_EQ(50 * MILLISECOND, pace_next(&pace, 2 * START_NS, 0, false));
	/* The count comes from the program's memory, so it can be anything. */
	EXPECT_EQ(SHORTEST_POLL_NS, pace_next(&pace, 3 * START_NS, UINT64_MAX, false));
}

TEST_HARNESS_MAIN
