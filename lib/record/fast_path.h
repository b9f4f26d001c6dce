/* SPDX-License-Identifier: MIT */
/*
 * The steps of the fast path. struct khprof_thread_state says which threads may take it. The steps
 * make no call, and their @path is a constant, so each kind of fast path is compiled by itself.
 * Rows and levels are whole words here, which saves the instructions that would widen them.
 */
#ifndef KHPROF_RECORD_FAST_PATH_H
#define KHPROF_RECORD_FAST_PATH_H

#include "record/frame.h"

/* If a span handle has any of these bits, the span has flags or is too deep for the fast path. */
#define KHPROF_SLOW_HANDLE_BITS \
	(uint32_t)(~(KHPROF_WORD_ROW_MASK << KHPROF_TAG_SHIFT | (KHPROF_FAST_DEPTH - 1)))

struct khprof_fast_edge {
	struct khprof_fast_slot *slot; /* the thread's, kept here to be loaded only once */
	uint64_t now;
	uint64_t self_ns;
	size_t left_row;
};

/* The timed path has no entry, since it is inline in the library's entry points. */
extern const struct khprof_path_calls khprof_path_calls[KHPROF_PATHS] KHPROF_HIDDEN;

/* Tells the fast path which CPU's cells to try. The thread must be busy. */
KHPROF_INLINE void khprof_note_cpu(struct khprof_thread_state *self)
{
	const uint32_t cpu = khprof_cpu(self);

	if (cpu < self->cpu_count) {
		self->last_cpu = cpu;
		self->last_cpu_stages = khprof_cpu_cell(self, cpu, self->stages_offset);
	}
}

/* Sets the busy flag. Returns false if the thread has no state, or was busy already. */
KHPROF_INLINE bool khprof_claim(struct khprof_thread_state *self)
{
	if (unlikely(!self || self->busy))
		return false;
	khprof_set_busy(self, true);
	return true;
}

KHPROF_INLINE bool khprof_has_timeline(const struct khprof_thread_state *self,
				       enum khprof_path path)
{
	return path == KHPROF_PATH_MIXED ? self->timeline : path == KHPROF_PATH_TIMELINE;
}

KHPROF_INLINE bool khprof_has_log(const struct khprof_thread_state *self, enum khprof_path path)
{
	return path == KHPROF_PATH_MIXED ? self->logs : path == KHPROF_PATH_LOGGED;
}

KHPROF_INLINE bool khprof_is_watched(const struct khprof_thread_state *self, enum khprof_path path)
{
	return path == KHPROF_PATH_MIXED ? self->watched : path == KHPROF_PATH_WATCHED;
}

/* The time for an edge: @known_ns if another path has just read it, or else the clock's. */
KHPROF_INLINE uint64_t khprof_fast_now(const struct khprof_thread_state *self,
				       enum khprof_path path, uint64_t known_ns)
{
#ifdef KHPROF_HAVE_RSEQ
	if (!known_ns && path != KHPROF_PATH_UNTIMED) {
		known_ns = khprof_usual_cycles_ns(self->clock.mult) - self->paused_ns;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	}
#endif
	return known_ns;
}

/*
 * Whether the edge at @now has to go on in the mixed path. The logged path leaves the writing of a
 * ring to that one, which spares every short interval the saving of registers.
 */
KHPROF_INLINE bool khprof_needs_mixed(const struct khprof_thread_state *self, enum khprof_path path,
				      uint64_t now)
{
	return path == KHPROF_PATH_LOGGED && unlikely(khprof_is_worth_logging(self, now));
}

/*
 * Tries to make an edge into @context at @now, and changes nothing if it fails. The module rewrites the
 * stage word whenever the thread comes back to a CPU. So if the swap finds the word that the thread
 * last wrote, all the time since the last edge was spent running.
 */
KHPROF_INLINE bool khprof_try_fast_edge(struct khprof_thread_state *self, enum khprof_path path,
					uint64_t context, uint64_t now,
					struct khprof_fast_edge *edge)
{
#ifdef KHPROF_HAVE_RSEQ
	struct khprof_fast_slot *slot = (void *)self->slot;
	uint64_t seen, word;

