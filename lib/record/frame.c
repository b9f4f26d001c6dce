// SPDX-License-Identifier: MIT
/* The general path of spans and contexts: pushing a frame, and counting one that is taken off. */
#include "record/ending.h"
#include "record/job_details.h"
#include "record/labels.h"
#include "region/ring.h"

KHPROF_RECORDING bool khprof_must_be_loose(const struct khprof_thread_state *self)
{
	if (likely(!self->busy && self->depth < KHPROF_MAX_DEPTH))
		return false;
	khprof_count_drop(&self->run->region,
			  self->busy ? KHPROF_DROP_INTERRUPTING : KHPROF_DROP_DEEP_SPANS);
	return true;
}

/*
 * Pushes a frame after an edge at @now, and clears the busy flag. @history is NULL for a new span.
 */
KHPROF_INLINE struct khprof_span push(struct khprof_thread_state *self, uint32_t tag, uint32_t home,
				      const struct khprof_history *history, uint64_t now)
{
	const uint32_t level = (uint32_t)self->depth, row = khprof_tag_row(tag);
	const uint32_t first = self->stages[home].visited ? 0 : KHPROF_FRAME_FIRST;
	const struct khprof_span span = {
		{ khprof_span_handle(self, tag, level) | KHPROF_HANDLE_FLAGS(first), now }
	};
	struct khprof_history *kept = &self->histories[level];

	if (history) {
		*kept = *history;
		if (now > history->left_ns)
			kept->suspended_ns += now - history->left_ns;
	} else if (self->timeline) {
		khprof_name_frame(self, level);
	}
	khprof_put_frame(self, level, home, span, self->visit_depth);
	if (likely(level < self->shared_frame_count))
		khprof_store((uint64_t *)(void *)(self->shared_frames +
						  (size_t)level * self->shared_frame_stride),
			     khprof_shared_frame(now, row));
	khprof_set_depth_of(self, self->slot, level + 1);
	khprof_set_busy(self, false);
	return span;
}

KHPROF_RECORDING struct khprof_span khprof_frame_open(struct khprof_thread_state *self,
						      uint32_t tag, uint32_t home,
						      const struct khprof_history *history)
{
	self->frames.place[self->depth].outer_row = (uint16_t)khprof_current_row(self);
	return push(self, tag, home, history,
		    khprof_edge(self, khprof_job_after(self, self->visit_depth),
				khprof_tag_row(tag)));
}

KHPROF_INLINE bool is_derived(uint32_t flags)
{
	return flags >> KHPROF_ORIGIN_SHIFT & KHPROF_ORIGIN_MASK && !(flags & KHPROF_SPAN_BLOCKED);
}

/* Adds to the stage's blocked, serial and derived time, unless an enclosing span will. */
KHPROF_INLINE void count_flags(struct khprof_thread_state *self, uint32_t home, uint32_t flags,
			       uint64_t duration_ns)
{
	bool derived = is_derived(flags);
	uint32_t covered = 0, level;

	for (level = 0; level < self->depth; level++) {
		const uint32_t outer = khprof_tag_flags(khprof_tag_at(self, level));

		if (self->frames.place[level].home == home) {
			covered |= outer;
			derived &= !is_derived(outer);
		}
	}
	khprof_count_flags(self, home, flags, covered, duration_ns);
	if (derived)
		khprof_member_add(self, KHPROF_TABLE_STAGE_AMOUNTS, home,
				  offsetof(struct khprof_stage_amounts, derived_ns), duration_ns);
}

/* Whether no frame on the stack is of path @row under the label set @set. */
KHPROF_INLINE bool is_outermost_under(const struct khprof_thread_state *self, uint32_t row,
				      uint32_t set)
{
	uint32_t level = (uint32_t)self->depth, outer_set = self->label_set;

	while (level--) {
		const uint32_t tag = khprof_tag_at(self, level);

		if (khprof_tag_row(tag) == row && outer_set == set)
			return false;
		if (khprof_tag_flags(tag) & KHPROF_FRAME_RELABELS)
			outer_set = self->histories[level].outer_label_set;
	}
	return true;
}

KHPROF_OUT_OF_LINE void count_in_details(const struct khprof_thread_state *self,
					 struct khprof_job_details *details,
					 struct khprof_span_entry entry)
{
	const struct khprof_ring_view spans = khprof_job_spans(&self->run->region, details);

