// SPDX-License-Identifier: GPL-2.0
/* Attaching to a running process, with khprof-dump and with the library. */
#include <stdatomic.h>

#include "../profile/module_profiles.h"
#include "family.h"

#define STORM_CHAINS 4
#define STORM_ROUNDS 12
#define MAX_SURVIVORS 24

struct target {
	pid_t pid;
	struct gate *gate;
};

static struct target target_start(uid_t uid, void (*body)(struct gate *))
{
	struct target target = { .gate = gate_new() };

	target.pid = child_fork();
	if (!target.pid) {
		become_user(uid);
		body(target.gate);
		_exit(7);
	}
	wait_until_asleep(gate_wait(target.gate));
	return target;
}

/* Returns the run's id once it has started. */
static uint64_t attach_start(struct command *attach, const char *options, pid_t pid)
{
	struct client *client = subscriber_open();
	struct row event;

	command_start(attach, "exec khprof-dump attach %s %d", options, pid);
	do
		event = next_event(client);
	while (event.command != KHPROF_CMD_RUN_STARTED);
	REQUIRE_EQ(pid, OF(event, PID));
	REQUIRE_EQ(KHPROF_REPORT_ATTACHED, OF(event, FLAGS));
	close(client->fd);
	return OF(event, RUN_ID);
}

static void work_in_rounds(struct gate *gate)
{
	warm_up();
	for (;;) {
		take_faults(300);
		read_zeros(200, 10);
		write_nowhere(100, 7);
		gate_stop(gate);
	}
}

static void do_a_round(const struct target *target)
{
	gate_open(target->gate);
	wait_until_asleep(gate_wait(target->gate));
}

TEST(counts_exactly_what_happens_while_attached)
{
	const struct target target = target_start(ALICE, work_in_rounds);
	struct command attach;
	json_object *record;
	uint64_t id;

	enter_scratch_directory();
	do_a_round(&target);
	id = attach_start(&attach, "-o run.json", target.pid);
	do_a_round(&target);
	do_a_round(&target);
	ASSERT_EQ(0, command_stop(&attach, SIGINT));
	do_a_round(&target);

	EXPECT_HAS(attach.out, text_of("run " ID ", pid %d", id, target.pid));
	record = record_read("run.json");
	EXPECT_STREQ("basic", record_string(record, "detail"));
	EXPECT_EQ(1, record_number(record, "task_count"));
	EXPECT_EQ(600, record_number(record, "totals.minor_faults"));
	EXPECT_EQ(400, record_number(record, "totals.read_syscalls"));
	EXPECT_EQ(4000, record_number(record, "totals.read_chars"));
	EXPECT_EQ(1400, record_number(record, "totals.write_chars"));
	EXPECT_EQ(600, run_read(id)->run.row->totals.minor_faults);
}

static pthread_mutex_t never_released = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_good(void *gate)
{
	gate_stop(gate);
	pthread_mutex_lock(&never_released);
	return NULL;
}

static void work_beside_a_stuck_thread(struct gate *gate)
{
	struct gate *inner = gate_new();
	const char *call;
	pid_t tid;

	pthread_mutex_lock(&never_released);
	thread_start(wait_for_good, inner);
	tid = gate_wait(inner);
	gate_open(inner);
	do {
		wait_until_asleep(tid);
		call = setting_read("/proc/%d/syscall", tid);
	} while (!strstr(call, text_of(" %p ", (void *)&never_released)));
	work_in_rounds(gate);
}

TEST(profiles_have_the_calls_and_a_wait_that_never_ends)
{
	const struct target target = target_start(0, work_beside_a_stuck_thread);
	json_object *record, *stuck, *calls;
	struct command attach;

	attach_start(&attach, "--profile locks,syscalls --format json", target.pid);
	do_a_round(&target);
	ASSERT_EQ(0, command_stop(&attach, SIGINT));
	record = record_parse(attach.out);

	calls = rows_of(record, "profiles.syscalls.calls");
	EXPECT_EQ(100, record_number(record_find(calls, "", "name", "write"), "count"));
	stuck = record_row(rows_of(record, "profiles.locks.waits"), "", 0);
	EXPECT_EQ((uintptr_t)&never_released, record_number(stuck, "address"));
	EXPECT_FALSE(record_flag(stuck, "parked"));
	EXPECT_EQ(1, record_number(stuck, "count"));
	EXPECT_STREQ("unattributed", record_string(stuck, "releaser"));
}

TEST(ends_with_the_process)
{
	const struct target target = target_start(0, gate_stop);
	struct command attach;
	json_object *record;

	attach_start(&attach, "--format json --detail io", target.pid);
	gate_open(target.gate);
	ASSERT_EQ(0, command_wait(&attach));
	record = record_parse(attach.out);
	EXPECT_STREQ("io", record_string(record, "detail"));
	EXPECT_EQ(7, record_number(record, "exit.code"));
	EXPECT_EQ(7, child_wait(target.pid));
}

