// SPDX-License-Identifier: GPL-2.0
/* The heap profile of processes that only root can make. */
#include "../dump/heap_profile.h"

#define BLOCK 10000000

TEST_F(heap, a_fork_that_drops_root_is_counted)
{
	RUN(RECORD "-- heap_processes drops-root");
	EXPECT_EQ(BLOCK, record_number(self->record, "heap.allocated_bytes"));
	EXPECT_EQ(NULL, gap(self->record, "heap-processes"));
}

TEST_F(heap, processes_with_one_pid_in_two_namespaces_take_turns)
{
	RUN(RECORD "-- heap_processes namespaces");
	EXPECT_EQ(2 * BLOCK, record_number(self->record, "heap.allocated_bytes"));
	EXPECT_EQ(BLOCK, record_number(self->record, "heap.peak_live_bytes"));
	EXPECT_EQ(NULL, gap(self->record, "heap-peak"));
}

TEST_HARNESS_MAIN
