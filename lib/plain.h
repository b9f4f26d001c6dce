/* SPDX-License-Identifier: MIT */
/*
 * The short path of a plain thread's spans; see struct khprof_thread_state.
 * It makes no call, and gives way to the general path before changing anything.
 */
#ifndef KHPROF_PLAIN_H
#define KHPROF_PLAIN_H

#include "edge.h"

struct khprof_plain_edge {
	uint64_t now;
	uint64_t self_ns;
};

/* The general path keeps this up to date for the short one. The thread must be busy. */
KHPROF_INLINE void khprof_note_cpu(struct khprof_thread_state *self)
{
	const uint32_t cpu = khprof_cpu(self);

	if (cpu < self->cpu_count) {
		self->last_cpu = cpu;
		self->last_cpu_stages = khprof_cpu_cell(self, cpu, self->stages_offset);
	}
}

/* Makes the thread busy, if there is one and it was not. */
KHPROF_INLINE bool khprof_claim(struct khprof_thread_state *self)
{
	if (!self || self->busy)
		return false;
	khprof_set_busy(self, true);
	return true;
}

#ifdef KHPROF_HAVE_RSEQ
/* Gaps this short fit the mark, which then gives the self time in either mode. */
#define KHPROF_SHORT_GAP_BITS 40

KHPROF_INLINE bool khprof_try_plain_edge(struct khprof_thread_state *self, uint32_t context,
					 struct khprof_plain_edge *edge)
{
	uint64_t word = khprof_load(khprof_word(self));

	if (unlikely((word & KHPROF_WORD_CONTEXT_MASK) != self->context ||
		     khprof_cpu(self) != self->last_cpu))
		return false;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	edge->now = khprof_cycles_ns(self->clock.mult, KHPROF_CLOCK_SHIFT);
	edge->self_ns = (uint64_t)khprof_since_mark(word, edge->now);
	if (unlikely((edge->self_ns | (edge->now - self->edge_ns)) >> KHPROF_SHORT_GAP_BITS ||
		     !khprof_swap_word(khprof_word(self), &word,
				       edge->now << KHPROF_WORD_MARK_SHIFT | context)))
		return false;
	khprof_store(self->shared_edge, edge->now);
	self->edge_ns = edge->now;
	self->context = context;
	return true;
}

_Static_assert(offsetof(struct khprof_cells, self_ns) == 0 &&
		       offsetof(struct khprof_cells, sum) == sizeof(uint64_t),
	       "one store commits both");

KHPROF_INLINE struct khprof_cells *khprof_striped_stage(const struct khprof_thread_state *self,
							uint32_t row)
{
	return (void *)(self->stripe + khprof_stage_offset(self, row));
}

KHPROF_INLINE void khprof_add_self_time(const struct khprof_thread_state *self, uint32_t row,
					uint64_t self_ns)
{
	if (unlikely(!khprof_add_on(self, self->last_cpu, &self->last_cpu_stages[row].self_ns,
				    self_ns)))
		khprof_fetch_add(&khprof_striped_stage(self, row)->self_ns, self_ns);
}

KHPROF_INLINE void khprof_add_span_times(const struct khprof_thread_state *self, uint32_t row,
					 const struct khprof_plain_edge *edge, uint64_t total_ns,
					 uint64_t presence_ns)
{
	struct khprof_cells *cells = &self->last_cpu_stages[row];

	if (likely(khprof_add_times_on(self, self->last_cpu, cells, edge->now, presence_ns,
				       edge->self_ns, total_ns)))
		return;
	cells = khprof_striped_stage(self, row);
	khprof_raise(&cells->last_end_ns, edge->now);
	khprof_raise(&cells->busiest_ns, presence_ns);
	khprof_fetch_add(&cells->self_ns, edge->self_ns);
	khprof_fetch_add(&cells->sum, total_ns);
}
#else
/* No thread is plain. */
KHPROF_INLINE bool khprof_try_plain_edge(struct khprof_thread_state *self, uint32_t context,
					 struct khprof_plain_edge *edge)
{
	return false;
}

KHPROF_INLINE void khprof_add_self_time(const struct khprof_thread_state *self, uint32_t row,
					uint64_t self_ns)
{
}

KHPROF_INLINE void khprof_add_span_times(const struct khprof_thread_state *self, uint32_t row,
					 const struct khprof_plain_edge *edge, uint64_t total_ns,
					 uint64_t presence_ns)
{
}
#endif

#endif /* KHPROF_PLAIN_H */
