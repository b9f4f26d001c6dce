// SPDX-License-Identifier: GPL-2.0
/* Who woke whom, where ticks found whom, and the timeline of switches. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "harness.h"

#define ROUNDS 20

/* The sum of a stage's waits with this cause and waker. */
static struct khprof_wait_row wait_of(const struct khprof_snapshot *s, const char *stage,
				      enum khprof_cause cause, const char *waker, bool lock)
{
	struct khprof_wait_row sum = { .count = 0 };

	for (size_t i = 0; i < s->waits.count; i++) {
		const struct khprof_wait_row *row = &s->waits.row[i];

		if (!strcmp(row->stage, stage) && row->waker == cause &&
		    !strcmp(row->waker_stage, waker) && row->lock == lock) {
			sum.count += row->count;
			sum.wait_ns += row->wait_ns;
		}
	}
	return sum;
}

static bool waits_add_up(const struct khprof_snapshot *s)
{
	for (size_t i = 0; i <= s->stages.count; i++) {
		const bool outside = i == s->stages.count;
		const struct khprof_kernel *kernel = outside ? &s->run.row->outside :
							       &s->stages.row[i].kernel;
		uint64_t sum = 0;

		for (size_t j = 0; j < s->waits.count; j++) {
			if (!strcmp(s->waits.row[j].stage, outside ? "" : s->stages.row[i].name))
				sum += s->waits.row[j].wait_ns;
		}
		if (sum != kernel->sleep_ns + kernel->io_wait_ns)
			return false;
	}
	return true;
}

/* This thread meets no lock of the library, so its gate is the only thing that it waits for. */
static void *wait_at_gate(void *gate)
{
	const khprof_stage_t waiting = khprof_stage_define("waiting");

	name_task("sleeper");
	pin_to_cpu(1);
	for (int i = 0; i < ROUNDS; i++) {
		KHPROF_SCOPE(waiting);

		gate_stop(gate);
	}
	return NULL;
}

static void open_gate_each_round(struct gate *gate, khprof_stage_t stage)
{
	pin_to_cpu(2);
	for (int i = 0; i < ROUNDS; i++) {
		wait_until_asleep(gate_wait(gate));
		KHPROF_SCOPE(stage);
		gate_open(gate);
	}
}

static struct khprof_snapshot *feed_a_sleeper(uint32_t flags)
{
	struct khprof_run *run = run_start_with(KHPROF_REQUIRE_MODULE | flags, KHPROF_DETAIL_BASIC);
	struct gate *gate = gate_new();
	pthread_t sleeper;

	/* The first touch of a shared page can sleep. */
	sem_trywait(&gate->opened);
	warm_up();
	sleeper = thread_start(wait_at_gate, gate);
	open_gate_each_round(gate, khprof_stage_define("feeding"));
	thread_join(sleeper);
	return run_finish(run);
}

TEST(wake_up_from_another_cpu_names_the_wakers_stage)
{
	const struct khprof_snapshot *s = feed_a_sleeper(0);

	EXPECT_EQ(ROUNDS, wait_of(s, "waiting", KHPROF_CAUSE_TASK, "feeding", false).count);
	EXPECT_TRUE(waits_add_up(s));
	EXPECT_EQ(KHPROF_UNKNOWN, s->summary.row->switches_emitted);
}

TEST(task_outside_the_run_is_a_waker_of_its_own)
{
	struct gate *gate = gate_new();
	const pid_t outsider = child_fork();
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	if (!outsider) {
		open_gate_each_round(gate, KHPROF_STAGE_DECODE);
		_exit(0);
	}
	run = run_start();
	wait_at_gate(gate);
	s = run_finish(run);
	EXPECT_EQ(ROUNDS, wait_of(s, "waiting", KHPROF_CAUSE_OTHER_TASK, "", false).count);
	EXPECT_EQ(0, child_wait(outsider));
}

static void spin_in_a_stage(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_ENTROPY);
	spin_for(MILLISECOND);
}

