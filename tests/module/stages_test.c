// SPDX-License-Identifier: GPL-2.0
/* Which stage gets a fault, a read or a sleep, at each level of detail. */
#include <fcntl.h>

#include "device.h"
#include "harness.h"

#define ROUNDS 10

static struct khprof_snapshot *interleave(enum khprof_detail detail)
{
	struct khprof_run *run = run_start_at(detail);

	warm_up();
	for (int i = 0; i < ROUNDS; i++) {
		IN_STAGE("fault", take_faults(100));
		IN_STAGE("read", read_zeros(100, 512));
		IN_STAGE("sleep", take_sleeps(10));
		IN_STAGE("write", write_nowhere(30, 7));
		IN_STAGE("spin", spin_for(2 * MILLISECOND));
	}
	return run_finish(run);
}

TEST(interleaved_stages_get_exactly_their_own_counts)
{
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_IO);

	EXPECT_TRUE(
		figures_match(FIGURES(.minor_faults = 1000), kernel_of(s, "fault"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 1000, .read_chars = 512000),
				  kernel_of(s, "read"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.voluntary_switches = 100), kernel_of(s, "sleep"),
				  WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.write_syscalls = 300, .write_chars = 2100),
				  kernel_of(s, "write"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(0), kernel_of(s, "spin"), WORK_FIELDS));
	EXPECT_TRUE(adds_up(s));
}

TEST(only_the_stage_that_sleeps_gets_time_asleep)
{
	static const char *const awake[] = { "fault", "read", "write", "spin" };
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_IO);

	for (size_t i = 0; i < ARRAY_SIZE(awake); i++) {
		EXPECT_TRUE(figures_match(FIGURES(0), kernel_of(s, awake[i]),
					  FIELD(sleep_ns) | FIELD(io_wait_ns)));
		EXPECT_GT(kernel_of(s, awake[i])->cpu_ns, 0);
	}
	EXPECT_GT(kernel_of(s, "sleep")->sleep_ns, 0);
	EXPECT_EQ(0, kernel_of(s, "sleep")->io_wait_ns);
}

TEST(self_time_of_a_leaf_is_its_total_time)
{
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_IO);

	ASSERT_EQ(6, s->stages.count);
	for (size_t i = 0; i < s->stages.count; i++) {
		EXPECT_EQ(s->stages.row[i].total_ns, s->stages.row[i].self_ns);
		EXPECT_EQ(s->stages.row[i].total_ns, four_times(&s->stages.row[i].kernel));
	}
}

TEST(basic_places_faults_and_sleeps)
{
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_BASIC);
	const unsigned int fields = WORK_FIELDS & ~IO_FIELDS;

	EXPECT_EQ(KHPROF_DETAIL_BASIC, s->run.row->detail);
	EXPECT_TRUE(figures_match(FIGURES(.minor_faults = 1000), kernel_of(s, "fault"), fields));
	EXPECT_TRUE(
		figures_match(FIGURES(.voluntary_switches = 100), kernel_of(s, "sleep"), fields));
	EXPECT_TRUE(figures_match(FIGURES(0), kernel_of(s, "read"), fields));
	EXPECT_TRUE(figures_match(FIGURES(0), kernel_of(s, "spin"), fields));
	EXPECT_TRUE(adds_up(s));
}

TEST(basic_leaves_all_io_unattributed)
{
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_BASIC);
	const struct khprof_run_stats *run = khprof_snapshot_run(s);

	ASSERT_EQ(6, s->stages.count);
	for (size_t i = 0; i < s->stages.count; i++)
		EXPECT_EQ(IO_FIELDS, unknown_fields(&s->stages.row[i].kernel));
	EXPECT_EQ(IO_FIELDS, unknown_fields(&run->outside));
	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 1000, .read_chars = 512000,
					  .write_syscalls = 300, .write_chars = 2100),
				  &run->totals, IO_FIELDS));
	EXPECT_TRUE(figures_match(&run->totals, &run->unattributed, IO_FIELDS));
	EXPECT_TRUE(has_gap(s, "stage-io"));
}

TEST(basic_stays_basic_beside_a_run_at_io)
{
	const struct child_run other = child_run_start(ALICE, wait_in_stage);
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_BASIC);

	EXPECT_EQ(512000, s->run.row->unattributed.read_chars);
	EXPECT_TRUE(adds_up(s));
	child_run_release(&other);
}

TEST(basic_gives_io_by_state)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_BASIC);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_ACQUIRING));
	read_zeros(20, 10);
	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_REPORTING));
	write_nowhere(3, 1000);
	s = run_finish(run);

	ASSERT_GE(s->states.count, 3);
	EXPECT_TRUE(figures_match(FIGURES(0), &s->states.row[0].kernel, IO_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 20, .read_chars = 200),
				  &s->states.row[1].kernel, IO_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.write_syscalls = 3, .write_chars = 3000),
				  &s->states.row[2].kernel, IO_FIELDS));
}

