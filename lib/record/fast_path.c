// SPDX-License-Identifier: MIT
/*
 * The entry points that begin and end spans. Each holds the timed fast path inline. It hands any
 * other thread on to that thread's own fast path, or to the general path in span.c.
 *
 * Whatever is not the common case is a tail call, which spares the common case the saving of
 * registers.
 */
#include "record/fast_path.h"

#define OUT_OF_LINE static KHPROF_RECORDING __attribute__((noinline))

_Static_assert(offsetof(struct khprof_cells, self_ns) == 0 &&
		       offsetof(struct khprof_cells, sum) == sizeof(uint64_t),
	       "one store commits both");

/*
 * Clears the busy flag, and returns the innermost span's handle. A caller that has just ended a
 * span ignores the result.
 */
KHPROF_INLINE struct khprof_span release(struct khprof_thread_state *self)
{
	const struct khprof_frame top = self->frames[(self->depth - 1) % KHPROF_MAX_DEPTH];

	khprof_note_cpu(self);
	khprof_set_busy(self, false);
	return (struct khprof_span){ { top.handle, top.start_ns } };
}

/* The finish_ functions count an edge that has been made, when the fast way has failed. */

OUT_OF_LINE struct khprof_span finish_add(struct khprof_thread_state *self, uint32_t row,
					  size_t member, uint64_t amount)
{
	khprof_cell_add(self, khprof_stage_offset(self, row) + member, amount);
	return release(self);
}

OUT_OF_LINE struct khprof_span finish_duration(struct khprof_thread_state *self, uint32_t row,
					       uint64_t duration_ns)
{
	khprof_count_value_slowly(self, khprof_stage_offset(self, row), duration_ns);
	return release(self);
}

OUT_OF_LINE struct khprof_span finish_times(struct khprof_thread_state *self, uint32_t row,
					    uint64_t duration_ns, uint64_t self_ns,
					    uint64_t total_ns, uint64_t presence_ns)
{
	const size_t offset = khprof_stage_offset(self, row);

	khprof_cell_raise(self, offset + offsetof(struct khprof_cells, last_end_ns), self->edge_ns);
	khprof_cell_raise(self, offset + offsetof(struct khprof_cells, busiest_ns), presence_ns);
	khprof_cell_add(self, offset + offsetof(struct khprof_cells, self_ns), self_ns);
	khprof_cell_add(self, offset + offsetof(struct khprof_cells, sum), total_ns);
	return finish_duration(self, row, duration_ns);
}

/*
 * An edge's last step: adds to a member of a stage's cells, and clears the busy flag. Returns @top,
 * the innermost span's handle.
 */
KHPROF_INLINE struct khprof_span add_last(struct khprof_thread_state *self, size_t row,
					  size_t member, uint64_t amount, struct khprof_span top)
{
	void *cell = (char *)&self->last_cpu_stages[row] + member;

	if (unlikely(!khprof_add_on(self, self->last_cpu, cell, amount)))
		return finish_add(self, (uint32_t)row, member, amount);
	khprof_set_busy(self, false);
	return top;
}

/* Like add_last(), but adds all the figures of @span, which @edge has ended. */
KHPROF_INLINE struct khprof_span count_last(struct khprof_thread_state *self, enum khprof_path path,
					    struct khprof_span span, size_t home,
					    struct khprof_fast_edge edge, uint64_t total_ns,
					    struct khprof_span top)
{
	const uint32_t row = khprof_handle_tag(span.opaque[0]);
	const uint64_t duration_ns = edge.now - span.opaque[1];
	struct khprof_cells *cells = &self->last_cpu_stages[row];
	uint64_t *presence = &self->stages[home].presence;

	if (path == KHPROF_PATH_UNTIMED)
		return add_last(self, row, offsetof(struct khprof_cells, calls), 1, top);
	*presence += total_ns;
	if (unlikely(!khprof_add_times_on(self, self->last_cpu, cells, edge.now, *presence - 1,
					  edge.self_ns, total_ns)))
		return finish_times(self, row, duration_ns, edge.self_ns, total_ns, *presence - 1);
	if (unlikely(!khprof_count_duration_on(self, self->last_cpu, cells, duration_ns)))
		return finish_duration(self, row, duration_ns);
	khprof_set_busy(self, false);
	return top;
}