	khprof_details_count(&details->histogram[entry.source.row], entry.duration_ns);
	if (spans.room)
		khprof_ring_write(&spans, &entry, sizeof(entry));
}

KHPROF_INLINE void count_in_job(const struct khprof_thread_state *self, uint32_t tag, uint32_t home,
				uint32_t job, const struct khprof_history *history, bool outermost)
{
	const bool is_call = !(khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT);
	struct khprof_job_details *details = khprof_details_of(self, job);

	khprof_count_in_job(khprof_job_stage_at(self, khprof_job_at(self, job), home), is_call,
			    outermost ? history->left_ns - history->began_ns : 0);
	if (unlikely(details && is_call))
		count_in_details(self, details, khprof_entry_of(self, tag, home, job, history));
}

/*
 * Counts a span or context that has ended. @outermost means that no frame of the same stage
 * encloses it.
 */
KHPROF_INLINE void count_end(struct khprof_thread_state *self, uint32_t tag, uint32_t home,
			     uint32_t job, const struct khprof_history *history, bool outermost)
{
	const uint32_t row = khprof_tag_row(tag);
	const uint32_t flags = khprof_tag_flags(tag) & KHPROF_FRAME_SHOWN;
	const uint64_t duration_ns = history->left_ns - history->began_ns;
	const uint64_t total_ns = outermost ? duration_ns : 0;
	const bool is_call = !(khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT);
	const struct khprof_region *region = &self->run->region;
	const size_t offset = khprof_stage_offset(self, row);

	if (unlikely(self->untimed)) {
		khprof_cell_add(self, offset + offsetof(struct khprof_cells, calls), is_call);
	} else {
		khprof_cell_add(self, offset + offsetof(struct khprof_cells, sum), total_ns);
		if (is_call)
			khprof_count_value(self, offset, duration_ns);
	}
	if (unlikely(history->label_set))
		khprof_labels_count(
			self, home, history->label_set, is_call,
			is_outermost_under(self, row, history->label_set) ? duration_ns : 0);
	if (unlikely(flags))
		count_flags(self, home, flags, duration_ns);
	if (unlikely(history->suspended_ns && outermost))
		khprof_member_add(self, KHPROF_TABLE_STAGE_AMOUNTS, home,
				  offsetof(struct khprof_stage_amounts, suspended_ns),
				  history->suspended_ns);
	if (unlikely(job))
		count_in_job(self, tag, home, job, history, outermost);
	if (self->timeline && is_call) {
		const struct khprof_span_entry entry = khprof_entry_of(self, tag, home, job,
								       history);

		khprof_ring_push(region, KHPROF_RING_SPANS, &entry, sizeof(entry));
	}
}

/*
 * Counts the threads that were in the stage, the busiest one's time, and the first and last
 * moments.
 */
KHPROF_INLINE void count_presence(struct khprof_thread_state *self, uint32_t row, uint32_t home,
				  uint64_t start_ns, uint64_t now)
{
	struct khprof_thread_stage *stage = &self->stages[home];

	if (unlikely(!stage->visited)) {
		struct khprof_stage_extras *extras = khprof_extras_at(self, home);

		khprof_raise(&extras->inverted_first_start_ns, ~start_ns);
		khprof_fetch_add(&extras->thread_count, 1);
		stage->visited = true;
	}
	stage->presence_ns += now - start_ns;
	khprof_add_stay(self, row, stage->presence_ns, 0);
}

/*
 * The history of the frame at @level as it leaves the thread. One was stored only if there is a
 * timeline, or if the frame is a context or a resumed span.
 */
KHPROF_INLINE struct khprof_history history_of(const struct khprof_thread_state *self,
					       uint32_t level, uint32_t label_set, uint64_t now)
{
	const uint32_t flags = khprof_tag_flags(khprof_tag_at(self, level));
	struct khprof_history history = { 0 };

	if (self->timeline || flags & KHPROF_FRAME_CARRIED)
		history = self->histories[level];
	if (!(flags & KHPROF_FRAME_RESUMED)) {
		history.began_ns = self->frames.start_ns[level];
		history.suspended_ns = 0;
	}
	history.label_set = (uint16_t)label_set;
	/* The span may have begun on a CPU whose clock is a little ahead. */
	history.left_ns = now > history.began_ns ? now : history.began_ns;
	return history;
}

