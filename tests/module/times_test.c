// SPDX-License-Identifier: GPL-2.0
/* Running, waiting for a CPU and asleep, against clocks that the module has no part in. */
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "harness.h"

#define LIFE_NS (1000 * MILLISECOND)

/* Two processes that spin on one CPU: the test, and a child that computes for a second. */
struct rivalry {
	_Atomic uint64_t spun_ns; /* by both, without the gaps */
	_Atomic bool over;
};

static void spin_as_rival(struct rivalry *rivalry, bool child)
{
	for (uint64_t earlier = now_ns(), round = 0; !rivalry->over; round++) {
		const uint64_t now = now_ns();

		if (now - earlier < MILLISECOND / 2)
			rivalry->spun_ns += now - earlier;
		earlier = now;
		if (child && round % 64 == 0 && thread_cpu_ns() >= LIFE_NS)
			rivalry->over = true;
	}
}

struct cpu_times {
	uint64_t reported, counted;
	uint64_t stalled; /* the time in which neither was seen to spin */
};

static struct cpu_times compute_beside_a_rival(void)
{
	struct rivalry *rivalry = shared_memory(sizeof(*rivalry));
	struct khprof_run *run = run_start();
	const uint64_t began_ns = now_ns();
	const pid_t child = child_fork();
	struct cpu_times times;
	struct rusage usage;
	int status;

	if (!child) {
		name_task("computer");
		IN_STAGE("compute", spin_as_rival(rivalry, true));
		_exit(0);
	}
	spin_as_rival(rivalry, false);
	REQUIRE_EQ(child, wait4(child, &status, 0, &usage));
	REQUIRE_EQ(0, status);
	times.reported = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MILLISECOND +
			 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
	times.counted = task_of(run_finish(run), "computer")->kernel.cpu_ns;
	times.stalled = now_ns() - began_ns - rivalry->spun_ns;
	return times;
}

TEST(cpu_time_of_computing_is_within_two_percent_of_wait4)
{
	struct cpu_times times;
	uint64_t error;
	int tries = 0;

	pin_to_cpu(1);
	/*
	 * The scheduler and the probe read the clock at different points of a switch. They give a
	 * stall of the emulator between the two to different tasks, and then it takes another try.
	 */
	do {
		times = compute_beside_a_rival();
		error = MAX(times.counted, times.reported) - MIN(times.counted, times.reported);
		TH_LOG("cpu_ns is %.4f of wait4's; stalls were %.4f",
		       (double)times.counted / (double)times.reported,
		       (double)times.stalled / (double)times.reported);
	} while (error > times.reported / 50 && error <= times.stalled && ++tries < 8);
	EXPECT_LE(error, times.reported / 50);
}

static void run_at_priority(int priority)
{
	const struct sched_param parameters = { priority };

	REQUIRE_EQ(0, sched_setscheduler(0, SCHED_FIFO, &parameters));
}

struct life {
	const char *name;
	void (*pastime)(void);
	pthread_t thread;
	struct gate *gate;
	/* The thread was born between the first two times, and ended between the last two. */
	uint64_t created_ns, began_ns, ended_ns, gone_ns;
	int stopping;
};

/* The thread waits at both ends, so that no busy neighbour blurs its birth and death. */
static void *live(void *arg)
{
	struct life *life = arg;

	life->began_ns = now_ns();
	name_task(life->name);
	{
		KHPROF_SCOPE(khprof_stage_define(life->name));

		gate_stop(life->gate);
		while (!__atomic_load_n(&life->stopping, __ATOMIC_RELAXED))
			life->pastime();
		gate_stop(life->gate);
	}
	/* Otherwise the thread could be preempted after its id is gone, and live on unseen. */
	run_at_priority(1);
	life->ended_ns = now_ns();
	return NULL;
}

static void begin_life(struct life *life)
{
	life->gate = gate_new();
	life->stopping = 0;
	life->created_ns = now_ns();
	life->thread = thread_start(live, life);
	gate_wait(life->gate);
}

static void end_life(struct life *life)
{
	gate_open(life->gate);
	thread_join(life->thread);
	/* The join returns while the thread is still on its way out. */
	while (!tgkill(getpid(), life->gate->tid, 0))
		sched_yield();
	life->gone_ns = now_ns();
}

static uint64_t shortest(const struct life *life)
{
	return life->ended_ns - life->began_ns;
}

static uint64_t longest(const struct life *life)
{
	return life->gone_ns - life->created_ns;
}

