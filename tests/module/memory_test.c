// SPDX-License-Identifier: GPL-2.0
/* Resident sizes, and the peaks of one process and of all at once. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

#define MIB (1UL << 20)
#define BLOCK (32 * MIB)
#define MEASURED_PROCESSES 446

/* Where the layout happens to allow a huge page, a buffer that is barely used adds 2 MiB to a peak. */
static __attribute__((constructor)) void use_no_huge_pages(void)
{
	REQUIRE_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
}

static uint64_t bytes_in(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	REQUIRE(line);
	return strtoull(line + strlen(label), NULL, 10) * 1024;
}

/* From a walk of the page tables. On 6.1, the status file lags by a batch for each thread. */
static uint64_t true_size(pid_t pid)
{
	return bytes_in(setting_read("/proc/%d/smaps_rollup", pid), "Rss:");
}

/* Leaves each CPU with a part of the count that the kernel has not yet added up. */
static void touch_a_little_on_each_cpu(void)
{
	for (int cpu = 0; cpu < GUEST_CPUS; cpu++) {
		pin_to_cpu(cpu);
		hold_memory(23 * PAGE_BYTES);
	}
}

static void grow_and_stop(struct khprof_run *run, struct gate *gate)
{
	warm_up();
	touch_a_little_on_each_cpu();
	gate_stop(gate);
}

TEST(resident_size_is_that_of_procfs)
{
	const struct child_run child = child_run_start(0, grow_and_stop);
	const struct khprof_resources *now;

	wait_until_asleep(gate_wait(child.gate));
	now = &run_read(child.id)->states.row->at_end;
	EXPECT_EQ(bytes_in(setting_read("/proc/%d/status", child.pid), "VmRSS:"),
		  now->resident_bytes);
	EXPECT_LE(now->resident_bytes, now->resident_high_water_bytes);
	child_run_release(&child);
}

