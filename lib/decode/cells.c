// SPDX-License-Identifier: MIT
/* Reads the cells that each CPU and each stripe has a copy of, and combines the copies. */
#include "decode/decode.h"
#include "region/names.h"

/* The copies are numbered with the CPUs' parts first, and then the stripes. */
static size_t count_parts(const struct khprof_region *region)
{
	return (size_t)region->layout.cpus.count + khprof_rows(region, KHPROF_TABLE_STRIPES);
}

static const void *row_in_part(const struct khprof_region *region, size_t part, int table,
			       uint32_t row)
{
	const uint32_t cpus = region->layout.cpus.count;
	const bool in_page = table == KHPROF_TABLE_COUNTERS || table == KHPROF_TABLE_CACHES;
	const char *base;

	if (part >= cpus)
		base = khprof_shared(region,
				     in_page ? KHPROF_TABLE_COUNTER_STRIPES : KHPROF_TABLE_STRIPES,
				     part - cpus);
	else if (in_page)
		base = khprof_cpu_page(region, part) + region->layout.cpu_app.offset;
	else
		base = khprof_stage_table(region, part) + region->layout.stage_app.offset;
	return base + khprof_offset(region, table, row);
}

static uint64_t read_cell(const struct khprof_region *region, size_t part, int table, uint32_t row,
			  size_t member)
{
	return khprof_acquire((const uint64_t *)row_in_part(region, part, table, row) +
			      member / sizeof(uint64_t));
}

uint64_t khprof_sum_cells(const struct khprof_region *region, int table, uint32_t row,
			  size_t member)
{
	uint64_t sum = 0;
	size_t part;

	for (part = 0; part < count_parts(region); part++)
		sum += read_cell(region, part, table, row, member);
	return sum;
}

uint64_t khprof_highest_cell(const struct khprof_region *region, int table, uint32_t row,
			     size_t member)
{
	uint64_t highest = 0;
	size_t part;

	for (part = 0; part < count_parts(region); part++)
		khprof_raise(&highest, read_cell(region, part, table, row, member));
	return highest;
}

static void add_buckets(const struct khprof_region *region, const struct khprof_cells *cells,
			struct khprof_histogram *histogram)
{
	uint32_t chunk, i;

	for (chunk = 0; chunk < KHPROF_CHUNKS; chunk++) {
		const uint32_t row = khprof_load(&cells->chunk[chunk]) - 1U;
		const uint32_t first = chunk * KHPROF_CHUNK_BUCKETS;
		const uint64_t *counts;

		if (row >= khprof_rows(region, KHPROF_TABLE_POOL))
			continue;
		counts = khprof_shared(region, KHPROF_TABLE_POOL, row);
		for (i = 0; i < KHPROF_CHUNK_BUCKETS && first + i < KHPROF_BUCKETS; i++) {
			const uint64_t count = khprof_acquire(&counts[i]);

			histogram->bucket[first + i] += count;
			histogram->count += count;
		}
	}
}

static uint64_t begin_histogram(struct khprof_histogram *histogram, const uint64_t *unbucketed)
{
	memset(histogram, 0, sizeof(*histogram));
	histogram->spread = khprof_unknown_spread;
	histogram->count = khprof_load(unbucketed);
	return histogram->count;
}

/* The extremes are read after the counts, since a writer sets them before. */
uint64_t khprof_read_histogram(const struct khprof_region *region, int table, uint32_t row,
			       struct khprof_histogram *histogram)
{
	const uint64_t unbucketed = begin_histogram(
		histogram, khprof_unbucketed(region, khprof_offset(region, table, row)));
	size_t part;

	for (part = 0; part < count_parts(region); part++)
		add_buckets(region, row_in_part(region, part, table, row), histogram);
	histogram->sum = khprof_sum_cells(region, table, row, offsetof(struct khprof_cells, sum));
	if (histogram->count) {
		histogram->spread.min = ~khprof_highest_cell(
			region, table, row, offsetof(struct khprof_cells, inverted_min));
		histogram->spread.max = khprof_highest_cell(region, table, row,
							    offsetof(struct khprof_cells, max));
	}
	return unbucketed;
}

uint64_t khprof_read_latency(const struct khprof_region *region,
			     const struct khprof_queue_cells *queue,
			     struct khprof_histogram *histogram)
{
	const uint64_t unbucketed = begin_histogram(histogram, &queue->unbucketed);

	add_buckets(region, &queue->latency, histogram);
	histogram->sum = khprof_load(&queue->latency.sum);
	if (histogram->count) {
		histogram->spread.min = ~khprof_load(&queue->latency.inverted_min);
		histogram->spread.max = khprof_load(&queue->latency.max);
	}
	return unbucketed;
}

uint32_t khprof_rows_named(const struct khprof_region *region, int kind)
{
	return khprof_names_end(region, KHPROF_TABLE_NAMES + kind, khprof_first_row(kind));
}

bool khprof_read_name(const struct khprof_region *region, int kind, uint32_t row,
		      struct khprof_name *name)
{
	return khprof_name_read(khprof_shared(region, KHPROF_TABLE_NAMES + kind, row), name);
}
