// SPDX-License-Identifier: MIT
/* Adds to cells when the quick way has failed, and hands out the pool's chunks to histograms. */
#include "record/cells.h"

_Static_assert(offsetof(struct khprof_cells, self_ns) == 0 &&
		       offsetof(struct khprof_cells, sum) == sizeof(uint64_t),
	       "one store commits both");

KHPROF_RECORDING void khprof_add_on_new_cpu(struct khprof_thread_state *self, size_t offset,
					    uint64_t amount)
{
	khprof_note_cpu(self);
	khprof_cell_add(self, offset, amount);
}

KHPROF_RECORDING void khprof_add_times_on_new_cpu(struct khprof_thread_state *self, uint32_t row,
						  uint64_t presence_ns, uint64_t self_ns,
						  uint64_t total_ns)
{
	const size_t offset = khprof_stage_offset(self, row);
	const uint32_t cpu = khprof_cpu(self);
	struct khprof_cells *striped = (void *)(self->stripe + offset);

	khprof_note_cpu(self);
	if (cpu < self->cpu_count &&
	    khprof_add_times_on(self, cpu, khprof_cpu_cell(self, cpu, offset), self->edge_ns,
				presence_ns, self_ns, total_ns))
		return;
	khprof_raise(&striped->last_end_ns, self->edge_ns);
	khprof_raise(&striped->busiest_ns, presence_ns);
	if (self_ns)
		khprof_fetch_add(&striped->self_ns, self_ns);
	khprof_fetch_add(&striped->sum, total_ns);
}

/*
 * Returns a bucket's cell, after taking a chunk from the pool if need be, or NULL. The end of the
 * pool is kept for the @last_resort: the first stripe and the queues, whose histograms all fit in
 * it whole.
 */
KHPROF_INLINE uint64_t *provide_bucket(const struct khprof_thread_state *self,
				       struct khprof_cells *cells, uint32_t bucket,
				       bool last_resort)
{
	const struct khprof_region *region = &self->run->region;
	const uint64_t reserve = khprof_pool_reserve(region->app.table);
	uint16_t *entry = &cells->chunk[bucket / KHPROF_CHUNK_BUCKETS];
	uint64_t *used = &khprof_control(region)->pool_used;
	uint64_t taken = khprof_load(used);
	uint16_t none = 0;

	while (!khprof_load(entry) && taken < self->pool_count &&
	       (last_resort || taken + reserve < self->pool_count)) {
		/* A thread that loses the race for the entry wastes its chunk. */
		if (khprof_swap_if(used, &taken, taken + 1)) {
			khprof_swap_if(entry, &none, (uint16_t)(taken + 1));
			break;
		}
	}
	return khprof_bucket_cell(self, cells, bucket);
}

KHPROF_RECORDING void khprof_count_value_slowly(const struct khprof_thread_state *self,
						size_t offset, uint64_t value)
{
	const uint32_t bucket = khprof_bucket_of(value), cpu = khprof_cpu(self);
	struct khprof_cells *striped = (void *)(self->stripe + offset);
	uint64_t *cell;

	if (cpu < self->cpu_count) {
		struct khprof_cells *cells = khprof_cpu_cell(self, cpu, offset);

		cell = provide_bucket(self, cells, bucket, false);
		if (cell && khprof_count_on(self, cpu, cells, cell, value))
			return;
	}
	/* The extremes come first, so that no reader has a count without them. */
	khprof_raise(&striped->inverted_min, ~value);
	khprof_raise(&striped->max, value);
	cell = provide_bucket(self, striped, bucket, false);
	if (!cell) {
		char *first = khprof_shared(&self->run->region, KHPROF_TABLE_STRIPES, 0);

		cell = provide_bucket(self, (void *)(first + offset), bucket, true);
	}
	khprof_fetch_add(cell ? cell : khprof_unbucketed(&self->run->region, offset), 1);
}

KHPROF_RECORDING void khprof_count_shared_value(const struct khprof_thread_state *self,
						struct khprof_cells *cells, uint64_t *unbucketed,
						uint64_t value)
{
	uint64_t *cell = provide_bucket(self, cells, khprof_bucket_of(value), true);

	khprof_raise(&cells->inverted_min, ~value);
	khprof_raise(&cells->max, value);
	khprof_fetch_add(&cells->sum, value);
	khprof_fetch_add(cell ? cell : unbucketed, 1);
}