/* The mixed path, for an edge whose time is known. */
OUT_OF_LINE struct khprof_span begin_at(struct khprof_thread_state *self, khprof_stage_t stage,
					uint64_t now);
OUT_OF_LINE void end_at(struct khprof_thread_state *self, struct khprof_span span, uint64_t now);
OUT_OF_LINE struct khprof_span next_at(struct khprof_thread_state *self, struct khprof_span span,
				       khprof_stage_t stage, uint64_t now);

OUT_OF_LINE struct khprof_span begin_generally(struct khprof_thread_state *self,
					       khprof_stage_t stage)
{
	khprof_set_busy(self, false);
	return khprof_call_span_begin_as(stage, 0);
}

KHPROF_INLINE struct khprof_span begin(struct khprof_thread_state *self, enum khprof_path path,
				       khprof_stage_t stage, uint64_t now)
{
	const size_t home = khprof_bound_home(self, stage);
	const size_t row = khprof_known_path(self, self->context & KHPROF_WORD_ROW_MASK, home);
	struct khprof_fast_edge edge;
	struct khprof_span span;
	size_t level;

	if (unlikely(!row || self->depth >= KHPROF_FAST_DEPTH))
		return begin_generally(self, stage);
	now = khprof_fast_now(self, path, now);
	if (khprof_needs_mixed(self, path, now))
		return begin_at(self, stage, now);
	if (unlikely(!khprof_try_fast_edge(self, path, KHPROF_WORD_ACTIVE | row, now, &edge)))
		return begin_generally(self, stage);
	level = self->depth;
	span = khprof_put_frame(self, path, level, row, home, edge);
	khprof_set_fast_depth(self, edge, (uint32_t)level + 1);
	if (path != KHPROF_PATH_UNTIMED)
		return add_last(self, edge.left_row, offsetof(struct khprof_cells, self_ns),
				edge.self_ns, span);
	khprof_set_busy(self, false);
	return span;
}

KHPROF_RECORDING struct khprof_span khprof_call_span_begin(khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self)) {
		KHPROF_FORWARD(call_span_begin, stage);
		return khprof_call_span_begin_as(stage, 0);
	}
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->timed_epoch == gate))
		return begin(self, KHPROF_PATH_TIMED, stage, 0);
	if (self->other_epoch == gate)
		return self->calls.begin(self, stage);
	return begin_generally(self, stage);
}

OUT_OF_LINE void end_generally(struct khprof_thread_state *self, struct khprof_span span)
{
	khprof_set_busy(self, false);
	khprof_span_end_slowly(span);
}

KHPROF_INLINE void end(struct khprof_thread_state *self, enum khprof_path path,
		       struct khprof_span span, uint64_t now)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);
	struct khprof_fast_edge edge;
	uint64_t context;
	size_t home;

	if (unlikely(!khprof_is_fast_top(self, span))) {
		end_generally(self, span);
		return;
	}
	context = KHPROF_WORD_ACTIVE | khprof_parent_row(self, level);
	now = khprof_fast_now(self, path, now);
	if (khprof_needs_mixed(self, path, now)) {
		end_at(self, span, now);
		return;
	}
	if (unlikely(!khprof_try_fast_edge(self, path, context, now, &edge))) {
		end_generally(self, span);
		return;
	}
	khprof_set_fast_depth(self, edge, level);
	home = self->frame_homes[level];
	count_last(self, path, span, home, edge, khprof_retire_frame(self, path, span, home, edge),
		   span);
}

KHPROF_RECORDING void khprof_call_span_end(struct khprof_span span)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self)) {
		KHPROF_FORWARD(call_span_end, span);
		khprof_span_end_slowly(span);
		return;
	}
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->timed_epoch == gate))
		end(self, KHPROF_PATH_TIMED, span, 0);
	else if (self->other_epoch == gate)
		self->calls.end(self, span);
	else
		end_generally(self, span);
}

OUT_OF_LINE struct khprof_span next_generally(struct khprof_thread_state *self,
					      struct khprof_span span, khprof_stage_t stage)
{
	khprof_set_busy(self, false);
	return khprof_span_next_slowly(span, stage);
}

