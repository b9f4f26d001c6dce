// SPDX-License-Identifier: GPL-2.0
/*
 * record --profile heap under a module that, like the first release, has no table of running tasks
 * and gives a forked child no mapping of the region. guests_test.sh loads one.
 */
#include "../dump/heap_profile.h"

TEST_F(heap, each_thread_finds_its_stage)
{
	RUN(RECORD "-- heap_load threads");
	EXPECT_HEAP("produce", 80000, 80000 * 24, 79996, 4 * 24);
	EXPECT_HEAP("consume", 0, 0, 0, 0);
}

TEST_F(heap, a_forked_child_is_counted)
{
	RUN(EXACT "-- heap_load family");
	EXPECT_HEAP("parent", 1, 1000, 0, 1000);
	EXPECT_HEAP("child", 1, 300, 0, 0);
	EXPECT_HEAP("successor", 1, 40, 0, 0);
	EXPECT_STREQ("", any_gap(self->record));
}

TEST_F(heap, under_a_filter_a_new_thread_is_unattributed_and_a_child_has_a_gap)
{
	RUN(EXACT "-- heap_cramped no-open");
	EXPECT_HEAP("filtered", 0, 0, 0, 0);
	EXPECT_EQ(100010, estimate(self->record, "unattributed", "allocate", "allocated_bytes"));
	EXPECT_NE(NULL, strstr(why(self->record, "heap-processes"),
			       "heap_cramped could not reach the run"));
}

TEST_HARNESS_MAIN
