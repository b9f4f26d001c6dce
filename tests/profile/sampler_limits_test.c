// SPDX-License-Identifier: GPL-2.0
/* The CPU and off-CPU profiles, when perf loses, throttles or refuses. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "machine.h"
#include "sampler.h"

#define PARANOIA "/proc/sys/kernel/perf_event_paranoid"
#define SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"
#define ONLINE "/sys/devices/system/cpu/cpu2/online"
#define CPU 2

FIXTURE(limits) {
	char paranoia[16];
	char sample_rate[16];
};

FIXTURE_SETUP(limits)
{
	REQUIRE(in_guest());
	snprintf(self->paranoia, sizeof(self->paranoia), "%s", setting_read(PARANOIA));
	snprintf(self->sample_rate, sizeof(self->sample_rate), "%s", setting_read(SAMPLE_RATE));
	enter_scratch_directory();
}

/* The test itself may have given up root. */
FIXTURE_TEARDOWN_PARENT(limits)
{
	setting_write(PARANOIA, self->paranoia);
	setting_write(SAMPLE_RATE, self->sample_rate);
}

static void become_alice(const char *paranoia)
{
	setting_write(PARANOIA, paranoia);
	REQUIRE_EQ(0, chown(".", ALICE, ALICE));
	REQUIRE_EQ(0, unsetenv("KHPROF_RECORDS"));
	become_user(ALICE);
}

/*
 * With the tool stopped, overfills the CPU's ring, which has room for 128 such samples. At this
 * frequency perf's events follow the program, so no other program's task can report the loss.
 */
static pid_t flood_ring(struct command *command)
{
	siginfo_t info;

	pin_to_cpu(CPU);
	command_start(command, "exec " RECORD " --frequency 1001 --stack-bytes 65528 -- stepwise");
	take_step(command, "start");
	wait_until_asleep(command->pid);
	REQUIRE_EQ(0, kill(command->pid, SIGSTOP));
	REQUIRE_EQ(0, waitid(P_PID, (id_t)command->pid, &info, WSTOPPED));
	return take_step(command, "flood");
}

/* Checks the flood's loss. A slow machine can have other losses, before the flood or after it. */
static json_object *checked_loss(const struct command *command, bool last)
{
	json_object *cpu = record_at(record_read("run.json"), "profiles.cpu");
	json_object *disruptions = rows_of(cpu, "disruptions");
	json_object *loss = record_find(disruptions, "", "kind", "lost");

	REQUIRE(loss);
	if (last)
		loss = record_row(disruptions, "", record_length(disruptions, "") - 1);
	REQUIRE(record_number(loss, "lost") && record_number(loss, "id"));
	REQUIRE_EQ(CPU, record_number(loss, "cpu"));
	REQUIRE(record_number(loss, "lost") <= record_number(cpu, "lost_records"));
	REQUIRE(record_number(cpu, "lost_ns") && record_number(cpu, "lost_ns") < length_of(cpu));
	REQUIRE(occurs(command->err, "Records lost: ", true));
	REQUIRE(is_only_in(folded("cpu"), "flood", "work_flood"));
	return loss;
}

TEST_F(limits, a_lost_record_is_kept_and_sampling_goes_on)
{
	struct command command;
	const pid_t pid = flood_ring(&command);
	json_object *loss;

	ASSERT_EQ(0, kill(command.pid, SIGCONT));
	wait_until_asleep(command.pid);
	take_step(&command, "outer");
	ASSERT_EQ(0, command_wait(&command));
	loss = checked_loss(&command, false);
	EXPECT_EQ(pid, record_number(loss, "pid"));
	EXPECT_EQ(pid, record_number(loss, "tid"));
	EXPECT_EQ(record_number(loss, "id"), record_number(loss, "stream_id"));
	EXPECT_TRUE(is_only_in(folded("cpu"), "outer", "work_outer"));
}

TEST_F(limits, a_loss_that_lasts_to_the_end_is_counted)
{
	struct command command;
	const pid_t pid = flood_ring(&command);

	ASSERT_EQ(0, kill(pid, SIGKILL));
	AWAIT(strstr(setting_read("/proc/%d/status", pid), "Z (zombie)"));
	ASSERT_EQ(128 + SIGKILL, command_stop(&command, SIGCONT));
	EXPECT_TRUE(record_is_null(checked_loss(&command, true), "tid"));
}

