/* SPDX-License-Identifier: MIT */
/*
 * The tables of labels, which any thread of any process fills without a lock.
 *
 * Each key has its own rows for values, so a key with too many values spoils no other. A label set
 * is a word with a byte for each key. The byte is 0 for no label, the value's row plus 1, or
 * KHPROF_OVERFLOW_BYTE.
 *
 *   63   56 55         16 15    8 7     0
 *  +-------+-------------+-------+-------+
 *  | key 7 | keys 6 to 2 | key 1 | key 0 |
 *  +-------+-------------+-------+-------+
 *
 * These words are the rows of KHPROF_TABLE_LABEL_SETS. Everything else names a set by its row
 * number, and 0 is the empty set.
 */
#ifndef KHPROF_REGION_LABELS_H
#define KHPROF_REGION_LABELS_H

#include "region/region.h"

/* How many values each key can have. */
#define KHPROF_LABEL_VALUES 100
/* How many pairs of a stage and a label set can be counted. */
#define KHPROF_LABELLED_ROWS 4096

/* A value that finds no room becomes the overflow value, and such a set the overflow set. */
#define KHPROF_OVERFLOW_VALUE "(overflow)"
#define KHPROF_OVERFLOW_BYTE 0xffU
#define KHPROF_OVERFLOW_SET 1
#define KHPROF_FIRST_LABEL_SET 2

/*
 * The spans of one stage under one label set. The table begins with a row for each stage's overflow
 * set, and the rest is a hash table on the stage key:
 *
 *   63  20 19       10 9         0
 *  +------+-----------+-----------+
 *  |  0   | label set | stage row |
 *  +------+-----------+-----------+
 */
struct khprof_labelled_cells {
	uint64_t stage_key; /* 0 in a free row */
	uint64_t calls;
	uint64_t total_ns;
};

static inline struct khprof_name *khprof_label_value(const struct khprof_region *region,
						     uint32_t key, uint32_t row)
{
	return khprof_shared(region, KHPROF_TABLE_LABEL_VALUES, key * KHPROF_LABEL_VALUES + row);
}

#endif /* KHPROF_REGION_LABELS_H */
