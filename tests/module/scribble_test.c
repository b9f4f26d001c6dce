// SPDX-License-Identifier: GPL-2.0
/* A program that overwrites its region spoils its own record and nothing else. */
#include <inttypes.h>

#include "device.h"
#include "harness.h"

#define EXIT_CODE 10

static uint64_t mask;

FIXTURE(scribble) {
};

FIXTURE_VARIANT(scribble) {
	uint64_t mask;
};

FIXTURE_VARIANT_ADD(scribble, random_bytes){ UINT64_MAX };
/* Counts and indices that look valid get further into a reader than wild ones. */
FIXTURE_VARIANT_ADD(scribble, small_numbers){ 0x000000070000003f };
FIXTURE_VARIANT_ADD(scribble, zeros){ 0 };

FIXTURE_SETUP(scribble)
{
	mask = variant->mask;
}

FIXTURE_TEARDOWN(scribble)
{
}

static void scribble_once(struct khprof_run *run, struct gate *gate)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	mixed_work();
	run_scribble(1, mask);
	gate_stop(gate);
	_exit(EXIT_CODE);
}

static void *work_once(void *unused)
{
	mixed_work();
	return NULL;
}

static void scribble_under_load(struct khprof_run *run, struct gate *gate)
{
	crowd_start(3, mixed_work);
	for (uint64_t seed = 1; seed <= 4; seed++) {
		run_scribble(seed, mask);
		thread_join(thread_start(work_once, NULL));
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
		khprof_snapshot_free(run_snapshot(run));
	}
	gate_stop(gate);
	_exit(EXIT_CODE);
}

static void check_report_and_record(const struct child_run *child, uint64_t tasks)
{
	struct command command;
	json_object *record;

	gate_wait(child->gate);
	REQUIRE(!run_read(child->id)->summary.row->ended);
	gate_open(child->gate);
	REQUIRE_EQ(EXIT_CODE, child_wait(child->pid));

	REQUIRE_EQ(ALICE, device_report(device_bind(0, child->id)).owner);
	REQUIRE_EQ(0, command_run(&command, "khprof-dump show --all --run %012" PRIx64, child->id));
	command_free(&command);
	record = record_from("khprof-dump show --format json --run %012" PRIx64, child->id);
	REQUIRE_EQ(child->id, strtoull(record_string(record, "id"), NULL, 16));
	REQUIRE(!strcmp("completed", record_string(record, "status")));
	REQUIRE_EQ(EXIT_CODE, record_number(record, "exit.code"));
	REQUIRE(record_is_null(record, "exit.signal"));
	REQUIRE_EQ(tasks, record_number(record, "task_count"));
	REQUIRE_EQ(tasks, record_length(record, "tasks"));
	REQUIRE_EQ(tasks * child->pid, record_sum(record, "tasks", "pid"));
	REQUIRE_EQ(child->pid, record_number(record, "states.0.pid"));
	json_object_put(record);
}

static void find_nothing(void *id)
{
	REQUIRE_EQ(-ENOENT, run_open_error(*(uint64_t *)id));
}

TEST_F(scribble, leaves_owner_status_exit_and_pids_right)
{
	struct child_run child = child_run_start(ALICE, scribble_once);

	check_report_and_record(&child, 1);
	as_user(BOB, find_nothing, &child.id);
	EXPECT_EQ(50, run_read(child.id)->tasks.row->kernel.write_chars);
}

TEST_F(scribble, under_recording_threads_harms_no_other_run)
{
	const struct child_run child = child_run_start(ALICE, scribble_under_load);
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t rounds = 0;
	int scribbled = 0;

	warm_up();
	while (!scribbled) {
		IN_STAGE("fault", take_faults(10));
		IN_STAGE("sleep", take_sleeps(1));
		rounds++;
		ASSERT_EQ(0, sem_getvalue(&child.gate->reached, &scribbled));
	}
	s = run_finish(run);

	EXPECT_EQ(rounds * 10, kernel_of(s, "fault")->minor_faults);
	EXPECT_EQ(rounds, kernel_of(s, "sleep")->voluntary_switches);
	EXPECT_TRUE(adds_up(s));
	check_report_and_record(&child, 8);
}

TEST_HARNESS_MAIN
