// SPDX-License-Identifier: MIT
#include "region/paths.h"

#include "region/names.h"
#include "region/rows.h"

/* The last rows are left to stages that are defined late, since a stage without a home is lost. */
#define ROWS_FOR_HOMES 16

KHPROF_INLINE uint64_t *claim_of(const struct khprof_region *region, uint32_t row)
{
	struct khprof_name *name = khprof_shared(region, KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE,
						 row);

	return &name->hash;
}

KHPROF_RECORDING uint32_t khprof_stage_rows_used(const struct khprof_region *region)
{
	return khprof_names_end(region, KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE,
				khprof_first_row(KHPROF_KIND_STAGE));
}

/* The row of the stage among @row and its callers, or 0. A scribbled table may have a cycle. */
KHPROF_INLINE uint32_t find_above(const struct khprof_region *region, uint32_t row, uint32_t home)
{
	const uint32_t rows = khprof_rows(region, KHPROF_TABLE_STAGES);
	uint32_t steps;

	for (steps = 0; row && row < rows && steps < rows; steps++) {
		if (khprof_home_of(region, row) == home)
			return row;
		row = khprof_path_parent(khprof_path_word(region, row));
	}
	return 0;
}

/* Returns whether @row is now the path @key. Two that place one path write the same word. */
KHPROF_INLINE bool place(const struct khprof_region *region, uint32_t row, uint32_t key)
{
	uint32_t seen = 0;

	return khprof_swap_if(&khprof_path_words(region, KHPROF_TABLE_PATHS)[row], &seen,
			      key | KHPROF_PATH_PLACED) ||
	       (seen & ~KHPROF_PATH_MERGED) == (key | KHPROF_PATH_PLACED);
}

/* A name's hash is odd, so an even one claims a row for a path. */
KHPROF_INLINE uint32_t claim_nameless(const struct khprof_region *region, uint32_t key)
{
	const uint64_t claim = (uint64_t)key << 1;
	uint32_t row;

	for (row = khprof_first_row(KHPROF_KIND_STAGE);
	     row + ROWS_FOR_HOMES < khprof_rows(region, KHPROF_TABLE_STAGES); row++) {
		uint64_t seen = khprof_acquire(claim_of(region, row));

		if ((!seen && khprof_swap_if(claim_of(region, row), &seen, claim)) || seen == claim)
			return place(region, row, key) ? row : 0;
	}
	return 0;
}

/* The stage's newest path gives up its callers, so that the stage's own figures stay whole. */
KHPROF_INLINE uint32_t merge(const struct khprof_region *region, uint32_t home)
{
	uint32_t row = khprof_rows(region, KHPROF_TABLE_STAGES) - 1;

	while (row > home && khprof_home_of(region, row) != home)
		row--;
	__atomic_fetch_or(&khprof_path_words(region, KHPROF_TABLE_PATHS)[row], KHPROF_PATH_MERGED,
			  __ATOMIC_RELAXED);
	return row;
}

/*
 * The module charges only rows that have memory. Touching the library's cells too keeps their
 * faults out of the new path.
 */
KHPROF_INLINE void prepare(const struct khprof_region *region, uint32_t row, uint32_t home)
{
	const struct khprof_layout *layout = &region->layout;
	uint32_t cpu;

	if (row < layout->homes.count)
		khprof_store((uint16_t *)khprof_table_row(region->base, &layout->homes, row),
			     (uint16_t)home);
	for (cpu = 0; region->module && cpu < layout->cpus.count; cpu++) {
		char *table = khprof_stage_table(region, cpu);

		(void)*(volatile char *)khprof_table_row(table, &layout->stage_rows, row);
		(void)*(volatile char *)(table + layout->stage_app.offset +
					 khprof_offset(region, KHPROF_TABLE_STAGES, row));
	}
}

KHPROF_INLINE void remember(uint32_t *index, uint32_t key, uint32_t row)
{
	uint32_t *entry = index + khprof_index_start(key);
	uint32_t i;

	for (i = 0; i < KHPROF_INDEX_REACH; i++) {
		uint32_t seen = 0;

		if (khprof_swap_if(&entry[i], &seen, key << KHPROF_ROW_BITS | row) ||
		    seen >> KHPROF_ROW_BITS == key)
			return;
	}
}

KHPROF_RECORDING uint32_t khprof_path_claim(const struct khprof_region *region, uint32_t parent,
					    uint32_t home)
{
	const uint32_t key = khprof_path_key(parent, home);
	uint32_t *index, row;

	if (!khprof_has_paths(region))
		return home;
	index = khprof_path_words(region, KHPROF_TABLE_PATH_INDEX);
	row = khprof_index_find(index, key);
	if (likely(row && row < khprof_rows(region, KHPROF_TABLE_STAGES)))
		return row;
	row = find_above(region, parent, home);
	if (!row)
		row = place(region, home, key) ? home : claim_nameless(region, key);
	if (!row)
		row = merge(region, home);
	prepare(region, row, home);
	remember(index, key, row);
	return row;
}
