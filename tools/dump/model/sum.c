// SPDX-License-Identifier: MIT
/* Adds up the figures of the whole run, and calls the steps in the other sum_*.c files. */
#include "model/sum.h"

#include <stdlib.h>
#include <string.h>

#include "lib/snapshot/builder.h"
#include "model/fields.h"
#include "model/quantity.h"

void join_rows(const struct records *parts, size_t offset, size_t row_size)
{
	struct any_list all = { 0 }, one;

	for_each_row(part, *parts) {
		memcpy(&one, (char *)*part + offset, sizeof(one));
		all.count += one.count;
	}
	all.row = record_alloc(last_part(parts), all.count, row_size);
	all.count = 0;
	for_each_row(part, *parts) {
		memcpy(&one, (char *)*part + offset, sizeof(one));
		if (one.count)
			memcpy(all.row + all.count * row_size, one.row, one.count * row_size);
		all.count += one.count;
	}
	memcpy((char *)last_part(parts) + offset, &all, sizeof(all));
}

void add_figures(const struct field *fields, char *to, const char *earlier)
{
	for (const struct field *field = fields; field->key; field++) {
		const char *member = earlier + field->offset;

		/*
		 * An object that was still null, as a heap is before any allocation, adds
		 * nothing.
		 */
		if (field->adds)
			field_set_number(field, to,
					 figure_add(field_number(field, to),
						    field_number(field, earlier)));
		else if (field->type == FIELD_OBJECT &&
			 !(field->nullable && fields_are_blank(field->fields, member)))
			add_figures(field->fields, to + field->offset, member);
	}
}

static uint64_t reading_of(const struct record *record, const char *key)
{
	for_each_row(collector, record->collectors) {
		for_each_row(reading, collector->readings) {
			if (!strcmp(reading->key, key))
				return reading->value;
		}
	}
	return KHPROF_UNKNOWN;
}

static void add_readings(struct record *sum, const struct record *earlier)
{
	for_each_row(collector, sum->collectors) {
		for_each_mutable(reading, collector->readings) {
			if (khprof_reading_grows(reading->key))
				reading->value = figure_add(reading->value,
							    reading_of(earlier, reading->key));
		}
	}
}

/* Extends @sum back over @earlier, which ended @missing_ns before @sum began. */
static void add_run(struct record *sum, const struct record *earlier, uint64_t missing_ns)
{
	uint64_t in_both = 0;

	for_each_row(task, earlier->tasks)
		in_both += task->alive;
	sum->task_count = missing_ns ?
				  KHPROF_UNKNOWN :
				  khprof_minus(figure_add(sum->task_count, earlier->task_count),
					       in_both);
	add_figures(record_fields, (char *)sum, (const char *)earlier);
	add_readings(sum, earlier);
}

/* A sum that lacks no interval takes the exact figures that the last interval has in so_far. */
static void settle_stages(struct record *sum)
{
	for_each_mutable(stage, sum->stages) {
		if (!known(stage->so_far.thread_count))
			continue;
		stage->total_ns = stage->so_far.total_ns;
		stage->first_start_ns = stage->so_far.first_start_ns;
		stage->thread_count = stage->so_far.thread_count;
		stage->busiest_thread_ns = stage->so_far.busiest_thread_ns;
		stage->so_far = NOTHING_SO_FAR;
	}
	for_each_mutable(row, sum->stage_tree) {
		if (known(row->total_ns_so_far))
			row->total_ns = row->total_ns_so_far;
		row->total_ns_so_far = KHPROF_UNKNOWN;
	}
	record_drop_gap(sum, "extremes");
}

static void describe_sum(struct record *sum, size_t parts, uint64_t missing_ns, bool whole)
{
	const char *unfinished = sum->status == STATUS_RUNNING ?
					 ", which had not ended by the last of them" :
					 "";
	const char *doubt =
		whole ? "" : " The findings are less sure than those of the run's own record.";

	record_set_gap(sum, GAP_INTERVALS, KHPROF_UNKNOWN,
		       "This adds up %s intervals of the run%s.%s", as_exact(parts).text,
		       unfinished, doubt);
	if (missing_ns)
		record_set_gap(
			sum, GAP_MISSING_INTERVALS, KHPROF_UNKNOWN,
			"The intervals of another %s between them are missing, so this is not the whole run.",
			as_duration(missing_ns).text);
}

struct record *record_sum(const struct records *parts)
{
	struct record *sum = last_part(parts);
	uint64_t all_missing_ns = 0;
	bool whole = false;

	for (size_t i = parts->count - 1; i--;) {
		const struct record *earlier = parts->row[i];
		const uint64_t missing_ns = parts->row[i + 1]->interval_start_ns -
					    record_end_ns(earlier);

		add_run(sum, earlier, missing_ns);
		all_missing_ns += missing_ns;
	}
	sum_lists(parts);
	sum->interval_start_ns = parts->row[0]->interval_start_ns;
	sum_processes(parts, !all_missing_ns);
	sum_timelines(parts);
	sum->state = record_last_state(sum);
	if (!sum->interval_start_ns && !all_missing_ns) {
		settle_stages(sum);
		whole = sum->run_critical_path.samples.count;
	}
	if (whole)
		sum->critical_path = sum->run_critical_path;
	sum->run_critical_path.samples.count = 0;
	describe_sum(sum, parts->count, all_missing_ns, whole);
	for (size_t i = 0; i + 1 < parts->count; i++)
		record_absorb(sum, parts->row[i]);
	record_sort_maps(sum);
	return sum;
}
