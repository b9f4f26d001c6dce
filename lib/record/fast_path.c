// SPDX-License-Identifier: MIT
/*
 * The fast path, which begins and ends most spans. Whatever it cannot do, it leaves to the general
 * path in span.c before it has changed anything.
 *
 * There is one begin(), one end() and one next(). The entry points hold them inline with no extras,
 * and they are compiled again for each set of extras in paths[]. Every uncommon case is a tail call,
 * which spares the common one the saving of registers. Rows and levels are whole words here, which
 * saves the instructions that would widen them.
 */
#include "record/ending.h"
#include "record/labels.h"

KHPROF_INLINE struct khprof_span span_at(const struct khprof_thread_state *self, size_t level)
{
	return (struct khprof_span){ { self->frames.handle[level], self->frames.start_ns[level] } };
}

/* Clears the busy flag, and returns the innermost span, which only a begin or a next needs. */
KHPROF_INLINE struct khprof_span release(struct khprof_thread_state *self)
{
	const struct khprof_span top = span_at(self, (self->depth - 1) % KHPROF_MAX_DEPTH);

	khprof_set_busy(self, false);
	return top;
}

KHPROF_OUT_OF_LINE struct khprof_span begin_generally(struct khprof_thread_state *self,
						      khprof_stage_t stage, unsigned int flags)
{
	khprof_set_busy(self, false);
	return khprof_span_begin_slowly(stage, flags, NULL, 0);
}

/* The thread stays busy, so that no signal handler's span comes between the labels and the frame. */
KHPROF_OUT_OF_LINE struct khprof_span begin_relabelled_generally(struct khprof_thread_state *self,
								 size_t home, unsigned int flags)
{
	const uint32_t row = khprof_path_for(self, khprof_current_row(self), (uint32_t)home);

	return khprof_frame_open(
		self, khprof_frame_tag(row, flags | khprof_origin_of(self) << KHPROF_ORIGIN_SHIFT),
		(uint32_t)home, NULL);
}

KHPROF_OUT_OF_LINE void end_generally(struct khprof_thread_state *self, struct khprof_span span)
{
	khprof_set_busy(self, false);
	khprof_span_end_slowly(span);
}

KHPROF_OUT_OF_LINE struct khprof_span next_generally(struct khprof_thread_state *self,
						     struct khprof_span span, khprof_stage_t stage)
{
	khprof_set_busy(self, false);
	return khprof_span_next_slowly(span, stage);
}

/* The finish_ functions go on counting after a restartable sequence has failed. */

KHPROF_OUT_OF_LINE struct khprof_span finish_add(struct khprof_thread_state *self, uint32_t row,
						 size_t member, uint64_t amount)
{
	khprof_add_on_new_cpu(self, khprof_stage_offset(self, row) + member, amount);
	return release(self);
}

KHPROF_OUT_OF_LINE struct khprof_span finish_duration(struct khprof_thread_state *self,
						      uint32_t row, uint64_t duration_ns)
{
	khprof_count_value_slowly(self, khprof_stage_offset(self, row), duration_ns);
	return release(self);
}

KHPROF_OUT_OF_LINE struct khprof_span finish_times(struct khprof_thread_state *self, uint32_t row,
						   uint64_t duration_ns, uint64_t presence_ns,
						   uint64_t self_ns, uint64_t total_ns)
{
	khprof_add_times_on_new_cpu(self, row, presence_ns, self_ns, total_ns);
	return finish_duration(self, row, duration_ns);
}

/* The path of a span of @home under @parent, or 0 if this thread has to learn it generally. */
KHPROF_INLINE size_t known_path(struct khprof_thread_state *self, size_t parent, size_t home)
{
	struct khprof_thread_stage *stage = &self->stages[home];
	uint32_t row;

	if (likely(stage->caller == (uint16_t)(parent + 1))) {
		if (!stage->row)
			__builtin_unreachable();
		return stage->row;
	}
	if (unlikely(!stage->visited))
		return 0;
	if (stage->open || unlikely(!self->path_index))
		return stage->row;
	row = khprof_index_find(self->path_index,
				khprof_path_key((uint32_t)parent, (uint32_t)home));
	if (unlikely(!row || row >= self->stage_count))
		return 0;
	khprof_set_path(stage, (uint32_t)parent + 1, row);
	return row;
}

