// SPDX-License-Identifier: GPL-2.0
/* Which tasks a run covers, across clone, fork and exec. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "device.h"
#include "harness.h"

FIXTURE_FOR_EACH_FORK(forked);

TEST_F(forked, child_does_not_write_the_stage_word_of_its_parent)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	sem_t *parent_is_in = event_new();
	const struct khprof_snapshot *s;
	struct khprof_span span;
	pid_t child;

	warm_up();
	child = child_fork_by(variant->kind);
	if (!child) {
		event_wait(parent_is_in);
		warm_up();
		IN_STAGE("child", (take_faults(200), gate_stop(gate), read_zeros(2, 10)));
		_exit(0);
	}
	warm_up();
	span = khprof_span_begin(khprof_stage_define("parent"));
	event_post(parent_is_in);
	gate_wait(gate);
	take_faults(300);
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));
	take_faults(7);
	khprof_span_end(span);
	s = run_finish(run);

	EXPECT_EQ(307, kernel_of(s, "parent")->minor_faults);
	EXPECT_EQ(200, kernel_of(s, "child")->minor_faults);
	EXPECT_EQ(20, kernel_of(s, "child")->read_chars);
	EXPECT_EQ(2, s->run.row->task_count);
	EXPECT_TRUE(adds_up(s));
}

TEST_F(forked, child_starts_outside_any_span)
{
	struct khprof_run *run = run_start();
	const struct khprof_span span = khprof_span_begin(khprof_stage_define("parent"));
	const pid_t child = child_fork_by(variant->kind);
	const struct khprof_snapshot *s;

	if (!child) {
		write_nowhere(4, 25);
		khprof_span_end(span);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	write_nowhere(1, 3);
	khprof_span_end(span);
	s = run_finish(run);

	EXPECT_EQ(3, kernel_of(s, "parent")->write_chars);
	EXPECT_EQ(100, s->run.row->outside.write_chars);
}

static void *write_after_gate(void *gate)
{
	name_task("early");
	gate_stop(gate);
	IN_STAGE("late", write_nowhere(6, 7));
	return NULL;
}

static void *write_around_gate(void *gate)
{
	name_task("unaware");
	write_nowhere(1, 1000);
	take_faults(500);
	gate_stop(gate);
	write_nowhere(2, 4);
	return NULL;
}

TEST(threads_from_before_the_start_are_counted_from_the_start)
{
	struct gate *gate = gate_new();
	const pthread_t threads[] = { thread_start(write_after_gate, gate),
				      thread_start(write_around_gate, gate) };
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	gate_wait(gate);
	gate_wait(gate);
	run = run_start();
	gate_open(gate);
	gate_open(gate);
	thread_join(threads[0]);
	thread_join(threads[1]);
	s = run_finish(run);

	EXPECT_EQ(3, s->run.row->task_count);
	EXPECT_EQ(42, kernel_of(s, "late")->write_chars);
	EXPECT_EQ(42, task_of(s, "early")->kernel.write_chars);
	EXPECT_EQ(8, task_of(s, "unaware")->kernel.write_chars);
	EXPECT_LT(task_of(s, "unaware")->kernel.minor_faults, 500);
	EXPECT_EQ(50, s->run.row->totals.write_chars);
	EXPECT_TRUE(adds_up(s));
}

TEST(children_from_before_the_start_are_not_counted)
{
	struct gate *gate = gate_new();
	const pid_t child = child_fork();
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	if (!child) {
		write_around_gate(gate);
		_exit(0);
	}
	gate_wait(gate);
	run = run_start();
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));
	s = run_finish(run);

	EXPECT_EQ(1, s->run.row->task_count);
	EXPECT_EQ(0, s->run.row->totals.write_chars);
}

static void *write_once(void *unused)
{
	write_nowhere(1, 3);
	return NULL;
}

static void *record_once(void *unused)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	return write_once(NULL);
}

TEST(ten_thousand_short_threads_are_all_counted)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t tasks_in_rows = 0;

	for (int i = 0; i < 10000; i += 4) {
		pthread_t threads[4];

		/* Half of the threads never call the library, and reuse the others' slots. */
		for (int j = 0; j < 4; j++)
			threads[j] = thread_start(j % 2 ? record_once : write_once, NULL);
		for (int j = 0; j < 4; j++)
			thread_join(threads[j]);
	}
	s = run_finish(run);

	for (size_t i = 0; i < s->tasks.count; i++)
		tasks_in_rows += s->tasks.row[i].folded ? s->tasks.row[i].folded : 1;
	EXPECT_EQ(10001, s->run.row->task_count);
	EXPECT_EQ(10001, tasks_in_rows);
	EXPECT_EQ(10000, s->run.row->totals.write_syscalls);
	EXPECT_EQ(5000, s->run.row->outside.write_syscalls);
	EXPECT_EQ(5000, kernel_of(s, "decode")->write_syscalls);
	EXPECT_EQ(5000, stage_of(s, "decode")->calls);
	EXPECT_EQ(5000, value_of(s, "input-units"));
	EXPECT_FALSE(has_gap(s, "tasks"));
	EXPECT_TRUE(adds_up(s));
}

