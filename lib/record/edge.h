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

/* An edge that has been made, and whose time has yet to be charged. */
struct khprof_edge {
	struct khprof_fast_slot *slot; /* the thread's, kept here to be loaded only once */
	uint64_t now;
	uint64_t elapsed_ns;
	size_t left_row;
};

/* Makes any edge of a busy thread, at self->edge_ns. khprof_edge() tries a shortcut first. */
void khprof_edge_slowly(struct khprof_thread_state *self, uint32_t job, uint32_t row);

/* Tries an edge that reads no clock. The mark stays, so stages' CPU times mean nothing. */
KHPROF_INLINE bool khprof_try_untimed_edge(struct khprof_thread_state *self, uint64_t word,
					   uint32_t context)
{
	const uint64_t next = word ^ khprof_context_of(self) ^ context;

	if (unlikely(!khprof_swap_word(khprof_word(self), &word, next)))
		return false;
	self->word = next & ~(uint64_t)KHPROF_WORD_NOTIFY;
	self->edge_ns++;
	return true;
}

/*
 * Tries to make an edge of a thread that may take the fast path, and changes nothing if it fails.
 * @target is the new stage word for a time of 0.
 *
 * The module rewrites the word whenever the thread comes back to a CPU. So if the swap finds the
 * word that the thread last wrote, all the time since the last edge was spent running.
 */
KHPROF_INLINE bool khprof_try_edge(struct khprof_thread_state *self, unsigned int extras,
				   uint64_t target, struct khprof_edge *edge)
{
#ifdef KHPROF_HAVE_RSEQ
	uint64_t now, seen, word;

	if (extras & KHPROF_EXTRA_UNTIMED && self->untimed) {
		*edge = (struct khprof_edge){ (void *)self->slot, self->edge_ns + 1, 0,
					      khprof_current_row(self) };
		return khprof_try_untimed_edge(self, self->word, target & KHPROF_WORD_CONTEXT_MASK);
	}
	now = khprof_usual_cycles_ns(self->clock.mult) - self->paused_ns;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (extras & KHPROF_EXTRA_PERF && self->watched && unlikely(khprof_perf_has_news(self)))
		return false;
	*edge = (struct khprof_edge){ (void *)self->slot, now, now - self->edge_ns };
	word = (now << KHPROF_WORD_MARK_SHIFT) + target;
	seen = self->word;
	if (unlikely(!khprof_is_fresh(self, now) ||
		     !khprof_swap_word((uint64_t *)&edge->slot->head.word, &seen, word)))
		return false;
	edge->left_row = seen & KHPROF_WORD_ROW_MASK;
	if (extras & KHPROF_EXTRA_LOG && self->logs)
		khprof_log_edge(self, extras, (uint32_t)edge->left_row,
				target & KHPROF_WORD_ROW_MASK, now);
	khprof_store(&edge->slot->edge_ns, now);
	self->word = word;
	self->edge_ns = now;
	return true;
#else
	return false;
#endif
}

KHPROF_INLINE size_t khprof_self_time_offset(const struct khprof_thread_state *self, uint32_t row)
{
	return khprof_stage_offset(self, row) + offsetof(struct khprof_cells, self_ns);
}

/* Charges the job whose row is at @job, and its @stage unless that is NULL. */
KHPROF_INLINE void khprof_charge_job(const struct khprof_thread_state *self, char *job,
				     struct khprof_job_stage *stage, uint64_t wall_ns,
				     uint64_t cpu_ns)
{
	if (stage)
		khprof_fetch_add(&stage->self_ns, wall_ns);
	if (likely(self->knows_cpu))
		khprof_fetch_add((uint64_t *)(void *)job + KHPROF_FIELD_CPU_NS, cpu_ns);
}

/* The job's cells for the stage that a thread with @depth frames is in, or NULL if it is in none. */
KHPROF_INLINE struct khprof_job_stage *khprof_job_stage_in(const struct khprof_thread_state *self,
							   size_t depth)
{
	const uint32_t home = depth ? self->frames.place[depth - 1].home : 0;

	return home ? khprof_job_stage_at(self, self->job, home) : NULL;
}

KHPROF_INLINE uint32_t khprof_context(uint32_t job, uint32_t row)
{
	return KHPROF_WORD_ACTIVE | job << KHPROF_WORD_JOB_SHIFT | row;
}

/* Brings what follows from the stage word up to date, after an edge that may have changed jobs. */
KHPROF_INLINE void khprof_take_job(struct khprof_thread_state *self, uint32_t job)
{
	self->word_base = khprof_word_at(self, 0, khprof_context(job, 0));
	self->job = job ? khprof_job_at(self, job) : NULL;
	self->job_details = &self->run->details[job];
}

/* Charges the stage that @edge has left. */
KHPROF_INLINE void khprof_charge_stage(struct khprof_thread_state *self, struct khprof_edge edge)
{
	if (unlikely(!khprof_add_on(self, self->last_cpu,
				    &self->last_cpu_stages[edge.left_row].self_ns,
				    edge.elapsed_ns)))
		khprof_add_on_new_cpu(self, khprof_self_time_offset(self, (uint32_t)edge.left_row),
				      edge.elapsed_ns);
}

/*
 * khprof_edge() for a thread that may take the fast path, and needs no more than @extras. Without
 * KHPROF_EXTRA_JOB, the thread comes from no job.
 */
KHPROF_INLINE void khprof_edge_with(struct khprof_thread_state *self, unsigned int extras,
				    uint32_t job, uint32_t row)
{
	struct khprof_edge edge;

	if (unlikely(!khprof_try_edge(self, extras,
				      khprof_word_at(self, 0, khprof_context(job, row)), &edge))) {
		khprof_edge_slowly(self, job, row);
		return;
	}
	if (extras & KHPROF_EXTRA_JOB && self->job)
		khprof_charge_job(self, self->job, khprof_job_stage_in(self, self->depth),
				  edge.elapsed_ns, edge.elapsed_ns);
	khprof_take_job(self, job);
	khprof_charge_stage(self, edge);
}

/* Switches a busy thread to @job and path @row, and returns the time at which it did. */
uint64_t khprof_edge(struct khprof_thread_state *self, uint32_t job, uint32_t row);

#endif /* KHPROF_RECORD_EDGE_H */
