// SPDX-License-Identifier: GPL-2.0
/* The rows of a run's processes, their totals by program, and the chain that they form. */
#include <linux/sched.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "live.h"
#include "machine.h"
#include "recording.h"

#define MIB (1024 * 1024UL)
/* The rows that a run has before it grows. */
#define FIRST_ROWS 256

static const struct khprof_process_row *row_of(const struct khprof_snapshot *s, pid_t pid)
{
	for (size_t i = 0; i < s->processes.count; i++) {
		if (s->processes.row[i].pid == (uint64_t)pid)
			return &s->processes.row[i];
	}
	FAIL("process %d has no row", pid);
}

/* Runs @body in a child, which exits with 0 after it, and returns the child's pid. */
#define IN_CHILD(body)                          \
	({                                      \
		const pid_t pid = child_fork(); \
                                                \
		if (!pid) {                     \
			body;                   \
			_exit(0);               \
		}                               \
		child_wait(pid);                \
		pid;                            \
	})

static void write_in_child(size_t size)
{
	IN_CHILD(write_nowhere(1, size));
}

static void run_short_processes(size_t count)
{
	while (count--) {
		const pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

		if (!child)
			_exit(0);
		REQUIRE_EQ(0, child_wait(child));
	}
}

static uint64_t processes_begun(const struct khprof_snapshot *s)
{
	uint64_t count = 0;

	for (size_t i = 0; i < s->programs.count; i++)
		count += s->programs.row[i].count;
	return count;
}

static void *write_a_little(void *unused)
{
	name_task("renamed");
	write_nowhere(3, 10);
	return NULL;
}

TEST(row_has_the_parent_the_exit_and_all_threads)
{
	struct khprof_run *run = run_start();
	const pid_t failed = IN_CHILD(threads_run(2, write_a_little); _exit(7));
	const pid_t killed = IN_CHILD(write_in_child(5); raise(SIGKILL));
	const struct khprof_snapshot *s = run_finish(run);
	const struct khprof_process_row *rows = s->processes.row;

	ASSERT_EQ(4, s->processes.count);
	EXPECT_EQ(getpid(), rows[0].pid);
	EXPECT_EQ(getppid(), rows[0].parent_pid);
	EXPECT_EQ(KHPROF_UNKNOWN, rows[0].parent_number);
	EXPECT_EQ(KHPROF_UNKNOWN, rows[0].exit.code);

	EXPECT_EQ(failed, rows[1].pid);
	EXPECT_EQ(getpid(), rows[1].parent_pid);
	EXPECT_EQ(7, rows[1].exit.code);
	EXPECT_EQ(KHPROF_UNKNOWN, rows[1].exit.signal);
	EXPECT_EQ(60, rows[1].kernel.write_chars);
	EXPECT_STREQ(rows[0].name, rows[1].name);

	EXPECT_EQ(SIGKILL, rows[2].exit.signal);
	EXPECT_EQ(KHPROF_UNKNOWN, rows[2].exit.code);
	EXPECT_EQ(0, rows[2].kernel.write_chars);
	EXPECT_EQ(four_times(&rows[2].kernel), rows[2].wall_ns);
	EXPECT_BETWEEN(rows[3].exit_ns, rows[2].exit_ns, rows[2].start_ns + rows[2].wall_ns);

	EXPECT_EQ(killed, rows[3].parent_pid);
	EXPECT_EQ(rows[2].number, rows[3].parent_number);
	EXPECT_EQ(5, rows[3].kernel.write_chars);
	EXPECT_TRUE(adds_up(s));
}

TEST(program_is_that_of_the_last_exec)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int i = 0; i < 3; i++)
		IN_CHILD(write_nowhere(1, 9); execlp("sh", "sh", "-c", "exec sleep 0", NULL));
	s = run_finish(run);

	EXPECT_EQ(2, s->programs.count);
	EXPECT_EQ(3, ROW_OF(s, programs, "sleep")->count);
	EXPECT_EQ(27, ROW_OF(s, programs, "sleep")->kernel.write_chars);
	EXPECT_STREQ("", s->processes.row[1].command);
}

TEST(each_process_has_its_own_peak)
{
	struct khprof_run *run = run_start();
	const pid_t large = IN_CHILD(munmap(hold_memory(64 * MIB), 64 * MIB));
	const struct khprof_snapshot *s;
	pid_t small;

	hold_memory(32 * MIB);
	small = IN_CHILD(execlp("sleep", "sleep", "0", NULL));
	s = run_finish(run);

	EXPECT_BETWEEN(63 * MIB, row_of(s, large)->peak_resident_bytes, 80 * MIB);
	EXPECT_BETWEEN(31 * MIB, s->processes.row->peak_resident_bytes, 48 * MIB);
	EXPECT_BETWEEN(1, row_of(s, small)->peak_resident_bytes, 8 * MIB);
	EXPECT_EQ(s->run.row->peak_resident_bytes,
		  ROW_OF(s, programs, s->processes.row->name)->peak_resident_bytes);
}