TEST(lets_go_at_a_signal_at_its_own_death_and_after_the_duration)
{
	const struct target target = target_start(0, gate_stop);
	struct command attach;
	json_object *record;
	uint64_t id;

	id = attach_start(&attach, "", target.pid);
	EXPECT_TRUE(
		fails_with(text_of("khprof-dump attach %d", target.pid), 2, "in a run already"));
	EXPECT_EQ(0, command_stop(&attach, SIGTERM));
	EXPECT_TRUE(run_read(id)->summary.row->ended);

	id = attach_start(&attach, "", target.pid);
	EXPECT_EQ(-SIGKILL, command_stop(&attach, SIGKILL));
	EXPECT_TRUE(run_read(id)->summary.row->ended);

	record = record_from("khprof-dump attach --duration 200ms --format json %d", target.pid);
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_LE(AT_LEAST(200 * MILLISECOND), record_number(record, "wall_ns"));
	EXPECT_EQ(0, record_number(record, "totals.cpu_ns"));

	/* Nothing is left that holds the module, or that troubles the process. */
	output_of("reload-module");
	gate_open(target.gate);
	EXPECT_EQ(7, child_wait(target.pid));
}

static void attach_without_perfmon(void *pid)
{
	REQUIRE(fails_with(text_of("khprof-dump attach %d", *(pid_t *)pid), 2,
			   "needs CAP_PERFMON"));
}

TEST(refusals_name_their_cause)
{
	struct target target = target_start(ALICE, gate_stop);
	struct gate *gate = gate_new();

	begin_afresh("");
	as_user(ALICE, attach_without_perfmon, &target.pid);
	EXPECT_TRUE(fails_with("khprof-dump attach 4194304", 2, "no process 4194304"));
	EXPECT_TRUE(fails_with("khprof-dump attach 2", 2, "kernel thread"));
	thread_start(park, gate);
	EXPECT_TRUE(
		fails_with(text_of("khprof-dump attach %d", gate_wait(gate)), 2, "is a thread"));
	EXPECT_TRUE(fails_with(text_of("khprof-dump attach -o none/x %d", target.pid), 2,
			       "cannot write to none/x"));
	EXPECT_EQ(0, dump(0)->count);
}

/* Chains of threads, each of which starts the next. Some stay, so that there is more to miss. */
static struct storm {
	atomic_bool calm;
	atomic_int born;
	atomic_int survivors;
	sem_t stilled;
	sem_t resumed;
} * storm;

static void *beget(void *unused)
{
	REQUIRE_EQ(0, pthread_detach(pthread_self()));
	if (storm->calm) {
		event_post(&storm->stilled);
		event_wait(&storm->resumed);
	}
	thread_start(beget, NULL);
	if (++storm->born % 16 == 0 && storm->survivors++ < MAX_SURVIVORS)
		pause();
	return NULL;
}

static void raise_storm(struct gate *gate)
{
	for (int i = 0; i < STORM_CHAINS; i++)
		thread_start(beget, NULL);
	gate_stop(gate);
}

static void await_births(int count)
{
	const int goal = storm->born + count;

	AWAIT(storm->born >= goal);
}

/* How many of the threads in /proc are not being counted. */
static size_t missed_threads(struct khprof_observer *observer, pid_t pid)
{
	const glob_t threads = files_like(text_of("/proc/%d/task/*", pid));
	struct khprof_snapshot *snapshot;
	size_t missed = threads.gl_pathc;

	REQUIRE_EQ(0, khprof_observer_snapshot(observer, &snapshot));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		const uint64_t tid = strtoull(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);

		for (size_t j = 0; j < snapshot->tasks.count; j++)
			missed -= snapshot->tasks.row[j].tid == tid && snapshot->tasks.row[j].alive;
	}
	khprof_snapshot_free(snapshot);
	return missed;
}

/* The threads that stay: the first, one of each chain, and the survivors. */
static bool storm_has_settled(pid_t pid)
{
	return count_files(text_of("/proc/%d/task/*", pid)) ==
	       1 + STORM_CHAINS + MIN(storm->survivors, MAX_SURVIVORS);
}

TEST(misses_no_thread_born_meanwhile)
{
	struct target target;

	storm = shared_memory(sizeof(*storm));
	ASSERT_EQ(0, sem_init(&storm->stilled, 1, 0));
	ASSERT_EQ(0, sem_init(&storm->resumed, 1, 0));
	target = target_start(0, raise_storm);
	for (int round = 0; round < STORM_ROUNDS; round++) {
		struct khprof_observer *observer;

		await_births(8);
		ASSERT_EQ(0, khprof_observer_attach(target.pid, NULL, &observer));
		/* A thread that was missed leaves the rest of its chain uncounted. */
		await_births(8);
		storm->calm = true;
		for (int i = 0; i < STORM_CHAINS; i++)
			event_wait(&storm->stilled);
		AWAIT(storm_has_settled(target.pid));
		EXPECT_EQ(0, missed_threads(observer, target.pid));
		storm->calm = false;
		for (int i = 0; i < STORM_CHAINS; i++)
			event_post(&storm->resumed);
		ASSERT_EQ(0, khprof_observer_detach(observer));
		khprof_observer_close(observer);
	}
	gate_open(target.gate);
	EXPECT_EQ(7, child_wait(target.pid));
}

TEST_HARNESS_MAIN
