// SPDX-License-Identifier: GPL-2.0
/* What a run gives without the module, and what it declares missing. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

static struct khprof_run *start(uint32_t flags)
{
	return run_start_with(KHPROF_NO_MODULE | flags, KHPROF_DETAIL_IO);
}

TEST(start_falls_back_unless_the_module_is_required)
{
	const struct khprof_options required = { sizeof(required), KHPROF_REQUIRE_MODULE };
	const bool has_device = !access("/dev/khprof", R_OK | W_OK);
	const int cause = errno == EACCES ? EACCES : ENODEV;
	struct khprof_run *run;

	ASSERT_EQ(0, khprof_start(NULL, &run));
	EXPECT_EQ(has_device ? KHPROF_MODE_MODULE : KHPROF_MODE_USERSPACE,
		  run_finish(run)->run.row->mode);
	EXPECT_EQ(has_device ? 0 : -cause, khprof_start(&required, &run));
}

TEST(what_only_the_module_measures_is_unknown_with_a_reason)
{
	struct khprof_run *run = start(0);
	const struct khprof_snapshot *s;

	mixed_work();
	s = run_finish(run);

	EXPECT_EQ(KHPROF_MODE_USERSPACE, s->run.row->mode);
	EXPECT_EQ(ALL_FIELDS, unknown_fields(kernel_of(s, "source-read")));
	EXPECT_EQ(ALL_FIELDS, unknown_fields(&s->run.row->outside));
	EXPECT_EQ(FIELD(runqueue_ns) | FIELD(sleep_ns) | FIELD(io_wait_ns) | FIELD(migrations),
		  unknown_fields(&s->run.row->totals));
	EXPECT_TRUE(figures_match(&s->run.row->totals, &s->run.row->unattributed, ALL_FIELDS));
	EXPECT_EQ(0, s->cpus.count);
	EXPECT_NE(NULL, strstr(gap_of(s, "module")->reason, "as asked"));
	EXPECT_TRUE(has_gap(s, "waits"));
	EXPECT_TRUE(has_gap(s, "stage-kernel"));
}

static void *work_in_a_thread(void *unused)
{
	read_zeros(10, 100);
	write_nowhere(4, 5);
	take_faults(300);
	take_sleeps(6);
	compute_for(30 * MILLISECOND);
	return NULL;
}

TEST(totals_cover_all_threads_from_the_start_of_the_run)
{
	const struct khprof_kernel *totals;
	struct khprof_run *run;
	uint64_t began_ns;

	work_in_a_thread(NULL);
	take_faults(5000);
	began_ns = now_ns();
	run = start(0);
	thread_join(thread_start(work_in_a_thread, NULL));
	totals = &run_finish(run)->run.row->totals;

	EXPECT_EQ(1000, totals->read_chars);
	EXPECT_EQ(10, totals->read_syscalls);
	EXPECT_EQ(20, totals->write_chars);
	EXPECT_EQ(4, totals->write_syscalls);
	EXPECT_BETWEEN(300, totals->minor_faults, 5000);
	EXPECT_GE(totals->voluntary_switches, 6);
	EXPECT_BETWEEN(AT_LEAST(30 * MILLISECOND), totals->cpu_ns, 2 * (now_ns() - began_ns));
}

TEST(totals_cover_children_that_were_waited_for)
{
	struct khprof_run *run = start(0);
	const pid_t child = child_fork();
	const struct khprof_kernel *totals;

	if (!child) {
		work_in_a_thread(NULL);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	totals = &run_finish(run)->run.row->totals;
	EXPECT_EQ(20, totals->write_chars);
	EXPECT_GE(totals->cpu_ns, AT_LEAST(30 * MILLISECOND));
}

TEST(empty_run_counts_no_reads_of_its_own)
{
	struct khprof_run *run = start(0);
	const unsigned int fields = IO_FIELDS & ~FIELD(read_bytes);
	const struct khprof_snapshot *s;

	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
		EXPECT_TRUE(figures_match(FIGURES(0), &run_snapshot(run)->run.row->totals, fields));
	}
	s = run_finish(run);
	EXPECT_TRUE(figures_match(FIGURES(0), &s->run.row->totals, fields));
	ASSERT_EQ(4, s->states.count);
	for (size_t i = 0; i < s->states.count; i++)
		EXPECT_TRUE(figures_match(FIGURES(0), &s->states.row[i].kernel, fields));
}

TEST(io_is_unknown_where_procfs_is_closed_to_the_process)
{
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	if (!geteuid())
		become_user(CAROL);
	/* The test's own $TMPDIR may be closed to Carol. */
	ASSERT_EQ(0, setenv("TMPDIR", "/tmp", 1));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	run = start(0);
	read_zeros(1, 10);
	s = run_finish(run);

	EXPECT_EQ(KHPROF_UNKNOWN, s->run.row->totals.read_chars);
	EXPECT_NE(KHPROF_UNKNOWN, s->run.row->totals.minor_faults);
	EXPECT_TRUE(has_gap(s, "io"));
}

