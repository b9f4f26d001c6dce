// SPDX-License-Identifier: GPL-2.0
/* A run whose process exits with 0 passes to a fork that is still recording. */
#include <sys/prctl.h>

#include "harness.h"

#define WORKERS 3

static struct gate *gates[WORKERS];

FIXTURE(orphaned) {
};

FIXTURE_SETUP(orphaned)
{
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (int i = 0; i < WORKERS; i++)
		gates[i] = gate_new();
}

FIXTURE_TEARDOWN(orphaned)
{
}

static void serve(void)
{
	IN_STAGE("serve", khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1));
}

static void become_daemon(struct khprof_run *run, struct gate *gate)
{
	serve();
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	REQUIRE_EQ(0, daemon(1, 1));
	become_user(CAROL);
	REQUIRE_EQ(0, prctl(PR_SET_PDEATHSIG, 0));
	gate_stop(gate);
	serve();
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_REPORTING));
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	gate_stop(gate);
}

/* Returns once the first process has exited, and the daemon is at its gate. */
static struct child_run daemon_start(void)
{
	struct child_run child = child_run_start(0, become_daemon);

	REQUIRE_EQ(0, child_wait(child.pid));
	child.pid = gate_wait(child.gate);
	return child;
}

TEST_F(orphaned, run_goes_on_in_the_daemon_until_its_finish)
{
	const struct child_run child = daemon_start();
	const struct khprof_snapshot *s = run_read(child.id);

	EXPECT_FALSE(s->summary.row->ended);
	EXPECT_EQ(child.pid, s->summary.row->pid);
	EXPECT_EQ(KHPROF_STATE_SCANNING, s->summary.row->state);
	gate_open(child.gate);
	gate_wait(child.gate);
	s = run_read(child.id);
	child_run_release(&child);

	EXPECT_TRUE(s->summary.row->ended);
	EXPECT_EQ(KHPROF_STATE_COMPLETED, s->summary.row->state);
	EXPECT_EQ(2, value_of(s, "input-units"));
	EXPECT_EQ(0, dropped_in(s));
	ASSERT_EQ(4, s->states.count);
	EXPECT_EQ(KHPROF_STATE_REPORTING, s->states.row[3].state);
	EXPECT_EQ(child.pid, s->states.row[3].pid);
	EXPECT_TRUE(adds_up(s));
}

TEST_F(orphaned, run_fails_with_a_daemon_that_is_killed)
{
	const struct child_run child = daemon_start();
	const struct khprof_snapshot *s;

	ASSERT_FALSE(run_read(child.id)->summary.row->ended);
	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(child.pid));
	s = run_read(child.id);

	EXPECT_EQ(KHPROF_STATE_FAILED, s->summary.row->state);
	EXPECT_EQ(SIGKILL, s->summary.row->exit_signal);
	EXPECT_TRUE(adds_up(s));
}

/* The first worker finishes as failed, the second only exits, and the third completes. */
static void leave_workers(struct khprof_run *run, struct gate *unused)
{
	for (int i = 0; i < WORKERS; i++) {
		if (fork())
			continue;
		gate_stop(gates[i]);
		serve();
		if (i != 1)
			REQUIRE_EQ(0, khprof_finish(run, i ? KHPROF_STATE_COMPLETED :
							     KHPROF_STATE_FAILED));
		_exit(0);
	}
}

TEST_F(orphaned, run_lasts_until_the_last_worker_has_left)
{
	const struct child_run child = child_run_start(0, leave_workers);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, child_wait(child.pid));
	for (int i = 0; i < WORKERS; i++) {
		const pid_t worker = gate_wait(gates[i]);

		s = run_read(child.id);
		EXPECT_FALSE(s->summary.row->ended);
		EXPECT_EQ(worker, s->summary.row->pid);
		gate_open(gates[i]);
		ASSERT_EQ(0, child_wait(worker));
	}
	s = run_read(child.id);

	EXPECT_TRUE(s->summary.row->ended);
	EXPECT_EQ(KHPROF_STATE_FAILED, s->summary.row->state);
	EXPECT_EQ(WORKERS, value_of(s, "input-units"));
	EXPECT_TRUE(adds_up(s));
}

