// SPDX-License-Identifier: GPL-2.0
/* The module's experiments, which each test makes on its own run. Times are set against its accounts. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "lib/observe/experiment.h"
#include "live.h"
#include "machine.h"

#define STEP (20 * MILLISECOND)
#define ENOUGH_PAUSES (200 * MILLISECOND)

static struct khprof_run *run;
static struct khprof_observer *observer;

static void start_run(uint32_t flags)
{
	run = run_start_with(flags, KHPROF_DETAIL_BASIC);
	khprof_stage_define("chosen");
	khprof_stage_define("spinning");
	REQUIRE_EQ(0, khprof_observer_open(run_id(run), &observer));
}

#define EXPERIMENT(...) \
	khprof_observer_experiment(observer, &(struct khprof_experiment_plan){ __VA_ARGS__ })

static void begin(int percent)
{
	start_run(KHPROF_ALLOW_EXPERIMENTS);
	REQUIRE_EQ(0, EXPERIMENT(percent, "chosen"));
}

static struct khprof_experiment_result result(bool end)
{
	struct khprof_experiment_result result;

	REQUIRE_EQ(0, khprof_observer_outcome(observer, end, &result));
	return result;
}

static uint64_t time_in_pauses(void)
{
	const struct khprof_snapshot *snapshot = run_snapshot(run);
	uint64_t sum = 0;

	for (size_t i = 0; i < snapshot->waits.count; i++)
		sum += strcmp(snapshot->waits.row[i].object, "pause") ?
			       0 :
			       snapshot->waits.row[i].wait_ns;
	return sum;
}

TEST(own_time_is_work_and_sleep_but_no_inner_span)
{
	struct khprof_outcome outcome;
	uint64_t self_ns;

	begin(50);
	{
		KHPROF_SCOPE(khprof_stage_define("chosen"));

		compute_for(10 * STEP);
		sleep_for(10 * STEP);
		IN_STAGE("inner", sleep_for(10 * STEP));
	}
	outcome = result(true).outcome;
	self_ns = stage_of(run_finish(run), "chosen")->self_ns;
	EXPECT_BETWEEN(AT_LEAST(self_ns), outcome.stage_ns, AT_MOST(self_ns));
	EXPECT_BETWEEN(AT_LEAST(self_ns / 2), outcome.due_ns, AT_MOST(self_ns / 2));
	EXPECT_EQ(0, outcome.paused_ns);
}

/* A tick that finds a thread in the middle of an edge can lose that one span. */
TEST(short_spans_count_exactly)
{
	const khprof_stage_t chosen = khprof_stage_define("chosen");
	uint64_t stage_ns, self_ns;

	begin(50);
	for (int i = 0; i < 20000; i++)
		khprof_span_end(khprof_span_begin(chosen));
	stage_ns = result(true).outcome.stage_ns;
	self_ns = stage_of(run_finish(run), "chosen")->self_ns;
	EXPECT_BETWEEN(self_ns - self_ns / 10, stage_ns, AT_MOST(self_ns));
}

static void *sleep_elsewhere(void *unused)
{
	IN_STAGE("other", sleep_for(10 * STEP));
	return NULL;
}

TEST(wait_for_another_thread_is_not_own_time)
{
	const struct khprof_kernel *chosen;
	uint64_t stage_ns;
	pthread_t other;

	begin(50);
	other = thread_start(sleep_elsewhere, NULL);
	IN_STAGE("chosen", thread_join(other));
	stage_ns = result(true).outcome.stage_ns;
	chosen = kernel_of(run_finish(run), "chosen");
	EXPECT_LT(0, chosen->sleep_ns);
	/* The experiment's probe reads the clock after the accounts', within what they call sleep. */
	EXPECT_GE(chosen->cpu_ns + chosen->runqueue_ns + chosen->sleep_ns / 10, stage_ns);
}

static void be_in_stage(void)
{
	IN_STAGE("chosen", sleep_for(STEP));
}

/* Goes on until @body has been made to pause for long, and has got on all the same. */
static void hold_back(void (*body)(void))
{
	struct crowd *crowd = crowd_start(1, body);

	while (time_in_pauses() < ENOUGH_PAUSES)
		be_in_stage();
	crowd_await_rounds(crowd, 2);
	crowd_stop(crowd);
}

static void make_span(void)
{
	errno = EILSEQ;
	IN_STAGE("other", REQUIRE_EQ(EILSEQ, errno));
	REQUIRE_EQ(EILSEQ, errno);
}

