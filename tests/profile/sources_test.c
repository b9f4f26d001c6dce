// SPDX-License-Identifier: GPL-2.0
/* With the module unloaded, each kind of user gets the best source that the kernel allows. */
#include <stdlib.h>
#include <sys/stat.h>

#include "../dump/sources.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

static void must_run(const char *line)
{
	struct command command;

	if (command_run(&command, "%s", line))
		abort();
	command_free(&command);
}

FIXTURE(user) {
	char *paranoia;
	json_object *by_module;
};

FIXTURE_VARIANT(user) {
	const char *name;
	const char *paranoia;
	const char *source;
	const char *next;
};

FIXTURE_VARIANT_ADD(user, root){ "root", "3", "tracepoints", "the module would add" };
FIXTURE_VARIANT_ADD(user, with_perf){ "alice", "2", "perf", "tracepoints would add" };
FIXTURE_VARIANT_ADD(user, with_neither){ "alice", "3", "procfs", "perf_event_paranoid is 3" };

FIXTURE_SETUP(user)
{
	enter_scratch_directory();
	chmod(".", 0777);
	self->by_module = record_from("khprof-dump record --format json stock_work counts");
	must_run("cat " PARANOID " >$TMPDIR/paranoia && reload-module --unload");
	file_write(PARANOID, variant->paranoia, 1);
}

FIXTURE_TEARDOWN_PARENT(user)
{
	must_run("cat $TMPDIR/paranoia >" PARANOID " && reload-module");
}

#define RECORD(command) \
	record_from("su %s -mc \"khprof-dump record --format json -- %s\"", variant->name, command)

TEST_F(user, gets_the_modules_counts_or_null)
{
	json_object *record = RECORD("stock_work counts");
	struct command doctor;
	char line[64];

	EXPECT_STREQ(variant->source, record_string(record, "source"));
	EXPECT_NE(NULL,
		  strstr(record_string(record_find(record, "gaps", "what", "source"), "reason"),
			 variant->next));
	expect_counts(_metadata, record);
	EXPECT_EQ(FAULTS,
		  record_number(record_stage(self->by_module, "touch"), "kernel.minor_faults"));
	EXPECT_EQ(record_number(self->by_module, "totals.write_chars"),
		  record_number(record, "processes.0.kernel.write_chars"));

	command_run(&doctor, "su %s -mc 'khprof-dump doctor'", variant->name);
	snprintf(line, sizeof(line), "record uses %s;", variant->source);
	EXPECT_NE(NULL, strstr(doctor.out, line));
}

TEST_F(user, starved_loop_is_named)
{
	json_object *record = RECORD("taskset 1 sh -c 'for i in 1 2 3 4; do "
				     "timeout 3 /usr/bin/xz </dev/zero >/dev/null & done; wait'");

	EXPECT_STREQ("xz", record_string(finding_of(_metadata, record, "cpu-starved"), "program"));
}

TEST_F(user, loses_no_thread_or_says_so)
{
	json_object *record = RECORD("stock_work many-threads");
	uint64_t threads = 0;

	if (has_source(record, "procfs")) {
		EXPECT_TRUE(record_is_null(record, "task_count"));
		EXPECT_NE(NULL, record_find(record, "gaps", "what", "task-rows"));
		return;
	}
	for (size_t i = 0; i < record_length(record, "tasks"); i++)
		threads += record_number(record_row(record, "tasks", i), "folded") ?: 1;
	EXPECT_EQ(1 + THREADS, threads);
	EXPECT_EQ(1 + THREADS, record_number(record, "task_count"));
	EXPECT_GT(THREADS, record_length(record, "tasks"));
	expect_sums(_metadata, record);
}

TEST(lost_records_are_unattributed)
{
	json_object *record =
		record_from("khprof-dump record --source perf --format json stock_work flood");
	json_object *unseen = record_stage(record, "unseen");
	const uint64_t placed = record_number(record_stage(record, "flood"), "kernel.minor_faults");

	EXPECT_NE(NULL, record_find(record, "gaps", "what", "lost-records"));
	EXPECT_LT(placed, FLOOD_FAULTS);
	EXPECT_GE(record_number(record, "unattributed.minor_faults"), FLOOD_FAULTS - placed);
	/* Its sleeps were lost, and must not pass for time on a CPU. */
	EXPECT_EQ(0, record_number(unseen, "kernel.cpu_ns"));
	expect_sums(_metadata, record);
}

TEST_HARNESS_MAIN