TEST(timer_is_not_the_doing_of_the_task_that_it_interrupted)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	struct crowd *crowd;

	pin_to_cpu(1);
	crowd = crowd_start(1, spin_in_a_stage);
	crowd_await_rounds(crowd, 1);
	warm_up();
	IN_STAGE("napping", take_sleeps(ROUNDS));
	crowd_stop(crowd);
	s = run_finish(run);
	/* A timer that rings as the sleeper is about to leave its CPU counts as the cause too. */
	EXPECT_EQ(ROUNDS, wait_of(s, "napping", KHPROF_CAUSE_TIMER, "", false).count);
	EXPECT_EQ(0, wait_of(s, "napping", KHPROF_CAUSE_TASK, "entropy", false).count);
	EXPECT_TRUE(waits_add_up(s));
}

static int open_on_disk(void)
{
	enter_scratch_directory();
	return open(".", O_TMPFILE | O_RDWR, 0600);
}

TEST(io_wait_is_storages)
{
	const int fd = open_on_disk();
	static char page[PAGE_BYTES] = { 1 };
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	ASSERT_EQ(PAGE_BYTES, write(fd, page, sizeof(page)));
	ASSERT_EQ(0, fsync(fd));
	run = run_start();
	/* The disk may answer before the reader has gone to sleep. */
	do {
		evict_pages(fd, 1);
		IN_STAGE("cold", REQUIRE_EQ(PAGE_BYTES, pread(fd, page, sizeof(page), 0)));
	} while (!kernel_of(run_snapshot(run), "cold")->io_wait_ns);
	s = run_finish(run);
	EXPECT_EQ(kernel_of(s, "cold")->io_wait_ns,
		  wait_of(s, "cold", KHPROF_CAUSE_STORAGE, "", false).wait_ns);
}

TEST(sleep_in_fsync_is_a_wait_for_storage_in_the_four_times_too)
{
	const int fd = open_on_disk();
	struct khprof_run *run = run_start();
	const struct khprof_kernel *kernel;
	const struct khprof_snapshot *s;

	warm_up();
	do {
		ASSERT_EQ(1, write(fd, "x", 1));
		IN_STAGE("sync", REQUIRE_EQ(0, fsync(fd)));
	} while (!kernel_of(run_snapshot(run), "sync")->io_wait_ns);
	s = run_finish(run);
	kernel = kernel_of(s, "sync");
	EXPECT_LT(0, kernel->io_wait_ns);
	EXPECT_EQ(kernel->io_wait_ns, wait_of(s, "sync", KHPROF_CAUSE_STORAGE, "", false).wait_ns);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_the_mutex(void *gate)
{
	KHPROF_SCOPE(khprof_stage_define("locking"));

	((struct gate *)gate)->tid = gettid();
	event_post(&((struct gate *)gate)->reached);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

TEST(wait_for_a_mutex_is_marked_as_a_lock)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	pthread_t rival;
	pid_t tid;

	pthread_mutex_lock(&mutex);
	rival = thread_start(take_the_mutex, gate);
	tid = gate_wait(gate);
	while (strtol(setting_read("/proc/self/task/%d/syscall", tid), NULL, 10) != SYS_futex)
		wait_until_asleep(tid);
	IN_STAGE("holding", pthread_mutex_unlock(&mutex));
	thread_join(rival);
	EXPECT_EQ(1, wait_of(run_finish(run), "locking", KHPROF_CAUSE_TASK, "holding", true).count);
}

TEST(wait_that_nothing_ended_is_in_the_table_too)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;

	thread_start(wait_at_gate, gate);
	wait_until_asleep(gate_wait(gate));
	run_snapshot(run);
	s = run_finish(run);
	EXPECT_EQ(1, wait_of(s, "waiting", KHPROF_CAUSE_UNKNOWN, "", false).count);
	EXPECT_TRUE(waits_add_up(s));
}