/* Puts a frame at @level after @edge, and returns its span. The caller sets the depth. */
KHPROF_INLINE struct khprof_span put_frame(struct khprof_thread_state *self, unsigned int extras,
					   size_t level, size_t row, size_t home, uint32_t flags,
					   struct khprof_edge edge)
{
	const uint64_t handle = self->handle_base | KHPROF_HANDLE_FLAGS(flags) |
				row << KHPROF_TAG_SHIFT | level;
	const struct khprof_span span = { { handle, edge.now } };

	if (extras & KHPROF_EXTRA_TIMELINE && self->timeline)
		khprof_name_frame(self, level);
	khprof_put_frame(self, level, home, span,
			 extras & KHPROF_EXTRA_JOB ? self->visit_depth : 0);
	khprof_store(&edge.slot->frames[level], khprof_shared_frame(edge.now, row));
	return span;
}

/* Adds to a member of a path's cells, clears the busy flag, and returns @top. */
KHPROF_INLINE struct khprof_span add_last(struct khprof_thread_state *self, size_t row,
					  size_t member, uint64_t amount, struct khprof_span top)
{
	void *cell = (char *)&self->last_cpu_stages[row] + member;

	if (unlikely(!khprof_add_on(self, self->last_cpu, cell, amount)))
		return finish_add(self, (uint32_t)row, member, amount);
	khprof_set_busy(self, false);
	return top;
}

/* Only begin_relabelled() passes more @flags than a span's own. */
KHPROF_INLINE struct khprof_span begin(struct khprof_thread_state *self, unsigned int extras,
				       khprof_stage_t stage, unsigned int flags)
{
	const size_t home = khprof_bound_home(self, stage);
	const size_t row = known_path(self, khprof_current_row(self), home);
	struct khprof_edge edge;
	struct khprof_span span;
	size_t level;

	if (unlikely(!row || self->depth >= KHPROF_FAST_DEPTH ||
		     !khprof_try_edge(self, extras, self->word_base + row, &edge))) {
		if (extras & KHPROF_EXTRA_LABELS && flags & KHPROF_FRAME_LABELLED)
			return begin_relabelled_generally(self, home, flags);
		return begin_generally(self, stage, extras & KHPROF_EXTRA_FLAGS ? flags : 0);
	}
	level = self->depth;
	self->frames.place[level].outer_row = (uint16_t)edge.left_row;
	span = put_frame(self, extras, level, row, home, extras & KHPROF_EXTRA_FLAGS ? flags : 0,
			 edge);
	khprof_set_depth_of(self, &edge.slot->head, level + 1);
	if (extras & KHPROF_EXTRA_UNTIMED && self->untimed) {
		khprof_set_busy(self, false);
		return span;
	}
	if (extras & KHPROF_EXTRA_JOB && self->job)
		khprof_charge_job(self, self->job, khprof_job_stage_in(self, level),
				  edge.elapsed_ns, edge.elapsed_ns);
	return add_last(self, edge.left_row, offsetof(struct khprof_cells, self_ns),
			edge.elapsed_ns, span);
}

/* The general path works out which of such a span's figures the enclosing one will count. */
KHPROF_INLINE bool is_nested_in_itself(const struct khprof_thread_state *self, size_t level)
{
	return self->stages[self->frames.place[level].home].open > 1;
}

/*
 * Whether @span is the innermost, at @level, and can be ended with no more than @extras by a caller
 * that deals with the frame flags in @known.
 */
