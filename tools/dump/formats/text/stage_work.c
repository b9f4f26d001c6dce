// SPDX-License-Identifier: MIT
/*
 * The report's tables of what the program itself said of its stages: bytes, kinds of time and heap
 * use.
 */
#include <stdlib.h>

#include "formats/text/report.h"

static uint64_t bytes(const void *row)
{
	return ((const struct stage *)row)->bytes;
}

static void add_bytes(struct table *table, const struct stage *stage)
{
	const bool ran = known(stage->last_end_ns) && stage->first_start_ns <= stage->last_end_ns;

	table_figure(table, as_bytes(stage->bytes));
	table_figure(table, as_rate(stage->bytes, KHPROF_UNIT_BYTES, stage->total_ns));
	table_figure(table,
		     as_rate(stage->bytes, KHPROF_UNIT_BYTES,
			     ran ? stage->last_end_ns - stage->first_start_ns : KHPROF_UNKNOWN));
}

static uint64_t special_time(const void *row)
{
	const struct stage *stage = row;

	return figure_add(figure_add(or_zero(stage->suspended_ns), or_zero(stage->blocked_ns)),
			  figure_add(or_zero(stage->serial_ns), or_zero(stage->derived_ns)));
}

static void add_special_times(struct table *table, const struct stage *stage)
{
	const uint64_t times[] = { stage->total_ns, stage->suspended_ns, stage->blocked_ns,
				   stage->serial_ns, stage->derived_ns };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		table_figure(table, as_duration(times[i]));
}

static uint64_t heap_use(const struct khprof_heap *heap)
{
	return figure_add(or_zero(heap->allocated_bytes), or_zero(heap->frees));
}

static uint64_t stage_heap_use(const void *row)
{
	return heap_use(&((const struct stage *)row)->heap);
}

static void add_heap(struct table *table, const struct khprof_heap *heap)
{
	table_figure(table, as_count(heap->allocations));
	table_figure(table, as_count(heap->frees));
	table_figure(table, as_bytes(heap->allocated_bytes));
	table_figure(table, as_bytes(heap->live_bytes));
	table_figure(table, as_bytes(heap->peak_live_bytes));
}

static void add_stage_heap(struct table *table, const struct stage *stage)
{
	add_heap(table, &stage->heap);
}

/* A row for each stage that has any weight, the heaviest first. */
static void add_stages(struct table *table, const struct record *record,
		       uint64_t (*weigh)(const void *row),
		       void (*add)(struct table *table, const struct stage *stage))
{
	struct ranked *ranking = rank(record->stages, weigh);

	for (size_t i = 0; i < record->stages.count && ranking[i].weight; i++) {
		const struct stage *stage = ranking[i].row;

		table_text(table, stage->name);
		add(table, stage);
	}
	free(ranking);
}

static void print_bytes(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~stage", ">bytes", ">per thread", ">overall",
						NULL };
	struct table table = { headings };

	add_stages(&table, record, bytes, add_bytes);
	print_table(printer, &table, "Bytes and throughput by stage");
}

static void print_special_times(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~stage", ">total", ">suspended", ">blocked", ">serial", ">derived", NULL,
	};
	struct table table = { headings };

	add_stages(&table, record, special_time, add_special_times);
	print_table(printer, &table, "Declared time by stage");
}

static void print_heap(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~stage", ">allocations", ">frees", ">allocated", ">live", ">peak live", NULL,
	};
	struct table table = { headings };

	add_stages(&table, record, stage_heap_use, add_stage_heap);
	if (heap_use(&record->outside_heap)) {
		table_text(&table, "(outside)");
		add_heap(&table, &record->outside_heap);
	}
	if (heap_use(&record->heap)) {
		table_text(&table, "(whole run)");
		add_heap(&table, &record->heap);
	}
	print_table(printer, &table, "Heap by allocating stage");
}

void report_stage_work(const struct printer *printer, const struct record *record)
{
	print_bytes(printer, record);
	print_special_times(printer, record);
	print_heap(printer, record);
}