static void *record_and_stop(void *gate)
{
	record_once(NULL);
	gate_stop(gate);
	return NULL;
}

TEST(tasks_past_the_limit_are_a_counted_gap)
{
	const struct khprof_options options = { .size = sizeof(options), .max_tasks = 4 };
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;
	struct khprof_run *run;
	pthread_t threads[8];

	ASSERT_EQ(0, khprof_start(&options, &run));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		threads[i] = thread_start(record_and_stop, gate);
		gate_wait(gate);
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		gate_open(gate);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		thread_join(threads[i]);
	s = run_finish(run);

	EXPECT_EQ(4, s->run.row->task_count);
	EXPECT_EQ(3, s->run.row->totals.write_syscalls);
	EXPECT_EQ(5, gap_of(s, "tasks")->count);
	EXPECT_TRUE(adds_up(s));
}

#define RELAYS 3

static struct {
	bool changed;
	sem_t *done;
} relay;

static void *hand_on(void *predecessor)
{
	if (predecessor)
		thread_join((pthread_t)predecessor);
	if (!__atomic_load_n(&relay.changed, __ATOMIC_ACQUIRE)) {
		thread_start(hand_on, (void *)pthread_self());
		return NULL;
	}
	write_nowhere(1, 9);
	event_post(relay.done);
	return NULL;
}

static void change_state_among_relays(void *unused)
{
	const int fd = device_bind(KHPROF_OPEN_JOIN, 0);

	relay.done = event_new();
	for (int i = 0; i < RELAYS; i++)
		thread_start(hand_on, NULL);
	REQUIRE_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_TRANSITION, khprof_transition,
				  .state = KHPROF_STATE_SCANNING));
	__atomic_store_n(&relay.changed, true, __ATOMIC_RELEASE);
	for (int i = 0; i < RELAYS; i++)
		event_wait(relay.done);
}

TEST(threads_born_during_a_childs_first_transition_are_in_its_state)
{
	/* Few slots, so that new threads land on both sides of the module's walk over them. */
	const struct khprof_options options = { .size = sizeof(options), .max_tasks = 16 };
	const struct khprof_snapshot *s;
	struct khprof_run *run;
	uint64_t written = 0;

	ASSERT_EQ(0, khprof_start(&options, &run));
	for (int i = 0; i < 20; i++)
		as_user(0, change_state_among_relays, NULL);
	s = run_finish(run);

	for (size_t i = 0; i < s->states.count; i++) {
		if (s->states.row[i].state == KHPROF_STATE_SCANNING)
			written += s->states.row[i].kernel.write_chars;
	}
	EXPECT_GT(written, 0);
	EXPECT_EQ(s->run.row->totals.write_chars, written);
}

