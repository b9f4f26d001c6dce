// SPDX-License-Identifier: GPL-2.0
/*
 * What the inline code in programs that are already built takes for granted. The numbers are
 * spelled out here, so that a change to the header and the library together still fails.
 */
#include "harness.h"
#include "lib/base/rseq.h"

TEST(epoch_is_nonzero_just_during_a_run)
{
	struct khprof_run *run;

	EXPECT_EQ(0, khprof_epoch);
	run = run_start();
	EXPECT_NE(0, khprof_epoch);
	run_finish(run);
	EXPECT_EQ(0, khprof_epoch);
}

TEST(span_that_needs_ending_has_a_nonzero_first_word)
{
	struct khprof_run *run = run_start();
	const struct khprof_span span = khprof_call_span_begin(KHPROF_STAGE_DECODE);

	EXPECT_NE(0, span.opaque[0]);
	khprof_call_span_end(span);
	EXPECT_EQ(1, stage_of(run_finish(run), "decode")->calls);
}

#ifdef KHPROF_HAVE_RSEQ
static uint64_t *cell_of(khprof_counter_t counter, uint32_t cpu)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (uint64_t *)(uintptr_t)(khprof_counter_cells[counter.id] + cpu * 4096ULL);
}

TEST(counter_has_a_cell_for_each_cpu_4096_bytes_apart)
{
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	struct khprof_run *run;

	ASSERT_LT(rows.id, 1024);
	EXPECT_EQ(0, khprof_counter_cells[rows.id]);
	run = run_start();
	/* Some sandboxes refuse rseq. The library must then keep programs off the cells. */
	ASSERT_EQ(khprof_have_rseq(), khprof_counter_cells[rows.id] != 0);
	ASSERT_EQ(khprof_have_rseq(), khprof_inline_cpus != 0);
	for (uint32_t cpu = 0; cpu < khprof_inline_cpus; cpu++)
		*cell_of(rows, cpu) += 5;
	EXPECT_EQ(5 * khprof_inline_cpus, value_of(run_snapshot(run), "rows"));
	run_finish(run);
	EXPECT_EQ(0, khprof_counter_cells[rows.id]);
}

TEST(cell_is_safe_to_add_to_after_it_was_withdrawn)
{
	struct khprof_run *run = run_start();
	uint64_t *const cell = cell_of(KHPROF_COUNTER_INPUT_UNITS, 0);

	run_finish(run);
	run = run_start();
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	if (cell)
		*cell += 5;
	EXPECT_EQ(1, value_of(run_finish(run), "input-units"));
}

TEST(no_inline_add_is_allowed_in_a_job_or_a_forked_child)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork_by(FORK_RAW_CLONE);

	if (!child)
		_exit(khprof_counter_cells[KHPROF_COUNTER_INPUT_UNITS.id] != 0);
	EXPECT_EQ(0, child_wait(child));
	khprof_job_enter(khprof_job_begin(1));
	EXPECT_EQ(0, khprof_inline_cpus);
	run_finish(run);
}
#endif

TEST_HARNESS_MAIN
