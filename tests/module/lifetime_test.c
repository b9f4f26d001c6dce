// SPDX-License-Identifier: GPL-2.0
/* How a run ends, and what is kept of it. */
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>

#include "device.h"
#include "harness.h"

#define RETAINED 8

static void exit_1(struct khprof_run *run, struct gate *gate)
{
	_exit(1);
}

static void die(struct khprof_run *run, struct gate *gate)
{
	raise(SIGTERM);
}

static void fail_and_exit_0(struct khprof_run *run, struct gate *gate)
{
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_FAILED));
}

static void complete_and_die(struct khprof_run *run, struct gate *gate)
{
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	raise(SIGTERM);
}

static void *exit_13_after(void *leader)
{
	thread_join((pthread_t)leader);
	_exit(13);
}

static void exit_from_the_last_thread(struct khprof_run *run, struct gate *gate)
{
	thread_start(exit_13_after, (void *)pthread_self());
	pthread_exit(NULL);
}

FIXTURE_OF_VARIANTS(ending)
{
	void (*body)(struct khprof_run * run, struct gate * gate);
	int wait_status;
	enum khprof_state status;
	uint64_t code, signal;
};

FIXTURE_VARIANT_ADD(ending, exit_with_an_error_code){ exit_1, 1, KHPROF_STATE_COMPLETED, 1,
						      KHPROF_UNKNOWN };
FIXTURE_VARIANT_ADD(ending, signal){ die, -SIGTERM, KHPROF_STATE_FAILED, KHPROF_UNKNOWN, SIGTERM };
FIXTURE_VARIANT_ADD(ending, finish_as_failed){ fail_and_exit_0, 0, KHPROF_STATE_FAILED,
					       KHPROF_UNKNOWN, KHPROF_UNKNOWN };
FIXTURE_VARIANT_ADD(ending, signal_after_finish){ complete_and_die, -SIGTERM,
						  KHPROF_STATE_COMPLETED, KHPROF_UNKNOWN,
						  KHPROF_UNKNOWN };
FIXTURE_VARIANT_ADD(ending, leader_leaves_first){ exit_from_the_last_thread, 13,
						  KHPROF_STATE_COMPLETED, 13, KHPROF_UNKNOWN };

TEST_F(ending, decides_status_and_exit)
{
	const struct child_run child = child_run_start(0, variant->body);
	const struct khprof_snapshot *s;

	ASSERT_EQ(variant->wait_status, child_wait(child.pid));
	s = run_read(child.id);
	EXPECT_EQ(variant->status, s->summary.row->state);
	EXPECT_EQ(variant->code, s->summary.row->exit_code);
	EXPECT_EQ(variant->signal, s->summary.row->exit_signal);
	EXPECT_EQ(child.pid, s->summary.row->pid);
	EXPECT_FALSE(has_gap(s, "outliving-tasks"));
	EXPECT_TRUE(adds_up(s));
}

static void wait_in_two_stages(struct khprof_run *run, struct gate *gate)
{
	IN_STAGE("closed", khprof_add(khprof_counter_define("rows", KHPROF_UNIT_COUNT), 42));
	IN_STAGE("outer", wait_in_stage(run, gate));
}

static struct child_run kill_inside_a_span(void)
{
	const struct child_run child = child_run_start(0, wait_in_two_stages);

	wait_until_asleep(gate_wait(child.gate));
	REQUIRE_EQ(0, kill(child.pid, SIGKILL));
	REQUIRE_EQ(-SIGKILL, child_wait(child.pid));
	return child;
}