TEST(timeline_has_each_wake_up_with_its_waker)
{
	const struct khprof_snapshot *s = feed_a_sleeper(KHPROF_TIMELINE);
	const struct khprof_task_row *sleeper = task_of(s, "sleeper");
	uint64_t woken = 0, asleep_ns = 0, queued_ns = 0;

	ASSERT_EQ(s->summary.row->switches_emitted, s->switches.count);
	for (size_t i = 0; i < s->switches.count; i++) {
		const struct khprof_switch_row *row = &s->switches.row[i];

		if (row->tid != sleeper->tid)
			continue;
		asleep_ns += row->woken_ns - row->left_ns;
		queued_ns += row->back_ns - row->woken_ns;
		woken += !strcmp(row->waker_stage, "feeding") && !strcmp(row->stage, "waiting") &&
			 row->waker_tid == (uint64_t)gettid() && row->cpu == 1;
	}
	EXPECT_EQ(ROUNDS, woken);
	EXPECT_EQ(sleeper->kernel.sleep_ns + sleeper->kernel.io_wait_ns, asleep_ns);
	EXPECT_EQ(sleeper->kernel.runqueue_ns, queued_ns);
}

static bool is_during(const struct khprof_snapshot *s, const char *stage, uint64_t time_ns)
{
	for (size_t i = 0; i < s->spans.count; i++) {
		const struct khprof_span_row *span = &s->spans.row[i];

		if (!strcmp(span->stage, stage) && time_ns - span->start_ns <= span->duration_ns)
			return true;
	}
	return false;
}

/* The kernel leaves the rest of such a wake-up to the idle CPU, which may take its time. */
TEST(sleep_on_another_cpu_ends_within_the_call_that_ends_it)
{
	const struct khprof_snapshot *s = feed_a_sleeper(KHPROF_TIMELINE);
	uint64_t within = 0;

	for (size_t i = 0; i < s->switches.count; i++) {
		const struct khprof_switch_row *row = &s->switches.row[i];

		within += !strcmp(row->stage, "waiting") && !strcmp(row->waker_stage, "feeding") &&
			  is_during(s, "feeding", row->woken_ns);
	}
	EXPECT_EQ(ROUNDS, within);
}

TEST(ring_of_switches_keeps_the_newest_and_counts_the_rest)
{
	const struct khprof_options options = { .size = sizeof(options),
						.flags = KHPROF_REQUIRE_MODULE | KHPROF_TIMELINE,
						.max_spans = 8 };
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	ASSERT_EQ(0, khprof_start(&options, &run));
	IN_STAGE("early", take_sleeps(ROUNDS));
	IN_STAGE("late", take_sleeps(8));
	s = run_finish(run);
	ASSERT_EQ(8, s->switches.count);
	EXPECT_EQ(s->summary.row->switches_emitted - 8, gap_of(s, "timeline-switches")->count);
	for (size_t i = 0; i < s->switches.count; i++)
		EXPECT_STRNE("early", s->switches.row[i].stage);
}

static struct khprof_tick_row ticks_of(const struct khprof_snapshot *s, const char *stage)
{
	struct khprof_tick_row sum = { .user = 0 };

	for (size_t i = 0; i < s->ticks.count; i++) {
		if (strcmp(s->ticks.row[i].stage, stage) != 0)
			continue;
		sum.user += s->ticks.row[i].user;
		sum.syscall += s->ticks.row[i].syscall;
		sum.fault += s->ticks.row[i].fault;
	}
	return sum;
}

static void count_to(int limit)
{
	for (volatile int i = 0; i < limit; i++)
		;
}

TEST(ticks_tell_user_code_from_system_calls_and_faults)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	do {
		IN_STAGE("counting", count_to(1000000));
		IN_STAGE("calling", read_zeros(100, PAGE_BYTES));
		IN_STAGE("faulting", take_faults(100));
		s = run_snapshot(run);
	} while (!ticks_of(s, "counting").user || !ticks_of(s, "calling").syscall ||
		 !ticks_of(s, "faulting").fault);
	EXPECT_EQ(0, ticks_of(s, "counting").syscall);
}

TEST_HARNESS_MAIN
