// SPDX-License-Identifier: GPL-2.0
/* record --profile heap leaves alone a program that has little stack, or few system calls. */
#include "heap_profile.h"

#define ALLOCATED 100010
/* The most stack that profiling may add to the program's own. docs/profiles.md gives this bound. */
#define MOST_STACK_BYTES 1024

static uint64_t allocated(json_object *record, const char *stage)
{
	return estimate(record, stage, "allocate", "allocated_bytes") -
	       estimate(record, stage, "doallocate", "allocated_bytes");
}

/* Whether a stack that allocate() heads runs through @function, and on to its root. */
static bool reaches_root_through(json_object *record, const char *function)
{
	for (size_t i = 0; i < rows(record, SAMPLES); i++) {
		if (strcmp(function_at(record, i, 0), "allocate") || is_truncated(record, i))
			continue;
		for (size_t depth = 0; depth < record_length(frames_of(record, i), ""); depth++) {
			if (!strcmp(function_at(record, i, depth), function))
				return true;
		}
	}
	return false;
}

TEST_F(heap, a_first_allocation_takes_little_of_a_fibers_stack)
{
	char *alone, *profiled;

	RUN("heap_cramped fibers >&2 && " EXACT "-- heap_cramped fibers 2>report");
	alone = self->command.err;
	profiled = self->command.out;
	for (int fiber = 0; fiber < 4; fiber++) {
		const long own = strtol(alone, &alone, 10), used = strtol(profiled, &profiled, 10);

		EXPECT_LT(0, own);
		EXPECT_LT(own, used);
		EXPECT_GE(own + MOST_STACK_BYTES, used);
	}
	EXPECT_EQ(ALLOCATED, allocated(self->record, "fiber"));
	EXPECT_EQ(3 * ALLOCATED, allocated(self->record, ""));
}

TEST_F(heap, the_smallest_thread_has_whole_stacks)
{
	RUN(EXACT "-- heap_cramped small-thread");
	EXPECT_EQ(ALLOCATED, allocated(self->record, ""));
	EXPECT_TRUE(reaches_root_through(self->record, "allocate_on_thread"));
}

TEST_F(heap, a_handler_on_a_small_signal_stack_is_unwound)
{
	RUN(EXACT "-- heap_cramped signal-stack");
	EXPECT_EQ(ALLOCATED, allocated(self->record, ""));
	EXPECT_TRUE(reaches_root_through(self->record, "interrupted"));
}

TEST_F(heap, a_stack_that_ends_in_junk_or_a_guard_page_is_not_followed_there)
{
	RUN(EXACT "-- heap_cramped bare-stacks");
	EXPECT_EQ(4 * ALLOCATED, allocated(self->record, ""));
}

TEST_F(heap, a_filter_need_allow_no_call_for_the_profile)
{
	RUN(EXACT "-- heap_cramped strict-filter");
	EXPECT_EQ(5000 * ALLOCATED, allocated(self->record, ""));
	EXPECT_TRUE(reaches_root_through(self->record, "main"));
}

TEST_F(heap, new_threads_and_children_need_no_open_and_no_ioctl)
{
	RUN(EXACT "-- heap_cramped no-files");
	EXPECT_HEAP("filtered", 2, ALLOCATED, 1, 10);
	EXPECT_EQ(ALLOCATED, allocated(self->record, ""));
}

TEST_HARNESS_MAIN