/* These calls would return early, or with EINTR, after any signal or stop. */
static void make_calls(void)
{
	const int epoll = epoll_create1(0);
	const uint64_t start_ns = now_ns();

	errno = EILSEQ;
	REQUIRE_EQ(0, epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 2));
	REQUIRE_EQ(0, nanosleep(&(struct timespec){ 0, 2 * MILLISECOND }, NULL));
	REQUIRE(now_ns() - start_ns >= 4 * MILLISECOND);
	REQUIRE_EQ(0, close(epoll));
	REQUIRE_EQ(EILSEQ, errno);
}

static void make_spans_in_a_sandbox(void)
{
	static __thread bool is_confined;

	if (!is_confined)
		forbid_system_call(SYS_ioctl);
	is_confined = true;
	make_span();
}

static void never_sleep(void)
{
	getppid();
}

/* clang-format off */
FIXTURE_OF_VARIANTS(pauses) { void (*body)(void); };
FIXTURE_VARIANT_ADD(pauses, at_edges) { make_span };
FIXTURE_VARIANT_ADD(pauses, after_sleeps) { make_calls };
FIXTURE_VARIANT_ADD(pauses, in_a_sandbox) { make_spans_in_a_sandbox };
FIXTURE_VARIANT_ADD(pauses, after_calls_outside_spans) { never_sleep };
/* clang-format on */

TEST_F(pauses, do_no_harm_and_end_with_the_experiment)
{
	struct crowd *crowd;
	uint64_t before_ns;

	begin(100);
	hold_back(variant->body);
	EXPECT_LE(AT_LEAST(time_in_pauses()), result(true).outcome.paused_ns + ENOUGH_PAUSES / 10);

	before_ns = time_in_pauses();
	crowd = crowd_start(1, variant->body);
	be_in_stage();
	crowd_await_rounds(crowd, 2);
	crowd_stop(crowd);
	EXPECT_EQ(before_ns, time_in_pauses());
	EXPECT_TRUE(adds_up(run_finish(run)));
}

static atomic_bool stopping;

static void *spin(void *unused)
{
	KHPROF_SCOPE(khprof_stage_define("spinning"));

	while (!stopping)
		;
	return NULL;
}

TEST(spinning_stage_is_paused_between_its_edges)
{
	static const char *const spinning[] = { "spinning" };
	pthread_t spinner;

	start_run(KHPROF_ALLOW_EXPERIMENTS);
	ASSERT_EQ(0, EXPERIMENT(50, "chosen", .spinning = spinning, .spinning_count = 1));
	spinner = thread_start(spin, NULL);
	while (time_in_pauses() < ENOUGH_PAUSES)
		be_in_stage();
	stopping = true;
	thread_join(spinner);
	EXPECT_LE(ENOUGH_PAUSES / 2, kernel_of(run_finish(run), "spinning")->sleep_ns);
}

static void sync_a_byte(void)
{
	static int fd;

	name_task("syncer");
	fd = fd ?: open(".", O_TMPFILE | O_WRONLY, 0600);
	REQUIRE(write(fd, "", 1) == 1 && !fsync(fd));
}

TEST(pause_after_a_wait_for_storage_is_a_sleep)
{
	const struct khprof_snapshot *snapshot;
	uint64_t paused_ns = 0;

	enter_scratch_directory();
	begin(100);
	hold_back(sync_a_byte);
	snapshot = run_finish(run);
	for (size_t i = 0; i < snapshot->waits.count; i++) {
		const struct khprof_wait_row *wait = &snapshot->waits.row[i];

		if (!strcmp(wait->object, "pause") && !strcmp(wait->thread, "syncer"))
			paused_ns += wait->wait_ns;
	}
	EXPECT_LT(0, paused_ns);
	EXPECT_LE(paused_ns, task_of(snapshot, "syncer")->kernel.sleep_ns);
}

TEST(slowing_a_stage_pauses_its_own_thread)
{
	struct khprof_outcome outcome;

	begin(-100);
	for (int i = 0; i < 10; i++)
		be_in_stage();
	outcome = result(true).outcome;
	EXPECT_LE(9 * STEP, outcome.paused_ns);
	EXPECT_EQ(0, outcome.due_ns);
}