KHPROF_INLINE bool can_end(const struct khprof_thread_state *self, unsigned int extras,
			   uint32_t known, struct khprof_span span, size_t level)
{
	if (unlikely(!khprof_is_frame(self, level, span)))
		return false;
	/* The entry points send a span with flags to a path that has that extra. */
	if (extras & KHPROF_EXTRA_FLAGS && span.opaque[0] & KHPROF_HANDLE_FLAGS(~0U) &&
	    unlikely(span.opaque[0] & KHPROF_HANDLE_FLAGS(~known) ||
		     is_nested_in_itself(self, level)))
		return false;
	if (extras & KHPROF_EXTRA_LABELS && self->label_set && is_nested_in_itself(self, level))
		return false;
	return !(extras & KHPROF_EXTRA_JOB) ||
	       likely(self->frames.place[level].visits == self->visit_depth &&
		      !khprof_load(self->job_details));
}

KHPROF_INLINE void put_on_timeline(const struct khprof_thread_state *self, struct khprof_span span,
				   size_t level, uint64_t now)
{
	const struct khprof_history history = { .id = self->histories[level].id,
						.parent = self->histories[level].parent,
						.began_ns = span.opaque[1],
						.left_ns = now };
	const struct khprof_span_entry entry =
		khprof_entry_of(self, khprof_handle_tag(span.opaque[0]),
				self->frames.place[level].home, khprof_current_job(self), &history);

	khprof_ring_write(&self->span_ring, &entry, sizeof(entry));
}

/* What is left to add to a path's cells for a span that has ended. */
struct times {
	uint64_t duration_ns;
	uint64_t total_ns; /* 0 if another span of the stage is still open */
	uint64_t presence_ns;
};

/*
 * Takes off the frame at @level after @edge, and counts its span, which had the labels of @set,
 * everywhere but in the cells.
 */
KHPROF_INLINE struct times take_frame(struct khprof_thread_state *self, unsigned int extras,
				      size_t level, uint32_t set, struct khprof_edge edge)
{
	const struct khprof_span span = span_at(self, level);
	const uint32_t flags = khprof_tag_flags(khprof_handle_tag(span.opaque[0]));
	const uint64_t duration_ns = edge.now - span.opaque[1];
	const size_t home = self->frames.place[level].home;
	struct khprof_thread_stage *stage = &self->stages[home];
	const uint64_t total_ns = unlikely(--stage->open) ? 0 : duration_ns;

	if (extras & KHPROF_EXTRA_TIMELINE && self->timeline)
		put_on_timeline(self, span, level, edge.now);
	if (extras & KHPROF_EXTRA_LABELS && set)
		khprof_labels_count(self, (uint32_t)home, set, 1, duration_ns);
	if (extras & KHPROF_EXTRA_FLAGS && flags) {
		khprof_count_flags(self, home, flags, 0, duration_ns);
		if (flags & KHPROF_SPAN_BLOCKED)
			khprof_count_blocked(self, level, duration_ns);
	}
	if (!level)
		khprof_count_busy(self, &edge.slot->occupancy, duration_ns, true);
	if (extras & KHPROF_EXTRA_JOB && self->job) {
		char *job = self->job;
		struct khprof_job_stage *in_job = khprof_job_stage_at(self, job, (uint32_t)home);

		khprof_charge_job(self, job, in_job, edge.elapsed_ns, edge.elapsed_ns);
		khprof_count_in_job(in_job, true, total_ns);
	}
	stage->presence_ns += total_ns;
	return (struct times){ duration_ns, total_ns, stage->presence_ns };
}

/* Like add_last(), but adds all the figures of the span that @edge has ended. */
KHPROF_INLINE struct khprof_span count_last(struct khprof_thread_state *self, unsigned int extras,
					    struct khprof_edge edge, struct times times,
					    struct khprof_span top)
{
	struct khprof_cells *cells = &self->last_cpu_stages[edge.left_row];
	const uint32_t row = (uint32_t)edge.left_row, cpu = self->last_cpu;

