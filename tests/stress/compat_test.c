// SPDX-License-Identifier: GPL-2.0
/* The device is the same to a 32-bit program, down to the size of each struct. */
#include "harness.h"

#include "caller32.h"
#include "stress.h"

static void use_the_device(void)
{
	struct caller32_findings found;
	struct command command;

	command_start(&command, "exec caller32");
	/* The findings come in one write, of less than a pipe's atomic size. */
	if (read(command.output, &found, sizeof(found)) != sizeof(found))
		FAIL("caller32 gave no findings, or of another size; status %d",
		     command_wait(&command));
	REQUIRE_EQ(0, command_wait(&command));

	REQUIRE_EQ(sizeof(found.layout), found.layout.size);
	REQUIRE_EQ(EVERY_PROBE | EVERY_REVEAL | KHPROF_RUN_EXPERIMENTS, found.layout.flags);
	REQUIRE_EQ(sizeof(found.report), found.report.size);
	REQUIRE_EQ(KHPROF_REPORT_ENDED, found.report.flags);
	REQUIRE_EQ(KHPROF_RUN_COMPLETED, found.report.state);
	REQUIRE_EQ(command.pid, found.report.pid);
	REQUIRE_EQ(command.pid, found.task.tid);
	REQUIRE(!strcmp("caller32", found.task.name));
	REQUIRE_EQ(4 * CALLER32_WRITES, found.report.field[KHPROF_FIELD_WRITE_CHARS]);
	REQUIRE(!memcmp(found.report.field, found.task.field, sizeof(found.task.field)));

	REQUIRE_EQ(CALLER32_FAULTS, found.stage[KHPROF_FIELD_MINOR_FAULTS]);
	REQUIRE_EQ(CALLER32_WRITES, found.stage[KHPROF_FIELD_WRITE_SYSCALLS]);
	REQUIRE_EQ(CALLER32_NR_WRITE, found.writes.number);
	REQUIRE_EQ(KHPROF_SYSCALL_COMPAT, found.writes.flags);
	REQUIRE_EQ(CALLER32_WRITES, found.writes.count);
	REQUIRE_EQ(command.pid, found.wait.tid);
	REQUIRE_EQ(2, found.wait.value);
	REQUIRE(found.wait.address && found.wait.address <= UINT32_MAX);

	REQUIRE_EQ(sizeof(found.outcome), found.outcome.size);
	REQUIRE_EQ(CALLER32_PERCENT, found.percent);
	REQUIRE(found.outcome.stage_ns && found.outcome.stage_ns <= found.outcome.elapsed_ns);
	REQUIRE(found.outcome.paused_ns || found.outcome.flags & KHPROF_OUTCOME_EDGES_ONLY);
	REQUIRE(found.outcome.elapsed_ns <= found.report.experiment_ns);
}

TEST(program_of_32_bits_can_use_every_ioctl_and_the_mapping)
{
	stress_run(use_the_device);
}

TEST(record_counts_a_program_of_32_bits)
{
	json_object *record;

	enter_scratch_directory();
	record = record_from("khprof-dump record -o run.json -- caller32 >/dev/null 2>&1; "
			     "cat run.json");
	EXPECT_STREQ("module", record_string(record, "mode"));
	EXPECT_EQ(0, record_number(record, "exit.code"));
	EXPECT_EQ(4 * CALLER32_WRITES, record_number(record, "totals.write_chars"));
	json_object_put(record);
}

TEST_HARNESS_MAIN
