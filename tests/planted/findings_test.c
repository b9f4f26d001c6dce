// SPDX-License-Identifier: GPL-2.0
/*
 * The first finding of one live case of each kind, from a single run. The programs that have spans
 * run unrecorded, and are read afterwards from the module.
 */

#include "harness.h"
#include "machine.h"

static json_object *record, *finding;

/* "KIND PLACE" of the first finding of the record that @command prints. */
static const char *first_of(const char *command)
{
	static char words[128];

	enter_scratch_directory();
	record = record_from("%s", command);
	finding = record_at(record, "findings.0");
	fprintf(stderr, "# %s\n", json_object_to_json_string(record_at(record, "findings")));
	snprintf(words, sizeof(words), "%s %s", record_string(finding, "kind"),
		 record_string(finding, record_is_null(finding, "stage") ? "program" : "stage"));
	return words;
}

#define UNRECORDED(command) first_of(command " && khprof-dump show --format json")
#define RECORDED(arguments) \
	first_of("khprof-dump record -o run.json " arguments " >&2; cat run.json")

#define PLANTED(name, kind, shape)                                                               \
	TEST(name)                                                                               \
	{                                                                                        \
		EXPECT_STREQ(kind " planted", UNRECORDED("bottleneck " kind " " shape " 1500")); \
	}

PLANTED(cpu_bound, "cpu-bound", "pool")
PLANTED(syscall_bound, "syscall-bound", "pool")
PLANTED(fault_bound, "fault-bound", "pool")
PLANTED(cpu_starved, "cpu-starved", "pool")
PLANTED(storage_bound, "storage-bound", "pool")
PLANTED(sleep_bound, "sleep-bound", "pipeline")
PLANTED(lock_bound, "lock-bound", "pool")
PLANTED(serial_phase, "serial-phase", "pool")
PLANTED(imbalance, "imbalance", "fork-join")

TEST(quota_throttled)
{
	setting_write("/sys/fs/cgroup/cgroup.subtree_control", "+cpu");
	cgroup_enter("quota", "max");
	setting_write("/sys/fs/cgroup/quota/cpu.max", "10000 20000");
	EXPECT_STREQ("quota-throttled planted", UNRECORDED("bottleneck quota-throttled pool 1500"));
}

TEST(memory_throttled)
{
	cgroup_enter("high", "max");
	setting_write("/sys/fs/cgroup/high/memory.high", "16M");
	EXPECT_STREQ("memory-throttled grow", UNRECORDED("hindrance growth"));
}

TEST(network_bound)
{
	EXPECT_STREQ("network-bound receive", UNRECORDED("hindrance split-requests"));
}

/* A hand-over's system calls take about as long as its wake-up, so either can come first. */
TEST(wakeup_bound)
{
	EXPECT_NE(NULL, strstr("wakeup-bound bounce, syscall-bound bounce",
			       UNRECORDED("hindrance ping-pong")));
	EXPECT_STREQ("bounce",
		     record_string(record_find(record, "findings", "kind", "wakeup-bound"),
				   "stage"));
}

TEST(idle)
{
	EXPECT_STREQ("idle accept", UNRECORDED("hindrance no-requests"));
}

TEST(idle_server_is_judged_by_its_jobs)
{
	EXPECT_STREQ("sleep-bound resolve", UNRECORDED("hindrance few-requests"));
}

TEST(chain_goes_through_the_loopback)
{
	EXPECT_STREQ("sleep-bound look-up", UNRECORDED("hindrance tcp"));
	EXPECT_EQ(0, record_length(finding, "candidates"));
}

TEST(threads_that_take_turns_by_timed_waits_have_a_lock)
{
	EXPECT_STREQ("lock-bound interpret", UNRECORDED("hindrance timed-turns"));
}

TEST(joining_a_heartbeat_costs_only_the_rest_of_its_sleep)
{
	EXPECT_STREQ("cpu-bound crunch", UNRECORDED("hindrance slow-heartbeat"));
}

TEST(polling_names_both_candidates)
{
	EXPECT_STREQ("cpu-bound encode", UNRECORDED("hindrance polling"));
	EXPECT_STREQ("show-progress", record_string(finding, "candidates.1"));
}

TEST(pipeline_without_spans_names_its_slowest_program)
{
	EXPECT_STREQ(
		"cpu-bound xz",
		RECORDED("sh -c 'cat \"$(which khprof-dump)\" | head -c 1000000 | xz -6 | wc -c'"));
}

TEST(profile_gives_the_function)
{
	EXPECT_STREQ("cpu-bound planted", RECORDED("--profile cpu bottleneck cpu-bound pool 1500"));
	EXPECT_STREQ("add_numbers", record_string(finding, "function"));
}

TEST_HARNESS_MAIN
