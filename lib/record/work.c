// SPDX-License-Identifier: MIT
/*
 * Records the sums that are not ordinary counters: stages' bytes, indexed counters, caches and
 * retries.
 */
#include "record/cells.h"

KHPROF_RECORDING void khprof_call_add_bytes(khprof_stage_t stage, uint64_t bytes)
{
	KHPROF_FORWARD(call_add_bytes, stage, bytes);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_home(self, stage);

	if (row)
		khprof_member_add(self, KHPROF_TABLE_STAGE_AMOUNTS, row,
				  offsetof(struct khprof_stage_amounts, bytes), bytes);
}

KHPROF_RECORDING void khprof_call_add_indexed(khprof_indexed_t counter, uint32_t slot,
					      uint64_t amount)
{
	KHPROF_FORWARD(call_add_indexed, counter, slot, amount);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_INDEXED, counter.id);

	if (!row)
		return;
	if (slot < KHPROF_INDEXED_SLOTS)
		khprof_member_add(self, KHPROF_TABLE_INDEXED, row, slot * sizeof(uint64_t), amount);
	else
		khprof_member_add(self, KHPROF_TABLE_INDEXED, row,
				  offsetof(struct khprof_indexed_cells, out_of_range), 1);
}

KHPROF_INLINE void count_lookup(khprof_cache_t cache, size_t member)
{
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_CACHE, cache.id);

	if (row)
		khprof_page_add(
			self, khprof_offset(&self->run->region, KHPROF_TABLE_CACHES, row) + member,
			1);
}

KHPROF_RECORDING void khprof_call_cache_hit(khprof_cache_t cache)
{
	KHPROF_FORWARD(call_cache_hit, cache);
	count_lookup(cache, offsetof(struct khprof_cache_cells, hits));
}

KHPROF_RECORDING void khprof_call_cache_miss(khprof_cache_t cache)
{
	KHPROF_FORWARD(call_cache_miss, cache);
	count_lookup(cache, offsetof(struct khprof_cache_cells, misses));
}

KHPROF_RECORDING void khprof_call_retry(enum khprof_retry_cause cause)
{
	KHPROF_FORWARD(call_retry, cause);
	const struct khprof_thread_state *self = khprof_thread();
	const struct khprof_region *region;

	if (!self)
		return;
	region = &self->run->region;
	if ((uint32_t)cause < KHPROF_RETRY_CAUSES &&
	    (uint32_t)cause < khprof_rows(region, KHPROF_TABLE_RETRIES))
		khprof_fetch_add((uint64_t *)khprof_shared(region, KHPROF_TABLE_RETRIES, cause), 1);
	else
		khprof_count_drop(region, KHPROF_DROP_NAMELESS);
}