TEST(peak_of_a_process_that_nobody_looked_at_is_within_a_percent)
{
	const struct child_run child = child_run_start(0, grow_and_stop);
	uint64_t peak;

	wait_until_asleep(gate_wait(child.gate));
	peak = true_size(child.pid);
	ASSERT_EQ(0, kill(child.pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_wait(child.pid));
	EXPECT_BETWEEN(peak - peak / 100, run_read(child.id)->run.row->peak_resident_bytes,
		       peak + peak / 100);
}

TEST(peak_below_an_earlier_one_is_seen_though_it_is_gone_again)
{
	struct khprof_run *run;
	uint64_t before;

	ASSERT_EQ(0, munmap(hold_memory(3 * BLOCK), 3 * BLOCK));
	run = run_start();
	before = true_size(getpid());
	ASSERT_EQ(0, munmap(hold_memory(BLOCK), BLOCK));
	EXPECT_BETWEEN(before + BLOCK - MIB, run_finish(run)->run.row->peak_resident_bytes,
		       before + BLOCK + 2 * MIB);
}

struct holder {
	pid_t pid;
	struct gate *gate;
};

static struct holder hold_in_child(bool frees)
{
	struct holder holder = { .gate = gate_new() };

	holder.pid = child_fork();
	if (!holder.pid) {
		void *block = hold_memory(BLOCK);

		if (frees)
			munmap(block, BLOCK);
		gate_stop(holder.gate);
		_exit(0);
	}
	wait_until_asleep(gate_wait(holder.gate));
	return holder;
}

static void release(struct holder holder)
{
	gate_open(holder.gate);
	REQUIRE_EQ(0, child_wait(holder.pid));
}

/* The processes' own small sizes come to less than a block. */
static void require_peaks(struct khprof_run *run, uint64_t blocks_at_once)
{
	const struct khprof_run_stats *stats = run_finish(run)->run.row;

	REQUIRE_EQ(1, stats->peak_resident_bytes / BLOCK);
	REQUIRE_EQ(blocks_at_once, stats->peak_total_resident_bytes / BLOCK);
}

TEST(children_that_hold_memory_at_once_are_added)
{
	struct khprof_run *run = run_start();
	const struct holder first = hold_in_child(false), second = hold_in_child(false);

	release(first);
	release(second);
	require_peaks(run, 2);
}

TEST(children_that_take_turns_are_not)
{
	struct khprof_run *run = run_start();
	const struct holder freed = hold_in_child(true);

	release(hold_in_child(false));
	release(hold_in_child(false));
	release(freed);
	require_peaks(run, 1);
}

/* Maps late pages at the region's end, as many open jobs would. */
static struct khprof_run *start_with_late_pages(void)
{
	struct khprof_run *run = run_start();
	size_t size;
	volatile char *region = run_region(&size);

	for (size_t at = size - 4 * MIB; at < size; at += PAGE_BYTES)
		(void)region[at];
	return run;
}

TEST(region_counts_once_however_many_forks_inherit_it)
{
	struct khprof_run *run = start_with_late_pages();
	struct gate *gate = gate_new();
	const size_t region = run_resident_bytes();
	const struct khprof_run_stats *stats;
	uint64_t sum;
	pid_t forks[4];

	sum = true_size(getpid());
	for (size_t i = 0; i < ARRAY_SIZE(forks); i++) {
		forks[i] = child_fork();
		if (!forks[i]) {
			hold_memory(MIB);
			gate_stop(gate);
		}
		wait_until_asleep(gate_wait(gate));
		sum += true_size(forks[i]) - region;
	}
	stats = run_finish(run)->run.row;
	EXPECT_BETWEEN(sum - MIB, stats->peak_total_resident_bytes, sum + MIB);
}

TEST(processes_past_the_limit_are_a_counted_gap_but_can_be_the_largest)
{
	struct khprof_run *run = run_start();
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;

	for (int i = 1; i < MEASURED_PROCESSES; i++) {
		if (!child_fork())
			gate_stop(gate);
	}
	EXPECT_FALSE(has_gap(run_snapshot(run), "unmeasured-processes"));
	release(hold_in_child(false));
	s = run_finish(run);

	EXPECT_EQ(1, gap_of(s, "unmeasured-processes")->count);
	EXPECT_EQ(1, s->run.row->peak_resident_bytes / BLOCK);
}

static void *touch_a_page(void *unused)
{
	return hold_memory(PAGE_BYTES);
}

TEST(threads_and_a_spawned_program_do_not_multiply_their_process)
{
	struct khprof_run *run = run_start();

	hold_memory(BLOCK);
	threads_run(4, touch_a_page);
	ASSERT_EQ(0, system("exit 0")); /* NOLINT(cert-env33-c) */
	require_peaks(run, 1);
}

TEST(fork_that_only_runs_a_program_does_not_double_its_parent)
{
	struct khprof_run *run = run_start();
	pid_t child;

	hold_memory(8 * BLOCK);
	child = child_fork();
	if (!child)
		_exit(execlp("true", "true", NULL));
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(8, run_finish(run)->run.row->peak_total_resident_bytes / BLOCK);
}

static void *grow_when_let(void *gate)
{
	gate_stop(gate);
	hold_memory(BLOCK);
	_exit(0);
}

TEST(attached_process_is_measured_though_its_first_thread_has_exited)
{
	struct gate *gate = gate_new();
	const pid_t target = child_fork();
	struct khprof_observer *observer;
	struct khprof_snapshot *s;

	if (!target) {
		thread_start(grow_when_let, gate);
		syscall(SYS_exit, 0);
	}
	gate_wait(gate);
	while (!strstr(setting_read("/proc/%d/status", target), "zombie"))
		sleep_for(MILLISECOND);
	ASSERT_EQ(0, khprof_observer_attach(target, NULL, &observer));
	gate_open(gate);
	ASSERT_EQ(0, child_wait(target));
	ASSERT_EQ(0, khprof_observer_snapshot(observer, &s));
	EXPECT_EQ(1, s->run.row->peak_resident_bytes / BLOCK);
	khprof_observer_close(observer);
}

TEST(recorded_command_has_none_of_the_wrappers_memory)
{
	json_object *record = record_from(
		"khprof-dump record --format json -- "
		"sh -c 'grep Rss /proc/$$/smaps_rollup >/tmp/mark; exit'");
	const uint64_t mark = bytes_in(setting_read("/tmp/mark"), "Rss:");

	/* In the guest, grep and the shell are both busybox, so they are alike in size. */
	EXPECT_BETWEEN(mark - mark / 20, record_number(record, "peak_resident_bytes"),
		       mark + mark / 2);
	json_object_put(record);
}

TEST_HARNESS_MAIN