static void exit_inside_a_span(void)
{
	const pid_t child = child_fork();

	if (!child)
		IN_STAGE("abandoned", _exit(0));
	REQUIRE_EQ(0, child_wait(child));
}

TEST(reused_slot_starts_outside_any_span)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.detail = KHPROF_DETAIL_IO,
		.max_tasks = 8,
	};
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	ASSERT_EQ(0, khprof_start(&options, &run));
	for (int i = 0; i < 20; i++)
		exit_inside_a_span();
	for (int i = 0; i < 20; i++)
		thread_join(thread_start(write_once, NULL));
	s = run_finish(run);

	EXPECT_EQ(41, s->run.row->task_count);
	EXPECT_EQ(0, kernel_of(s, "abandoned")->write_syscalls);
	EXPECT_EQ(20, s->run.row->outside.write_syscalls);
	EXPECT_TRUE(adds_up(s));
}

/* Writes 5 bytes, and then 3,000 as another program. */
static void *exec_inside_a_span(void *unused)
{
	KHPROF_SCOPE(khprof_stage_define("before exec"));

	write_nowhere(1, 5);
	execlp("dd", "dd", "if=/dev/zero", "of=/dev/null", "bs=100", "count=30", "status=none",
	       NULL);
	FAIL("cannot run dd");
}

static void exec_from_the_leader(struct khprof_run *run, struct gate *gate)
{
	exec_inside_a_span(NULL);
}

static void exec_from_another_thread(struct khprof_run *run, struct gate *gate)
{
	thread_join(thread_start(exec_inside_a_span, NULL));
}

static void exec_from_a_grandchild(struct khprof_run *run, struct gate *gate)
{
	pid_t child = child_fork();

	if (child)
		_exit(child_wait(child));
	child = child_fork();
	if (child)
		_exit(child_wait(child));
	exec_inside_a_span(NULL);
}

FIXTURE_OF_VARIANTS(exec)
{
	void (*body)(struct khprof_run * run, struct gate * gate);
	uint64_t tasks;
};

FIXTURE_VARIANT_ADD(exec, leader){ exec_from_the_leader, 1 };
FIXTURE_VARIANT_ADD(exec, other_thread){ exec_from_another_thread, 2 };
FIXTURE_VARIANT_ADD(exec, grandchild){ exec_from_a_grandchild, 3 };

TEST_F(exec, task_stays_counted_and_leaves_its_stage)
{
	const struct child_run child = child_run_start(0, variant->body);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, child_wait(child.pid));
	s = run_read(child.id);

	EXPECT_EQ(5, kernel_of(s, "before exec")->write_chars);
	EXPECT_EQ(3000, s->run.row->outside.write_chars);
	EXPECT_EQ(3005, task_of(s, "dd")->kernel.write_chars);
	EXPECT_EQ(variant->tasks, s->run.row->task_count);
	EXPECT_EQ(0, s->summary.row->exit_code);
	EXPECT_EQ(0, s->open_spans.count);
	EXPECT_TRUE(adds_up(s));
}

TEST(program_that_a_run_starts_joins_it)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	struct command command;

	ASSERT_EQ(0, command_run(&command, "exec use_names joined"));
	command_free(&command);
	EXPECT_FALSE(run_snapshot(run)->summary.row->ended);
	s = run_finish(run);

	EXPECT_EQ(1, stage_of(s, "joined")->calls);
	EXPECT_EQ(1, value_of(s, "joined"));
	EXPECT_TRUE(adds_up(s));
}

TEST(io_uring_thread_is_counted)
{
	struct io_uring_params ring = { .flags = IORING_SETUP_SQPOLL };
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	ASSERT_GE(syscall(SYS_io_uring_setup, 4, &ring), 0);
	s = run_finish(run);
	EXPECT_EQ(2, s->run.row->task_count);
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
