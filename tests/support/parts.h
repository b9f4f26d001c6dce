/* SPDX-License-Identifier: GPL-2.0 */
/* Finding any row of any of a region's tables. */
#ifndef KHPROF_TESTS_PARTS_H
#define KHPROF_TESTS_PARTS_H

#include "lib/region/region.h"

enum part {
	PART_SHARED,
	PART_COUNTER_PAGE,
	PART_STAGE_TABLE,
	PART_JOB,
	PART_SLOT
};

/* The part of a region that holds @table. This relies on the order of enum khprof_table_id. */
static inline enum part part_of(int table)
{
	if (table == KHPROF_TABLE_JOB_NAME)
		return PART_JOB;
	if (table < KHPROF_TABLE_COUNTERS || table >= KHPROF_TABLE_USERSPACE_STATE)
		return PART_SHARED;
	if (table >= KHPROF_TABLE_EDGE)
		return PART_SLOT;
	if (table >= KHPROF_TABLE_JOB_HEAD)
		return PART_JOB;
	return table >= KHPROF_TABLE_STAGES ? PART_STAGE_TABLE : PART_COUNTER_PAGE;
}

/* The address of a row. @owner is the index of a CPU, job or slot, modulo their number. */
static inline void *row_in(const struct khprof_region *region, int table, size_t owner, size_t row)
{
	const struct khprof_layout *layout = &region->layout;
	const size_t offset = khprof_offset(region, table, row), cpu = owner % layout->cpus.count;

	switch (part_of(table)) {
	case PART_COUNTER_PAGE:
		return khprof_cpu_page(region, cpu) + layout->cpu_app.offset + offset;
	case PART_STAGE_TABLE:
		return khprof_stage_table(region, cpu) + layout->stage_app.offset + offset;
	case PART_JOB:
		return khprof_job_part(region, owner % layout->jobs.count, table, row);
	case PART_SLOT:
		return (char *)khprof_slot(region, owner % layout->slots.count) + offset;
	default:
		return khprof_shared(region, table, row);
	}
}

#endif /* KHPROF_TESTS_PARTS_H */
