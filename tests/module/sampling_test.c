// SPDX-License-Identifier: GPL-2.0
/* The collectors where they need root or the module: counters, cgroups and other readers. */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/stat.h>

#include "lib/collect/collect.h"
#include "collectors.h"
#include "device.h"
#include "harness.h"

#define FAULTS 500
#define WORKERS 4
#define CGROUPS "/sys/fs/cgroup"

/* The guest has no PMU. So "cycles" are minor faults here, and "instructions" CPU time. */
static void count_software_events(void)
{
	static struct khprof_perf_event events[KHPROF_HARDWARE_EVENTS];

	memcpy(events, khprof_hardware_events, sizeof(events));
	events[0].type = events[1].type = PERF_TYPE_SOFTWARE;
	events[0].config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
	events[1].config = PERF_COUNT_SW_TASK_CLOCK;
	khprof_counted_events = events;
}

FIXTURE_OF_VARIANTS(counters)
{
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(counters, module){ KHPROF_HARDWARE_COUNTERS | KHPROF_REQUIRE_MODULE };
FIXTURE_VARIANT_ADD(counters, userspace){ KHPROF_HARDWARE_COUNTERS | KHPROF_NO_MODULE };

static void *fault(void *unused)
{
	take_faults(FAULTS);
	return NULL;
}

TEST_F(counters, are_unsupported_without_a_pmu)
{
	const struct khprof_snapshot *s =
		run_finish(run_start_with(variant->flags, KHPROF_DETAIL_BASIC));

	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_UNSUPPORTED, "PMU"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cycles"));
}

TEST_F(counters, cover_all_threads_and_add_no_reads)
{
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	count_software_events();
	run = run_start_with(variant->flags, KHPROF_DETAIL_IO);
	fault(NULL);
	EXPECT_BETWEEN(FAULTS, reading_of(run_snapshot(run), "cycles"), 2 * FAULTS - 1);
	threads_run(WORKERS, fault);
	s = run_finish(run);

	require_all_collectors(s);
	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_AVAILABLE, "lacks"));
	EXPECT_BETWEEN((WORKERS + 1) * FAULTS, reading_of(s, "cycles"),
		       s->run.row->totals.minor_faults + FAULTS);
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "branch_misses"));
	EXPECT_EQ(1000000, reading_of(s, "thread_coverage_ppm"));
	EXPECT_EQ(0, s->run.row->totals.read_syscalls);
	EXPECT_EQ(0, s->run.row->totals.read_chars);
}

TEST_F(counters, cover_a_wrapped_command_and_its_children)
{
	const struct khprof_snapshot *s;

	count_software_events();
	s = run_wrapped(variant->flags, "dd if=/dev/zero of=/dev/null bs=1M count=1 2>&-; exit 0");
	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_AVAILABLE, ""));
	EXPECT_BETWEEN(256, reading_of(s, "cycles"), s->run.row->totals.minor_faults);
}

TEST(counters_cover_an_attached_process_and_stay_with_the_retained_run)
{
	const struct khprof_options options = { sizeof(options), KHPROF_HARDWARE_COUNTERS };
	struct khprof_observer *observer;
	struct gate *gate = gate_new();
	const pid_t child = child_fork();
	struct khprof_snapshot *s;

	if (!child) {
		gate_stop(gate);
		fault(NULL);
		gate_stop(gate);
		_exit(0);
	}
	gate_wait(gate);
	count_software_events();
	ASSERT_EQ(0, khprof_observer_attach(child, &options, &observer));
	gate_open(gate);
	gate_wait(gate);
	ASSERT_EQ(0, khprof_observer_detach(observer));
	ASSERT_EQ(0, khprof_observer_snapshot(observer, &s));

	require_all_collectors(s);
	EXPECT_BETWEEN(FAULTS, reading_of(s, "cycles"), 2 * FAULTS - 1);
	EXPECT_EQ(1, reading_of(s, "thread_count"));
	EXPECT_TRUE(snapshots_match(s, run_read(s->run.row->id)));
}

static void change_state_and_wait(struct khprof_run *run, struct gate *gate)
{
	threads_run(WORKERS, fault);
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	gate_stop(gate);
}

