/* SPDX-License-Identifier: MIT */
/*
 * Makes an edge: the moment at which a thread changes stage or job. An edge swaps the thread's
 * stage word, by the rules in khprof_uapi.h, and charges the time since the last edge.
 *
 *   63  22    21       20    19     10 9         0
 *  +------+--------+--------+---------+-----------+
 *  | mark | NOTIFY | ACTIVE | job row | stage row |
 *  +------+--------+--------+---------+-----------+
 *
 * The mark is the low bits of the time up to which the thread's CPU time has been charged. In this
 * file, a "context" is the 22 bits below the mark.
 */
#ifndef KHPROF_RECORD_EDGE_H
#define KHPROF_RECORD_EDGE_H

#include "record/cells.h"
#include "record/perf_watch.h"
#include "record/stage_log_writer.h"

/*
 * Compares and swaps the stage word. On failure, *@seen is the word. The swap is atomic only
 * against this CPU's interrupts, which is enough.
 */
KHPROF_INLINE bool khprof_swap_word(uint64_t *word, uint64_t *seen, uint64_t value)
{
#if defined(__x86_64__)
	bool swapped;

	__asm__ volatile("cmpxchg{q %3, %1| %1, %3}"
			 : "=@ccz"(swapped), "+m"(*word), "+a"(*seen)
			 : "r"(value));
	return swapped;
#else
	return __atomic_compare_exchange_n(word, seen, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
#endif
}

KHPROF_INLINE uint64_t *khprof_word(const struct khprof_thread_state *self)
{
	return (uint64_t *)&self->slot->word;
}

/* The time from the word's mark to @now. The mark lacks a time's high bits, so this wraps. */
KHPROF_INLINE int64_t khprof_since_mark(const struct khprof_thread_state *self, uint64_t word,
					uint64_t now)
{
	return (int64_t)(khprof_word_at(self, now, 0) -
			 (word & ~(uint64_t)KHPROF_WORD_CONTEXT_MASK)) >>
	       KHPROF_WORD_MARK_SHIFT;
}

/* Makes any edge, and returns its time. khprof_edge_quickly() is a shortcut for the common case. */
uint64_t khprof_edge_slowly(struct khprof_thread_state *self, uint32_t context);

/*
 * Tries an edge that reads no clock. The mark stays, so the module's CPU time for each stage means
 * nothing, and is not shown.
 */
KHPROF_INLINE bool khprof_try_untimed_edge(struct khprof_thread_state *self, uint64_t word,
					   uint32_t context)
{
	const uint64_t next = word ^ self->context ^ context;

	if (unlikely(!khprof_swap_word(khprof_word(self), &word, next)))
		return false;
	self->word = next & ~(uint64_t)KHPROF_WORD_NOTIFY;
	self->context = context;
	return true;
}

KHPROF_INLINE size_t khprof_self_time_offset(const struct khprof_thread_state *self, uint32_t row)
{
	return khprof_stage_offset(self, row) + offsetof(struct khprof_cells, self_ns);
}

/* Charges the thread's job with the time that an edge has ended. */
KHPROF_INLINE void khprof_charge_job(const struct khprof_thread_state *self, uint64_t wall_ns,
				     uint64_t cpu_ns)
{
	const struct khprof_region *region = &self->run->region;
	const uint32_t job = khprof_current_job(self), home = khprof_current_home(self);
	struct khprof_job_stage *stage = khprof_job_part(region, job, KHPROF_TABLE_JOB_STAGES,
							 home);

	if (home)
		khprof_fetch_add(&stage->self_ns, wall_ns);
	if (cpu_ns)
		khprof_fetch_add(&khprof_job_row(region, job)[KHPROF_FIELD_CPU_NS], cpu_ns);
}

/* Charges the time up to the edge at @now to the old stage and job, and takes on @context. */
KHPROF_INLINE void khprof_settle_edge(struct khprof_thread_state *self, uint32_t context,
				      uint64_t now, uint64_t cpu_ns)
{
	const uint64_t wall_ns = now - self->edge_ns;

	if (unlikely(self->logs))
		khprof_log_edge(self, context, now);
	khprof_store(self->shared_edge, now);
	if (likely(self->has_slot))
		khprof_cell_add(self,
				khprof_self_time_offset(self, self->context & KHPROF_WORD_ROW_MASK),
				self->charges_cpu ? cpu_ns : wall_ns);
	if (unlikely(khprof_current_job(self)))
		khprof_charge_job(self, wall_ns, self->has_slot ? cpu_ns : 0);
	self->word = khprof_word_at(self, now, context);
	self->edge_ns = now;
	self->context = context;
}

/* Makes an edge that needs only the clock, or else a slow one. @watched is a constant. */
KHPROF_INLINE uint64_t khprof_edge_quickly(struct khprof_thread_state *self, uint32_t context,
					   bool watched)
{
	uint64_t word = khprof_load(khprof_word(self)), now;
	int64_t on_cpu;

	if (unlikely((word & KHPROF_WORD_CONTEXT_MASK) != self->context))
		return khprof_edge_slowly(self, context);
	/* The clock must be read after the word. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	now = khprof_presumed_now(self);
	on_cpu = khprof_since_mark(self, word, now);
	if (unlikely(on_cpu < 0 || !khprof_is_fresh(self, now) ||
		     (watched && khprof_perf_has_news(self)) ||
		     !khprof_swap_word(khprof_word(self), &word,
				       khprof_word_at(self, now, context))))
		return khprof_edge_slowly(self, context);
	khprof_settle_edge(self, context, now, watched || self->module ? (uint64_t)on_cpu : 0);
	return now;
}

uint64_t khprof_edge_watched(struct khprof_thread_state *self, uint32_t context);

/* Switches a busy thread to @context, and returns the time at which it did. */
KHPROF_INLINE uint64_t khprof_edge(struct khprof_thread_state *self, uint32_t context)
{
	if (likely(!self->unusual_edges))
		return khprof_edge_quickly(self, context, false);
	return self->watched ? khprof_edge_watched(self, context) :
			       khprof_edge_slowly(self, context);
}

#endif /* KHPROF_RECORD_EDGE_H */
