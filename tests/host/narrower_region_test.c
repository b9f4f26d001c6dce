// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding a region whose rows have fewer columns than the library has figures. The region is laid
 * out here as a module would. tests/abi/earlier_module.c has the same with a real module.
 */
#include <errno.h>

#include "figures.h"
#include "harness.h"
#include "lib/collect/collect.h"
#include "lib/decode/decode.h"
#include "lib/region/names.h"
#include "runs.h"

#define FOUR_TIMES (KHPROF_FIELD_IO_WAIT_NS + 1)
#define STAGE_ROW (KHPROF_ROW_UNATTRIBUTED + 1)
#define JOB_ROW 1

static struct khprof_region region;

/* The module's rows come after the application's part of a page, with no room between them. */
static struct khprof_table rows_after(struct khprof_table *part, uint32_t size, uint32_t count)
{
	part->stride -= size * count;
	return (struct khprof_table){ part->stride, size, count };
}

static int lay_out(uint32_t columns)
{
	const struct khprof_options options = { .max_tasks = 1 };
	const uint32_t size = columns * sizeof(uint64_t);
	struct khprof_layout *layout = &region.layout;
	struct khprof_create request;

	khprof_region_plan(&request, &options, 0);
	request.cpu_app_size += size;
	request.stage_app_size += size * request.stage_count;
	REQUIRE_EQ(0, khprof_region_lay_out(layout, &request));
	layout->flags = KHPROF_RUN_IO;
	layout->field_count = columns;
	layout->cpu_totals = rows_after(&layout->cpu_app, size, 1);
	layout->stage_rows = rows_after(&layout->stage_app, size, request.stage_count);
	layout->job_app.offset = size;
	free(region.base);
	region.base = calloc(1, layout->region_size);
	REQUIRE(region.base);
	return khprof_region_accept(&region, true);
}

static uint64_t *stage_columns(uint32_t row)
{
	return khprof_table_row(khprof_stage_table(&region, 0), &region.layout.stage_rows, row);
}

static uint64_t *cpu_columns(void)
{
	return khprof_table_row(khprof_cpu_page(&region, 0), &region.layout.cpu_totals, 0);
}

/* Column i of the stage and the job gets @scale * (i + 1), and outside as much again. */
static struct khprof_snapshot *decode(uint64_t scale)
{
	struct khprof_evidence evidence = { .region = &region };
	struct khprof_snapshot *snapshot;
	struct khprof_decoder *decoder;

	REQUIRE_EQ(STAGE_ROW, khprof_name_claim(&region, KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE,
						STAGE_ROW, "parse", 0, 0));
	khprof_job_head(&region, JOB_ROW)->state = KHPROF_JOB_OPEN | 1;
	for (uint32_t i = 0; i < region.layout.field_count; i++) {
		stage_columns(STAGE_ROW)[i] = scale * (i + 1);
		stage_columns(KHPROF_ROW_OUTSIDE)[i] = scale * (i + 1);
		khprof_job_row(&region, JOB_ROW)[i] = scale * (i + 1);
		cpu_columns()[i] = 2 * scale * (i + 1);
	}
	decoder = khprof_decode_begin(&region, 0);
	REQUIRE(decoder);
	decoder->snapshot->run.row->wall_ns = scale;
	decoder->snapshot->run.row->totals = khprof_read_columns(&region, cpu_columns());
	decoder->snapshot->summary.row->ended = 1;
	REQUIRE_EQ(0, khprof_decode_end(decoder, "program", &snapshot));
	REQUIRE_EQ(0, khprof_decode_collectors(&evidence, &snapshot));
	return snapshot;
}

static void require_row(const struct khprof_kernel *row, uint64_t scale)
{
	for (size_t i = 0; i < KHPROF_KERNEL_WORDS; i++)
		REQUIRE_EQ(i < region.layout.field_count ? scale * (i + 1) : KHPROF_UNKNOWN,
			   khprof_field(row, i));
}

static void require_rows(const struct khprof_snapshot *s, uint64_t scale)
{
	require_row(&s->run.row->totals, 2 * scale);
	require_row(&s->run.row->outside, scale);
	require_row(&s->run.row->unattributed, 0);
	require_row(kernel_of(s, "parse"), scale);
	REQUIRE_EQ(1, s->cpus.count);
	require_row(&s->cpus.row->kernel, 2 * scale);
	REQUIRE_EQ(region.layout.field_count < KHPROF_KERNEL_FIELDS, has_gap(s, "module-version"));
	REQUIRE(!has_gap(s, "region"));
}

TEST(missing_columns_are_unknown_at_every_width)
{
	for (uint32_t columns = FOUR_TIMES; columns <= KHPROF_KERNEL_FIELDS; columns++) {
		struct khprof_snapshot *earlier, *later, *difference, *job;

		ASSERT_EQ(0, lay_out(columns));
		earlier = decode(1);
		later = decode(3);
		ASSERT_EQ(0, khprof_snapshot_subtract(later, earlier, &difference));
		require_rows(later, 3);
		require_rows(difference, 2);
		ASSERT_EQ(1, later->jobs.count);
		require_row(&later->jobs.row->kernel, 3);
		ASSERT_EQ(0, khprof_decode_job(&region, JOB_ROW, NULL, &job));
		require_row(&job->run.row->totals, 3);
		EXPECT_EQ(columns < KHPROF_KERNEL_FIELDS, has_gap(job, "module-version"));
	}
}

TEST(gap_and_collector_say_what_is_missing)
{
	const struct khprof_snapshot *s;
	const char *reason;

	ASSERT_EQ(0, lay_out(KHPROF_FIELD_READ_CHARS));
	s = decode(1);
	reason = gap_of(s, "module-version")->reason;
	EXPECT_TRUE(strstr(reason, "does not count read_chars, write_chars, "));
	EXPECT_TRUE(strstr(reason, "; reload it"));
	EXPECT_STREQ("the loaded module does not count I/O",
		     s->collectors.row[KHPROF_COLLECTOR_IO].detail);
}

TEST(layout_without_the_four_times_is_refused)
{
	EXPECT_EQ(-EPROTO, lay_out(FOUR_TIMES - 1));
}

TEST_HARNESS_MAIN
