// SPDX-License-Identifier: GPL-2.0
/* Forks and threads go on recording, whatever they give up after the start. */
#include <sched.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"

#define SPANS 10

static void serve(void)
{
	for (int i = 0; i < SPANS; i++) {
		KHPROF_SCOPE(KHPROF_STAGE_DECODE);

		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	}
}

static void require_served(const struct khprof_snapshot *s, uint64_t times)
{
	const struct khprof_stage_stats *stage = stage_of(s, "decode");

	REQUIRE_EQ(times * SPANS, value_of(s, "input-units"));
	REQUIRE_EQ(times * SPANS, stage->calls);
	/* A thread without its slot would have calls, but no self time. */
	REQUIRE_EQ(stage->total_ns, stage->self_ns);
	REQUIRE_EQ(0, dropped_in(s));
}

/* Without root, a user namespace gives the capabilities. */
static void become_capable(void)
{
	if (geteuid())
		REQUIRE_EQ(0, unshare(CLONE_NEWUSER));
}

static void change_user(void)
{
	if (geteuid())
		become_capable();
	else
		become_user(CAROL);
}

static void change_root(void)
{
	enter_scratch_directory();
	become_capable();
	REQUIRE_EQ(0, chroot("."));
}

static void give_up_everything(void)
{
	change_root();
	if (!geteuid())
		become_user(CAROL);
	REQUIRE_EQ(0, close_range(3, ~0U, 0));
}

static void forbid_open_and_ioctl(void)
{
	forbid_system_call(SYS_openat);
	forbid_system_call(SYS_ioctl);
}

FIXTURE_OF_VARIANTS(confined)
{
	void (*confine)(void);
};

FIXTURE_VARIANT_ADD(confined, user){ change_user };
FIXTURE_VARIANT_ADD(confined, root){ change_root };
FIXTURE_VARIANT_ADD(confined, everything){ give_up_everything };
FIXTURE_VARIANT_ADD(confined, seccomp){ forbid_open_and_ioctl };

static void *serve_on_thread(void *unused)
{
	serve();
	return NULL;
}

TEST_F(confined, fork_its_thread_and_its_fork_all_record)
{
	struct khprof_run *run = run_start();
	const pid_t worker = child_fork();

	if (!worker) {
		pid_t grandchild;

		variant->confine();
		serve();
		thread_join(thread_start(serve_on_thread, NULL));
		grandchild = child_fork();
		serve();
		_exit(grandchild ? child_wait(grandchild) : 0);
	}
	ASSERT_EQ(0, child_wait(worker));
	require_served(run_finish(run), 4);
}

TEST(fork_that_changed_user_can_change_state_and_finish)
{
	struct khprof_run *run = run_start();
	const pid_t worker = child_fork();
	const struct khprof_snapshot *s;

	if (!worker) {
		change_user();
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_VERIFYING));
		serve();
		_exit(-khprof_finish(run, KHPROF_STATE_COMPLETED));
	}
	ASSERT_EQ(0, child_wait(worker));
	s = run_finish(run);

	require_served(s, 1);
	ASSERT_EQ(2, s->states.count);
	EXPECT_EQ(KHPROF_STATE_VERIFYING, s->states.row[1].state);
	EXPECT_EQ(worker, s->states.row[1].pid);
}

TEST(fork_that_gave_up_everything_joins_by_starting)
{
	struct khprof_run *run = run_start();
	const pid_t worker = child_fork();

	if (!worker) {
		give_up_everything();
		REQUIRE_EQ(0, khprof_start(NULL, &run));
		serve();
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(worker));
	EXPECT_EQ(SPANS, value_of(run_finish(run), "input-units"));
}

/* The list under "Under seccomp" in docs/instrumenting.md. */
static const uint32_t set_up_calls[] = {
	SYS_getpid, SYS_gettid,	       SYS_getcpu,     SYS_rt_sigprocmask, SYS_futex,
	SYS_mmap,   SYS_madvise,       SYS_munmap,     SYS_prctl,	   SYS_getrusage,
	SYS_kill,   SYS_clock_gettime, SYS_exit_group,
};

static void *serve_with_few_calls(void *unused)
{
	allow_only(set_up_calls, ARRAY_SIZE(set_up_calls));
	serve();
	/* Not _exit(), before which AddressSanitizer makes a call of its own. */
	syscall(SYS_exit_group, 0);
	return NULL;
}

TEST(setting_up_a_fork_and_a_thread_takes_only_the_listed_calls)
{
	struct khprof_run *run = run_start();

	for (int in_thread = 0; in_thread < 2; in_thread++) {
		const pid_t worker = child_fork();

		if (!worker && in_thread)
			thread_join(thread_start(serve_with_few_calls, NULL));
		if (!worker)
			serve_with_few_calls(NULL);
		ASSERT_EQ(0, child_wait(worker));
	}
	require_served(run_finish(run), 2);
}

static void serve_as_pid_1(struct gate *gate)
{
	pid_t first;

	become_capable();
	REQUIRE_EQ(0, unshare(CLONE_NEWPID));
	first = fork();
	if (first)
		_exit(child_wait(first));
	REQUIRE_EQ(1, gettid());
	IN_STAGE("held", gate_stop(gate));
	serve();
	_exit(0);
}

TEST(forks_with_one_tid_in_two_pid_namespaces_have_a_slot_each)
{
	struct khprof_run *run = run_start();
	struct gate *gates[] = { gate_new(), gate_new() };
	const struct khprof_snapshot *s;
	pid_t workers[2];

	for (int i = 0; i < 2; i++) {
		workers[i] = child_fork();
		if (!workers[i])
			serve_as_pid_1(gates[i]);
		gate_wait(gates[i]);
	}
	for (int i = 0; i < 2; i++) {
		gate_open(gates[i]);
		ASSERT_EQ(0, child_wait(workers[i]));
	}
	s = run_finish(run);

	require_served(s, 2);
	EXPECT_EQ(stage_of(s, "held")->total_ns, stage_of(s, "held")->self_ns);
}

TEST_HARNESS_MAIN
