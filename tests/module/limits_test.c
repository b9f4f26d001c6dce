// SPDX-License-Identifier: GPL-2.0
/* The module's limits, what a run costs, and when the module can be unloaded. */
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "device.h"
#include "harness.h"
#include "machine.h"
#include "lib/region/region.h"

#define KIB 1024ULL

static const struct khprof_options required = { .size = sizeof(required),
						.flags = KHPROF_REQUIRE_MODULE };

FIXTURE(module) {
};

FIXTURE_SETUP(module)
{
}

FIXTURE_TEARDOWN_PARENT(module)
{
	struct command command;

	REQUIRE_EQ(0, command_run(&command, "reload-module"));
}

static void start_gives(void *error)
{
	struct khprof_run *run;

	REQUIRE_EQ(*(const int *)error, khprof_start(&required, &run));
}

static void falls_back_naming(void *parameter)
{
	struct khprof_snapshot *s;
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(NULL, &run));
	s = run_snapshot(run);
	REQUIRE_EQ(KHPROF_MODE_USERSPACE, s->run.row->mode);
	REQUIRE(strstr(gap_of(s, "module")->reason, parameter));
}

TEST_F(module, run_past_max_runs_is_emfile_for_that_user_alone)
{
	struct child_run first, second;
	char parameter[] = "max_runs";

	setting_write(MODULE_PARAMETER("max_runs"), "2");
	first = child_run_start(ALICE, wait_in_stage);
	second = child_run_start(ALICE, wait_in_stage);
	as_user(ALICE, start_gives, &(int){ -EMFILE });
	as_user(ALICE, falls_back_naming, parameter);
	as_user(BOB, start_gives, &(int){ 0 });
	child_run_release(&first);
	EXPECT_TRUE(run_read(first.id)->summary.row->ended);
	as_user(ALICE, start_gives, &(int){ 0 });
	child_run_release(&second);
}

TEST_F(module, run_past_max_memory_is_edquot_and_costs_no_retained_run)
{
	const uint64_t retained = run_briefly();
	char parameter[] = "max_memory_mb";
	struct child_run live;

	/* Room for one run, on any of the test kernels, but not for two. */
	setting_write(MODULE_PARAMETER("max_memory_mb"), "8");
	live = child_run_start(0, wait_in_stage);
	as_user(0, start_gives, &(int){ -EDQUOT });
	as_user(0, falls_back_naming, parameter);
	as_user(BOB, start_gives, &(int){ 0 });
	EXPECT_EQ(0, run_open_error(retained));
	child_run_release(&live);
}

static int create_default_run(int fd)
{
	struct khprof_create request;

	khprof_region_plan(&request, &required, 0);
	return device_call(fd, KHPROF_IOC_CREATE, &request);
}

TEST_F(module, run_of_a_reaped_process_does_not_hold_its_place)
{
	setting_write(MODULE_PARAMETER("max_runs"), "1");
	for (int i = 0; i < 5; i++) {
		const struct child_run child = child_run_start(0, wait_in_stage);
		const int fd = device_open();

		child_run_release(&child);
		ASSERT_EQ(0, create_default_run(fd));
		close(fd);
	}
}

TEST_F(module, ended_run_that_is_not_retained_does_not_hold_its_memory)
{
	setting_write(MODULE_PARAMETER("retained_runs"), "0");
	setting_write(MODULE_PARAMETER("max_memory_mb"), "8");
	for (int i = 0; i < 5; i++) {
		const int fd = device_open();

		ASSERT_EQ(0, create_default_run(fd));
		ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
		ASSERT_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_FINISH, khprof_transition,
					 .state = KHPROF_RUN_COMPLETED));
		close(fd);
	}
}

static void write_three_mib(struct khprof_run *run, struct gate *gate)
{
	size_t size;

	memset(run_region(&size), 0xa5, 3 << 20);
}

TEST_F(module, retained_runs_give_way_to_a_new_one)
{
	struct child_run large[2];

	for (int i = 0; i < 2; i++) {
		large[i] = child_run_start(0, write_three_mib);
		child_run_end(&large[i]);
	}
	/* The ended runs hold a little over 3 MiB each, and a live run about 6. */
	setting_write(MODULE_PARAMETER("max_memory_mb"), "11");
	as_user(0, start_gives, &(int){ 0 });
	EXPECT_EQ(-ENOENT, run_open_error(large[0].id));
	EXPECT_EQ(0, run_open_error(large[1].id));
}

