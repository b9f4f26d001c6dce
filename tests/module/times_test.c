// SPDX-License-Identifier: GPL-2.0
/* Running, waiting for a CPU and asleep, against clocks that the module has no part in. */
#include <sched.h>
#include <sys/resource.h>

#include "harness.h"

#define LIFE_NS (800 * MILLISECOND)

TEST(cpu_time_of_computing_is_within_two_percent_of_wait4)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork();
	uint64_t reported, counted;
	struct rusage usage;
	int status;

	if (!child) {
		name_task("computer");
		/* With a rival on its CPU, its life is twice its CPU time. */
		pin_to_cpu(1);
		IN_STAGE("compute", compute_for(1000 * MILLISECOND));
		_exit(0);
	}
	pin_to_cpu(1);
	while (wait4(child, &status, WNOHANG, &usage) != child)
		spin_for(MILLISECOND);
	ASSERT_EQ(0, status);
	reported = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MILLISECOND +
		   (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
	counted = task_of(run_finish(run), "computer")->kernel.cpu_ns;

	TH_LOG("cpu_ns is %.4f of wait4's", (double)counted / (double)reported);
	EXPECT_BETWEEN(reported - reported / 50, counted, reported + reported / 50);
}

struct life {
	const char *name;
	void (*pastime)(void);
	pthread_t thread;
	sem_t *began;
	/* It was born between the first two, and ended between the last two. */
	uint64_t created_ns, began_ns, ended_ns, gone_ns;
	pid_t tid;
	int stopping;
};

static void *live(void *arg)
{
	struct life *life = arg;

	life->began_ns = now_ns();
	life->tid = gettid();
	name_task(life->name);
	{
		KHPROF_SCOPE(khprof_stage_define(life->name));

		event_post(life->began);
		while (!__atomic_load_n(&life->stopping, __ATOMIC_RELAXED))
			life->pastime();
	}
	life->ended_ns = now_ns();
	return NULL;
}

static void begin_life(struct life *life)
{
	life->began = event_new();
	life->created_ns = now_ns();
	life->thread = thread_start(live, life);
	event_wait(life->began);
}

static void end_life(struct life *life)
{
	__atomic_store_n(&life->stopping, 1, __ATOMIC_RELAXED);
	thread_join(life->thread);
	/* The join returns while the thread is still on its way out. */
	while (!tgkill(getpid(), life->tid, 0))
		sched_yield();
	life->gone_ns = now_ns();
}

static void spin(void)
{
}

static void doze(void)
{
	sleep_for(20 * MILLISECOND);
}

static void sleep_for_good(void)
{
	pause();
}

TEST(four_times_of_each_task_add_up_to_its_life)
{
	struct life lives[] = {
		{ "spinner", spin },
		{ "rival", spin },
		{ "dozer", doze },
		{ "mixer", mixed_work },
	};
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	pin_to_cpu(1);
	for (size_t i = 0; i < ARRAY_SIZE(lives); i++)
		begin_life(&lives[i]);
	pin_to_cpu(0);
	sleep_for(LIFE_NS);
	for (size_t i = 0; i < ARRAY_SIZE(lives); i++)
		end_life(&lives[i]);
	s = run_finish(run);

	for (size_t i = 0; i < ARRAY_SIZE(lives); i++) {
		const struct life *life = &lives[i];
		const struct khprof_task_row *task = task_of(s, life->name);
		const uint64_t shortest = life->ended_ns - life->began_ns;
		const uint64_t longest = life->gone_ns - life->created_ns;
		const uint64_t sum = four_times(&task->kernel);

		TH_LOG("%s: four times are %.4f to %.4f of its life", life->name,
		       (double)sum / (double)longest, (double)sum / (double)shortest);
		EXPECT_BETWEEN(AT_LEAST(shortest), sum, AT_MOST(longest));
		EXPECT_EQ(task->wall_ns, sum);
	}
	EXPECT_GT(task_of(s, "spinner")->kernel.runqueue_ns, 0);
	EXPECT_TRUE(adds_up(s));
}