TEST(no_pause_comes_after_the_limit)
{
	start_run(KHPROF_ALLOW_EXPERIMENTS);
	ASSERT_EQ(0, EXPERIMENT(-100, "chosen", .limit_ns = 1));
	be_in_stage();
	be_in_stage();
	EXPECT_LE(2 * STEP, result(false).outcome.stage_ns);
	EXPECT_EQ(0, time_in_pauses());
}

TEST(jobs_are_timed_in_virtual_time)
{
	struct khprof_experiment_result last;
	struct khprof_snapshot *snapshot;
	khprof_job_t earlier, job;
	uint64_t wall_ns;

	start_run(KHPROF_ALLOW_EXPERIMENTS);
	earlier = khprof_job_begin(1);
	ASSERT_EQ(0, EXPERIMENT(50, "chosen"));
	job = khprof_job_begin(2);
	IN_STAGE("chosen", sleep_for(5 * STEP); compute_for(5 * STEP));
	ASSERT_EQ(0, khprof_job_end(job, &snapshot));
	khprof_job_end(earlier, NULL);
	last = result(true);
	wall_ns = snapshot->run.row->wall_ns - last.outcome.stage_ns / 2;
	EXPECT_EQ(1, last.jobs);
	EXPECT_BETWEEN(wall_ns - wall_ns / 5, last.job_ns, wall_ns + wall_ns / 5);
	EXPECT_FALSE(last.has_old_library);
}

TEST(only_time_under_an_experiment_is_marked)
{
	uint64_t marked_ns;

	start_run(KHPROF_ALLOW_EXPERIMENTS);
	be_in_stage();
	EXPECT_EQ(0, run_snapshot(run)->summary.row->experiment_ns);
	ASSERT_EQ(0, EXPERIMENT(0));
	be_in_stage();
	EXPECT_LE(STEP, run_snapshot(run)->summary.row->experiment_ns);
	khprof_observer_close(observer);
	marked_ns = run_snapshot(run)->summary.row->experiment_ns;
	be_in_stage();
	EXPECT_EQ(marked_ns, run_finish(run)->summary.row->experiment_ns);
}

TEST(run_must_allow_it)
{
	start_run(0);
	EXPECT_EQ(-ENODATA, EXPERIMENT(50, "chosen"));
}

TEST(bad_requests_are_refused)
{
	int fd;

	start_run(KHPROF_ALLOW_EXPERIMENTS);
	fd = device_bind(0, run_id(run));
	EXPECT_EQ(-EINVAL, EXPERIMENT(101, "chosen"));
	EXPECT_EQ(-EINVAL, EXPERIMENT(-101, "chosen"));
	EXPECT_EQ(-ENOENT, EXPERIMENT(50, "unheard-of"));
	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_EXPERIMENT, khprof_experiment, .row = 1024));
	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_EXPERIMENT, khprof_experiment,
				       .actor.program = "sixteen-letters!"));
	ASSERT_EQ(0, EXPERIMENT(50, "chosen"));
	EXPECT_EQ(-EBUSY, DEVICE_CALL(fd, KHPROF_IOC_EXPERIMENT, khprof_experiment));
	EXPECT_EQ(-ENOENT, DEVICE_CALL(fd, KHPROF_IOC_OUTCOME, khprof_outcome));
	run_finish(run);
	result(true);
	EXPECT_EQ(-ESRCH, DEVICE_CALL(fd, KHPROF_IOC_EXPERIMENT, khprof_experiment));
}

TEST(root_may_read_another_users_run_but_not_pause_it)
{
	struct child_run child;

	setenv("KHPROF_ALLOW_EXPERIMENTS", "1", 1);
	child = child_run_start(ALICE, wait_in_stage);
	gate_wait(child.gate);
	ASSERT_EQ(0, khprof_observer_open(child.id, &observer));
	EXPECT_TRUE(khprof_observer_allows_experiments(observer));
	EXPECT_EQ(-EPERM, EXPERIMENT(50, "waiting"));
	child_run_end(&child);
}

TEST(attached_run_never_allows_it)
{
	const struct khprof_options options = { sizeof(options),
						.flags = KHPROF_ALLOW_EXPERIMENTS };
	const int fd = device_open();

	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create,
				 .flags = KHPROF_RUN_EXPERIMENTS, .stage_count = 2, .job_count = 1,
				 .slot_size = sizeof(struct khprof_slot)));
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start, .pid = getpid()));
	ASSERT_EQ(0, khprof_observer_attach(getpid(), &options, &observer));
	EXPECT_FALSE(khprof_observer_allows_experiments(observer));
}

TEST_HARNESS_MAIN