static void start_as_a_mapped_uid(pid_t child, struct gate *gate)
{
	char path[64];

	gate_wait(gate);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	setting_write(path, "0 100000 10");
	gate_open(gate);
}

TEST_F(module, uids_of_a_user_namespace_share_the_quota_of_its_maker)
{
	struct gate *gate = gate_new();
	struct child_run own;
	pid_t child;

	setting_write(MODULE_PARAMETER("max_runs"), "1");
	own = child_run_start(ALICE, wait_in_stage);
	child = child_fork();
	if (!child) {
		become_user(ALICE);
		REQUIRE_EQ(0, unshare(CLONE_NEWUSER));
		gate_stop(gate);
		REQUIRE_EQ(0, setuid(5));
		start_gives(&(int){ -EMFILE });
		_exit(0);
	}
	start_as_a_mapped_uid(child, gate);
	EXPECT_EQ(0, child_wait(child));
	child_run_release(&own);
}

TEST_F(module, max_tasks_is_4096_and_caps_what_a_run_asks_for)
{
	const struct khprof_options many = { .size = sizeof(many), .max_tasks = 100000 };
	struct khprof_run *run = run_start();

	EXPECT_EQ(4096, device_layout(device_bind(KHPROF_OPEN_JOIN, 0)).slots.count);
	run_finish(run);
	setting_write(MODULE_PARAMETER("max_tasks"), "5");
	ASSERT_EQ(0, khprof_start(&many, &run));
	EXPECT_EQ(5, device_layout(device_bind(KHPROF_OPEN_JOIN, 0)).slots.count);
}

static struct gate *crowd_gate;

static void *wait_with_the_crowd(void *unused)
{
	IN_STAGE("waiting", gate_stop(crowd_gate));
	return NULL;
}

TEST_F(module, every_slot_can_be_alive_at_once_and_one_more_is_a_counted_drop)
{
	const struct khprof_options options = { .size = sizeof(options),
						.max_tasks = repeats(4096) };
	const struct khprof_snapshot *s;
	pthread_attr_t small_stack;
	struct khprof_run *run;
	pthread_t thread;

	crowd_gate = gate_new();
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 64 * KIB);
	ASSERT_EQ(0, khprof_start(&options, &run));
	for (uint32_t i = 0; i < options.max_tasks; i++) {
		ASSERT_EQ(0, pthread_create(&thread, &small_stack, wait_with_the_crowd, NULL));
		gate_wait(crowd_gate);
	}
	s = run_snapshot(run);

	EXPECT_EQ(options.max_tasks, s->tasks.count);
	EXPECT_EQ(options.max_tasks - 1, s->open_spans.count);
	EXPECT_EQ(1, gap_of(s, "tasks")->count);
}

/*
 * With PREEMPT_RT a run begins with what other kernels add at each birth: a task for each slot, the
 * slot itself if that is late, and the critical path's notes for the first 128.
 */
static uint64_t cost_of_births_in_advance(const struct khprof_create *request,
					  const struct khprof_layout *layout)
{
	const uint64_t per_slot = 700 + (request->late_slots ? layout->slots.stride : 0);

	return on_realtime_kernel() ? layout->slots.count * per_slot + 128 * (4 * KIB) : 0;
}

/* Many runs, so that what a CPU is charged in advance does not blur one run's cost. */
static uint64_t cost_of_run(const char *cgroup, uint32_t flags, struct khprof_layout *layout)
{
	struct khprof_options options = required;
	struct khprof_create request;
	const int runs = 16;
	uint64_t before;
	int fd = -1;

	pin_to_cpu(0);
	options.flags |= flags;
	khprof_region_plan(&request, &options, 0);
	cgroup_enter(cgroup, "max");
	before = cgroup_bytes(cgroup);
	for (int i = 0; i < runs; i++) {
		fd = device_open();
		REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_CREATE, &request));
	}
	*layout = device_layout(fd);
	return (cgroup_bytes(cgroup) - before) / runs - cost_of_births_in_advance(&request, layout);
}

TEST_F(module, new_run_has_little_memory)
{
	struct khprof_layout layout;
	const uint64_t charged = cost_of_run("usual", 0, &layout);

	TH_LOG("charged %" PRIu64 " KiB", charged / 1024);
	EXPECT_LE(charged, 1024 * KIB + layout.cpus.count * (40 * KIB));
}