TEST(pid_that_repeats_has_two_rows)
{
	struct khprof_run *run = run_start();
	const pid_t first = IN_CHILD(_exit(1));
	const struct clone_args same_pid = { .exit_signal = SIGCHLD,
					     .set_tid = (uintptr_t)&first,
					     .set_tid_size = 1 };
	const struct khprof_snapshot *s;
	pid_t second;

	second = syscall(SYS_clone3, &same_pid, sizeof(same_pid));
	if (!second)
		_exit(2);
	ASSERT_EQ(2, child_wait(second));
	s = run_finish(run);

	ASSERT_EQ(3, s->processes.count);
	EXPECT_EQ(s->processes.row[1].pid, s->processes.row[2].pid);
	EXPECT_EQ(1, s->processes.row[1].exit.code);
	EXPECT_EQ(2, s->processes.row[2].exit.code);
}

static void fork_as_pid_1(struct khprof_run *run, struct gate *gate)
{
	const pid_t child = IN_CHILD((void)0);
	const struct khprof_snapshot *s = run_snapshot(run);

	REQUIRE_EQ(1, s->processes.row[0].pid);
	REQUIRE_EQ(0, s->processes.row[0].parent_pid);
	REQUIRE_EQ(1, row_of(s, child)->parent_pid);
}

TEST(retained_run_has_pids_as_each_reader_sees_them)
{
	const struct khprof_snapshot *s;
	struct child_run child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = child_run_start(0, fork_as_pid_1);
	ASSERT_EQ(0, child_wait(child.pid));
	s = run_read(child.id);

	ASSERT_EQ(2, s->processes.count);
	EXPECT_EQ(getpid(), row_of(s, child.pid)->parent_pid);
	EXPECT_EQ(0, row_of(s, child.pid)->exit.code);
	EXPECT_EQ(child.pid, s->processes.row[1].parent_pid);
}

TEST(ten_thousand_rows_are_kept_and_then_the_shortest_go)
{
	struct khprof_run *run = run_start();
	const pid_t slow = IN_CHILD(sleep_for(2000 * MILLISECOND));
	const uint64_t all = 2 + repeats(17000);
	const struct khprof_snapshot *s;

	run_short_processes(repeats(10000));
	s = run_snapshot(run);
	EXPECT_EQ(2 + repeats(10000), s->processes.count);
	EXPECT_FALSE(has_gap(s, "process-rows"));

	run_short_processes(repeats(7000));
	s = run_finish(run);
	EXPECT_BETWEEN(MIN(all, 12000), s->processes.count, 16384);
	EXPECT_EQ(all, processes_begun(s));
	EXPECT_EQ(all - s->processes.count, lost_to(s, "process-rows"));
	EXPECT_EQ(1, s->programs.count);
	EXPECT_EQ(slow, s->processes.row[1].pid);
	EXPECT_EQ(all, s->processes.row[s->processes.count - 1].number);
	EXPECT_TRUE(adds_up(s));
}

/* The quota is used up once the run has begun, so its table cannot grow. */
FIXTURE(cramped) {
	struct khprof_run *run;
};

FIXTURE_SETUP(cramped)
{
	self->run = run_start();
	setting_write(MODULE_PARAMETER("max_memory_mb"), "1");
}

FIXTURE_TEARDOWN_PARENT(cramped)
{
	setting_write(MODULE_PARAMETER("max_memory_mb"), "1024");
}

TEST_F(cramped, programs_and_intervals_stay_exact_while_rows_are_dropped)
{
	const struct khprof_snapshot *earlier = run_snapshot(self->run), *later;
	struct khprof_snapshot *interval;

	for (int i = 0; i < 3 * FIRST_ROWS; i += 16) {
		IN_CHILD(write_nowhere(1, 5); run_short_processes(15));
		later = run_snapshot(self->run);
		ASSERT_EQ(0, khprof_snapshot_subtract(later, earlier, &interval));
		ASSERT_EQ(16, processes_begun(interval));
		ASSERT_FALSE(has_gap(interval, "process-rows"));
		earlier = later;
	}
	later = run_finish(self->run);
	EXPECT_LE(later->processes.count, FIRST_ROWS);
	EXPECT_EQ(3 * FIRST_ROWS + 1, later->processes.count + lost_to(later, "process-rows"));
	EXPECT_EQ(1, later->programs.count);
	EXPECT_EQ(5 * 3 * FIRST_ROWS / 16, later->programs.row->kernel.write_chars -
						   later->processes.row->kernel.write_chars);
	EXPECT_TRUE(adds_up(later));
}

