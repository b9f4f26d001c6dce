// SPDX-License-Identifier: GPL-2.0
/* record without the module, with each source as far as this machine and user allow it. */
#include "sources.h"

FIXTURE(source) {
};

FIXTURE_VARIANT(source) {
	const char *name;
};

FIXTURE_VARIANT_ADD(source, best){ "tracepoints" };
FIXTURE_VARIANT_ADD(source, perf){ "perf" };
FIXTURE_VARIANT_ADD(source, procfs){ "procfs" };

FIXTURE_SETUP(source)
{
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(source)
{
}

#define RECORD(command) \
	record_from("khprof-dump record --source %s --format json -- %s", variant->name, command)

TEST_F(source, faults_and_sleeps_are_in_their_own_stages_or_null)
{
	json_object *record = RECORD("stock_work counts");

	expect_counts(_metadata, record);
	EXPECT_NE(NULL,
		  strstr(record_string(record_find(record, "gaps", "what", "source"), "reason"),
			 " would add "));
	json_object_put(record);
}

TEST_F(source, sleeper_is_blamed_and_not_the_thread_that_waits_for_it)
{
	json_object *record = RECORD("stock_work pipeline");
	json_object *finding = finding_of(_metadata, record, "sleep-bound");

	EXPECT_STREQ("feed", record_string(finding, "stage"));
	EXPECT_STREQ("feeder", record_string(finding, "thread"));
	EXPECT_EQ(has_source(record, "tracepoints"),
		  !!record_find(record, "waits", "waker_stage", "feed"));
	json_object_put(record);
}

TEST_F(source, unmodified_command_has_its_tree_and_its_culprit)
{
	json_object *record = RECORD("sh -c '/usr/bin/sleep 2; exit 0'");
	json_object *child = record_find(record, "processes", "name", "sleep");

	ASSERT_NE(NULL, child);
	EXPECT_EQ(record_number(record, "pid"), record_number(child, "parent_pid"));
	EXPECT_EQ(0, record_number(record, "processes.0.exit.code"));
	EXPECT_NE(NULL, record_find(record, "process_chain", "name", "sleep"));
	EXPECT_STREQ("sleep",
		     record_string(finding_of(_metadata, record, "sleep-bound"), "program"));
	json_object_put(record);
}

TEST_F(source, exec_by_a_thread_leaves_one_process)
{
	json_object *record = RECORD("stock_work exec-from-thread");

	EXPECT_EQ(1, record_length(record, "processes"));
	EXPECT_STREQ("true", record_string(record, "processes.0.name"));
	EXPECT_FALSE(record_flag(record, "processes.0.alive"));
	json_object_put(record);
}

TEST(unknown_source_is_refused)
{
	struct command record;

	EXPECT_EQ(125, command_run(&record, "khprof-dump record --source ebpf true"));
	EXPECT_NE(NULL, strstr(record.err, "use tracepoints, perf or procfs"));
	command_free(&record);
}

TEST_HARNESS_MAIN