TEST(live_snapshot_counts_a_spin_and_a_sleep_still_going_on)
{
	struct life lives[] = { { "spinner", spin }, { "sleeper", sleep_for_good } };
	struct khprof_run *run = run_start();
	uint64_t asleep_ns, before_ns, after_ns;
	const struct khprof_snapshot *s;

	/* Each has a CPU to itself, so no switch brings its figures up to date. */
	for (int i = 0; i < 2; i++) {
		pin_to_cpu(i + 1);
		begin_life(&lives[i]);
	}
	pin_to_cpu(0);
	wait_until_asleep(lives[1].tid);
	asleep_ns = now_ns();
	sleep_for(LIFE_NS);
	before_ns = now_ns();
	s = run_snapshot(run);
	after_ns = now_ns();

	for (int i = 0; i < 2; i++) {
		const struct life *life = &lives[i];
		const uint64_t sum = four_times(&task_of(s, life->name)->kernel);

		TH_LOG("%s: four times are %.4f to %.4f of its life", life->name,
		       (double)sum / (double)(after_ns - life->created_ns),
		       (double)sum / (double)(before_ns - life->began_ns));
		EXPECT_BETWEEN(AT_LEAST(before_ns - life->began_ns), sum,
			       AT_MOST(after_ns - life->created_ns));
		EXPECT_BETWEEN(AT_LEAST(before_ns - asleep_ns), stage_of(s, life->name)->self_ns,
			       sum);
		EXPECT_EQ(stage_of(s, life->name)->self_ns, four_times(kernel_of(s, life->name)));
		EXPECT_TRUE(task_of(s, life->name)->alive);
	}
	EXPECT_GE(kernel_of(s, "sleeper")->sleep_ns, AT_LEAST(before_ns - asleep_ns));
	EXPECT_LE(kernel_of(s, "spinner")->sleep_ns, asleep_ns - lives[0].began_ns);
}

static void run_at_priority(int priority)
{
	const struct sched_param parameters = { priority };

	REQUIRE_EQ(0, sched_setscheduler(0, SCHED_FIFO, &parameters));
}

static void *wait_in_a_stage(void *gate)
{
	run_at_priority(1);
	IN_STAGE("wait", gate_stop(gate));
	return NULL;
}

TEST(wake_up_divides_sleep_from_the_wait_for_a_cpu)
{
	struct khprof_run *run = run_start();
	uint64_t started_ns, asleep_ns, waking_ns, woken_ns, released_ns;
	const struct khprof_snapshot *queued;
	const struct khprof_kernel *wait;
	struct gate *gate = gate_new();
	pthread_t waiter;

	pin_to_cpu(1);
	started_ns = now_ns();
	waiter = thread_start(wait_in_a_stage, gate);
	wait_until_asleep(gate_wait(gate));
	asleep_ns = now_ns();
	sleep_for(100 * MILLISECOND);
	/* The waiter cannot have the CPU back before this thread gives it up. */
	run_at_priority(2);
	waking_ns = now_ns();
	gate_open(gate);
	woken_ns = now_ns();
	spin_for(100 * MILLISECOND);
	released_ns = now_ns();
	queued = run_snapshot(run);
	thread_join(waiter);
	wait = kernel_of(run_finish(run), "wait");

	EXPECT_BETWEEN(AT_LEAST(waking_ns - asleep_ns), wait->sleep_ns,
		       AT_MOST(woken_ns - started_ns));
	EXPECT_GE(wait->runqueue_ns, AT_LEAST(released_ns - woken_ns));
	EXPECT_GE(kernel_of(queued, "wait")->runqueue_ns, AT_LEAST(released_ns - woken_ns));
}

static void empty_spans(void)
{
	for (int i = 0; i < 10; i++) {
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_ENTROPY));
	}
}

static void nap(void)
{
	const int saved = errno;

	sleep_for(MILLISECOND / 2);
	errno = saved;
}

static void *open_spans_between_naps(void *unused)
{
	under_signals(500, nap, empty_spans);
	return NULL;
}

/* The spans are all edge, so most waits fall between a stage store and a clock read. */
TEST(wait_inside_a_span_edge_is_charged_once)
{
	static const char *const names[] = { "decode", "entropy" };
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	pin_to_cpu(1);
	threads_run(3, open_spans_between_naps);
	s = run_finish(run);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct khprof_stage_stats *stage = stage_of(s, names[i]);

		EXPECT_GT(stage->kernel.sleep_ns, 0);
		EXPECT_BETWEEN(1, stage->kernel.cpu_ns, s->run.row->totals.cpu_ns);
		EXPECT_EQ(stage->total_ns, four_times(&stage->kernel));
	}
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
