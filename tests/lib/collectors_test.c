// SPDX-License-Identifier: GPL-2.0
/* The collectors in real runs: with the module where there is one, and without. */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "collectors.h"
#include "harness.h"

#define WORKERS 4
#define SLEEPS 50
#define WORK_NS (25 * MILLISECOND)
#define BUSY_NS (3 * MILLISECOND)
#define MIB (1UL << 20)

FIXTURE_OF_VARIANTS(mode)
{
	bool module;
	enum khprof_detail detail;
};

FIXTURE_VARIANT_ADD(mode, basic){ true, KHPROF_DETAIL_BASIC };
FIXTURE_VARIANT_ADD(mode, io){ true, KHPROF_DETAIL_IO };
FIXTURE_VARIANT_ADD(mode, userspace){ false, KHPROF_DETAIL_BASIC };

static uint32_t flags_for(const FIXTURE_VARIANT(mode) * variant)
{
	return variant->module && in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE;
}

static struct khprof_run *start(const FIXTURE_VARIANT(mode) * variant)
{
	return run_start_with(flags_for(variant), variant->detail);
}

TEST_F(mode, live_and_ended_runs_have_all_eight)
{
	struct khprof_run *run;
	const struct khprof_snapshot *s;

	pin_to_cpu(sched_getcpu());
	run = start(variant);
	require_all_collectors(run_snapshot(run));
	s = run_finish(run);
	require_all_collectors(s);

	EXPECT_TRUE(collector_says(s, "process-resources", KHPROF_AVAILABLE, ""));
	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_DISABLED, "--hardware-counters"));
	EXPECT_TRUE(collector_says(s, "allocation-tracking", KHPROF_DISABLED, "khprof_note_alloc"));
	EXPECT_TRUE(collector_says(s, "system-io", KHPROF_AVAILABLE, ""));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cycles"));
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_ONLN), reading_of(s, "logical_cpus"));
	EXPECT_EQ(1, reading_of(s, "affinity_cpus"));
	EXPECT_EQ(1, reading_of(s, "thread_count"));
}

TEST_F(mode, allocation_tracking_is_available_once_a_hook_is_called)
{
	struct khprof_run *run = start(variant);

	khprof_note_alloc(100);
	EXPECT_TRUE(collector_says(run_finish(run), "allocation-tracking", KHPROF_AVAILABLE, ""));
}

TEST_F(mode, wrapped_command_has_all_eight)
{
	const struct khprof_snapshot *s = run_wrapped(flags_for(variant), "exit 0");

	require_all_collectors(s);
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_ONLN), reading_of(s, "logical_cpus"));
	EXPECT_EQ(NULL, strstr(collector_of(s, "cpu-topology")->detail, "last sampled"));
	EXPECT_EQ(KHPROF_UNKNOWN, s->states.row->at_end.resident_bytes);
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "resident_bytes"));
	EXPECT_BETWEEN(1, reading_of(s, "resident_high_water_bytes"), KHPROF_UNKNOWN - 1);
}

TEST_F(mode, empty_run_counts_no_reads)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	run_snapshot(run);
	s = run_finish(run);
	EXPECT_EQ(0, s->run.row->totals.read_syscalls);
	EXPECT_EQ(0, s->run.row->totals.read_chars);
}

TEST_F(mode, reads_on_either_side_of_a_sample_are_counted)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;

	read_zeros(3, 10);
	run_snapshot(run);
	read_zeros(4, 100);
	s = run_finish(run);
	EXPECT_EQ(7, s->run.row->totals.read_syscalls);
	EXPECT_EQ(430, s->run.row->totals.read_chars);
}

/* The module and the thread's clock can disagree about a stall inside a switch. */
static void compute_between_switches(uint64_t ns)
{
	for (uint64_t done_ns = 0; done_ns < ns;) {
		const struct khprof_kernel before = figures_from_rusage();
		const uint64_t began_ns = thread_cpu_ns();
		struct khprof_kernel after;
		uint64_t took_ns;

		spin_for(MILLISECOND / 10);
		took_ns = thread_cpu_ns() - began_ns;
		after = figures_from_rusage();
		if (before.involuntary_switches == after.involuntary_switches &&
		    before.voluntary_switches == after.voluntary_switches)
			done_ns += took_ns;
	}
}

static void *sleep_and_compute(void *gate)
{
	take_sleeps(SLEEPS);
	compute_between_switches(WORK_NS);
	if (gate)
		gate_stop(gate);
	return NULL;
}

