// SPDX-License-Identifier: GPL-2.0
/* The heap's figures are right or have a gap, however programs are linked, start and end. */
#include "heap_profile.h"

#define BLOCK 10000000
/* What libc allocates for itself. */
#define INCIDENTAL 20000

#define EXPECT_BLOCKS(count, path)                                                        \
	do {                                                                              \
		EXPECT_LE((count)*BLOCK, record_number(self->record, path));              \
		EXPECT_GT((count)*BLOCK + INCIDENTAL, record_number(self->record, path)); \
	} while (0)

#define EXPECT_GAP(what, text)                                 \
	EXPECT_NE(NULL, strstr(why(self->record, what), text)) \
	TH_LOG("the reason is \"%s\"", why(self->record, what))

static uint64_t gap_count(json_object *record, const char *what)
{
	return gap(record, what) ? record_number(gap(record, what), "count") : 0;
}

TEST_F(heap, a_process_leaves_the_peak_however_it_ends)
{
	RUN(RECORD "-- heap_processes in-turn");
	EXPECT_BLOCKS(8, "heap.allocated_bytes");
	EXPECT_BLOCKS(1, "heap.peak_live_bytes");
	EXPECT_BLOCKS(0, "heap.live_bytes");
	EXPECT_BLOCKS(0, "outside_heap.live_bytes");
	EXPECT_HEAP("held", 4, 4 * BLOCK, 0, 0);
	EXPECT_EQ(BLOCK, record_number(record_stage(self->record, "held"), "heap.peak_live_bytes"));
	EXPECT_EQ(record_number(self->record, "heap.live_bytes"),
		  number(self->record, SNAPSHOTS, rows(self->record, SNAPSHOTS) - 1, "live_bytes"));
	EXPECT_EQ(3 * BLOCK, estimate(self->record, "held", "hold", "live_bytes"));
	EXPECT_STREQ("heap-left-behind", any_gap(self->record));
}

TEST_F(heap, processes_that_hold_blocks_at_once_add_up)
{
	RUN(RECORD "-- heap_processes at-once");
	EXPECT_BLOCKS(3, "heap.peak_live_bytes");
	EXPECT_BLOCKS(0, "heap.live_bytes");
}

TEST_F(heap, a_process_outlasts_its_first_thread)
{
	RUN(RECORD "-- heap_processes first-thread-exits");
	EXPECT_BLOCKS(2, "heap.peak_live_bytes");
	EXPECT_BLOCKS(1, "heap.live_bytes");
	EXPECT_EQ(NULL, gap(self->record, "heap-peak"));
}

TEST_F(heap, the_commands_blocks_stay_at_its_exit_and_go_at_its_exec)
{
	RUN(RECORD "-- heap_processes replaced");
	EXPECT_BLOCKS(1, "heap.live_bytes");
	EXPECT_STREQ("", any_gap(self->record));
	RUN(RECORD "-- heap_processes replaced heap_processes");
	EXPECT_BLOCKS(1, "heap.live_bytes");
	EXPECT_BLOCKS(1, "heap.peak_live_bytes");
	RUN(RECORD "-- heap_processes replaced heap_static");
	EXPECT_BLOCKS(0, "heap.live_bytes");
	EXPECT_EQ(1, gap_count(self->record, "heap-processes"));
}

TEST_F(heap, accounts_are_used_again_and_a_lack_of_them_is_told)
{
	RUN(RECORD "-- heap_processes procession");
	EXPECT_EQ(2060, record_number(self->record, "heap.allocations"));
	EXPECT_EQ(10000, record_number(self->record, "heap.peak_live_bytes"));
	EXPECT_EQ(NULL, gap(self->record, "heap-peak"));
	/* Thousands at once take an emulated machine too long. */
	if (in_guest())
		return;
	RUN(RECORD "-- heap_processes crowd");
	EXPECT_EQ(2060 * 100, record_number(self->record, "heap.peak_live_bytes"));
	EXPECT_EQ(1 + 2060 - 2048, gap_count(self->record, "heap-peak"));
}

TEST_F(heap, ends_that_cannot_be_followed_have_a_gap)
{
	RUN(RECORD "-- heap_processes bare-clones");
	EXPECT_BLOCKS(2, "heap.allocated_bytes");
	EXPECT_BLOCKS(0, "heap.live_bytes");
	EXPECT_GAP("heap-peak", "too high");
	RUN(RECORD "-- heap_processes orphan");
	EXPECT_GAP("heap-peak", "too low by 9.54 MiB");
}

TEST_F(heap, a_process_that_outlives_the_command_is_live_at_the_end)
{
	RUN("mkfifo gate && exec 3<>gate && " RECORD "-- heap_processes outliving <gate 3>&-");
	EXPECT_BLOCKS(1, "heap.live_bytes");
	EXPECT_EQ(1, gap_count(self->record, "heap-outliving"));
}

TEST_F(heap, each_start_of_a_static_program_is_counted_in_the_gap)
{
	RUN(RECORD "-- heap_processes every-start \"$(command -v heap_static)\"");
	EXPECT_EQ(7, gap_count(self->record, "heap-processes"));
	EXPECT_GAP("heap-processes", "heap_static");
	RUN(RECORD "-- heap_processes every-start \"$(command -v heap_processes)\"");
	EXPECT_STREQ("", any_gap(self->record));
}

TEST_F(heap, a_cleared_environment_is_obeyed_and_told)
{
	RUN(RECORD "-- heap_processes shells");
	EXPECT_EQ(2, gap_count(self->record, "heap-processes"));
	EXPECT_GAP("heap-processes", "sh started without LD_PRELOAD");
}

TEST_F(heap, a_program_that_replaces_ld_preload_is_still_counted)
{
	RUN(RECORD "-- heap_processes preloading \"$(command -v heap_wrapper.so)\"");
	EXPECT_STREQ("wrapper used\n", self->command.out);
	EXPECT_HEAP("forms", 14, 1300, 13, 100);
	EXPECT_STREQ("", any_gap(self->record));
}

TEST_F(heap, a_program_that_the_dynamic_linker_runs_is_named)
{
	RUN(RECORD "-- heap_processes through-linker \"$(command -v heap_processes)\"");
	EXPECT_EQ(BLOCK, estimate(self->record, "", "hold", "live_bytes"));
	EXPECT_STREQ("", any_gap(self->record));
}

TEST_F(heap, the_earliest_allocations_and_the_latest_frees_count)
{
	RUN(EXACT "-- heap_lookups plain");
	EXPECT_EQ(9001, estimate(self->record, "", "before_libc_is_ready", "live_bytes"));
	EXPECT_EQ(7001, estimate(self->record, "", "take_early", "allocated_bytes"));
	EXPECT_EQ(0, estimate(self->record, "", "take_early", "live_bytes"));
	EXPECT_STREQ("", any_gap(self->record));
}

TEST_F(heap, every_way_around_the_library_has_a_gap)
{
	static const char *const cases[][2] = {
		{ "heap_own_malloc", "heap_own_malloc brought a malloc()" },
		{ "heap_own_new", "heap_own_new brought an operator new" },
		{ "heap_lookups deep", "RTLD_DEEPBIND" },
		{ "heap_lookups unseen-allocations", "not seen to be allocated" },
		{ "heap_lookups unseen-frees", "freed blocks unseen" },
		{ "heap_processes unseen-beside-seen", "of anonymous memory resident" },
		{ "heap_processes unseen-and-gone", " resident, but" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		RUN(RECORD "-- %s", cases[i][0]);
		EXPECT_GAP("heap-unseen-allocator", cases[i][1]);
	}
}

TEST_HARNESS_MAIN