TEST_F(cramped, processes_without_a_row_are_counted_without_a_name)
{
	pid_t children[FIRST_ROWS + 9];
	const struct khprof_snapshot *s;
	sem_t *go = event_new();

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = child_fork();
		if (!children[i]) {
			event_wait(go);
			write_nowhere(1, 1);
			_exit(0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		event_post(go);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		ASSERT_EQ(0, child_wait(children[i]));
	s = run_finish(self->run);

	EXPECT_EQ(10, lost_to(s, "unnamed-processes"));
	EXPECT_EQ(10, ROW_OF(s, programs, "")->kernel.write_chars);
	EXPECT_EQ(KHPROF_UNKNOWN, ROW_OF(s, programs, "")->wall_ns);
	EXPECT_TRUE(adds_up(s));
}

TEST(child_is_not_awaited_by_a_parent_that_works)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	pid_t ignored, awaited;

	ignored = child_fork();
	if (!ignored) {
		sleep_for(300 * MILLISECOND);
		_exit(0);
	}
	while (!strstr(setting_read("/proc/%d/stat", ignored), ") Z "))
		compute_for(10 * MILLISECOND);
	child_wait(ignored);
	awaited = IN_CHILD(sleep_for(100 * MILLISECOND));
	s = run_finish(run);

	EXPECT_FALSE(row_of(s, ignored)->awaited);
	EXPECT_TRUE(row_of(s, awaited)->awaited);
}

/* The commands of a script's chain, less those of the shell and of its forks. */
static const char *chain_of(const char *script)
{
	json_object *record = record_from(
		"khprof-dump record --format json --reveal commands sh -c '%s'", script);
	const char *commands = "";

	REQUIRE_EQ(record_number(record, "wall_ns"),
		   record_sum(record, "process_chain", "wall_ns"));
	for (size_t i = 0; i < record_length(record, "process_chain"); i++) {
		json_object *link = record_row(record, "process_chain", i);
		json_object *row = record_row(record, "processes",
					      record_number(link, "number") - 1);

		if (strcmp(record_string(link, "name"), "sh") != 0)
			commands = text_of("%s%s; ", commands, record_string(row, "command"));
	}
	return commands;
}

TEST(chain_follows_a_script)
{
	EXPECT_STREQ("sleep 0.1; sleep 0.2; ", chain_of("sleep 0.1; x=$(sleep 0.2); :"));
	EXPECT_STREQ("sleep 0.1; ", chain_of("sleep 60 >&- & sleep 0.1; :"));
	EXPECT_STREQ("sleep 3; sleep 0.1; ", chain_of("sleep 3 & sleep 0 & wait; sleep 0.1; :"));
}

TEST(chain_leads_from_the_end_of_a_pipeline_to_its_slow_member)
{
	EXPECT_HAS(chain_of("sleep 3 | cat | cat"), "sleep 3; ");
}

static void save_interval(const struct khprof_snapshot *later,
			  const struct khprof_snapshot *earlier)
{
	struct khprof_snapshot *interval;

	REQUIRE_EQ(0, khprof_snapshot_subtract(later, earlier, &interval));
	REQUIRE_EQ(0, khprof_save(interval, text_of("parts/%" PRIu64, later->run.row->wall_ns)));
}

static void exec_between_gates(struct khprof_run *run, struct gate *gate)
{
	IN_CHILD(write_nowhere(1, 3); gate_stop(gate); execlp("sleep", "sleep", "0", NULL));
	gate_stop(gate);
	write_in_child(4);
}

TEST(intervals_add_up_to_the_run_across_an_exec)
{
	const struct child_run child = child_run_start(0, exec_between_gates);
	const struct khprof_snapshot *first, *second, *last;
	json_object *sum, *whole;

	enter_scratch_directory();
	wait_until_asleep(gate_wait(child.gate));
	first = run_read(child.id);
	gate_open(child.gate);
	wait_until_asleep(gate_wait(child.gate));
	second = run_read(child.id);
	child_run_end(&child);
	last = run_read(child.id);

	output_of("mkdir parts");
	ASSERT_EQ(0, khprof_save(first, "parts/0"));
	save_interval(second, first);
	save_interval(last, second);
	ASSERT_EQ(0, khprof_save(last, "whole"));
	output_of("for part in parts/*; do khprof-dump show --format json $part | tr -d '\\n'; "
		  "echo; done >lines");
	sum = record_from("khprof-dump show --format json lines");
	whole = record_from("khprof-dump show --format json whole");

	EXPECT_TRUE(first->processes.row[1].alive);
	EXPECT_EQ(3, record_number(record_find(sum, "programs", "name", "sleep"),
				   "kernel.write_chars"));
	EXPECT_TRUE(json_object_equal(record_at(whole, "processes"), record_at(sum, "processes")));
	EXPECT_TRUE(json_object_equal(record_at(whole, "programs"), record_at(sum, "programs")));
	EXPECT_TRUE(json_object_equal(record_at(whole, "process_chain"),
				      record_at(sum, "process_chain")));
}

TEST(request_is_checked)
{
	const int fd = device_bind(0, run_briefly());
	struct khprof_processes request = { sizeof(request) };

	ASSERT_EQ(0, device_call(fd, KHPROF_IOC_PROCESSES, &request));
	EXPECT_EQ(1, request.rows.count);
	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_PROCESSES, khprof_processes, .reserved = 1));
	EXPECT_EQ(-EINVAL,
		  DEVICE_CALL(fd, KHPROF_IOC_PROCESSES, khprof_processes, .rows.stride = 1 << 20));
	EXPECT_EQ(-EFAULT,
		  DEVICE_CALL(fd, KHPROF_IOC_PROCESSES, khprof_processes, .rows = { 8, 8, 1 }));
	become_user(BOB);
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_PROCESSES, khprof_processes));
}

TEST_HARNESS_MAIN
