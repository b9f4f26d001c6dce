/* SPDX-License-Identifier: MIT */
/*
 * The call tree. A stage row is one *path*: a stage, under the path of its caller. The row with a
 * stage's name is the stage's *home*, and also its first path. Each further path takes a row that
 * has no name. What does not add up over paths, such as a count of threads, is kept in the home.
 *
 * No stage is twice in a path: under itself, at any distance, a stage has the path that it has
 * further up. That bounds the paths of a recursion.
 *
 * KHPROF_TABLE_PATHS has a word for each row. PLACED means that the row has been given a parent,
 * and MERGED that it also takes the spans of its stage for whose paths there was no room.
 *
 *   31 22    21       20    19    10 9    0
 *  +-----+--------+--------+--------+------+
 *  |  0  | MERGED | PLACED | parent | home |
 *  +-----+--------+--------+--------+------+
 *
 * KHPROF_TABLE_PATH_INDEX is a hash table of the rows that spans have been given:
 *
 *   31 30 29    20 19  10 9   0
 *  +-----+--------+------+-----+
 *  |  0  | parent | home | row |
 *  +-----+--------+------+-----+
 */
#ifndef KHPROF_REGION_PATHS_H
#define KHPROF_REGION_PATHS_H

#include "region/region.h"

#define KHPROF_PATH_PLACED (1U << 2 * KHPROF_ROW_BITS)
#define KHPROF_PATH_MERGED (KHPROF_PATH_PLACED << 1)

#define KHPROF_INDEX_BITS 12
/* A key is in one of this many entries from its first, so the table is longer by that. */
#define KHPROF_INDEX_REACH 16
#define KHPROF_INDEX_ENTRIES ((1U << KHPROF_INDEX_BITS) + KHPROF_INDEX_REACH)

/* A run has no tree if the release's library created it, or its module keeps it. */
KHPROF_INLINE bool khprof_has_paths(const struct khprof_region *region)
{
	return khprof_rows(region, KHPROF_TABLE_PATHS);
}

/* Each of the two tables is one row, which is an array. */
KHPROF_INLINE uint32_t *khprof_path_words(const struct khprof_region *region, int table)
{
	return khprof_shared(region, table, 0);
}

KHPROF_INLINE uint32_t khprof_path_word(const struct khprof_region *region, uint32_t row)
{
	return khprof_has_paths(region) ?
		       khprof_acquire(&khprof_path_words(region, KHPROF_TABLE_PATHS)[row]) :
		       0;
}

KHPROF_INLINE uint32_t khprof_path_parent(uint32_t word)
{
	return word >> KHPROF_ROW_BITS & KHPROF_WORD_ROW_MASK;
}

/* The home of @row, which is below KHPROF_MAX_ROWS. A row that is no path is its own home. */
KHPROF_INLINE uint32_t khprof_home_of(const struct khprof_region *region, uint32_t row)
{
	const uint32_t home = khprof_path_word(region, row) & KHPROF_WORD_ROW_MASK;

	return home && home < khprof_rows(region, KHPROF_TABLE_STAGES) ? home : row;
}

KHPROF_INLINE uint32_t khprof_path_key(uint32_t parent, uint32_t home)
{
	return parent << KHPROF_ROW_BITS | home;
}

KHPROF_INLINE uint32_t khprof_index_start(uint32_t key)
{
	return key * 0x9e3779b1U >> (32 - KHPROF_INDEX_BITS);
}

/* The row that @index has for @key, or 0. It may be past the region's rows. */
KHPROF_INLINE uint32_t khprof_index_find(const uint32_t *index, uint32_t key)
{
	const uint32_t *entry = index + khprof_index_start(key);
	const uint32_t *const end = entry + KHPROF_INDEX_REACH;
	uint32_t seen;

	do {
		seen = khprof_acquire(entry);
		if (likely(seen >> KHPROF_ROW_BITS == key))
			return seen & KHPROF_WORD_ROW_MASK;
	} while (seen && ++entry < end);
	return 0;
}

/*
 * Finds or claims the row for a span of the stage at @home that begins in row @parent. It takes no
 * lock and cannot fail.
 */
uint32_t khprof_path_claim(const struct khprof_region *region, uint32_t parent, uint32_t home);

/* Rows are taken lowest first. Reading one past those in use could give its page memory. */
uint32_t khprof_stage_rows_used(const struct khprof_region *region);

#endif /* KHPROF_REGION_PATHS_H */