/* A flat run has 164 stage rows and 100 open jobs, and none of its pages is late. */
TEST_F(module, run_is_charged_to_the_cgroup_and_stays_within_its_budget)
{
	struct khprof_region region;
	const uint64_t charged = cost_of_run("budget", KHPROF_OPTION_FLAT, &region.layout);
	uint64_t pool, later, per_cpu, per_slot;

	ASSERT_EQ(0, khprof_region_accept(&region, true));
	pool = (uint64_t)region.app.table[KHPROF_TABLE_POOL].stride *
	       khprof_rows(&region, KHPROF_TABLE_POOL);

	TH_LOG("charged %" PRIu64 " KiB; the region is %llu KiB, and its pool %" PRIu64 " KiB",
	       charged / 1024, region.layout.region_size / 1024, pool / 1024);
	EXPECT_GE(charged, region.layout.region_size);
	/* The budget is for 16 figures. Each later one has 8 bytes in a row, and 24 in a task. */
	later = region.layout.field_count - 16;
	per_cpu = 64 * KIB + 8 * later * region.layout.stage_rows.count;
	per_slot = KIB + (24 * later + 63) / 64 * 64;
	EXPECT_LE(region.layout.cpus.stride + region.layout.stage_tables.stride +
			  region.app.table[KHPROF_TABLE_STRIPES].stride +
			  region.app.table[KHPROF_TABLE_COUNTER_STRIPES].stride,
		  per_cpu);
	/* Lockdep makes every task's lock much larger. */
	per_slot += on_debug_kernel() ? 128 : 0;
	EXPECT_LE(charged, region.layout.cpus.count * per_cpu + pool + 4096 * per_slot +
				   later * 8 * KIB /* job rows, state rows and folded rows */);
}

static void touch_all(void *region, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		(void)((volatile char *)region)[at];
}

TEST_F(module, job_rows_count_against_the_quota_once_they_are_touched)
{
	struct child_run first;
	struct khprof_layout layout;
	void *region;
	int fd;

	/* This has room for two runs, until one of them has all its job rows. */
	setting_write("/sys/module/khprof/parameters/max_memory_mb", "14");
	first = child_run_start(ALICE, wait_in_stage);
	as_user(ALICE, start_gives, &(int){ 0 });
	fd = device_bind(0, first.id);
	layout = device_layout(fd);
	ASSERT_EQ(0, device_map(fd, PROT_READ, &region));
	touch_all(region, layout.region_size);
	as_user(ALICE, start_gives, &(int){ -EDQUOT });
	child_run_release(&first);
}

TEST_F(module, late_pages_stop_at_twice_the_quota_and_the_program_goes_on)
{
	struct khprof_run *run;
	uint64_t before;
	void *region;
	size_t size;

	setting_write(MODULE_PARAMETER("max_memory_mb"), "8");
	pin_to_cpu(0);
	cgroup_enter("late", "max");
	before = cgroup_bytes("late");
	run = run_start();
	EXPECT_FALSE(has_gap(run_snapshot(run), "region-memory"));
	region = run_region(&size);
	ASSERT_GT(size, 24 * 1024 * KIB);
	touch_all(region, size);
	EXPECT_LT(cgroup_bytes("late"), before + 18 * 1024 * KIB);
	EXPECT_TRUE(has_gap(run_snapshot(run), "region-memory"));
	EXPECT_TRUE(has_gap(run_finish(run), "region-memory"));
}

TEST_F(module, stage_row_that_nobody_touched_is_unattributed)
{
	struct khprof_run *run = run_start();
	size_t size;
	char *region = run_region(&size);
	const struct khprof_layout *layout = (void *)region;
	struct khprof_slot *slot = (void *)(region + layout->slots.offset);

	slot->word |= KHPROF_WORD_ROW_MASK;
	take_sleeps(10);
	EXPECT_LE(10, run_finish(run)->run.row->unattributed.voluntary_switches);
}

/* The first release's library joins a run, and then names rows that it has not touched. */
TEST_F(module, joining_gives_memory_to_the_rows_of_the_first_release)
{
	struct khprof_run *run = run_start();
	size_t size;
	char *region = run_region(&size);
	const struct khprof_layout *layout = (void *)region;
	struct khprof_slot *slot = (void *)(region + layout->slots.offset);
	const uint32_t row = KHPROF_FEW_STAGES - 1;
	const uint64_t *figures;

	pin_to_cpu(1);
	ASSERT_LE(0, device_bind(KHPROF_OPEN_JOIN, 0));
	slot->word |= row;
	take_sleeps(10);
	run_snapshot(run);
	figures = khprof_table_row(khprof_table_row(region, &layout->stage_tables, 1),
				   &layout->stage_rows, row);
	EXPECT_LE(10, figures[KHPROF_FIELD_VOLUNTARY_SWITCHES]);
}