KHPROF_INLINE bool is_outermost(const struct khprof_thread_state *self, uint32_t level)
{
	const uint32_t row = khprof_tag_row(khprof_tag_at(self, level));

	while (level--) {
		if (khprof_tag_row(khprof_tag_at(self, level)) == row)
			return false;
	}
	return true;
}

KHPROF_RECORDING void khprof_count_open_frames(struct khprof_thread_state *self, uint32_t visit)
{
	const uint32_t job = self->visits[visit];
	uint32_t level;

	for (level = 0; level < self->depth; level++) {
		const uint32_t tag = khprof_tag_at(self, level);
		struct khprof_history history;

		if (likely(self->frames.place[level].visits != visit + 1))
			continue;
		self->frames.place[level].visits = 0;
		if (!job || !khprof_tag_row(tag))
			continue;
		self->frames.place[level].visits = KHPROF_COUNTED_FOR_JOB;
		history = history_of(self, level, 0, khprof_span_time(self, self->edge_ns));
		count_in_job(self, tag, self->frames.place[level].home, job, &history,
			     is_outermost(self, level));
	}
}

/* The job that the frame at @level counts for: the one that it began in, or else ends in. */
KHPROF_INLINE uint32_t job_of(const struct khprof_thread_state *self, uint32_t level)
{
	const uint32_t visits = self->frames.place[level].visits;

	if (unlikely(visits == KHPROF_COUNTED_FOR_JOB))
		return 0;
	return visits ? self->visits[visits - 1] : khprof_current_job(self);
}

/* Restores the labels from outside the innermost frame, and returns that frame's label set. */
KHPROF_INLINE uint32_t unlabel(struct khprof_thread_state *self, uint32_t flags)
{
	const uint32_t set = self->label_set;

	if (unlikely(flags & KHPROF_FRAME_RELABELS))
		khprof_set_labels(self, self->histories[self->depth - 1].outer_label_set);
	return set;
}

/*
 * Takes off the innermost frame, and goes on to path @next_row, or for 0 to the enclosing stage.
 * Returns the time of the edge.
 */
static KHPROF_RECORDING uint64_t close_innermost(struct khprof_thread_state *self,
						 struct khprof_history *suspension,
						 uint32_t next_row)
{
	const uint32_t level = (uint32_t)self->depth - 1, tag = khprof_tag_at(self, level);
	const uint64_t start_ns = self->frames.start_ns[level];
	const uint32_t row = khprof_tag_row(tag), flags = khprof_tag_flags(tag);
	const uint32_t home = self->frames.place[level].home, job = job_of(self, level);
	/* A resumed span takes the visits inside it along, or they would get other futures' work. */
	const uint32_t visits = flags & KHPROF_FRAME_CARRIED ?
					khprof_visits_after(self, self->histories[level].visit,
							    flags & KHPROF_FRAME_RESUMED) :
					self->visit_depth;
	const uint32_t label_set = unlabel(self, flags);
	/* One edge for both stage and job, so that neither gets a sliver of the other's time. */
	const uint64_t now = khprof_edge(self, khprof_job_after(self, visits),
					 next_row ?: self->frames.place[level].outer_row);
	const struct khprof_history history = history_of(self, level, label_set, now);
	/* A stage nested in itself counts once. */
	const bool outermost = !--self->stages[home].open;

	khprof_set_depth_of(self, self->slot, level);
	if (outermost && row)
		count_presence(self, row, home, start_ns, now);
	if (unlikely(flags & KHPROF_SPAN_BLOCKED))
		khprof_count_blocked(self, level, now - start_ns);
	if (!level)
		khprof_count_busy(self, self->occupancy, now - start_ns, !suspension);
	if (suspension)
		*suspension = history;
	/* A context does not exist between threads, so each stay on a thread counts by itself. */
	if (row && (!suspension || flags & KHPROF_FRAME_CONTEXT))
		count_end(self, tag, home, job, &history, outermost);
	if (unlikely(flags & KHPROF_FRAME_CARRIED)) {
		khprof_set_origin_of(self, history.outer_origin);
		self->left_contexts &= ~(1ULL << level);
		khprof_end_visit(self, history.visit, visits);
	}
	return now;
}

