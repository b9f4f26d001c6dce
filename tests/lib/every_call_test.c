// SPDX-License-Identifier: GPL-2.0
/* What holds for queues, events, contexts, suspended spans and the allocation hooks alike. */
#include <malloc.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"
#include "recording.h"

/* clang-format off */
FIXTURE_OF_VARIANTS(every_call) { uint32_t flags; };
FIXTURE_VARIANT_ADD(every_call, totals) { 0 };
FIXTURE_VARIANT_ADD(every_call, timeline) { KHPROF_TIMELINE };
/* clang-format on */

#define START() run_start_keeping(variant->flags, 64, 64)

static void use_and_keep_errno(void)
{
	errno = EDOM;
	use_every_call();
	REQUIRE_EQ(EDOM, errno);
}

TEST_F(every_call, counts_only_during_a_run_and_leaves_errno_alone)
{
	for (int i = 0; i < 2; i++) {
		struct khprof_run *run;

		use_and_keep_errno();
		EXPECT_EQ(0, khprof_emit_sampled(KHPROF_EVENT_GPU_FAULT, 0, 1, 1, 1));
		run = START();
		use_and_keep_errno();
		on_thread("new", use_and_keep_errno);
		require_uses(run_finish(run), 2);
	}
}

static void use_without_system_calls(void)
{
	size_t allocated;

	khprof_cache_hit(KHPROF_CACHE_MATCHER_ARTIFACT);
	allocated = mallinfo2().uordblks;
	allow_only_exit();
	for (int i = 0; i < 1000; i++)
		use_every_call();
	syscall(SYS_exit_group, allocated != mallinfo2().uordblks);
}

TEST_F(every_call, after_the_first_makes_no_system_call)
{
	struct khprof_run *run = START();
	const pid_t child = child_fork();

	if (!child)
		on_thread("confined", use_without_system_calls);
	EXPECT_EQ(0, child_wait(child));
	require_uses(run_finish(run), 1000);
}

TEST_F(every_call, can_interrupt_any_other_in_a_signal_handler)
{
	struct khprof_run *run = START();
	const int signals = (int)repeats(400);
	const uint64_t rounds = under_signals(signals, use_every_call, use_every_call);
	const struct khprof_snapshot *s = run_finish(run);

	require_uses(s, rounds + signals);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_TRUE(!in_guest() || adds_up(s));
}

#define KEPT_UP(figure) REQUIRE(later->figure >= earlier->figure)
#define ROW_KEPT_UP(table, name, member) \
	REQUIRE(ROW_OF(later, table, name)->member >= ROW_OF(earlier, table, name)->member)

static void require_growth(const struct khprof_snapshot *earlier,
			   const struct khprof_snapshot *later)
{
	REQUIRE(nothing_went_down(earlier, later) && rings_add_up(later));
	KEPT_UP(summary.row->events_emitted);
	KEPT_UP(summary.row->spans_emitted);
	KEPT_UP(run.row->heap.frees);
	KEPT_UP(run.row->heap.peak_live_bytes);
	REQUIRE(later->run.row->heap.live_bytes <= later->run.row->heap.peak_live_bytes);
	ROW_KEPT_UP(stages, "decode", suspended_ns);
	ROW_KEPT_UP(stages, "decode", derived_ns);
	ROW_KEPT_UP(stages, "decode", serial_ns);
	ROW_KEPT_UP(stages, "decode", last_end_ns);
	ROW_KEPT_UP(stages, "decode", thread_count);
	ROW_KEPT_UP(stages, "decode", busiest_thread_ns);
	ROW_KEPT_UP(queues, "scanner-work", links);
	ROW_KEPT_UP(queues, "scanner-work", wait_ns);
	ROW_KEPT_UP(queues, "scanner-work", high_water);
	ROW_KEPT_UP(event_totals, "interrupted", sampled_out);
	REQUIRE_EQ(0, ROW_OF(later, queues, "scanner-work")->unmatched);
}

static void use_on_a_new_thread(void)
{
	on_thread("brief", use_every_call);
}