TEST(sigkill_leaves_the_counters_the_signal_and_the_open_stages)
{
	const struct child_run child = kill_inside_a_span();
	const struct khprof_snapshot *s = run_read(child.id);

	EXPECT_EQ(42, value_of(s, "rows"));
	EXPECT_EQ(5, value_of(s, "input-units"));
	EXPECT_EQ(KHPROF_STATE_FAILED, s->summary.row->state);
	EXPECT_EQ(SIGKILL, s->summary.row->exit_signal);
	ASSERT_EQ(2, s->open_spans.count);
	EXPECT_STREQ("outer", s->open_spans.row[0].stage);
	EXPECT_STREQ("waiting", s->open_spans.row[1].stage);
	EXPECT_EQ(child.pid, s->tasks.row[s->open_spans.row[1].task].tid);
	EXPECT_BETWEEN(s->open_spans.row[0].start_ns, s->open_spans.row[1].start_ns,
		       s->run.row->wall_ns);
	EXPECT_GT(kernel_of(s, "waiting")->sleep_ns, 0);
	EXPECT_TRUE(adds_up(s));
}

TEST(record_of_a_killed_run_names_the_open_stage)
{
	json_object *record = record_from("khprof-dump show --format json --run %012" PRIx64,
					  kill_inside_a_span().id);

	EXPECT_STREQ("failed", record_string(record, "status"));
	EXPECT_EQ(SIGKILL, record_number(record, "exit.signal"));
	EXPECT_EQ(42, record_number(record, "counters.rows"));
	EXPECT_STREQ("waiting", record_string(record, "tasks.0.open_spans.1.stage"));
	json_object_put(record);
}

static void *record_on_both_sides_of(void *gate)
{
	for (int i = 0; i < 2; i++) {
		KHPROF_SCOPE(KHPROF_STAGE_DECODE);

		mixed_work();
		gate_stop(gate);
	}
	return NULL;
}

static bool stays_frozen(const struct khprof_snapshot *at_the_end, struct gate *gate)
{
	gate_open(gate);
	gate_wait(gate);
	gate_open(gate);
	return snapshots_match(at_the_end, run_read(at_the_end->run.row->id));
}

TEST(thread_that_outlives_the_finish_is_let_go_with_a_gap)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;

	thread_start(record_on_both_sides_of, gate);
	gate_wait(gate);
	s = run_finish(run);

	EXPECT_EQ(1, gap_of(s, "outliving-tasks")->count);
	EXPECT_EQ(1, value_of(s, "input-units"));
	EXPECT_TRUE(adds_up(s));
	EXPECT_TRUE(stays_frozen(s, gate));
}

static void leave_a_child_behind(struct khprof_run *run, struct gate *gate)
{
	if (!fork()) {
		record_on_both_sides_of(gate);
		run_scribble(1, UINT64_MAX);
		_exit(0);
	}
	gate_wait(gate);
	_exit(3);
}

TEST(child_that_outlives_a_failed_creator_cannot_change_the_retained_copy)
{
	const struct khprof_snapshot *s;
	struct child_run child;

	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	child = child_run_start(0, leave_a_child_behind);
	ASSERT_EQ(3, child_wait(child.pid));
	s = run_read(child.id);

	EXPECT_EQ(1, gap_of(s, "outliving-tasks")->count);
	EXPECT_EQ(1, value_of(s, "input-units"));
	EXPECT_TRUE(adds_up(s));
	EXPECT_TRUE(stays_frozen(s, child.gate));
	ASSERT_EQ(0, child_wait(child.gate->tid));
	EXPECT_TRUE(snapshots_match(s, run_read(child.id)));
}

TEST(task_that_was_let_go_can_start_a_run_of_its_own)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	const uint64_t first = run_id(run);
	const pid_t child = child_fork();

	if (!child) {
		gate_stop(gate);
		REQUIRE(run_briefly() != first);
		_exit(0);
	}
	gate_wait(gate);
	ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(child, run_read(0)->summary.row->pid);
}