	if (extras & KHPROF_EXTRA_UNTIMED && self->untimed)
		return add_last(self, row, offsetof(struct khprof_cells, calls), 1, top);
	if (unlikely(!khprof_add_times_on(self, cpu, cells, edge.now, times.presence_ns,
					  edge.elapsed_ns, times.total_ns)))
		return finish_times(self, row, times.duration_ns, times.presence_ns,
				    edge.elapsed_ns, times.total_ns);
	if (unlikely(!khprof_count_duration_on(self, cpu, cells, times.duration_ns)))
		return finish_duration(self, row, times.duration_ns);
	khprof_set_busy(self, false);
	return top;
}

KHPROF_INLINE void end(struct khprof_thread_state *self, unsigned int extras,
		       struct khprof_span span)
{
	const uint32_t label_flag = extras & KHPROF_EXTRA_LABELS ? KHPROF_FRAME_LABELLED : 0;
	const bool relabels = span.opaque[0] & KHPROF_HANDLE_FLAGS(label_flag);
	const uint32_t set = self->label_set;
	const size_t level = self->depth - 1;
	struct khprof_edge edge;

	if (unlikely(!can_end(self, extras, KHPROF_SPAN_FLAGS | label_flag, span, level))) {
		end_generally(self, span);
		return;
	}
	if (relabels)
		khprof_set_labels(self, self->histories[level].outer_label_set);
	if (unlikely(!khprof_try_edge(
		    self, extras, self->word_base + self->frames.place[level].outer_row, &edge))) {
		if (relabels)
			khprof_set_labels(self, set);
		end_generally(self, span_at(self, level));
		return;
	}
	khprof_set_depth_of(self, &edge.slot->head, level);
	count_last(self, extras, edge, take_frame(self, extras, level, set, edge), span);
}

KHPROF_INLINE struct khprof_span next(struct khprof_thread_state *self, unsigned int extras,
				      struct khprof_span span, khprof_stage_t stage)
{
	const size_t home = khprof_bound_home(self, stage), level = self->depth - 1;
	struct khprof_edge edge;
	struct times times;
	size_t row;

	if (unlikely(level >= KHPROF_FAST_DEPTH ||
		     !can_end(self, extras, KHPROF_SPAN_FLAGS, span, level)))
		return next_generally(self, span, stage);
	row = known_path(self, self->frames.place[level].outer_row, home);
	if (unlikely(!row || !khprof_try_edge(self, extras, self->word_base + row, &edge)))
		return next_generally(self, span, stage);
	times = take_frame(self, extras, level, self->label_set, edge);
	return count_last(self, extras, edge, times,
			  put_frame(self, extras, level, row, home, 0, edge));
}

KHPROF_INLINE bool has_flags(struct khprof_span span)
{
	return span.opaque[0] & KHPROF_HANDLE_FLAGS(~0U);
}

KHPROF_INLINE const struct khprof_path_calls *calls_for(const struct khprof_thread_state *self,
							struct khprof_span span)
{
	return has_flags(span) ? self->wide_calls : self->calls;
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self))
		return khprof_span_begin_slowly(stage, 0, NULL, 0);
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->plain_epoch == gate))
		return begin(self, 0, stage, 0);
	if (likely(self->fast_epoch == gate))
		return self->calls->begin(self, stage, 0);
	return begin_generally(self, stage, 0);
}