TEST(killed_run_keeps_its_own_figures_and_not_the_readers)
{
	const struct khprof_snapshot *s;
	struct child_run child;

	count_software_events();
	ASSERT_EQ(0, setenv("KHPROF_HARDWARE_COUNTERS", "1", 1));
	child = child_run_start(0, change_state_and_wait);
	gate_wait(child.gate);
	pin_to_cpu(0);
	EXPECT_BETWEEN(1, reading_of(run_read(child.id), "thread_count"), 1 + WORKERS);
	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(child.pid));
	s = run_read(child.id);

	require_all_collectors(s);
	EXPECT_EQ(GUEST_CPUS, reading_of(s, "affinity_cpus"));
	EXPECT_EQ(WORKERS, reading_of(s, "joined_threads"));
	EXPECT_EQ(WORKERS + 1, reading_of(s, "exited_threads"));
	EXPECT_EQ(s->run.row->totals.runqueue_ns, reading_of(s, "delay_ns"));
	EXPECT_EQ(KHPROF_UNKNOWN, s->states.row[1].at_end.resident_bytes);
	EXPECT_EQ(s->states.row[0].at_end.virtual_bytes, reading_of(s, "virtual_bytes"));
	EXPECT_TRUE(collector_says(s, "process-resources", KHPROF_AVAILABLE, "as of the last"));
	EXPECT_TRUE(collector_says(s, "hardware-counters", KHPROF_UNAVAILABLE, "creator"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cycles"));
}

static uint64_t times_throttled(void)
{
	return khprof_labelled(setting_read(CGROUPS "/slow/cpu.stat"), "nr_throttled");
}

TEST(quota_and_throttling_are_those_of_the_kernel)
{
	const struct khprof_snapshot *s;
	struct khprof_run *run;
	uint64_t before;

	setting_write(CGROUPS "/cgroup.subtree_control", "+cpu");
	ASSERT_EQ(0, mkdir(CGROUPS "/slow", 0755));
	ASSERT_EQ(0, mkdir(CGROUPS "/slow/inner", 0755));
	setting_write(CGROUPS "/slow/cpu.max", "10000 40000");
	setting_write(CGROUPS "/slow/inner/cgroup.procs", "0");
	run = run_start();
	for (before = times_throttled(); times_throttled() < before + 2;)
		compute_for(MILLISECOND);
	s = run_finish(run);
	before = times_throttled();
	setting_write(CGROUPS "/cgroup.procs", "0");
	ASSERT_EQ(0, rmdir(CGROUPS "/slow/inner"));
	ASSERT_EQ(0, rmdir(CGROUPS "/slow"));
	setting_write(CGROUPS "/cgroup.subtree_control", "-cpu");

	EXPECT_EQ(250, reading_of(s, "cpu_quota_milli"));
	EXPECT_BETWEEN(2, reading_of(s, "throttled_periods"), before);
	EXPECT_BETWEEN(1, reading_of(s, "throttled_ns"), KHPROF_UNKNOWN - 1);
}

TEST(transition_makes_no_read)
{
	struct khprof_run *run = run_start();
	const uint64_t first = khprof_labelled(setting_read("/proc/self/io"), "syscr");
	const uint64_t second = khprof_labelled(setting_read("/proc/self/io"), "syscr");

	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	EXPECT_EQ(second + (second - first),
		  khprof_labelled(setting_read("/proc/self/io"), "syscr"));
}

static void *read_a_little(void *unused)
{
	read_zeros(2, 10);
	return NULL;
}

FIXTURE_AT_EACH_DETAIL(own_reads);

TEST_F(own_reads, hide_only_reads_and_only_those_of_the_thread)
{
	struct khprof_run *run = run_start_at(variant->detail);
	const int fd = device_bind(KHPROF_OPEN_JOIN, 0);
	const struct khprof_snapshot *s;

	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread, .flags = 1U << 31));
	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread, .reserved = 1));
	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread,
				 .flags = KHPROF_THREAD_OWN_READS));
	read_zeros(100, 100);
	write_nowhere(5, 1);
	thread_join(thread_start(read_a_little, NULL));
	ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread));
	read_zeros(1, 1);
	s = run_finish(run);

	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 3, .read_chars = 21, .write_syscalls = 5,
					  .write_chars = 5),
				  &s->run.row->totals, IO_FIELDS));
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN
