// SPDX-License-Identifier: GPL-2.0
/* Under load, an ended run adds up and a live one only grows. */
#include <signal.h>

#include "harness.h"

FIXTURE_AT_EACH_DETAIL(load);

static void *work_once(void *unused)
{
	mixed_work();
	return NULL;
}

static void work_in_a_new_thread(void)
{
	thread_join(thread_start(work_once, NULL));
}

static void spin_in_short_spans(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	khprof_span_end(khprof_span_begin(KHPROF_STAGE_ENTROPY));
}

static void start_load(struct crowd *crowds[3])
{
	crowds[0] = crowd_start(3, mixed_work);
	crowds[1] = crowd_start(1, work_in_a_new_thread);
	crowds[2] = crowd_start(1, spin_in_short_spans);
}

TEST_F(load, no_field_goes_down_between_live_snapshots)
{
	struct khprof_run *run = run_start_at(variant->detail);
	struct khprof_snapshot *earlier = run_snapshot(run);
	struct crowd *crowds[3];

	start_load(crowds);
	for (int i = 0; i < 100; i++) {
		struct khprof_snapshot *later;

		if (i % 10 == 0)
			REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_ACQUIRING + i / 10 % 3));
		later = run_snapshot(run);
		ASSERT_TRUE(nothing_went_down(earlier, later));
		khprof_snapshot_free(earlier);
		earlier = later;
	}
	EXPECT_TRUE(nothing_went_down(earlier, run_finish(run)));
}

TEST_F(load, ended_run_adds_up_by_stage_task_cpu_and_state)
{
	struct khprof_run *run = run_start_at(variant->detail);
	const struct khprof_snapshot *s;
	uint64_t rounds, state_chars = 0;
	struct crowd *crowds[3];

	start_load(crowds);
	for (int state = KHPROF_STATE_ACQUIRING; state <= KHPROF_STATE_REPORTING; state++) {
		ASSERT_EQ(0, khprof_transition(run, state));
		sleep_for(40 * MILLISECOND);
		khprof_snapshot_free(run_snapshot(run));
	}
	rounds = crowd_stop(crowds[0]) + crowd_stop(crowds[1]);
	crowd_stop(crowds[2]);
	s = run_finish(run);

	for (size_t i = 0; i < s->states.count; i++)
		state_chars += s->states.row[i].kernel.read_chars;
	EXPECT_EQ(rounds * 200, s->run.row->totals.read_chars);
	EXPECT_EQ(rounds * 200, state_chars);
	EXPECT_EQ(stage_of(s, "entropy")->total_ns, stage_of(s, "entropy")->self_ns);
	EXPECT_TRUE(adds_up(s));
}

TEST_F(load, run_that_ends_under_recording_threads_adds_up)
{
	struct crowd *crowds[3];

	start_load(crowds);
	for (int i = 0; i < 8; i++) {
		struct khprof_run *run = run_start_at(variant->detail);

		sleep_for(5 * MILLISECOND);
		ASSERT_TRUE(adds_up(run_finish(run)));
	}
}

static void work_until_killed(struct khprof_run *run, struct gate *gate)
{
	struct crowd *crowds[3];

	start_load(crowds);
	sleep_for(20 * MILLISECOND);
	gate_stop(gate);
}

TEST(run_that_is_killed_under_load_adds_up)
{
	for (int i = 0; i < 10; i++) {
		const struct child_run child = child_run_start(0, work_until_killed);

		gate_wait(child.gate);
		ASSERT_EQ(0, kill(child.pid, SIGKILL));
		ASSERT_EQ(-SIGKILL, child_wait(child.pid));
		ASSERT_TRUE(adds_up(run_read(child.id)));
	}
}

/* As many faults, reads and adds as the uid says, to tell the runs apart. */
static void work_by_uid(struct khprof_run *run, struct gate *gate)
{
	warm_up();
	gate_stop(gate);
	IN_STAGE("work", (take_faults(100 + getuid()), read_zeros(100 + getuid(), 1)));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 100 + getuid());
}

TEST(concurrent_runs_get_only_their_own)
{
	static const uid_t users[] = { 0, ALICE, ALICE, BOB };
	struct child_run children[ARRAY_SIZE(users)];

	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		children[i] = child_run_start(users[i], work_by_uid);
		gate_wait(children[i].gate);
	}
	/* The end of one run must leave the probes to the others. */
	run_briefly();
	for (size_t i = 0; i < ARRAY_SIZE(users); i++)
		gate_open(children[i].gate);
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		const uint64_t count = 100 + users[i];
		const struct khprof_snapshot *s;

		ASSERT_EQ(0, child_wait(children[i].pid));
		s = run_read(children[i].id);
		EXPECT_EQ(children[i].pid, s->summary.row->pid);
		EXPECT_EQ(1, s->run.row->task_count);
		EXPECT_EQ(count, kernel_of(s, "work")->minor_faults);
		EXPECT_EQ(count, s->run.row->totals.read_chars);
		EXPECT_EQ(count, value_of(s, "input-units"));
		EXPECT_TRUE(adds_up(s));
	}
}

TEST_HARNESS_MAIN
