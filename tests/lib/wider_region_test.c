// SPDX-License-Identifier: GPL-2.0
/*
 * A program in a run that a later version made: each row has more columns than the program was
 * built for, and so every stride and offset is larger. tests/abi has the same for the module's rows.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "device.h"
#include "harness.h"
#include "parts.h"
#include "recording.h"
#include "lib/observe/run_marker_writer.h"
#include "lib/backend/userspace.h"

#define WIDER 6
#define LATER_BYTE 0xa5
#define THREADS 3
#define USES 20

static const struct khprof_options options = {
	.size = sizeof(options),
	.flags = KHPROF_TIMELINE | KHPROF_OPTION_LABEL_ROOM,
	.detail = KHPROF_DETAIL_IO,
	.max_tasks = 16,
	.max_events = 512,
	.max_spans = 512,
};

#define STAGES 128

static struct khprof_region region;

static void widen(struct khprof_create *request)
{
	struct khprof_app_layout app;

	memcpy(&app, request->app, sizeof(app));
	for (int table = 0; table < KHPROF_TABLES; table++) {
		app.table[table].offset *= WIDER;
		app.table[table].stride *= WIDER;
	}
	memcpy(request->app, &app, sizeof(app));
	request->shared_size *= WIDER;
	request->cpu_app_size *= WIDER;
	request->stage_app_size *= WIDER;
	request->job_app_size *= WIDER;
	request->slot_size *= WIDER;
}

static void map_region(int fd)
{
	region.base = mmap(NULL, region.layout.region_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   0);
	REQUIRE(region.base != MAP_FAILED);
	REQUIRE_EQ(0, khprof_region_accept(&region, in_guest()));
}

static void create_in_module(struct khprof_create *request)
{
	const int fd = device_open();

	REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_CREATE, request));
	region.layout = device_layout(fd);
	map_region(fd);
	REQUIRE_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
}

static void create_in_userspace(const struct khprof_create *request)
{
	const struct khprof_file memfd = { .fd = memfd_create("khprof", MFD_ALLOW_SEALING) };
	const struct khprof_run_marker trail = { getpid(), memfd.fd, khprof_run_marker_id(1) };

	REQUIRE_EQ(0, khprof_region_lay_out(&region.layout, request));
	region.layout.id = 1;
	REQUIRE_EQ(0, ftruncate(memfd.fd, (off_t)region.layout.region_size));
	REQUIRE_EQ(0, fcntl(memfd.fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
	map_region(memfd.fd);
	memcpy(region.base, &region.layout, sizeof(region.layout));
	khprof_userspace_begin(&region, now_ns());
	REQUIRE_EQ(0, khprof_run_marker_leave(&trail, region.layout.id));
}

/* A job's row and a slot are cleared whole for their next user, and a stripe holds other tables. */
static void for_later_columns(void (*visit)(unsigned char *bytes, size_t size))
{
	for (int table = 0; table < KHPROF_TABLES; table++) {
		const size_t stride = region.app.table[table].stride;
		const size_t owners = part_of(table) == PART_SHARED ? 1 : region.layout.cpus.count;

		if (part_of(table) >= PART_JOB || table == KHPROF_TABLE_STRIPES ||
		    table == KHPROF_TABLE_COUNTER_STRIPES)
			continue;
		for (size_t i = 0; i < owners * khprof_rows(&region, table); i++)
			visit((unsigned char *)row_in(&region, table, i, i / owners) +
				      stride / WIDER,
			      stride - stride / WIDER);
	}
}

static void fill(unsigned char *bytes, size_t size)
{
	memset(bytes, LATER_BYTE, size);
}

static void require_untouched(unsigned char *bytes, size_t size)
{
	REQUIRE(bytes[0] == LATER_BYTE && !memcmp(bytes, bytes + 1, size - 1));
}

static struct khprof_run *join_wider_run(void)
{
	const struct khprof_options own = { .size = sizeof(own), .label_keys = "tenant" };
	struct khprof_options small = options;
	struct khprof_create request;
	struct khprof_run *run;