static void fault_in_the_region(void *detail)
{
	const struct khprof_options options = { .size = sizeof(options),
						.flags = KHPROF_REQUIRE_MODULE,
						.detail = *(const enum khprof_detail *)detail };
	const khprof_stage_t stage = khprof_stage_define("touch");
	const struct khprof_snapshot *s;
	struct khprof_job_visit visit;
	struct khprof_span span;
	struct khprof_run *run;
	size_t size;
	char *region;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	region = run_region(&size);
	/* This pages in the test's own code. */
	touch_all(region, PAGE_BYTES);
	visit = khprof_job_enter(khprof_job_begin(1));
	span = khprof_span_begin(stage);
	touch_all(region + size - 100 * PAGE_BYTES, 100 * PAGE_BYTES);
	khprof_span_end(span);
	khprof_job_leave(visit);
	s = run_finish(run);
	REQUIRE_EQ(0, kernel_of(s, "touch")->minor_faults);
	REQUIRE(s->jobs.row[0].kernel.minor_faults < 100);
	REQUIRE(s->run.row->outside.minor_faults >= 100);
}

TEST_F(module, faults_on_late_pages_are_in_no_stage_and_no_job)
{
	as_user(0, fault_in_the_region, &(enum khprof_detail){ KHPROF_DETAIL_BASIC });
	as_user(0, fault_in_the_region, &(enum khprof_detail){ KHPROF_DETAIL_IO });
}

TEST_F(module, locking_memory_gives_no_late_page_any)
{
	size_t before;

	run_start();
	before = run_resident_bytes();
	ASSERT_EQ(0, mlockall(MCL_CURRENT));
	EXPECT_EQ(before, run_resident_bytes());
}

static void start_with_little_to_lock(void *unused)
{
	struct khprof_run *run;

	REQUIRE_EQ(0, mlockall(MCL_FUTURE));
	REQUIRE_EQ(0, khprof_start(&required, &run));
	for (int i = 0; i < 100; i++)
		REQUIRE(khprof_job_begin(i).opaque);
}

TEST_F(module, program_that_locks_its_memory_starts_within_the_usual_limit)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8192 * KIB, 8192 * KIB }));
	as_user(ALICE, start_with_little_to_lock, NULL);
}

TEST_F(module, cgroup_without_room_gives_enomem_and_kills_nobody)
{
	struct khprof_run *run;

	cgroup_enter("cramped", "512K");
	EXPECT_EQ(-ENOMEM, khprof_start(&required, &run));
}

static int unload(void)
{
	return syscall(SYS_delete_module, "khprof", O_NONBLOCK) ? -errno : 0;
}

static void close_everything_and_wait(struct khprof_run *run, struct gate *gate)
{
	size_t size;
	void *region = run_region(&size);

	REQUIRE_EQ(0, munmap(region, size));
	closefrom(STDERR_FILENO + 1);
	gate_stop(gate);
}

TEST_F(module, stays_under_a_live_run_and_unloads_with_retained_ones)
{
	const uint64_t retained = run_briefly();
	const struct child_run live = child_run_start(ALICE, close_everything_and_wait);

	gate_wait(live.gate);
	EXPECT_EQ(-EWOULDBLOCK, unload());
	EXPECT_EQ(0, run_open_error(retained));
	gate_open(live.gate);
	ASSERT_EQ(0, child_wait(live.pid));
	EXPECT_EQ(0, unload());
}

TEST_F(module, stays_under_a_mapping_of_an_ended_run)
{
	const struct child_run other = child_run_start(ALICE, wait_in_stage);
	const int fd = device_bind(0, other.id);
	const size_t size = device_layout(fd).region_size;
	void *region;

	ASSERT_EQ(0, device_map(fd, PROT_READ, &region));
	close(fd);
	child_run_release(&other);
	EXPECT_EQ(-EWOULDBLOCK, unload());
	EXPECT_EQ(KHPROF_LAYOUT_MAGIC, ((const struct khprof_layout *)region)->magic);
	ASSERT_EQ(0, munmap(region, size));
	EXPECT_EQ(0, unload());
}

TEST_HARNESS_MAIN
