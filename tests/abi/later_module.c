// SPDX-License-Identifier: GPL-2.0
/* Today's library and tool, with the module that guests_test.sh builds as a later one. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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

/* What later_work() adds to each of the later_figures in guests_test.sh. */
static const uint64_t later_figures[] = { 210, 1, 30, 5, 2000, 53, 20, 3 };

static void later_work(void)
{
	read_zeros(20, 100);
	write_nowhere(30, 7);
	for (int i = 0; i < 3; i++)
		REQUIRE_EQ(-1, close(-1));
	for (int i = 0; i < 2; i++)
		REQUIRE_EQ(-1, chdir(""));
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		_exit(0);
}

/* From the region itself, since the library skips the columns that it does not know. */
static uint64_t stage_figure(const char *region, const struct khprof_layout *layout, size_t row,
			     size_t field)
{
	const char *cells = region + layout->stage_tables.offset + layout->stage_rows.offset +
			    row * layout->stage_rows.stride;
	uint64_t sum = 0;

	for (size_t cpu = 0; cpu < layout->stage_tables.count; cpu++)
		sum += ((const uint64_t *)(cells + cpu * layout->stage_tables.stride))[field];
	return sum;
}

TEST(later_figures_reach_their_stage_and_the_totals)
{
	const int fd = device_bind(0, run_id(run_start_at(KHPROF_DETAIL_IO)));
	const struct khprof_layout layout = device_layout(fd);
	const size_t first = __KHPROF_FIELD_COUNT;
	size_t row = KHPROF_ROW_UNATTRIBUTED + 1;
	struct khprof_report report;
	void *region;

	ASSERT_GT(layout.field_count, first);
	ASSERT_EQ(0, device_map(fd, PROT_READ, &region));
	warm_up();
	IN_STAGE("later", later_work());
	ASSERT_GT(wait(NULL), 0);
	report = device_report(fd);

	while (stage_figure(region, &layout, row, KHPROF_FIELD_WRITE_CHARS) != 210)
		REQUIRE(++row < layout.stage_rows.count);
	for (size_t field = first; field < layout.field_count; field++) {
		EXPECT_EQ(later_figures[field - first], stage_figure(region, &layout, row, field));
		EXPECT_GE(report.field[field], later_figures[field - first]);
	}
	EXPECT_EQ(report.field[KHPROF_FIELD_WRITE_CHARS], report.field[first]);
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
