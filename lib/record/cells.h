/* SPDX-License-Identifier: MIT */
/*
 * Adding to the application's cells.
 *
 * An add goes to the current CPU's part by a restartable sequence. If that
 * fails, for want of rseq or because the thread was preempted, it goes to the
 * thread's stripe atomically. The two kinds of add never meet on one cell,
 * where they would lose each other's updates; readers sum both.
 */
#ifndef KHPROF_RECORD_CELLS_H
#define KHPROF_RECORD_CELLS_H

#include "base/histogram.h"
#include "record/thread.h"

/* The least value that falls in a histogram's second chunk of buckets. */
#define KHPROF_FIRST_CHUNK_END 1024

#if defined(KHPROF_HAVE_RSEQ) && defined(__x86_64__)
#include "record/rseq_x86_64.h"
#elif defined(KHPROF_HAVE_RSEQ)
#include "record/rseq_arm64.h"
#else
KHPROF_INLINE uint32_t khprof_cpu(const struct khprof_thread_state *self)
{
	return self->cpu_count;
}

KHPROF_INLINE bool khprof_add_on(const struct khprof_thread_state *self, uint32_t cpu,
				 uint64_t *cell, uint64_t amount)
{
	(void)self, (void)cpu, (void)cell, (void)amount;
	return false;
}

KHPROF_INLINE bool khprof_count_on(const struct khprof_thread_state *self, uint32_t cpu,
				   struct khprof_cells *cells, uint64_t *bucket, uint64_t value)
{
	return false;
}

KHPROF_INLINE bool khprof_add_times_on(const struct khprof_thread_state *self, uint32_t cpu,
				       struct khprof_cells *cells, uint64_t now,
				       uint64_t presence_ns, uint64_t self_ns, uint64_t total_ns)
{
	return false;
}
#endif

KHPROF_INLINE void *khprof_cpu_cell(const struct khprof_thread_state *self, uint32_t cpu,
				    size_t offset)
{
	return self->cpu_parts + (size_t)cpu * self->cpu_stride + offset;
}

/* Adds to the cell at @offset within a stage table's part. */
KHPROF_INLINE void khprof_cell_add(const struct khprof_thread_state *self, size_t offset,
				   uint64_t amount)
{
	const uint32_t cpu = khprof_cpu(self);

	if (unlikely(cpu >= self->cpu_count ||
		     !khprof_add_on(self, cpu, khprof_cpu_cell(self, cpu, offset), amount)))
		khprof_fetch_add((uint64_t *)(void *)(self->stripe + offset), amount);
}

/* Tells a busy thread which CPU's cells to try first. */
KHPROF_INLINE void khprof_note_cpu(struct khprof_thread_state *self)
{
	const uint32_t cpu = khprof_cpu(self);

	if (cpu < self->cpu_count && self->stages_stride == sizeof(struct khprof_cells)) {
		self->last_cpu = cpu;
		self->last_cpu_stages = khprof_cpu_cell(self, cpu, self->stages_offset);
	}
}

/* khprof_cell_add() for a busy thread that has found itself on another CPU than its last. */
void khprof_add_on_new_cpu(struct khprof_thread_state *self, size_t offset, uint64_t amount);

/* khprof_add_times_on() for such a thread, and for the path @row. */
void khprof_add_times_on_new_cpu(struct khprof_thread_state *self, uint32_t row,
				 uint64_t presence_ns, uint64_t self_ns, uint64_t total_ns);

/* Counts a busy thread's stay in path @row up to its last edge, without ending a call. */
KHPROF_INLINE void khprof_add_stay(struct khprof_thread_state *self, size_t row,
				   uint64_t presence_ns, uint64_t self_ns)
{
	if (unlikely(!self->cpu_count ||
		     !khprof_add_times_on(self, self->last_cpu, &self->last_cpu_stages[row],
					  self->edge_ns, presence_ns, self_ns, 0)))
		khprof_add_times_on_new_cpu(self, (uint32_t)row, presence_ns, self_ns, 0);
}

/* Adds to the member at @member of a row of a table in a stage table's part. */
KHPROF_INLINE void khprof_member_add(const struct khprof_thread_state *self, int table,
				     uint32_t row, size_t member, uint64_t amount)
{
	khprof_cell_add(self, khprof_offset(&self->run->region, table, row) + member, amount);
}

/* Adds to the cell at @offset within a counter page's part. */
KHPROF_INLINE void khprof_page_add(const struct khprof_thread_state *self, size_t offset,
				   uint64_t amount)
{
	const struct khprof_region *region = &self->run->region;
	const uint32_t cpu = khprof_cpu(self);

	if (cpu >= self->cpu_count ||
	    !khprof_add_on(
		    self, cpu,
		    (void *)(khprof_cpu_page(region, cpu) + region->layout.cpu_app.offset + offset),
		    amount))
		khprof_fetch_add((uint64_t *)(void *)(self->counter_stripe + offset), amount);
}

KHPROF_INLINE size_t khprof_stage_offset(const struct khprof_thread_state *self, uint32_t row)
{
	return self->stages_offset + (size_t)row * self->stages_stride;
}

/* Returns a bucket's cell, or NULL if the histogram has no chunk for it, or a corrupt one. */
KHPROF_INLINE uint64_t *khprof_bucket_cell(const struct khprof_thread_state *self,
					   const struct khprof_cells *cells, size_t bucket)
{
	const uint16_t *entry = cells->chunk + bucket / KHPROF_CHUNK_BUCKETS;
	const uint32_t chunk = khprof_load(entry) - 1U;

	if (unlikely(chunk >= self->pool_count))
		return NULL;
	return khprof_not_null(self->pool + chunk * self->pool_stride +
			       bucket % KHPROF_CHUNK_BUCKETS * sizeof(uint64_t));
}

/* Counts a value that needs a chunk, or has no CPU's cells to go to. */
void khprof_count_value_slowly(const struct khprof_thread_state *self, size_t offset,
			       uint64_t value);

/* Counts and sums a value in cells that all threads share. */
void khprof_count_shared_value(const struct khprof_thread_state *self, struct khprof_cells *cells,
			       uint64_t *unbucketed, uint64_t value);

/* Counts a value in @cpu's histogram, if its bucket exists. Returns false if it has not. */
KHPROF_INLINE bool khprof_count_duration_on(const struct khprof_thread_state *self, uint32_t cpu,
					    struct khprof_cells *cells, uint64_t value)
{
	uint64_t *bucket;

	/*
	 * Both arms give the same cell. The first finds the chunk without waiting
	 * for the clock, which is most of the cost of a very short span.
	 */
	if (likely(value < KHPROF_FIRST_CHUNK_END)) {
		bucket = khprof_bucket_cell(self, cells, 0);
		if (unlikely(!bucket))
			return false;
		bucket += khprof_bucket_of(value);
	} else {
		bucket = khprof_bucket_cell(self, cells, khprof_bucket_of(value));
	}
	return likely(bucket) && khprof_count_on(self, cpu, cells, bucket, value);
}

/* Counts a value in the histogram and extremes of the cells at @offset. */
KHPROF_INLINE void khprof_count_value(const struct khprof_thread_state *self, size_t offset,
				      uint64_t value)
{
	const uint32_t cpu = khprof_cpu(self);

	if (unlikely(cpu >= self->cpu_count ||
		     !khprof_count_duration_on(self, cpu, khprof_cpu_cell(self, cpu, offset),
					       value)))
		khprof_count_value_slowly(self, offset, value);
}

#endif /* KHPROF_RECORD_CELLS_H */