/* The workers never call the library, and are gone before it looks for threads. */
TEST_F(mode, workers_that_start_after_the_run_are_seen_in_full)
{
	const uint64_t began_ns = now_ns();
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;
	uint64_t cpu_ns, milli;

	threads_run(WORKERS, sleep_and_compute);
	s = run_finish(run);
	require_all_collectors(s);

	cpu_ns = reading_of(s, "cpu_ns");
	milli = cpu_ns * 1000 / s->run.row->wall_ns;
	EXPECT_BETWEEN(AT_LEAST(WORKERS * WORK_NS), cpu_ns,
		       AT_MOST((WORKERS + 1) * (now_ns() - began_ns)));
	EXPECT_BETWEEN(WORKERS * SLEEPS, reading_of(s, "voluntary_switches"),
		       reading_of(s, "timeslices"));
	EXPECT_BETWEEN(milli, reading_of(s, "effective_parallelism_milli") + 1, milli + 2);
	if (s->run.row->mode == KHPROF_MODE_MODULE) {
		EXPECT_EQ(WORKERS, reading_of(s, "joined_threads"));
		EXPECT_EQ(WORKERS, reading_of(s, "exited_threads"));
		EXPECT_EQ(s->run.row->totals.runqueue_ns, reading_of(s, "delay_ns"));
		EXPECT_EQ(s->run.row->totals.migrations, reading_of(s, "migrations"));
	}
}

/* A thread can be joined a moment before it leaves procfs. */
static void wait_until_alone(void)
{
	/* Slowly, or these switches would outnumber the workers'. */
	while (!strstr(setting_read("/proc/self/status"), "\nThreads:\t1\n"))
		sleep_for(50 * MILLISECOND);
}

TEST(threads_that_procfs_missed_leave_its_sums_unknown)
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	const struct khprof_snapshot *s;

	threads_run(WORKERS, sleep_and_compute);
	wait_until_alone();
	s = run_finish(run);
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "delay_ns"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "joined_threads"));
	EXPECT_TRUE(collector_says(s, "scheduler-activity", KHPROF_AVAILABLE, "need the module"));
}

static void *record_and_work(void *unused)
{
	khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
	take_sleeps(10 * SLEEPS);
	return NULL;
}

TEST_F(mode, threads_that_live_or_have_recorded_are_counted)
{
	struct khprof_run *run = start(variant);
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;

	thread_join(thread_start(record_and_work, NULL));
	/* A listing of procfs can skip the thread after one that is leaving. */
	wait_until_alone();
	thread_start(sleep_and_compute, gate);
	gate_wait(gate);
	s = run_finish(run);

	/* A kernel without CONFIG_SCHED_INFO does not tell the delay. */
	if (s->run.row->mode == KHPROF_MODE_USERSPACE && access("/proc/self/schedstat", F_OK)) {
		EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "delay_ns"));
		return;
	}
	EXPECT_EQ(2, reading_of(s, "joined_threads"));
	EXPECT_EQ(1, reading_of(s, "exited_threads"));
	EXPECT_BETWEEN(0, reading_of(s, "delay_ns"), KHPROF_UNKNOWN - 1);
}

static void *work_when_let_go(void *gate)
{
	gate_stop(gate);
	return record_and_work(NULL);
}

static void *stay_idle(void *gate)
{
	gate_stop(gate);
	return NULL;
}

/* When there are many threads, the run's start does not measure each one. */
static struct khprof_run *start_among_idle_threads(void)
{
	struct gate *idle = gate_new();

	for (int i = 0; i < 8; i++) {
		thread_start(stay_idle, idle);
		gate_wait(idle);
	}
	return run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
}

TEST(threads_older_than_the_run_count_from_their_first_recording)
{
	struct gate *gate = gate_new();
	const pthread_t worker = thread_start(work_when_let_go, gate);
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	gate_wait(gate);
	run = start_among_idle_threads();
	gate_open(gate);
	thread_join(worker);
	while (!strstr(setting_read("/proc/self/status"), "\nThreads:\t9\n"))
		sleep_for(50 * MILLISECOND);
	s = run_finish(run);

	/* A kernel without CONFIG_SCHED_INFO does not tell the delay. */
	if (access("/proc/self/schedstat", F_OK)) {
		EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "delay_ns"));
		return;
	}
	EXPECT_EQ(0, reading_of(s, "joined_threads"));
	EXPECT_EQ(1, reading_of(s, "exited_threads"));
	EXPECT_BETWEEN(0, reading_of(s, "delay_ns"), KHPROF_UNKNOWN - 1);
}

static void *work_unrecorded(void *gate)
{
	gate_stop(gate);
	take_sleeps(SLEEPS);
	gate_stop(gate);
	return NULL;
}

/* The old thread's switches are far fewer than a tenth of the run's. */
TEST(old_thread_that_worked_unrecorded_leaves_the_sums_unknown)
{
	struct gate *gate = gate_new();
	struct khprof_run *run;

	thread_start(work_unrecorded, gate);
	gate_wait(gate);
	run = start_among_idle_threads();
	gate_open(gate);
	gate_wait(gate);
	take_sleeps(20 * SLEEPS);
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(run_finish(run), "delay_ns"));
}

/* Measurements just inside and just outside a state. */
struct bracket {
	uint64_t inner_ns, outer_ns, inner_cpu_ns, outer_cpu_ns;
};