KHPROF_INLINE bool close_loose(struct khprof_thread_state *self, struct khprof_span span,
			       struct khprof_history *suspension)
{
	const uint32_t tag = khprof_handle_tag(span.opaque[0]), row = khprof_tag_row(tag);
	const uint32_t home = khprof_home_of(&self->run->region, row);
	const struct khprof_history history = { .began_ns = span.opaque[1],
						.left_ns = khprof_span_time(self, span.opaque[1]),
						.label_set = (uint16_t)self->label_set };
	bool outermost;

	if (span.opaque[0] != khprof_span_handle(self, tag, KHPROF_LEVEL_LOOSE) ||
	    row >= self->stage_count || !self->stages[home].open)
		return false;
	outermost = !--self->stages[home].open;
	if (suspension)
		*suspension = history;
	else
		count_end(self, tag, home, khprof_current_job(self), &history, outermost);
	return true;
}

/* Whether the frame at @level is a context, and another was entered after it. */
KHPROF_INLINE bool is_covered_context(const struct khprof_thread_state *self, uint32_t level)
{
	if (!(khprof_tag_flags(khprof_tag_at(self, level)) & KHPROF_FRAME_CONTEXT))
		return false;
	while (++level < self->depth) {
		if (khprof_tag_flags(khprof_tag_at(self, level)) & KHPROF_FRAME_CONTEXT)
			return true;
	}
	return false;
}

/* Ends the contexts that were left while a later one was entered, if that one is gone. */
KHPROF_INLINE void close_left_contexts(struct khprof_thread_state *self)
{
	while (unlikely(self->left_contexts)) {
		const uint32_t level = 63 - (uint32_t)__builtin_clzll(self->left_contexts);

		if (is_covered_context(self, level))
			return;
		if (self->depth > level + 1)
			khprof_count_drop(&self->run->region, KHPROF_DROP_UNBALANCED);
		while (self->depth > level)
			close_innermost(self, NULL, 0);
	}
}

KHPROF_RECORDING bool khprof_frame_close(struct khprof_thread_state *self, struct khprof_span span,
					 struct khprof_history *suspension)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);
	bool found = false, balanced = false;

	if (unlikely(level == KHPROF_LEVEL_LOOSE)) {
		found = close_loose(self, span, suspension);
		balanced = found;
	} else if (likely(!self->busy)) {
		khprof_set_busy(self, true);
		found = khprof_is_on_stack(self, span);
		balanced = found && level + 1 == self->depth;
		if (unlikely(found && !balanced && !suspension &&
			     is_covered_context(self, level))) {
			self->left_contexts |= 1ULL << level;
			balanced = true;
		} else {
			while (found && self->depth > level)
				close_innermost(self, self->depth == level + 1 ? suspension : NULL,
						0);
			close_left_contexts(self);
		}
		khprof_set_busy(self, false);
	}
	if (unlikely(!balanced))
		khprof_count_drop(&self->run->region, KHPROF_DROP_UNBALANCED);
	return found;
}

KHPROF_RECORDING struct khprof_span khprof_frame_replace(struct khprof_thread_state *self,
							 struct khprof_span span, uint32_t home)
{
	const uint32_t depth = khprof_handle_level(span.opaque[0]) + 1;
	uint32_t row;
	uint64_t now;

	khprof_set_busy(self, true);
	if (unlikely(!khprof_is_on_stack(self, span) || self->left_contexts)) {
		khprof_set_busy(self, false);
		return (struct khprof_span){ { 0, 0 } };
	}
	if (unlikely(self->depth > depth))
		khprof_count_drop(&self->run->region, KHPROF_DROP_UNBALANCED);
	while (self->depth > depth)
		close_innermost(self, NULL, 0);
	row = khprof_path_for(self, self->frames.place[depth - 1].outer_row, home);
	now = close_innermost(self, NULL, row);
	/* Closing the old frame has restored the enclosing origin, which the new span takes. */
	return push(self, khprof_frame_tag(row, khprof_origin_of(self) << KHPROF_ORIGIN_SHIFT),
		    home, NULL, now);
}
