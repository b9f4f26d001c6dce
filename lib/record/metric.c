// SPDX-License-Identifier: MIT
/* Records counters, gauges and distributions, and hands out the pool's chunks to histograms. */
#include "record/cells.h"
#include "record/job_details.h"

KHPROF_RECORDING void khprof_call_add(khprof_counter_t counter, uint64_t amount)
{
	KHPROF_FORWARD(call_add, counter, amount);
	const struct khprof_thread_state *self = khprof_thread();
	const struct khprof_region *region;
	uint32_t row, job;

	if (!self)
		return;
	region = &self->run->region;
	row = khprof_row_of(self, KHPROF_KIND_COUNTER, counter.id);
	khprof_page_add(self, khprof_offset(region, KHPROF_TABLE_COUNTERS, row), amount);
	job = khprof_current_job(self);
	if (job)
		khprof_fetch_add((uint64_t *)khprof_job_part(region, job, KHPROF_TABLE_JOB_COUNTERS,
							     row),
				 amount);
}

KHPROF_RECORDING void khprof_call_set(khprof_gauge_t gauge, uint64_t value)
{
	KHPROF_FORWARD(call_set, gauge, value);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_GAUGE, gauge.id);
	struct khprof_gauge *cells;

	if (!row)
		return;
	cells = khprof_shared(&self->run->region, KHPROF_TABLE_GAUGES, row);
	khprof_raise(&cells->max, value);
	khprof_store(&cells->value, value);
	khprof_release(&cells->is_set, 1);
}

KHPROF_INLINE size_t distribution_offset(const struct khprof_thread_state *self, uint32_t row)
{
	return self->distributions_offset + (size_t)row * self->distributions_stride;
}

static KHPROF_RECORDING __attribute__((noinline)) void
observe_slowly(khprof_distribution_t distribution, uint64_t value)
{
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_DISTRIBUTION, distribution.id);
	struct khprof_job_details *details;
	size_t offset;

	if (!row)
		return;
	details = khprof_details_of(self, khprof_current_job(self));
	if (details)
		khprof_details_count(
			&details->histogram[khprof_job_distribution(&self->run->region, row)],
			value);
	offset = distribution_offset(self, row);
	khprof_cell_add(self, offset + offsetof(struct khprof_cells, sum), value);
	khprof_count_value(self, offset, value);
}

static KHPROF_RECORDING __attribute__((noinline)) void
count_slowly(khprof_distribution_t distribution, uint64_t value,
	     const struct khprof_thread_state *self)
{
	const uint32_t row = khprof_load(&self->distribution_rows[distribution.id]);

	khprof_count_value_slowly(self, distribution_offset(self, row), value);
}

/* The routine case makes no call, and so saves no register. */
KHPROF_RECORDING void khprof_call_observe(khprof_distribution_t distribution, uint64_t value)
{
	const struct khprof_thread_state *self = khprof_self;
	struct khprof_cells *cells;
	uint64_t *bucket;
	uint32_t cpu;

	if (unlikely(!self || self->epoch != khprof_load(&khprof_fast_gate) ||
		     distribution.id >= KHPROF_IDS || self->visit_depth))
		goto slowly;
	cpu = khprof_cpu(self);
	if (unlikely(cpu >= self->observing_cpus))
		goto slowly;
	/* A refused name has row 0, where there is never a bucket. */
	cells = (struct khprof_cells *)(void *)(self->cpu_distributions +
						(size_t)cpu * self->cpu_stride) +
		khprof_load(&self->distribution_rows[distribution.id]);
	bucket = khprof_bucket_cell(self, cells, khprof_bucket_of(value));
	if (unlikely(!khprof_is_routine(cells, bucket, value) ||
		     !khprof_add_on(self, cpu, &cells->sum, value)))
		goto slowly;
	if (unlikely(!khprof_add_on(self, cpu, bucket, 1)))
		count_slowly(distribution, value, self);
	return;
slowly:
	KHPROF_FORWARD(call_observe, distribution, value);
	observe_slowly(distribution, value);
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
	struct khprof_cells *cells = cpu < self->cpu_count ? khprof_cpu_cell(self, cpu, offset) :
							     striped;
	uint64_t *cell;

	/* Extremes change only atomically, and first, so no reader has a count without them. */
	khprof_raise(&cells->inverted_min, ~value);
	khprof_raise(&cells->max, value);
	cell = cells == striped ? NULL : provide_bucket(self, cells, bucket, false);
	if (cell && khprof_add_on(self, cpu, cell, 1))
		return;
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