	small.flags |= KHPROF_OPTION_SMALL;
	khprof_region_plan(&request, &small, in_guest() ? 0 : ENODEV);
	request.job_count = 16;
	request.late_jobs = 0;
	memset(request.late, 0, sizeof(request.late));
	widen(&request);
	if (in_guest())
		create_in_module(&request);
	else
		create_in_userspace(&request);
	for_later_columns(fill);
	REQUIRE_EQ(0, khprof_start(&own, &run));
	REQUIRE_EQ(region.layout.id, run_id(run));
	return run;
}

static void *use_calls(void *unused)
{
	for (int i = 0; i < USES; i++)
		use_every_call();
	return NULL;
}

static void *use_metrics_and_labels(void *unused)
{
	static const struct khprof_label tenant = { "tenant", "blue" };

	for (uint64_t i = 1; i <= USES; i++) {
		WITHIN(khprof_span_begin_labelled(khprof_stage_define("outer"), 0, &tenant, 1),
		       IN_STAGE("inner", take_faults(1)));
		khprof_add(KHPROF_COUNTER_INPUT_BYTES, 3);
		khprof_add(khprof_counter_define("rows", KHPROF_UNIT_COUNT), 1);
		khprof_set(KHPROF_GAUGE_RESIDENT_MEMORY, i);
		khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, i);
	}
	return NULL;
}

TEST(every_call_records_and_decodes_exactly)
{
	struct khprof_run *run = join_wider_run();
	const uint64_t uses = THREADS * USES;
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, khprof_identify(run, "workload", "wider"));
	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	threads_run(THREADS, use_calls);
	require_uses(run_snapshot(run), uses);
	threads_run(THREADS, use_metrics_and_labels);
	s = run_snapshot(run);

	EXPECT_EQ(uses, stage_of(s, "inner")->calls);
	EXPECT_EQ(uses, ROW_OF(s, labelled, "inner")->calls);
	EXPECT_STREQ("blue", ROW_OF(s, labels, "tenant")->value);
	EXPECT_EQ(3 * uses, value_of(s, "input-bytes"));
	EXPECT_EQ(uses, value_of(s, "rows"));
	EXPECT_EQ(USES, metric_of(s, "resident-memory")->spread.max);
	EXPECT_EQ(uses, metric_of(s, "ml-batch-size")->count);
	EXPECT_EQ(USES / 2, metric_of(s, "ml-batch-size")->spread.p50);
	EXPECT_STREQ("wider", ROW_OF(s, identity, "workload")->value);
	EXPECT_EQ(KHPROF_STATE_SCANNING, s->summary.row->state);
	EXPECT_EQ(4 * uses, s->spans.count);
	EXPECT_EQ(0, dropped_in(s));
	for_later_columns(require_untouched);
}

TEST(jobs_and_open_spans_are_found)
{
	struct khprof_run *run = join_wider_run();
	const khprof_job_t job = khprof_job_begin(7);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *s;

	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 5);
	IN_STAGE("outer", IN_STAGE("inner", s = run_snapshot(run)));
	ASSERT_EQ(2, s->open_spans.count);
	EXPECT_STREQ("outer", s->open_spans.row[0].stage);
	EXPECT_STREQ("inner", s->open_spans.row[1].stage);
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &s));
	EXPECT_EQ(5, value_of(s, "input-bytes"));
	EXPECT_EQ(1, stage_of(s, "inner")->calls);
	s = run_snapshot(run);
	ASSERT_EQ(1, s->jobs.count);
	EXPECT_EQ(7, s->jobs.row->id);
	EXPECT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
}

TEST(values_that_find_no_bucket_stay_with_their_own_stage)
{
	struct khprof_run *run = join_wider_run();
	const struct khprof_snapshot *s;
	char name[16];

	khprof_control(&region)->pool_used = UINT32_MAX;
	for (int i = 0; i < STAGES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		khprof_span_end(khprof_span_begin(khprof_stage_define(name)));
	}
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 1);
	s = run_snapshot(run);

	EXPECT_EQ(STAGES + 1, lost_to(s, "histogram-values"));
	ASSERT_EQ(STAGES, s->stages.count);
	for (size_t i = 0; i < s->stages.count; i++)
		ASSERT_EQ(1, s->stages.row[i].calls);
}

TEST_HARNESS_MAIN
