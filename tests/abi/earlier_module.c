// SPDX-License-Identifier: GPL-2.0
/* Today's library and tool, with the module that guests_test.sh builds with fewer columns. */
#include "../module/live.h"

#define MISSING (ALL_FIELDS & ~(FIELD(read_bytes) - 1))

static void work(void)
{
	IN_STAGE("faults", take_faults(10));
	IN_STAGE("writes", write_nowhere(30, 7));
}

static void require_work(const struct khprof_snapshot *s, uint64_t times)
{
	REQUIRE(figures_match(FIGURES(.minor_faults = 10 * times), kernel_of(s, "faults"),
			      WORK_FIELDS & ~MISSING));
	REQUIRE(figures_match(FIGURES(.write_syscalls = 30 * times, .write_chars = 210 * times),
			      kernel_of(s, "writes"), WORK_FIELDS & ~MISSING));
}

#define REQUIRE_MISSING_IN(table)                                                     \
	do {                                                                          \
		REQUIRE(s->table.count);                                              \
		for (size_t i = 0; i < s->table.count; i++)                           \
			REQUIRE_EQ(MISSING, unknown_fields(&s->table.row[i].kernel)); \
	} while (0)

static void require_missing_columns(const struct khprof_snapshot *s)
{
	REQUIRE_EQ(MISSING, unknown_fields(&s->run.row->totals));
	REQUIRE_EQ(MISSING, unknown_fields(&s->run.row->outside));
	REQUIRE_EQ(MISSING, unknown_fields(&s->run.row->unattributed));
	REQUIRE_MISSING_IN(stages);
	REQUIRE_MISSING_IN(tasks);
	REQUIRE_MISSING_IN(cpus);
	REQUIRE_MISSING_IN(states);
	REQUIRE_MISSING_IN(state_totals);
	REQUIRE(strstr(gap_of(s, "module-version")->reason,
		       "does not count read_bytes, write_bytes, cancelled_write_bytes"));
	REQUIRE(!has_gap(s, "region"));
}

TEST(module_has_fewer_columns_and_smaller_strides)
{
	const struct khprof_layout layout = device_layout(device_bind(0, run_briefly()));

	EXPECT_EQ(KHPROF_FIELD_READ_BYTES, layout.field_count);
	EXPECT_LT(layout.cpu_totals.stride, KHPROF_KERNEL_FIELDS * sizeof(uint64_t));
}

TEST(snapshots_and_their_difference_are_exact_but_for_the_missing_columns)
{
	struct khprof_run *run = run_start_with(KHPROF_REQUIRE_MODULE, KHPROF_DETAIL_IO);
	struct khprof_snapshot *live, *ended, *difference;

	warm_up();
	work();
	live = run_snapshot(run);
	work();
	work();
	ended = run_finish(run);
	ASSERT_EQ(0, khprof_snapshot_subtract(ended, live, &difference));
	require_work(live, 1);
	require_work(ended, 3);
	require_work(difference, 2);
	require_missing_columns(live);
	require_missing_columns(ended);
	require_missing_columns(difference);
}

TEST(job_gets_the_figures_that_there_are)
{
	struct khprof_run *run = run_start();
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *s;

	work();
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 3);
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &s));
	EXPECT_EQ(210, s->run.row->totals.write_chars);
	EXPECT_EQ(3, value_of(s, "input-units"));
	EXPECT_EQ(MISSING, unknown_fields(&s->run.row->totals));
	EXPECT_TRUE(has_gap(s, "module-version"));
	s = run_finish(run);
	REQUIRE_MISSING_IN(jobs);
}

TEST(record_has_null_and_a_gap)
{
	json_object *record = record_from("khprof-dump record --format json staged work");
	json_object *stage = record_stage(record, "source-read");

	EXPECT_STREQ("module", record_string(record, "mode"));
	EXPECT_EQ(6 * 4096, record_number(stage, "kernel.read_chars"));
	EXPECT_TRUE(record_is_null(stage, "kernel.read_bytes"));
	EXPECT_TRUE(record_is_null(record, "totals.write_bytes"));
	EXPECT_TRUE(record_is_null(record, "unattributed.cancelled_write_bytes"));
	EXPECT_HAS(record_string(record_find(record, "gaps", "what", "module-version"), "reason"),
		   "write_bytes");
	EXPECT_HAS(output_of("khprof-dump record staged work 2>&1"), "source-read");
}

TEST(processes_come_from_the_tasks_and_nothing_is_revealed)
{
	json_object *record = record_from("khprof-dump record --format json --reveal commands "
					  "sh -c 'staged work; sleep 0; :'");

	EXPECT_STREQ("module", record_string(record, "mode"));
	EXPECT_EQ(3, record_length(record, "processes"));
	EXPECT_STREQ("sleep", record_string(record, "processes.2.name"));
	EXPECT_TRUE(record_is_null(record, "processes.2.parent_pid"));
	EXPECT_TRUE(record_is_null(record, "processes.2.exit.code"));
	EXPECT_EQ(record_number(record, "totals.cpu_ns"),
		  record_sum(record, "programs", "kernel.cpu_ns"));
	EXPECT_EQ(0, record_length(record, "process_chain"));
	EXPECT_NE(NULL, record_find(record, "gaps", "what", "processes"));
	EXPECT_NE(NULL, record_find(record, "gaps", "what", "reveal"));
}

TEST(list_has_null_too)
{
	json_object *list, *run;

	output_of("khprof-dump discard --all && khprof-dump record staged work 2>&1");
	list = json_tokener_parse(output_of("khprof-dump list --format json"));
	run = record_row(list, "runs", 0);
	EXPECT_LE(6 * 4096, record_number(run, "totals.read_chars"));
	EXPECT_TRUE(record_is_null(run, "totals.write_bytes"));
}

TEST_HARNESS_MAIN