/* To judge a figure to 1%, the life has to be known better than that. */
static bool are_known_closely(const struct life *lives, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (longest(&lives[i]) - shortest(&lives[i]) > shortest(&lives[i]) / 110)
			return false;
	return true;
}

static void expect_life(struct __test_metadata *_metadata, const struct khprof_snapshot *s,
			const struct life *life)
{
	const struct khprof_task_row *task = task_of(s, life->name);
	const uint64_t sum = four_times(&task->kernel);

	TH_LOG("%s: four times are %.4f to %.4f of its life", life->name,
	       (double)sum / (double)longest(life), (double)sum / (double)shortest(life));
	EXPECT_BETWEEN(AT_LEAST(longest(life)), sum, AT_MOST(shortest(life)));
	EXPECT_EQ(task->wall_ns, sum);
}

static int spinning;

static void spin(void)
{
	__atomic_store_n(&spinning, 1, __ATOMIC_RELAXED);
}

static void doze(void)
{
	sleep_for(20 * MILLISECOND);
}

static void live_on_one_cpu(struct life *lives, size_t count, uint64_t ns)
{
	pin_to_cpu(1);
	for (size_t i = 0; i < count; i++)
		begin_life(&lives[i]);
	for (size_t i = 0; i < count; i++)
		gate_open(lives[i].gate);
	sleep_for(ns);
	for (size_t i = 0; i < count; i++) {
		__atomic_store_n(&lives[i].stopping, 1, __ATOMIC_RELAXED);
		gate_wait(lives[i].gate);
	}
	for (size_t i = 0; i < count; i++)
		end_life(&lives[i]);
}

TEST(four_times_of_each_task_add_up_to_its_life)
{
	struct life lives[] = {
		{ "spinner", spin },
		{ "rival", spin },
		{ "dozer", doze },
		{ "mixer", mixed_work },
	};
	const struct khprof_snapshot *s;
	uint64_t ns = LIFE_NS;

	do {
		struct khprof_run *run = run_start();

		live_on_one_cpu(lives, ARRAY_SIZE(lives), ns);
		s = run_finish(run);
		ns *= 2;
	} while (!are_known_closely(lives, ARRAY_SIZE(lives)));

	for (size_t i = 0; i < ARRAY_SIZE(lives); i++)
		expect_life(_metadata, s, &lives[i]);
	EXPECT_GT(task_of(s, "spinner")->kernel.runqueue_ns, 0);
	EXPECT_TRUE(adds_up(s));
}

TEST(live_snapshot_counts_a_spin_and_a_sleep_still_going_on)
{
	struct life lives[] = { { "spinner", spin }, { "sleeper" } };
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t settled_ns, since_ns;

	/* Each thread has a CPU to itself, so no switch brings its figures up to date. */
	for (int i = 0; i < 2; i++) {
		pin_to_cpu(i + 1);
		begin_life(&lives[i]);
	}
	pin_to_cpu(0);
	gate_open(lives[0].gate);
	while (!__atomic_load_n(&spinning, __ATOMIC_RELAXED))
		sched_yield();
	wait_until_asleep(lives[1].gate->tid);
	settled_ns = now_ns();
	/* Each try doubles the lives, so half of what the snapshot must count is still going on. */
	do {
		sleep_for(MAX(LIFE_NS, now_ns() - settled_ns));
		lives[0].ended_ns = lives[1].ended_ns = now_ns();
		s = run_snapshot(run);
		lives[0].gone_ns = lives[1].gone_ns = now_ns();
	} while (!are_known_closely(lives, 2));
	since_ns = lives[0].ended_ns - settled_ns;

	for (int i = 0; i < 2; i++) {
		const struct khprof_stage_stats *stage = stage_of(s, lives[i].name);

		expect_life(_metadata, s, &lives[i]);
		EXPECT_BETWEEN(AT_LEAST(since_ns), stage->self_ns, AT_MOST(longest(&lives[i])));
		EXPECT_EQ(stage->self_ns, four_times(&stage->kernel));
	}
	EXPECT_GE(kernel_of(s, "sleeper")->sleep_ns, AT_LEAST(since_ns));
	EXPECT_GE(kernel_of(s, "spinner")->cpu_ns + kernel_of(s, "spinner")->runqueue_ns,
		  AT_LEAST(since_ns));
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

/*
 * The spans are empty, so most waits fall inside an edge, between a stage store and a clock read.
 */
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