TEST(descriptor_and_mapping_of_a_reader_do_not_keep_a_run_going)
{
	const struct child_run child = child_run_start(0, wait_in_stage);
	const int fd = device_bind(0, child.id);
	const struct khprof_layout *header;

	ASSERT_EQ(0, device_map(fd, PROT_READ, (void **)&header));
	EXPECT_FALSE(device_report(fd).flags & KHPROF_REPORT_ENDED);
	child_run_release(&child);
	EXPECT_TRUE(device_report(fd).flags & KHPROF_REPORT_ENDED);
	EXPECT_EQ(child.id, header->id);
}

static void run_ten_times(void *ids)
{
	for (int i = 0; i < RETAINED + 2; i++)
		((uint64_t *)ids)[i] = run_briefly();
}

static void run_once(void *id)
{
	*(uint64_t *)id = run_briefly();
}

TEST(each_user_keeps_the_last_eight_ended_runs)
{
	uint64_t *ids = shared_memory((RETAINED + 2) * sizeof(*ids));
	const struct child_run live = child_run_start(ALICE, wait_in_stage);
	uint64_t *bobs = shared_memory(sizeof(*bobs));

	ASSERT_STREQ("8", setting_read(MODULE_PARAMETER("retained_runs")));
	as_user(BOB, run_once, bobs);
	as_user(ALICE, run_ten_times, ids);
	for (int i = 0; i < RETAINED + 2; i++)
		EXPECT_EQ(i < 2 ? -ENOENT : 0, run_open_error(ids[i]));
	EXPECT_EQ(0, run_open_error(*bobs));

	/* The live run started first, but is the newest to end. */
	child_run_release(&live);
	EXPECT_EQ(0, run_open_error(live.id));
	EXPECT_EQ(-ENOENT, run_open_error(ids[2]));
	EXPECT_EQ(0, run_open_error(ids[3]));
}

FIXTURE(retaining_two) {
};

FIXTURE_SETUP(retaining_two)
{
	setting_write(MODULE_PARAMETER("retained_runs"), "2");
}

FIXTURE_TEARDOWN_PARENT(retaining_two)
{
	setting_write(MODULE_PARAMETER("retained_runs"), "8");
}

TEST_F(retaining_two, third_run_pushes_out_the_first)
{
	const uint64_t first = run_briefly();
	const uint64_t second = run_briefly();

	EXPECT_EQ(0, run_open_error(first));
	run_briefly();
	EXPECT_EQ(-ENOENT, run_open_error(first));
	EXPECT_EQ(0, run_open_error(second));
}

TEST(latest_is_the_run_that_started_or_ended_last)
{
	const struct child_run older = child_run_start(0, wait_in_stage);
	uint64_t newer;

	EXPECT_EQ(older.id, run_read(0)->run.row->id);
	newer = run_briefly();
	as_user(BOB, run_once, shared_memory(sizeof(newer)));
	EXPECT_EQ(newer, run_read(0)->run.row->id);
	child_run_release(&older);
	EXPECT_EQ(older.id, run_read(0)->run.row->id);
}

TEST(only_an_ended_run_can_be_discarded)
{
	const struct child_run child = child_run_start(0, wait_in_stage);
	struct khprof_observer *observer;

	ASSERT_EQ(0, khprof_observer_open(child.id, &observer));
	EXPECT_EQ(-EBUSY, khprof_observer_discard(observer));
	child_run_release(&child);
	EXPECT_EQ(0, khprof_observer_discard(observer));
	EXPECT_EQ(-ENOENT, run_open_error(child.id));
	khprof_observer_close(observer);
}

static void fill_and_free_memory(struct khprof_run *run, struct gate *gate)
{
	populate_pages(16384);
}

TEST(peak_memory_outlasts_the_process)
{
	const struct child_run child = child_run_start(0, fill_and_free_memory);

	ASSERT_EQ(0, child_wait(child.pid));
	/* The kernel counts pages by CPU, and its sum can lag by a little. */
	EXPECT_BETWEEN(63UL << 20, run_read(child.id)->run.row->peak_resident_bytes, 128UL << 20);
}

TEST_HARNESS_MAIN