KHPROF_INLINE struct khprof_span next(struct khprof_thread_state *self, enum khprof_path path,
				      struct khprof_span span, khprof_stage_t stage, uint64_t now)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);
	const size_t home = khprof_bound_home(self, stage);
	struct khprof_fast_edge edge;
	size_t row, left_home;
	uint64_t total_ns;

	if (unlikely(!khprof_is_fast_top(self, span)))
		return next_generally(self, span, stage);
	row = khprof_known_path(self, khprof_parent_row(self, level), home);
	if (unlikely(!row))
		return next_generally(self, span, stage);
	now = khprof_fast_now(self, path, now);
	if (khprof_needs_mixed(self, path, now))
		return next_at(self, span, stage, now);
	if (unlikely(!khprof_try_fast_edge(self, path, KHPROF_WORD_ACTIVE | row, now, &edge)))
		return next_generally(self, span, stage);
	left_home = self->frame_homes[level];
	total_ns = khprof_retire_frame(self, path, span, left_home, edge);
	return count_last(self, path, span, left_home, edge, total_ns,
			  khprof_put_frame(self, path, level, row, home, edge));
}

KHPROF_RECORDING struct khprof_span khprof_call_span_next(struct khprof_span span,
							  khprof_stage_t stage)
{
	struct khprof_thread_state *self = khprof_self;
	uint32_t gate;

	if (!khprof_claim(self)) {
		KHPROF_FORWARD(call_span_next, span, stage);
		return khprof_span_next_slowly(span, stage);
	}
	gate = khprof_load(&khprof_fast_gate);
	if (likely(self->timed_epoch == gate))
		return next(self, KHPROF_PATH_TIMED, span, stage, 0);
	if (self->other_epoch == gate)
		return self->calls.next(self, span, stage);
	return next_generally(self, span, stage);
}

#define DEFINE_PATH(name, path)                                                                   \
	OUT_OF_LINE struct khprof_span begin_##name(struct khprof_thread_state *self,             \
						    khprof_stage_t stage)                         \
	{                                                                                         \
		return begin(self, path, stage, 0);                                               \
	}                                                                                         \
	OUT_OF_LINE void end_##name(struct khprof_thread_state *self, struct khprof_span span)    \
	{                                                                                         \
		end(self, path, span, 0);                                                         \
	}                                                                                         \
	OUT_OF_LINE struct khprof_span next_##name(struct khprof_thread_state *self,              \
						   struct khprof_span span, khprof_stage_t stage) \
	{                                                                                         \
		return next(self, path, span, stage, 0);                                          \
	}

DEFINE_PATH(untimed, KHPROF_PATH_UNTIMED)
DEFINE_PATH(timeline, KHPROF_PATH_TIMELINE)
DEFINE_PATH(logged, KHPROF_PATH_LOGGED)
DEFINE_PATH(watched, KHPROF_PATH_WATCHED)
DEFINE_PATH(mixed, KHPROF_PATH_MIXED)

OUT_OF_LINE struct khprof_span begin_at(struct khprof_thread_state *self, khprof_stage_t stage,
					uint64_t now)
{
	return begin(self, KHPROF_PATH_MIXED, stage, now);
}

OUT_OF_LINE void end_at(struct khprof_thread_state *self, struct khprof_span span, uint64_t now)
{
	end(self, KHPROF_PATH_MIXED, span, now);
}

OUT_OF_LINE struct khprof_span next_at(struct khprof_thread_state *self, struct khprof_span span,
				       khprof_stage_t stage, uint64_t now)
{
	return next(self, KHPROF_PATH_MIXED, span, stage, now);
}

const struct khprof_path_calls khprof_path_calls[KHPROF_PATHS] = {
	[KHPROF_PATH_UNTIMED] = { begin_untimed, end_untimed, next_untimed },
	[KHPROF_PATH_TIMELINE] = { begin_timeline, end_timeline, next_timeline },
	[KHPROF_PATH_LOGGED] = { begin_logged, end_logged, next_logged },
	[KHPROF_PATH_WATCHED] = { begin_watched, end_watched, next_watched },
	[KHPROF_PATH_MIXED] = { begin_mixed, end_mixed, next_mixed },
};
