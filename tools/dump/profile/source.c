// SPDX-License-Identifier: MIT
#include "source.h"

#include <string.h>

#include "names.h"

void profile_add_gap(struct record *record, const char *what, const char *reason, uint64_t count)
{
	struct gap *gaps = record_alloc(record, record->gaps.count + 1, sizeof(*gaps));

	if (record->gaps.count)
		memcpy(gaps, record->gaps.row, record->gaps.count * sizeof(*gaps));
	gaps[record->gaps.count++] =
		(struct gap){ record_text(record, what), record_text(record, reason), count };
	record->gaps.row = gaps;
}

uint64_t profile_time(const struct profile_context *context, uint64_t run_clock_ns)
{
	return run_clock_ns > context->run_start_ns ? run_clock_ns - context->run_start_ns : 0;
}

const char *profile_stage(const struct profile_context *context, struct record *record,
			  uint32_t row)
{
	const struct khprof_region *region = khprof_observer_region(context->observer);
	const int table = KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE;
	struct khprof_name name;

	if (row == KHPROF_ROW_OUTSIDE)
		return NULL;
	if (row == KHPROF_ROW_UNATTRIBUTED || !region->base || row >= khprof_rows(region, table) ||
	    !khprof_name_read(khprof_shared(region, table, row), &name))
		return UNATTRIBUTED;
	return record_name(record, name.text);
}

struct site profile_site(const struct profile_context *context, struct record *record, uint32_t row,
			 uint32_t label_set, uint64_t stack)
{
	return (struct site){
		.stage = profile_stage(context, record, row),
		.stack = stack == STACK_OVERFLOW ? KHPROF_UNKNOWN : stack,
		.overflow = stack == STACK_OVERFLOW,
	};
}
