// SPDX-License-Identifier: MIT
/* Records counters, gauges and distributions. */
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

KHPROF_OUT_OF_LINE void observe_slowly(khprof_distribution_t distribution, uint64_t value)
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

KHPROF_OUT_OF_LINE void count_slowly(const struct khprof_thread_state *self, uint64_t value,
				     const struct khprof_cells *cells, uint32_t cpu)
{
	const char *part = khprof_cpu_cell(self, cpu, 0);

	khprof_count_value_slowly(self, (size_t)((const char *)cells - part), value);
}

/* The common case makes no call, and so saves no register. */
KHPROF_RECORDING void khprof_call_observe(khprof_distribution_t distribution, uint64_t value)
{
	const struct khprof_thread_state *self = khprof_self;
	struct khprof_cells *cells;
	uint64_t *bucket;
	uint32_t cpu;

	if (unlikely(!self || self->epoch != khprof_load(&khprof_fast_gate) ||
		     distribution.id >= KHPROF_IDS || khprof_load(self->job_details)))
		goto slowly;
	cpu = khprof_cpu(self);
	if (unlikely(cpu >= self->observing_cpus))
		goto slowly;
	/* A refused name has row 0, where there is never a bucket. */
	cells = (struct khprof_cells *)(void *)(self->cpu_distributions +
						(size_t)cpu * self->cpu_stride) +
		khprof_load(&self->distribution_rows[distribution.id]);
	bucket = khprof_bucket_cell(self, cells, khprof_bucket_of(value));
	if (unlikely(!bucket || !khprof_add_on(self, cpu, &cells->sum, value)))
		goto slowly;
	if (unlikely(!khprof_count_on(self, cpu, cells, bucket, value)))
		count_slowly(self, value, cells, cpu);
	return;
slowly:
	KHPROF_FORWARD(call_observe, distribution, value);
	observe_slowly(distribution, value);
}