TEST_F(limits, throttle_records_are_kept_with_the_time_that_they_cover)
{
	json_object *record, *cpu, *changes;
	uint64_t throttled_ns = 0;
	struct timespec tick;

	ASSERT_EQ(0, clock_getres(CLOCK_MONOTONIC_COARSE, &tick));
	setting_write(SAMPLE_RATE, "1");
	pin_to_cpu(CPU);
	/* Throttling takes two samples in one tick, which an overloaded host may not allow. */
	do {
		record = record_steps("--frequency 2000 --stack-bytes 1024", "outer");
		cpu = record_at(record, "profiles.cpu");
		changes = rows_of(cpu, "disruptions");
	} while (!record_find(changes, "", "kind", "unthrottle"));

	for (size_t i = 0, count = record_length(changes, ""); i < count; i++) {
		json_object *change = record_row(changes, "", i);
		/* The last change may come while the process exits, after the run's end. */
		const uint64_t end_ns = record_number(cpu, "end_ns");
		const uint64_t time_ns = MIN(record_number(change, "time_ns"), end_ns);
		const uint64_t next_ns =
			i + 1 < count ? record_number(record_row(changes, "", i + 1), "time_ns") :
					end_ns;

		EXPECT_BETWEEN(1, time_ns, next_ns);
		EXPECT_GT(record_number(change, "id"), 0);
		EXPECT_EQ(record_number(change, "id"), record_number(change, "stream_id"));
		EXPECT_EQ(record_number(record, "tasks.0.pid"), record_number(change, "pid"));
		EXPECT_EQ(record_number(record, "tasks.0.tid"), record_number(change, "tid"));
		EXPECT_EQ(CPU, record_number(change, "cpu"));
		if (text_is(change, "kind", "throttle"))
			throttled_ns += MIN(MIN(next_ns, end_ns) - time_ns, (uint64_t)tick.tv_nsec);
	}
	EXPECT_GT(throttled_ns, 0);
	EXPECT_EQ(throttled_ns, record_number(cpu, "throttled_ns"));
	EXPECT_HAS(output_of("khprof-dump show run.json"), "The kernel throttled sampling for ");
}

static size_t count_events(pid_t pid)
{
	return occurrences(output_of(text_of("ls -l /proc/%d/fd 2>&1 || true", pid)), "perf_event");
}

TEST_F(limits, a_cpu_that_was_offline_is_sampled_again)
{
	struct command command;
	size_t events;

	command_start(&command, "exec " RECORD " -- stepwise");
	take_step(&command, "start");
	events = count_events(command.pid);
	setting_write(ONLINE, "0");
	setting_write(ONLINE, "1");
	AWAIT(count_events(command.pid) > events);
	output_of(text_of("taskset -p %x %d", 1 << CPU, take_step(&command, "hide")));
	take_step(&command, "outer");
	ASSERT_EQ(0, command_wait(&command));
	EXPECT_TRUE(is_only_in(folded("cpu"), "outer", "work_outer"));
}

/* This runs as Alice, since root could read the process all the same. */
TEST_F(limits, a_process_that_turns_non_dumpable_is_still_sampled)
{
	const char *stacks;

	become_alice("1");
	record_steps("", "hide outer thread release child");
	stacks = folded("cpu");
	EXPECT_TRUE(is_only_in(stacks, "outer", "work_outer"));
	EXPECT_TRUE(is_only_in(stacks, "in_thread", "work_in_thread"));
	EXPECT_TRUE(is_only_in(stacks, "in_child", "work_in_child"));
}

TEST_F(limits, without_the_kernel_waits_keep_their_stages)
{
	struct command command;
	json_object *record;

	become_alice("2");
	command_start(&command, "exec " RECORD " -- stepwise");
	take_step(&command, "start");
	wait_until_asleep(take_step(&command, "flood"));
	ASSERT_EQ(0, command_wait(&command));
	record = record_read("run.json");
	EXPECT_TRUE(gap_says(record, "profile-cpu-kernel", "perf_event_paranoid=1"));
	EXPECT_TRUE(gap_says(record, "profile-wait-stacks", "perf_event_paranoid=1"));
	EXPECT_TRUE(is_only_in(folded("cpu"), "flood", "work_flood"));
	EXPECT_GT(weight_of(folded("offcpu"), "idle", "[no stack]"), 0);
}

TEST_F(limits, an_ordinary_users_brief_tasks_get_their_share)
{
	become_alice("2");
	EXPECT_TRUE(brief_tasks_get_their_share("threads", ""));
	EXPECT_TRUE(brief_tasks_get_their_share("processes", "--no-module"));
}

TEST_F(limits, a_profile_that_misses_most_of_the_time_says_so)
{
	become_alice("2");
	output_of(RECORD " -- dd if=/dev/urandom of=/dev/null bs=1M count=16 2>&1");
	EXPECT_TRUE(gap_says(record_read("run.json"), "profile-cpu-coverage", "miss the kernel"));
}

static void require_refusal(const char *remedy)
{
	json_object *record = record_steps("", "outer");

	REQUIRE(gap_says(record, "profile-cpu", remedy));
	REQUIRE(gap_says(record, "profile-offcpu", remedy));
	REQUIRE(record_is_null(record, "profiles"));
	REQUIRE_EQ(1, record_number(record_stage(record, "outer"), "calls"));
	REQUIRE(record_number(record_stage(record, "outer"), "kernel.cpu_ns"));
}

TEST_F(limits, a_refusal_gives_the_remedy_and_keeps_the_rest)
{
	become_alice("3");
	require_refusal("sudo sysctl kernel.perf_event_paranoid=1");
	EXPECT_HAS(output_of("khprof-dump show run.json"), "kernel.perf_event_paranoid is 3");
}

TEST_F(limits, a_filter_that_kills_for_perf_costs_only_the_profiles)
{
	forbid_system_call(SYS_perf_event_open);
	require_refusal("seccomp");
}

TEST_HARNESS_MAIN
