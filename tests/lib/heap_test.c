// SPDX-License-Identifier: GPL-2.0
/* The allocation hooks. */
#include "harness.h"
#include "recording.h"

/* Allocations, frees, the bytes of each, live bytes and their peak. */
#define EXPECT_HEAP(heap, ...)                                               \
	do {                                                                 \
		const uint64_t expected[] = { __VA_ARGS__ };                 \
		const uint64_t *seen = (const uint64_t *)&(heap);            \
                                                                             \
		for (size_t word = 0; word < ARRAY_SIZE(expected); word++) { \
			EXPECT_EQ(expected[word], seen[word]);               \
		}                                                            \
	} while (0)

#define UNKNOWN KHPROF_UNKNOWN

static uint32_t tag;

static void free_a_hundred(void)
{
	IN_STAGE("consumer", khprof_note_free(tag, 100));
}

TEST(free_is_credited_to_the_stage_that_allocated)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_note_alloc(7);
	IN_STAGE("producer", (tag = khprof_note_alloc(100), khprof_note_alloc(20)));
	on_thread("other", free_a_hundred);
	IN_STAGE("producer", IN_STAGE("inner", khprof_note_free(khprof_note_alloc(50), 50)));
	s = run_finish(run);

	EXPECT_HEAP(stage_of(s, "producer")->heap, 2, 1, 120, 100, 20, 120);
	EXPECT_HEAP(stage_of(s, "consumer")->heap, 0, 0, 0, 0, 0, 0);
	EXPECT_HEAP(stage_of(s, "inner")->heap, 1, 1, 50, 50, 0, 50);
	EXPECT_HEAP(s->run.row->outside_heap, 1, 0, 7, 0, 7, 7);
	EXPECT_HEAP(s->run.row->heap, 4, 2, 177, 150, 27, 127);
}

TEST(heap_is_unknown_if_no_allocator_called)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("work", khprof_note_free(0, 100));
	s = run_finish(run);
	EXPECT_HEAP(s->run.row->heap, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN);
	EXPECT_EQ(UNKNOWN, stage_of(s, "work")->heap.allocations);
	EXPECT_EQ(UNKNOWN, s->run.row->outside_heap.peak_live_bytes);
}

TEST(blocks_from_before_the_run_count_nothing)
{
	uint32_t tags[6];
	struct khprof_run *run;

	tags[0] = khprof_note_alloc(100);
	for (size_t i = 1; i < ARRAY_SIZE(tags); i++) {
		run = run_start();
		tags[i] = khprof_note_alloc(100);
		run_finish(run);
	}
	run = run_start();
	khprof_note_alloc(5);
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		khprof_note_free(tags[i], 100);
	EXPECT_EQ(0, tags[0]);
	EXPECT_HEAP(run_finish(run)->run.row->heap, 1, 0, 5, 0, 5, 5);
}

TEST(untagged_frees_count_for_the_run_alone)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("work", (khprof_note_alloc(100), khprof_note_alloc(30)));
	khprof_note_free(KHPROF_NO_TAG, 100);
	s = run_finish(run);
	EXPECT_HEAP(s->run.row->heap, 2, 1, 130, 100, 30, 130);
	EXPECT_HEAP(stage_of(s, "work")->heap, 2, UNKNOWN, 130, UNKNOWN, UNKNOWN, UNKNOWN);
	EXPECT_HEAP(s->run.row->outside_heap, 0, UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN);
	EXPECT_TRUE(has_gap(s, "untagged-frees"));
}

TEST(untagged_free_of_an_older_block_leaves_no_debt)
{
	struct khprof_run *run = run_start();

	khprof_note_alloc(10);
	khprof_note_free(KHPROF_NO_TAG, 1000);
	khprof_note_alloc(40);
	EXPECT_HEAP(run_finish(run)->run.row->heap, 2, 1, 50, 1000, 40, 40);
}

static pthread_barrier_t all_allocated;

static void *allocate_and_free(void *unused)
{
	IN_STAGE("work", ({
			 uint32_t own = 0;

			 for (int i = 0; i < 5000; i++)
				 own = khprof_note_alloc(3);
			 pthread_barrier_wait(&all_allocated);
			 for (int i = 0; i < 5000; i++)
				 khprof_note_free(own, 3);
		 }));
	return NULL;
}

TEST(counts_and_the_peak_are_exact_across_threads)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, pthread_barrier_init(&all_allocated, NULL, 8));
	threads_run(8, allocate_and_free);
	s = run_finish(run);
	EXPECT_HEAP(stage_of(s, "work")->heap, 40000, 40000, 120000, 120000, 0, 120000);
	EXPECT_HEAP(s->run.row->heap, 40000, 40000, 120000, 120000, 0, 120000);
}

TEST(block_that_a_child_or_its_child_inherits_is_freed_once)
{
	struct khprof_run *run = run_start();
	uint32_t inherited = 0;
	int generation;

	for (generation = 0; generation < 3; generation++) {
		const uint32_t own = khprof_note_alloc(100);
		pid_t child;

		khprof_note_free(inherited, 100);
		child = child_fork();
		inherited = own;
		if (child) {
			khprof_note_free(own, 100);
			REQUIRE_EQ(0, child_wait(child));
			break;
		}
	}
	if (generation)
		_exit(0);
	EXPECT_HEAP(run_finish(run)->run.row->heap, 3, 3, 300, 300, 0);
}

TEST(hooks_work_inside_the_allocator_of_a_whole_program)
{
	const struct khprof_snapshot *s;
	struct command command;

	enter_scratch_directory();
	ASSERT_EQ(0, command_run(&command, "KHPROF_OUTPUT=saved hooked_allocator"))
	TH_LOG("%s", command.err);
	command_free(&command);
	s = snapshot_load("saved");

	EXPECT_HEAP(stage_of(s, "workers")->heap, 800, 800, 80000, 80000, 0);
	EXPECT_HEAP(stage_of(s, "child")->heap, 100, 100, 10000, 10000, 0, 100);
	EXPECT_HEAP(stage_of(s, "snapshots")->heap, 0, 0, 0, 0, 0, 0);
	EXPECT_GT(stage_of(s, "dlopen")->heap.allocations, 0);
}

TEST(peak_over_several_processes_carries_a_gap)
{
	struct khprof_run *run = run_start();
	pid_t child;

	khprof_note_alloc(10);
	khprof_note_alloc(10);
	EXPECT_FALSE(has_gap(run_snapshot(run), "hooked-processes"));
	child = child_fork();
	if (!child) {
		khprof_note_alloc(10);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	EXPECT_TRUE(has_gap(run_finish(run), "hooked-processes"));
}

TEST_HARNESS_MAIN