	*edge = (struct khprof_fast_edge){ .slot = slot, .now = now };
	if (path == KHPROF_PATH_UNTIMED) {
		if (unlikely(!khprof_try_untimed_edge(self, self->word, (uint32_t)context)))
			return false;
		edge->now = ++self->edge_ns;
		return true;
	}
	if (khprof_is_watched(self, path) && unlikely(khprof_perf_has_news(self)))
		return false;
	edge->self_ns = now - self->edge_ns;
	word = khprof_word_at(self, now, context);
	seen = self->word;
	if (unlikely(!khprof_is_fresh(self, now) ||
		     !khprof_swap_word((uint64_t *)&slot->head.word, &seen, word)))
		return false;
	edge->left_row = seen & KHPROF_WORD_ROW_MASK;
	/* A thread on a fast path has no labels and no job, so its stage key is its row. */
	if (path == KHPROF_PATH_MIXED && self->logs)
		khprof_log_interval(self, (uint32_t)edge->left_row, now);
	if (khprof_has_log(self, path))
		khprof_log_open(self, context & ~KHPROF_WORD_ACTIVE, now);
	khprof_store(&slot->edge_ns, now);
	self->word = word;
	self->edge_ns = now;
	self->context = (uint32_t)context;
	return true;
#else
	return false;
#endif
}

/* Whether @span is the innermost, and the fast path can end it. */
KHPROF_INLINE bool khprof_is_fast_top(const struct khprof_thread_state *self,
				      struct khprof_span span)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);

	/* The general path counts a thread's first time in a stage. */
	return likely(!(span.opaque[0] & KHPROF_SLOW_HANDLE_BITS) && level + 1 == self->depth &&
		      self->frames[level].handle == span.opaque[0] &&
		      self->frames[level].start_ns == span.opaque[1] &&
		      self->stages[self->frame_homes[level]].presence);
}

/* Like khprof_path_for(), but gives 0 for a path that no span has had, and for no @home. */
KHPROF_INLINE size_t khprof_known_path(struct khprof_thread_state *self, uint32_t parent,
				       size_t home)
{
	struct khprof_thread_stage *stage = &self->stages[home];
	uint32_t row;

	if (khprof_keeps_path(stage, parent))
		return stage->row;
	row = khprof_index_find(self->path_index, khprof_path_key(parent, (uint32_t)home));
	if (unlikely(!home || !row || row >= self->stage_count))
		return 0;
	khprof_set_path(stage, parent | KHPROF_WORD_ACTIVE, row);
	return row;
}

/* Like khprof_set_depth_of(). */
KHPROF_INLINE void khprof_set_fast_depth(struct khprof_thread_state *self,
					 struct khprof_fast_edge edge, uint32_t depth)
{
	self->depth = depth;
	khprof_release(&edge.slot->head.depth, depth);
}

/* Puts a frame at @level after @edge, and returns its handle. The caller sets the depth. */
KHPROF_INLINE struct khprof_span khprof_put_frame(struct khprof_thread_state *self,
						  enum khprof_path path, size_t level, size_t row,
						  size_t home, struct khprof_fast_edge edge)
{
	const uint64_t handle = self->serial | row << KHPROF_TAG_SHIFT | level, now = edge.now;

	if (khprof_has_timeline(self, path))
		khprof_name_frame(self, (uint32_t)level);
	self->frames[level] = (struct khprof_frame){ handle, now };
	self->frame_homes[level] = (uint16_t)home;
	self->stages[home].open++;
	khprof_store(&edge.slot->frames[level], now << KHPROF_ROW_BITS | row);
	return (struct khprof_span){ { handle, now } };
}

/*
 * Takes off @span's frame after the @edge that ends it. Returns what the span adds to its
 * stage's total time, which is 0 if another span of that stage is still open.
 */
KHPROF_INLINE uint64_t khprof_retire_frame(struct khprof_thread_state *self, enum khprof_path path,
					   struct khprof_span span, size_t home,
					   struct khprof_fast_edge edge)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);
	const uint64_t duration_ns = edge.now - span.opaque[1];
	struct khprof_occupancy *occupancy = &edge.slot->occupancy;

	if (!level && path == KHPROF_PATH_UNTIMED) {
		khprof_store(&occupancy->calls, khprof_load(&occupancy->calls) + 1);
		self->blocked_within_ns = 0;
	} else if (!level) {
		khprof_count_busy(self, occupancy, duration_ns, true);
	}
	if (khprof_has_timeline(self, path)) {
		const struct khprof_span_entry entry = {
			.source = khprof_source_of(self, (uint32_t)home, 0),
			.id = self->histories[level].id,
			.parent = self->histories[level].parent,
			.start_ns = span.opaque[1],
			.duration_ns = duration_ns,
			.job = KHPROF_UNKNOWN,
		};

		khprof_ring_write(&self->span_ring, &entry, sizeof(entry));
	}
	return unlikely(--self->stages[home].open) ? 0 : duration_ns;
}

#endif /* KHPROF_RECORD_FAST_PATH_H */
