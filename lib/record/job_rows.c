// SPDX-License-Identifier: MIT
/*
 * Most of a job's row is for counters and stages that the run does not have. Those parts are
 * skipped, which saves time and leaves their pages without memory.
 */
#include "record/job_rows.h"

#define BLOCK_WORDS 16
#define LEAST_PAGE_WORDS (4096 / sizeof(uint64_t))

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));

KHPROF_INLINE bool is_blank(const uint64_t *block)
{
	const word_pair *two = (const void *)block;
	const word_pair any = two[0] | two[1] | two[2] | two[3] | two[4] | two[5] | two[6] | two[7];

	return !(any[0] | any[1]);
}

/* Skipping blank blocks leaves their cache lines clean. */
KHPROF_INLINE void clear_words(uint64_t *word, const uint64_t *end)
{
	int i;

	for (; end - word >= BLOCK_WORDS; word += BLOCK_WORDS) {
		if (is_blank(word))
			continue;
#pragma GCC unroll 16
		for (i = 0; i < BLOCK_WORDS; i++)
			khprof_store(&word[i], 0);
	}
#pragma GCC unroll 4
	for (; word < end; word++)
		khprof_store(word, 0);
}

KHPROF_INLINE void touch_words(uint64_t *word, uint64_t *end)
{
	if (word < end)
		khprof_fetch_add(end - 1, 0);
	for (; word < end; word += LEAST_PAGE_WORDS)
		khprof_fetch_add(word, 0);
}

/* Names take rows lowest first and keep them, so the count goes on from *@known. */
KHPROF_INLINE uint32_t rows_used(const struct khprof_region *region, int kind, uint32_t *known)
{
	const int table = KHPROF_TABLE_NAMES + kind;
	uint32_t row = *known ?: khprof_first_row(kind);

	while (row < khprof_rows(region, table) &&
	       khprof_load(&((struct khprof_name *)khprof_shared(region, table, row))->hash))
		row++;
	*known = row;
	return row;
}

/* The part of a job's table that no name has a row in yet. */
struct unused {
	uint64_t *start;
	uint64_t *end;
};

KHPROF_INLINE struct unused unused_of(struct khprof_thread_state *self, uint32_t row, int kind)
{
	const struct khprof_region *region = &self->run->region;
	const bool stages = kind == KHPROF_KIND_STAGE;
	const int table = stages ? KHPROF_TABLE_JOB_STAGES : KHPROF_TABLE_JOB_COUNTERS;
	const uint32_t used = rows_used(region, kind,
					stages ? &self->stages_used : &self->counters_used);

	return (struct unused){ khprof_job_part(region, row, table, used),
				khprof_job_part(region, row, table, khprof_rows(region, table)) };
}

KHPROF_RECORDING void khprof_job_row_touch(struct khprof_thread_state *self, uint32_t row)
{
	const struct unused stages = unused_of(self, row, KHPROF_KIND_STAGE);

	touch_words((void *)khprof_job_at(self, row), stages.start);
	touch_words(stages.end, (void *)khprof_job_at(self, row + 1));
}

KHPROF_RECORDING void khprof_job_row_free(struct khprof_thread_state *self, uint32_t row,
					  uint64_t free_state)
{
	const struct unused counters = unused_of(self, row, KHPROF_KIND_COUNTER);
	const struct unused stages = unused_of(self, row, KHPROF_KIND_STAGE);
	uint64_t *state = &khprof_head_at(self, row)->state;

	clear_words((void *)khprof_job_at(self, row), state);
	clear_words(state + 1, counters.start);
	clear_words(counters.end, stages.start);
	clear_words(stages.end, (void *)khprof_job_at(self, row + 1));
	khprof_release(state, free_state);
}
