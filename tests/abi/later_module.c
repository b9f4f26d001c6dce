// SPDX-License-Identifier: GPL-2.0
/* Today's library and tool, with the module that guests_test.sh builds as a later one. */
#include "../module/live.h"

static void work(void)
{
	IN_STAGE("faults", take_faults(10));
	IN_STAGE("reads", read_zeros(20, 100));
	IN_STAGE("writes", write_nowhere(30, 7));
}

static void require_work(const struct khprof_snapshot *s)
{
	REQUIRE(figures_match(FIGURES(.minor_faults = 10), kernel_of(s, "faults"), WORK_FIELDS));
	REQUIRE(figures_match(FIGURES(.read_syscalls = 20, .read_chars = 2000),
			      kernel_of(s, "reads"), WORK_FIELDS));
	REQUIRE(figures_match(FIGURES(.write_syscalls = 30, .write_chars = 210),
			      kernel_of(s, "writes"), WORK_FIELDS));
}

TEST(module_has_more_columns_and_larger_strides)
{
	const struct khprof_layout layout = device_layout(device_bind(0, run_briefly()));

	EXPECT_GT(layout.field_count, KHPROF_KERNEL_FIELDS);
	EXPECT_GT(layout.stage_rows.stride, KHPROF_KERNEL_FIELDS * sizeof(uint64_t));
	EXPECT_GT(layout.switches.stride, sizeof(struct khprof_switch));
}

TEST(stages_get_their_exact_figures_and_add_up)
{
	struct khprof_run *run = run_start_with(KHPROF_REQUIRE_MODULE | KHPROF_TIMELINE,
						KHPROF_DETAIL_IO);
	const struct khprof_snapshot *s;
	size_t sleeps = 0;

	warm_up();
	work();
	IN_STAGE("sleeps", take_sleeps(5));
	require_work(run_snapshot(run));
	s = run_finish(run);
	require_work(s);
	EXPECT_TRUE(adds_up(s));
	for (size_t i = 0; i < s->switches.count; i++)
		sleeps += !strcmp(s->switches.row[i].stage, "sleeps") &&
			  s->switches.row[i].flags & KHPROF_WAIT_SLEPT;
	EXPECT_EQ(5, sleeps);
}

TEST(job_gets_its_own_figures)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *numbers;

	work();
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 3);
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(210, numbers->run.row->totals.write_chars);
	EXPECT_EQ(3, value_of(numbers, "input-units"));
	EXPECT_TRUE(adds_up(run_finish(run)));
}

TEST(tool_records_and_lists)
{
	json_object *record = record_from("khprof-dump record --format json staged work");

	EXPECT_STREQ("module", record_string(record, "mode"));
	EXPECT_EQ(6 * 4096,
		  record_number(record_stage(record, "source-read"), "kernel.read_chars"));
	EXPECT_HAS(output_of("khprof-dump list"), record_string(record, "id"));
}

TEST_HARNESS_MAIN
