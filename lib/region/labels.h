/* SPDX-License-Identifier: MIT */
/*
 * Labels, in tables that any thread of any process fills without a lock.
 *
 * Each key has its own rows for values, so one with too many spoils no other. A
 * set is a word with a byte for each key: 0 for no label, or its value's row plus
 * 1. Everything else knows a set by its own row's number, and 0 is the empty one.
 */
#ifndef KHPROF_REGION_LABELS_H
#define KHPROF_REGION_LABELS_H

#include "region/region.h"

/* For each key. */
#define KHPROF_LABEL_VALUES 100
/* Pairs of a stage and a set. */
#define KHPROF_LABELLED_ROWS 4096

/* What there is no room for takes this value, or this set. */
#define KHPROF_OVERFLOW_VALUE "(overflow)"
#define KHPROF_OVERFLOW_BYTE 0xffU
#define KHPROF_OVERFLOW_SET 1
#define KHPROF_FIRST_LABEL_SET 2

/* The table begins with a row for each stage's overflow set. */
struct khprof_labelled_cells {
	uint64_t stage_key; /* the set above the stage row; 0 in a free row */
	uint64_t calls;
	uint64_t total_ns;
};

static inline struct khprof_name *khprof_label_value(const struct khprof_region *region,
						     uint32_t key, uint32_t row)
{
	return khprof_shared(region, KHPROF_TABLE_LABEL_VALUES, key * KHPROF_LABEL_VALUES + row);
}

#endif /* KHPROF_REGION_LABELS_H */