static void launch_another_program(struct khprof_run *run, struct gate *unused)
{
	struct command command;

	command_start(&command, "echo started; exec sleep 900");
	command_read_line(&command);
	gates[0]->tid = command.pid;
}

TEST_F(orphaned, run_does_not_pass_to_a_program_that_records_nothing)
{
	const struct child_run child = child_run_start(0, launch_another_program);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, child_wait(child.pid));
	s = run_read(child.id);
	kill(gates[0]->tid, SIGKILL);

	EXPECT_TRUE(s->summary.row->ended);
	EXPECT_EQ(child.pid, s->summary.row->pid);
	EXPECT_EQ(0, s->summary.row->exit_code);
}

static void launch_late(struct khprof_run *run, struct gate *gate)
{
	if (fork())
		return;
	gate_stop(gate);
	_exit(execlp("sleep", "sleep", "900", NULL));
}

TEST_F(orphaned, run_ends_when_the_fork_that_it_passed_to_runs_a_program)
{
	const struct child_run child = child_run_start(0, launch_late);
	const pid_t helper = gate_wait(child.gate);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, child_wait(child.pid));
	ASSERT_FALSE(run_read(child.id)->summary.row->ended);
	gate_open(child.gate);
	while (!(s = run_read(child.id))->summary.row->ended)
		sleep_for(MILLISECOND);
	ASSERT_EQ(0, kill(helper, SIGKILL));

	EXPECT_EQ(KHPROF_STATE_COMPLETED, s->summary.row->state);
	EXPECT_EQ(0, s->summary.row->exit_code);
	EXPECT_EQ(1, gap_of(s, "outliving-tasks")->count);
	EXPECT_TRUE(adds_up(s));
}

/* Execs as soon as it is an orphan, which is while the module is passing the run to it. */
static void launch_guarded_at_once(struct khprof_run *run, struct gate *gate)
{
	const pid_t parent = getpid();
	const pid_t heir = fork();

	if (heir) {
		gate->tid = heir;
		return;
	}
	while (getppid() == parent)
		sched_yield();
	_exit(execl("/disk/sleep", "sleep", "900", NULL));
}

TEST_F(orphaned, run_ends_when_its_heir_is_let_go_at_an_exec_during_the_handover)
{
	struct command command;

	ASSERT_EQ(0,
		  command_run(&command, "cp /bin/busybox /disk/sleep && chown bob /disk/sleep && "
					"chmod 4755 /disk/sleep"));
	command_free(&command);
	for (int round = 0; round < 20; round++) {
		const struct child_run child = child_run_start(0, launch_guarded_at_once);
		const struct khprof_snapshot *s;

		ASSERT_EQ(0, child_wait(child.pid));
		while (!(s = run_read(child.id))->summary.row->ended)
			sleep_for(MILLISECOND);
		ASSERT_EQ(0, kill(child.gate->tid, SIGKILL));
		ASSERT_EQ(-SIGKILL, child_wait(child.gate->tid));
		EXPECT_EQ(0, s->summary.row->exit_code);
	}
	unlink("/disk/sleep");
}

/* The first process waits until the daemon is in a state of its own, and has a worker. */
static void hand_over_when_ready(struct khprof_run *run, struct gate *gate)
{
	if (fork()) {
		gate_wait(gates[0]);
		return;
	}
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_ACQUIRING));
	if (!fork()) {
		gate_stop(gates[0]);
		write_nowhere(1, 77);
		_exit(0);
	}
	gate_stop(gate);
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	gate_open(gates[0]);
	REQUIRE(wait(NULL) > 0);
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
}

TEST_F(orphaned, workers_follow_the_daemon_into_its_next_state)
{
	struct child_run child = child_run_start(0, hand_over_when_ready);
	const struct khprof_state_row *last;
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, child_wait(child.pid));
	child.pid = gate_wait(child.gate);
	child_run_release(&child);
	s = run_read(child.id);
	last = &s->states.row[s->states.count - 1];

	EXPECT_EQ(KHPROF_STATE_SCANNING, last->state);
	EXPECT_EQ(77, last->kernel.write_chars);
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
