// SPDX-License-Identifier: GPL-2.0
/* The kernel's figures follow a context or a suspended span from thread to thread. */
#include <signal.h>

#include "harness.h"
#include "recording.h"

static struct khprof_suspended future;
static struct khprof_context context;

static void work(size_t count)
{
	take_faults(count);
	read_zeros(count, 10);
	take_sleeps(count / 10);
}

static bool has_work(const struct khprof_kernel *seen, size_t count)
{
	return figures_match(FIGURES(.minor_faults = count, .read_chars = count * 10,
				     .read_syscalls = count),
			     seen, FAULT_FIELDS | IO_FIELDS);
}

static void help(void)
{
	warm_up();
	work(7);
	WITHIN(khprof_context_enter(&context), work(50));
	work(7);
}

TEST(context_brings_a_workers_faults_and_reads_to_the_stage_and_job)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);
	struct khprof_job_visit visit;
	const struct khprof_snapshot *s;
	struct khprof_snapshot *numbers;

	warm_up();
	visit = khprof_job_enter(job);
	IN_STAGE("fan-out", context = khprof_context_capture());
	khprof_job_leave(visit);
	for (int i = 0; i < 2; i++)
		on_thread("worker", help);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	s = run_finish(run);

	EXPECT_TRUE(has_work(kernel_of(s, "fan-out"), 100));
	EXPECT_GE(kernel_of(s, "fan-out")->voluntary_switches, 10);
	EXPECT_TRUE(has_work(&numbers->run.row->totals, 100));
	EXPECT_TRUE(adds_up(s));
}

static void poll_once(void)
{
	struct khprof_span span;

	warm_up();
	span = khprof_span_resume(&future);
	work(30);
	future = khprof_span_suspend(span);
	work(7);
}

TEST(suspended_span_gets_only_what_happens_while_it_is_on_a_thread)
{
	struct khprof_run *run = run_start();
	const struct khprof_stage_stats *stage;
	const struct khprof_snapshot *s;

	warm_up();
	future = khprof_span_suspend(khprof_span_begin(KHPROF_STAGE_DECODE));
	work(20);
	on_thread("poller", poll_once);
	poll_once();
	khprof_span_end(khprof_span_resume(&future));
	s = run_finish(run);
	stage = stage_of(s, "decode");

	EXPECT_TRUE(has_work(&stage->kernel, 60));
	EXPECT_EQ(stage->total_ns, four_times(&stage->kernel) + stage->suspended_ns);
	EXPECT_TRUE(adds_up(s));
}

static void *wait_undeclared(void *gate)
{
	IN_STAGE("outer", IN_STAGE("wait", gate_stop(gate)));
	return NULL;
}

TEST(wait_that_is_not_declared_is_the_stages_sleep)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	const pthread_t thread = thread_start(wait_undeclared, gate);
	const struct khprof_snapshot *s;

	wait_until_asleep(gate_wait(gate));
	sleep_for(20 * MILLISECOND);
	gate_open(gate);
	thread_join(thread);
	s = run_finish(run);
	EXPECT_GE(kernel_of(s, "wait")->sleep_ns, AT_LEAST(20 * MILLISECOND));
	EXPECT_EQ(0, stage_of(s, "wait")->blocked_ns);
}

static void record_until_killed(struct khprof_run *run, struct gate *gate)
{
	use_every_call();
	khprof_span_begin(KHPROF_STAGE_PREPROCESS);
	for (int i = 0; i < 20; i++)
		khprof_span_begin(KHPROF_STAGE_ENTROPY);
	gate_stop(gate);
}

TEST(killed_program_leaves_its_events_and_its_outermost_open_spans)
{
	const struct child_run child = child_run_start(ALICE, record_until_killed);
	const struct khprof_snapshot *s;

	gate_wait(child.gate);
	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(child.pid));
	s = run_read(child.id);

	require_uses(s, 1);
	ASSERT_EQ(16, s->open_spans.count);
	EXPECT_STREQ("preprocess", s->open_spans.row->stage);
}

TEST_HARNESS_MAIN