KHPROF_INLINE struct khprof_span begin_as(khprof_stage_t stage, unsigned int flags)
{
	struct khprof_thread_state *self = khprof_self;

	if (!khprof_claim(self))
		return khprof_span_begin_slowly(stage, flags, NULL, 0);
	if (khprof_is_going(self->fast_epoch))
		return self->wide_calls->begin(self, stage, flags & KHPROF_SPAN_FLAGS);
	return begin_generally(self, stage, flags);
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin_as(khprof_stage_t stage,
							      unsigned int flags)
{
	return begin_as(stage, flags);
}

KHPROF_OUT_OF_LINE struct khprof_span begin_relabelled(struct khprof_thread_state *self,
						       khprof_stage_t stage, unsigned int flags,
						       const struct khprof_label *labels,
						       size_t count)
{
	const uint32_t set = khprof_labels_apply(self, labels, count);

	khprof_set_busy(self, true);
	if (set != self->label_set) {
		flags |= KHPROF_FRAME_LABELLED;
		self->histories[self->depth].outer_label_set = (uint16_t)self->label_set;
		khprof_set_labels(self, set);
	}
	return self->wide_calls->begin(self, stage, flags);
}

KHPROF_RECORDING struct khprof_span
khprof_call_span_begin_labelled(khprof_stage_t stage, unsigned int flags,
				const struct khprof_label *labels, size_t count)
{
	struct khprof_thread_state *self = khprof_ready_thread();

	if (self && !self->keeps_labels)
		return begin_as(stage, flags);
	if (self && !self->busy && khprof_is_going(self->fast_epoch) &&
	    self->depth < KHPROF_FAST_DEPTH && khprof_bound_home(self, stage))
		return begin_relabelled(self, stage, flags & KHPROF_SPAN_FLAGS, labels, count);
	return khprof_span_begin_slowly(stage, flags, labels, count);
}

KHPROF_RECORDING void khprof_call_span_end(struct khprof_span span)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self)) {
		khprof_span_end_slowly(span);
		return;
	}
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->plain_epoch == gate && !has_flags(span)))
		end(self, 0, span);
	else if (likely(self->fast_epoch == gate))
		calls_for(self, span)->end(self, span);
	else
		end_generally(self, span);
}

KHPROF_RECORDING struct khprof_span khprof_call_span_next(struct khprof_span span,
							  khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self))
		return khprof_span_next_slowly(span, stage);
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->plain_epoch == gate && !has_flags(span)))
		return next(self, 0, span, stage);
	if (likely(self->fast_epoch == gate))
		return calls_for(self, span)->next(self, span, stage);
	return next_generally(self, span, stage);
}

#define DEFINE_PATH(name, extras)                                                                \
	KHPROF_OUT_OF_LINE struct khprof_span begin_##name(                                      \
		struct khprof_thread_state *self, khprof_stage_t stage, unsigned int flags)      \
	{                                                                                        \
		return begin(self, extras, stage, flags);                                        \
	}                                                                                        \
	KHPROF_OUT_OF_LINE void end_##name(struct khprof_thread_state *self,                     \
					   struct khprof_span span)                              \
	{                                                                                        \
		end(self, extras, span);                                                         \
	}                                                                                        \
	KHPROF_OUT_OF_LINE struct khprof_span next_##name(                                       \
		struct khprof_thread_state *self, struct khprof_span span, khprof_stage_t stage) \
	{                                                                                        \
		return next(self, extras, span, stage);                                          \
	}                                                                                        \
	static const struct path name = { extras, { begin_##name, end_##name, next_##name } }

struct path {
	unsigned int extras;
	struct khprof_path_calls calls;
};

#define WIDE (KHPROF_EXTRA_JOB | KHPROF_EXTRA_FLAGS)

DEFINE_PATH(logged, KHPROF_EXTRA_LOG);
DEFINE_PATH(watched, KHPROF_EXTRA_PERF);
DEFINE_PATH(untimed, KHPROF_EXTRA_UNTIMED);
DEFINE_PATH(timeline, KHPROF_EXTRA_TIMELINE);
DEFINE_PATH(wide, WIDE);
DEFINE_PATH(wide_logged, WIDE | KHPROF_EXTRA_LOG);
DEFINE_PATH(labelled, WIDE | KHPROF_EXTRA_LABELS);
DEFINE_PATH(full, KHPROF_ALL_EXTRAS);

const struct khprof_path_calls *khprof_fast_path_for(unsigned int extras)
{
	static const struct path *const paths[] = { &logged, &watched,	   &untimed,  &timeline,
						    &wide,   &wide_logged, &labelled, &full };
	const struct path *const *path = paths;

	while (extras & ~(*path)->extras)
		path++;
	return &(*path)->calls;
}
