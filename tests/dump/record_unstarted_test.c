// SPDX-License-Identifier: GPL-2.0
/* Under khprof-dump record, a program with spans need not start a run. */
#include "harness.h"

FIXTURE(record) {
	struct command command;
	json_object *record;
};

/* clang-format off */
FIXTURE_VARIANT(record) { const char *options; };
FIXTURE_VARIANT_ADD(record, as_the_machine_allows) { "" };
FIXTURE_VARIANT_ADD(record, without_the_module) { "--no-module" };
/* clang-format on */

FIXTURE_SETUP(record)
{
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(record)
{
	json_object_put(self->record);
	command_free(&self->command);
}

#define RECORD(line)                                                                   \
	do {                                                                           \
		ASSERT_EQ(0, command_run(&self->command,                               \
					 "khprof-dump record -o run.json %s -- " line, \
					 variant->options));                           \
		self->record = record_read("run.json");                                \
	} while (0)

static uint64_t calls_of(json_object *record, const char *stage)
{
	return record_number(record_stage(record, stage), "calls");
}

TEST_F(record, has_the_spans_of_every_thread_and_process)
{
	RECORD("sh -c 'unstarted work thread fork && env -i $(command -v unstarted) work'");
	EXPECT_STREQ("1 1\n1 1\n", self->command.out);
	EXPECT_EQ(4, calls_of(self->record, "work"));
	EXPECT_EQ(2, calls_of(self->record, "steps"));
	EXPECT_GE(record_number(record_stage(self->record, "work"), "self_ns"),
		  AT_LEAST(8 * MILLISECOND));
}

TEST_F(record, finds_the_program_by_the_variable_if_its_limits_were_reset)
{
	RECORD("sh -c 'ulimit -Sw unlimited 2>/dev/null || ulimit -Sx unlimited; unstarted work'");
	EXPECT_EQ(1, calls_of(self->record, "work"));
}

TEST_F(record, keeps_the_spans_around_a_later_start_and_none_after_the_finish)
{
	RECORD("env KHPROF_OUTPUT=own.khprof unstarted work start work finish work");
	EXPECT_STREQ("1 0\n", self->command.out);
	EXPECT_EQ(2, calls_of(self->record, "work"));
	EXPECT_EQ(1, calls_of(self->record, "steps"));
	EXPECT_STREQ("started", record_string(self->record, "identity.workload"));
	EXPECT_EQ(NULL, record_find(self->record, "gaps", "what", "unbalanced-spans"));
	EXPECT_EQ(0, access("own.khprof", R_OK));
}

TEST_F(record, does_not_make_the_program_save_a_file)
{
	RECORD("env KHPROF_OUTPUT=own.khprof unstarted work");
	EXPECT_EQ(-1, access("own.khprof", F_OK));
}

TEST_F(record, lets_a_later_start_refuse_the_module)
{
	json_object *own;

	RECORD("env KHPROF_OUTPUT=own.khprof unstarted work start-no-module work work finish");
	own = record_from("khprof-dump show --format json own.khprof");
	EXPECT_STREQ("userspace", record_string(own, "mode"));
	/* Without the module, the wrapper's run is one that the program may stay in. */
	EXPECT_EQ(in_guest() && !*variant->options ? 2 : 3, calls_of(own, "work"));
	json_object_put(own);
}

TEST(program_stays_off_outside_record_even_in_its_parents_run)
{
	struct khprof_run *run = run_start();
	struct command command;

	ASSERT_EQ(0, command_run(&command, "unstarted work"));
	EXPECT_STREQ("0 0\n", command.out);
	EXPECT_EQ(0, run_finish(run)->stages.count);
	command_free(&command);
}

TEST(marker_of_another_run_is_ignored)
{
	struct khprof_run *run = run_start();
	struct command command;

	ASSERT_EQ(0, command_run(&command, "KHPROF_RUN=module:1:0:%llx unstarted work",
				 (unsigned long long)run_id(run) ^ 1));
	EXPECT_STREQ("0 0\n", command.out);
	command_free(&command);
}

TEST_HARNESS_MAIN
