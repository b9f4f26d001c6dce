// SPDX-License-Identifier: GPL-2.0
/* Probes stay for a second after the last run that needs them, as the function tracer sees it. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "device.h"
#include "live.h"

#define TRACING "/run/tracing"

FIXTURE(tracer) {
};

/* Notes each call of a function of the module on CPU 1, where only the bystander runs. */
FIXTURE_SETUP(tracer)
{
	ASSERT_EQ(0, mkdir(TRACING, 0700));
	ASSERT_EQ(0, mount("tracefs", TRACING, "tracefs", 0, NULL));
	setting_write(TRACING "/tracing_on", "0");
	setting_write(TRACING "/buffer_size_kb", "512");
	setting_write(TRACING "/tracing_cpumask", "2");
	setting_write(TRACING "/set_ftrace_filter", ":mod:khprof");
	setting_write(TRACING "/current_tracer", "function");
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN_PARENT(tracer)
{
	setting_write(TRACING "/current_tracer", "nop");
	setting_write(TRACING "/set_ftrace_filter", "");
	setting_write(TRACING "/tracing_cpumask", "f");
	setting_write(TRACING "/tracing_on", "1");
	EXPECT_EQ(0, umount(TRACING));
	EXPECT_EQ(0, rmdir(TRACING));
}

static uint64_t calls_during(void (*work)(void))
{
	const char *entries;

	pin_to_cpu(1);
	setting_write(TRACING "/trace", "");
	setting_write(TRACING "/tracing_on", "1");
	work();
	setting_write(TRACING "/tracing_on", "0");
	pin_to_cpu(0);
	entries = strstr(setting_read(TRACING "/per_cpu/cpu1/stats"), "entries:");
	REQUIRE(entries);
	return strtoull(entries + strlen("entries:"), NULL, 10);
}

static void set_off_every_probe(void)
{
	const pid_t child = child_fork();

	if (!child) {
		execlp("true", "true", NULL);
		_exit(1);
	}
	REQUIRE_EQ(0, child_wait(child));
	mixed_work();
}

#define SYSTEM_CALLS 2000

static void make_system_calls(void)
{
	for (int i = 0; i < SYSTEM_CALLS; i++)
		getppid();
}

/* The module detaches from a work item, a second after the end of a run. */
static bool calls_fall_below(uint64_t limit, void (*work)(void))
{
	for (int tries = 0; tries < 600; tries++) {
		if (calls_during(work) < limit)
			return true;
		sleep_for(100 * MILLISECOND);
	}
	return false;
}

TEST_F(tracer, no_probe_is_left_once_no_run_is_live)
{
	const struct child_run finished = child_run_start(0, wait_in_stage);
	const struct child_run killed = child_run_start(0, wait_in_stage);
	struct khprof_observer *reader;

	/* Neither a reader nor a retained run needs the probes. */
	ASSERT_EQ(0, khprof_observer_open(killed.id, &reader));
	child_run_release(&finished);
	EXPECT_GT(calls_during(set_off_every_probe), 0);
	ASSERT_EQ(0, kill(killed.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(killed.pid));
	EXPECT_TRUE(calls_fall_below(1, set_off_every_probe));
	khprof_observer_close(reader);
}

TEST_F(tracer, system_call_probe_goes_with_the_last_run_at_io)
{
	const struct child_run at_io = child_run_start(0, wait_in_stage);

	run_start_at(KHPROF_DETAIL_BASIC);
	EXPECT_GE(calls_during(make_system_calls), SYSTEM_CALLS);
	child_run_release(&at_io);
	EXPECT_TRUE(calls_fall_below(SYSTEM_CALLS, make_system_calls));
}

TEST_F(tracer, profile_probes_go_with_their_run)
{
	const int fd = device_open();

	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create, .stage_count = 4,
				 .job_count = 1, .task_count = 8, .slot_size = 64,
				 .flags = KHPROF_RUN_SYSCALLS));
	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
	EXPECT_GE(calls_during(make_system_calls), 2 * SYSTEM_CALLS);
	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_FINISH, khprof_transition,
				 .state = KHPROF_RUN_COMPLETED));
	EXPECT_TRUE(calls_fall_below(1, make_system_calls));
}