FIXTURE(io_forbidden) {
};

FIXTURE_SETUP(io_forbidden)
{
	setting_write(MODULE_PARAMETER("allow_io"), "N");
}

FIXTURE_TEARDOWN_PARENT(io_forbidden)
{
	setting_write(MODULE_PARAMETER("allow_io"), "Y");
}

TEST_F(io_forbidden, run_that_asks_for_io_gets_basic)
{
	const struct khprof_snapshot *s = interleave(KHPROF_DETAIL_IO);

	EXPECT_EQ(KHPROF_DETAIL_BASIC, s->run.row->detail);
	EXPECT_EQ(IO_FIELDS, unknown_fields(kernel_of(s, "read")));
	EXPECT_EQ(512000, s->run.row->unattributed.read_chars);
}

TEST(start_without_options_is_basic_and_uses_the_module)
{
	const struct khprof_run_stats *stats;
	struct khprof_run *run;

	ASSERT_EQ(0, khprof_start(NULL, &run));
	stats = khprof_snapshot_run(run_finish(run));
	EXPECT_EQ(KHPROF_MODE_MODULE, stats->mode);
	EXPECT_EQ(KHPROF_DETAIL_BASIC, stats->detail);
}

TEST(nested_stage_takes_its_events_from_the_outer_one)
{
	const khprof_stage_t inner = khprof_stage_define("inner");
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	warm_up();
	{
		KHPROF_SCOPE(khprof_stage_define("outer"));
		struct khprof_span span;

		take_faults(10);
		span = khprof_span_begin(inner);
		take_faults(200);
		take_sleeps(3);
		khprof_span_end(span);
		take_faults(20);
		read_zeros(1, 9);
	}
	s = run_finish(run);

	EXPECT_TRUE(figures_match(FIGURES(.minor_faults = 30, .read_syscalls = 1, .read_chars = 9),
				  kernel_of(s, "outer"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.minor_faults = 200, .voluntary_switches = 3),
				  kernel_of(s, "inner"), WORK_FIELDS));
	EXPECT_EQ(stage_of(s, "outer")->total_ns,
		  stage_of(s, "outer")->self_ns + stage_of(s, "inner")->self_ns);
}

TEST(events_with_no_span_open_are_outside)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	warm_up();
	read_zeros(40, 3);
	IN_STAGE("between", read_zeros(1, 1));
	write_nowhere(5, 11);
	take_faults(3000);
	s = run_finish(run);

	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 40, .read_chars = 120,
					  .write_syscalls = 5, .write_chars = 55),
				  &s->run.row->outside, IO_FIELDS));
	EXPECT_GE(s->run.row->outside.minor_faults, 3000);
	EXPECT_TRUE(figures_match(FIGURES(0), &s->run.row->unattributed, ALL_FIELDS));
}

static void read_into_new_pages(size_t count)
{
	const size_t size = count * PAGE_BYTES;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	REQUIRE(pages != MAP_FAILED && fd >= 0);
	REQUIRE_EQ(size, read(fd, pages, size));
	close(fd);
}

TEST(basic_places_faults_trapped_in_kernel_mode)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_BASIC);

	warm_up();
	IN_STAGE("copy", read_into_new_pages(50));
	EXPECT_EQ(50, kernel_of(run_finish(run), "copy")->minor_faults);
}

/* A fault and a switch each get the first look at the faults that had no trap. */
static void populate_before_other_stages(void)
{
	IN_STAGE("populate", populate_pages(200));
	IN_STAGE("fault", take_faults(50));
	IN_STAGE("populate", populate_pages(100));
	IN_STAGE("sleep", take_sleeps(1));
}

TEST(io_places_populated_pages)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_IO);
	const struct khprof_snapshot *s;

	warm_up();
	populate_before_other_stages();
	s = run_finish(run);

	EXPECT_EQ(300, kernel_of(s, "populate")->minor_faults);
	EXPECT_EQ(50, kernel_of(s, "fault")->minor_faults);
	EXPECT_EQ(0, kernel_of(s, "sleep")->minor_faults);
	EXPECT_EQ(0, s->run.row->unattributed.minor_faults);
}

TEST(basic_leaves_populated_pages_unattributed)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_BASIC);
	const struct khprof_snapshot *before;
	const struct khprof_snapshot *s;

	warm_up();
	take_sleeps(1);
	before = run_snapshot(run);
	populate_before_other_stages();
	s = run_snapshot(run);

	EXPECT_EQ(0, kernel_of(s, "populate")->minor_faults);
	EXPECT_EQ(50, kernel_of(s, "fault")->minor_faults);
	EXPECT_EQ(0, kernel_of(s, "sleep")->minor_faults);
	EXPECT_EQ(300, s->run.row->unattributed.minor_faults -
			       before->run.row->unattributed.minor_faults);
	EXPECT_TRUE(adds_up(run_finish(run)));
}

TEST_HARNESS_MAIN