TEST(peak_memory_is_known)
{
	struct khprof_run *run = start(0);

	populate_pages(8192);
	EXPECT_BETWEEN(31UL << 20, run_finish(run)->run.row->peak_resident_bytes, 1UL << 30);
}

TEST(thread_cpu_clock_gives_each_stage_its_own_cpu_time)
{
	struct khprof_run *run = start(KHPROF_THREAD_CPU_CLOCK);
	uint64_t outer_ns = thread_cpu_ns(), inner_ns;
	const struct khprof_snapshot *s;

	{
		KHPROF_SCOPE(KHPROF_STAGE_PREPROCESS);

		compute_for(10 * MILLISECOND);
		inner_ns = thread_cpu_ns();
		IN_STAGE("inner", (compute_for(30 * MILLISECOND), sleep_for(50 * MILLISECOND)));
		inner_ns = thread_cpu_ns() - inner_ns;
	}
	outer_ns = thread_cpu_ns() - outer_ns;
	s = run_finish(run);

	EXPECT_BETWEEN(30 * MILLISECOND, kernel_of(s, "inner")->cpu_ns, inner_ns);
	EXPECT_BETWEEN(10 * MILLISECOND, kernel_of(s, "preprocess")->cpu_ns,
		       outer_ns - 30 * MILLISECOND);
	EXPECT_EQ(ALL_FIELDS & ~FIELD(cpu_ns), unknown_fields(kernel_of(s, "inner")));
}

TEST(region_that_a_wrapper_hands_down_cannot_be_resized)
{
	const struct khprof_options options = { sizeof(options), KHPROF_NO_MODULE };
	struct khprof_observer *wrapper;
	int regions = 0;

	ASSERT_EQ(0, khprof_observer_wrap(&options, &wrapper));
	for (int fd = 0; fd < 1024; fd++) {
		char path[32], target[64] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) < 0 ||
		    !strstr(target, "memfd:khprof"))
			continue;
		EXPECT_ERRNO(EPERM, ftruncate(fd, 0));
		EXPECT_ERRNO(EPERM, ftruncate(fd, 1L << 40));
		regions++;
	}
	EXPECT_EQ(1, regions);
}

static __thread unsigned int getpid_calls;

/* Replaces libc's getpid(), for the library too, to count the calls. */
pid_t getpid(void)
{
	getpid_calls++;
	return (pid_t)syscall(SYS_getpid);
}

static void *record_and_stay(void *gate)
{
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	REQUIRE(getpid_calls && getpid_calls < 8);
	gate_stop(gate);
	return NULL;
}

TEST(thread_that_finds_every_slot_in_use_asks_for_its_pid_only_a_few_times)
{
	const struct khprof_options options = { sizeof(options), KHPROF_NO_MODULE,
						.max_tasks = 16 };
	struct gate *gate = gate_new();
	struct khprof_run *run;
	pthread_t threads[16];

	ASSERT_EQ(0, khprof_start(&options, &run));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		threads[i] = thread_start(record_and_stay, gate);
		gate_wait(gate);
	}
	EXPECT_EQ(1, gap_of(run_snapshot(run), "tasks")->count);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		gate_open(gate);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		thread_join(threads[i]);
}

TEST_HARNESS_MAIN