TEST_F(tracer, probes_outlast_their_run_by_a_second)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_IO);
	const uint64_t before_ns = now_ns();

	run_finish(run);
	ASSERT_TRUE(calls_fall_below(1, make_system_calls));
	/* The kernel counts the second in ticks. */
	EXPECT_GE(now_ns() - before_ns, 900 * MILLISECOND);
}

static void take_many_faults(void)
{
	take_faults(1000);
}

TEST_F(tracer, bystander_calls_the_probe_of_faults_only_once_for_each_kind)
{
	const struct child_run child = child_run_start(0, wait_in_stage);

	wait_until_asleep(child.pid);
	setting_write(TRACING "/set_ftrace_filter", "on_fault:mod:khprof");
	EXPECT_LE(calls_during(take_many_faults), 2);
	child_run_release(&child);
}

TEST(faults_are_in_their_stage_after_each_turn_of_a_bystander)
{
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	pin_to_cpu(1);
	if (!child_fork()) {
		for (;;) {
			take_faults(3);
			gate_stop(gate);
		}
	}
	gate_wait(gate);
	run = run_start_at(KHPROF_DETAIL_BASIC);
	warm_up();
	for (int i = 0; i < 50; i++) {
		gate_open(gate);
		gate_wait(gate);
		IN_STAGE("first", take_faults(1));
		IN_STAGE("second", take_faults(2));
	}
	s = run_finish(run);
	EXPECT_EQ(50, kernel_of(s, "first")->minor_faults);
	EXPECT_EQ(100, kernel_of(s, "second")->minor_faults);
}

/* From the second round on, the child has stopped its CPU's events before it is registered. */
TEST(process_that_is_registered_as_it_faults_has_none_unattributed)
{
	_Atomic uint64_t *turns = shared_memory(sizeof(*turns));
	const pid_t child = child_fork();

	pin_to_cpu(child ? 0 : 1);
	if (!child) {
		for (;; ++*turns)
			take_faults(100);
	}
	for (int round = 0; round < 20; round++) {
		const uint64_t goal = *turns + 2;
		struct khprof_observer *observer;
		struct khprof_snapshot *s;

		AWAIT(*turns >= goal);
		ASSERT_EQ(0, khprof_observer_attach(child, NULL, &observer));
		ASSERT_EQ(0, khprof_observer_detach(observer));
		ASSERT_EQ(0, khprof_observer_snapshot(observer, &s));
		EXPECT_EQ(0, s->run.row->unattributed.minor_faults);
		khprof_snapshot_free(s);
		khprof_observer_close(observer);
	}
}

/* The first run's detaching falls due in the middle of the second. */
TEST(run_that_takes_over_the_probes_keeps_them)
{
	struct khprof_run *run;

	run_finish(run_start_at(KHPROF_DETAIL_IO));
	sleep_for(300 * MILLISECOND);
	run = run_start_at(KHPROF_DETAIL_IO);
	warm_up();
	sleep_for(1500 * MILLISECOND);
	IN_STAGE("late", take_faults(100); read_zeros(20, 10));
	EXPECT_TRUE(
		figures_match(FIGURES(.minor_faults = 100, .read_chars = 200, .read_syscalls = 20),
			      kernel_of(run_finish(run), "late"), FAULT_FIELDS | IO_FIELDS));
}

/* A probe or a timer that was left behind would run in freed memory. */
TEST(module_unloads_before_its_probes_are_due_to_go)
{
	const struct child_run child = child_run_start(0, wait_in_stage);

	child_run_release(&child);
	output_of("reload-module");
	set_off_every_probe();
	sleep_for(1500 * MILLISECOND);
}

TEST_HARNESS_MAIN