static struct bracket be_busy(struct khprof_run *run)
{
	struct bracket b = { .outer_ns = now_ns(), .outer_cpu_ns = thread_cpu_ns() };

	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	b.inner_ns = now_ns();
	b.inner_cpu_ns = thread_cpu_ns();
	compute_for(BUSY_NS);
	b.inner_cpu_ns = thread_cpu_ns() - b.inner_cpu_ns;
	b.inner_ns = now_ns() - b.inner_ns;
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_REPORTING));
	b.outer_cpu_ns = thread_cpu_ns() - b.outer_cpu_ns;
	b.outer_ns = now_ns() - b.outer_ns;
	return b;
}

TEST_F(mode, busy_state_of_3_ms_has_its_cpu_time)
{
	struct khprof_run *run = start(variant);
	const struct khprof_snapshot *s;
	struct bracket brackets[10];

	for (size_t i = 0; i < ARRAY_SIZE(brackets); i++)
		brackets[i] = be_busy(run);
	s = run_finish(run);

	ASSERT_EQ(1 + 2 * ARRAY_SIZE(brackets), s->states.count);
	for (size_t i = 0; i < ARRAY_SIZE(brackets); i++) {
		const struct khprof_state_row *row = &s->states.row[1 + 2 * i];
		const struct khprof_kernel *kernel = &row->kernel;
		const struct bracket *b = &brackets[i];

		EXPECT_BETWEEN(AT_LEAST(b->inner_ns), row->wall_ns, AT_MOST(b->outer_ns));
		if (s->run.row->mode == KHPROF_MODE_USERSPACE) {
			EXPECT_BETWEEN(b->inner_cpu_ns, kernel->cpu_ns, b->outer_cpu_ns);
			continue;
		}
		EXPECT_BETWEEN(1, kernel->cpu_ns, row->wall_ns);
		EXPECT_EQ(row->wall_ns, four_times(kernel));
		if (!kernel->voluntary_switches && !kernel->involuntary_switches)
			EXPECT_EQ(row->wall_ns, kernel->cpu_ns);
	}
}

static void *wait_at(void *gate)
{
	gate_stop(gate);
	return NULL;
}

TEST_F(mode, states_have_the_resources_of_a_process_that_is_not_dumpable)
{
	const size_t size = 64 * MIB;
	struct khprof_run *run = start(variant);
	const struct khprof_state_row *grow, *shrink;
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;
	void *memory;

	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ASSERT_NE(MAP_FAILED, memory);
	thread_start(wait_at, gate);
	gate_wait(gate);
	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_REPORTING));
	ASSERT_EQ(0, munmap(memory, size));
	EXPECT_EQ(2, run_snapshot(run)->states.row[2].at_end.thread_count);
	s = run_finish(run);

	grow = &s->states.row[1];
	shrink = &s->states.row[2];
	EXPECT_EQ(1, s->states.row->at_start.thread_count);
	EXPECT_EQ(1, grow->at_start.thread_count);
	EXPECT_EQ(2, grow->at_end.thread_count);
	EXPECT_GE(grow->at_end.virtual_bytes, grow->at_start.virtual_bytes + size);
	/* The kernel's counts of resident pages are approximate. */
	EXPECT_GE(grow->at_end.resident_bytes, grow->at_start.resident_bytes + size / 2);
	EXPECT_EQ(0, memcmp(&grow->at_end, &shrink->at_start, sizeof(grow->at_end)));
	EXPECT_LE(shrink->at_end.resident_bytes + size / 2,
		  shrink->at_end.resident_high_water_bytes);
	EXPECT_NE(KHPROF_UNKNOWN, shrink->at_end.swap_bytes);
	EXPECT_EQ(shrink->at_end.resident_bytes, reading_of(s, "resident_bytes"));
}

static void *finish_alone(void *run)
{
	const struct khprof_snapshot *s;

	while (!strstr(setting_read("/proc/self/status"), "zombie"))
		sched_yield();
	s = run_finish(run);
	_exit(reading_of(s, "virtual_bytes") == KHPROF_UNKNOWN || !reading_of(s, "virtual_bytes"));
}

TEST_F(mode, memory_is_known_after_the_first_thread_has_exited)
{
	const pid_t child = child_fork();

	if (!child) {
		thread_start(finish_alone, start(variant));
		syscall(SYS_exit, 0);
	}
	EXPECT_EQ(0, child_wait(child));
}

TEST(system_io_is_denied_to_a_process_that_was_not_dumpable_at_the_start)
{
	const struct khprof_snapshot *s;

	if (!geteuid())
		become_user(CAROL);
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	s = run_snapshot(run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC));
	EXPECT_TRUE(collector_says(s, "system-io", KHPROF_PERMISSION_DENIED, "dumpable"));
	EXPECT_EQ(1, reading_of(s, "thread_count"));
}

TEST_HARNESS_MAIN