TEST_F(every_call, only_grows_in_live_snapshots_and_ends_exact)
{
	struct khprof_run *run = START();
	struct khprof_snapshot *earlier, *later;
	struct crowd *steady, *brief;
	uint64_t rounds;

	use_every_call();
	earlier = run_snapshot(run);
	steady = crowd_start(3, use_every_call);
	brief = crowd_start(1, use_on_a_new_thread);
	for (uint64_t i = repeats(20); i--; earlier = later) {
		later = run_snapshot(run);
		require_growth(earlier, later);
		khprof_snapshot_free(earlier);
	}
	rounds = crowd_stop(steady) + crowd_stop(brief);
	require_growth(earlier, run_snapshot(run));
	later = run_finish(run);
	require_uses(later, rounds + 1);
	EXPECT_TRUE(!in_guest() || adds_up(later));
}

TEST_F(every_call, can_go_on_while_runs_start_and_finish)
{
	struct crowd *crowd = crowd_start(2, use_every_call);

	/* Beside busy emulated CPUs, attaching the probes takes seconds. */
	for (int i = 0; i < (in_guest() ? 2 : 3); i++) {
		struct khprof_run *run = START();
		const struct khprof_snapshot *s;

		crowd_await_rounds(crowd, 20);
		s = run_finish(run);
		EXPECT_GE(stage_of(s, "decode")->calls, 10);
		EXPECT_TRUE(rings_add_up(s));
	}
	crowd_stop(crowd);
}

static struct khprof_snapshot *growth_by(struct khprof_run *run, int uses)
{
	const struct khprof_snapshot *earlier = run_snapshot(run);
	struct khprof_snapshot *change;

	while (uses--)
		use_every_call();
	REQUIRE_EQ(0, khprof_snapshot_subtract(run_snapshot(run), earlier, &change));
	return change;
}

TEST_F(every_call, difference_has_the_growth_and_the_rows_of_its_interval)
{
	struct khprof_run *run = START();
	const struct khprof_stage_stats *decode;
	const struct khprof_snapshot *change;

	require_uses(growth_by(run, 100), 100);
	change = growth_by(run, 3);
	require_uses(change, 3);
	ASSERT_EQ(3 * EVENTS_PER_USE, change->events.count);
	EXPECT_GE(change->events.row->time_ns, change->summary.row->start_ns);
	EXPECT_EQ(3, change->routes.count);
	EXPECT_EQ(variant->flags ? 3 : 0, change->links.count);
	ASSERT_EQ(variant->flags ? 3 * SPANS_PER_USE : 0, change->spans.count);
	for (size_t i = 0; i < change->spans.count; i++)
		EXPECT_EQ(i + 1, change->spans.row[i].id);
	decode = stage_of(change, "decode");
	EXPECT_EQ(decode->total_ns, decode->derived_ns);
	EXPECT_BETWEEN(decode->suspended_ns, decode->serial_ns, decode->total_ns);
	require_uses(growth_by(run, 400), 400);
}

TEST_F(every_call, saved_file_reads_back_the_same)
{
	struct khprof_run *run = START();
	const struct khprof_snapshot *s[2];

	enter_scratch_directory();
	use_every_call();
	s[0] = growth_by(run, 40);
	s[1] = run_snapshot(run);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, khprof_save(s[i], "saved"));
		EXPECT_TRUE(snapshots_match(s[i], snapshot_load("saved")));
	}
}

TEST(calls_and_readers_survive_an_overwritten_region)
{
	static const uint64_t masks[] = { UINT64_MAX, 0x000000070000003f, 1 };

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 64, 64);
		const struct khprof_job_visit visit = khprof_job_enter(khprof_job_begin(1));
		const struct khprof_suspended future =
			khprof_span_suspend(khprof_span_begin(KHPROF_STAGE_ENTROPY));
		const struct khprof_snapshot *earlier = growth_by(run, 50);
		struct khprof_snapshot *later, *change;

		run_scribble(i + 1, masks[i]);
		WITHIN(khprof_span_resume(&future), use_every_call());
		khprof_job_leave(visit);
		use_on_a_new_thread();
		later = run_finish(run);
		if (!khprof_snapshot_subtract(later, earlier, &change)) {
			ASSERT_EQ(0, khprof_save(change, "saved"));
			EXPECT_TRUE(snapshots_match(change, snapshot_load("saved")));
		}
		ASSERT_EQ(0, khprof_save(later, "saved"));
		/* This needs no kernel, and the record is too large for an emulated CPU. */
		if (!in_guest())
			json_object_put(record_from("khprof-dump show --format json saved"));
	}
}

TEST_HARNESS_MAIN
