// SPDX-License-Identifier: MIT
/* Contexts and suspended spans, which carry a stage, job, origin and labels to another thread. */
#include <string.h>

#include "record/ending.h"

/*
 * The contents of a struct khprof_context, and the start of a struct khprof_suspended. @handle is
 * the first word of a span handle (see frame.h), from the thread that made the struct.
 */
struct __attribute__((may_alias)) carried {
	uint64_t handle;
	khprof_job_t job;
	uint16_t home;
	uint16_t origin;
	uint32_t label_set;
	uint64_t id;
};

struct __attribute__((may_alias)) suspended {
	struct carried carried;
	uint64_t parent;
	uint64_t began_ns;
	uint64_t left_ns;
	uint64_t suspended_ns;
};

_Static_assert(sizeof(struct carried) == sizeof(struct khprof_context) &&
		       sizeof(struct suspended) == sizeof(struct khprof_suspended),
	       "each fills its public struct");

static const struct khprof_span no_span;

KHPROF_RECORDING enum khprof_origin khprof_call_set_origin(enum khprof_origin origin)
{
	KHPROF_FORWARD(call_set_origin, origin);
	struct khprof_thread_state *self = khprof_thread();
	enum khprof_origin before;

	if (!self)
		return KHPROF_ORIGIN_ROOT;
	before = (enum khprof_origin)khprof_origin_of(self);
	if ((unsigned int)origin <= KHPROF_ORIGIN_RETRIED)
		khprof_set_origin_of(self, origin);
	return before;
}

KHPROF_INLINE struct carried carry(const struct khprof_thread_state *self, uint32_t tag,
				   uint32_t home, uint64_t id)
{
	return (struct carried){
		khprof_span_handle(self, tag, 0), khprof_job_handle(self), (uint16_t)home,
		(uint16_t)khprof_origin_of(self), self->label_set,	   id
	};
}

KHPROF_INLINE bool is_usable(const struct khprof_thread_state *self, const struct carried *carried)
{
	const uint32_t row = khprof_tag_row(khprof_handle_tag(carried->handle));

	return khprof_handle_is_current(self, carried->handle) && row < self->stage_count &&
	       carried->home < self->stage_count &&
	       (!carried->label_set ||
		carried->label_set < khprof_rows(&self->run->region, KHPROF_TABLE_LABEL_SETS));
}

/* A carried frame keeps its path, unless the thread is in its stage already. */
KHPROF_INLINE uint32_t tag_here(struct khprof_thread_state *self, uint32_t tag, uint32_t home)
{
	struct khprof_thread_stage *stage = &self->stages[home];

	if (stage->open)
		return khprof_frame_tag(stage->row, khprof_tag_flags(tag));
	if (stage->row != khprof_tag_row(tag))
		khprof_set_path(stage, 0, khprof_tag_row(tag));
	return tag;
}

KHPROF_INLINE struct khprof_span enter(struct khprof_thread_state *self,
				       const struct carried *carried,
				       struct khprof_history *history)
{
	const uint32_t tag = khprof_handle_tag(carried->handle);
	const uint32_t home = carried->home;
	const bool is_context = khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT;

	khprof_set_busy(self, true);
	history->id = carried->id;
	history->outer_origin = khprof_origin_of(self);
	history->outer_label_set = (uint16_t)self->label_set;
	/* A context has its own visit to the job that the thread is in, which may end first. */
	if ((is_context && carried->job.opaque) ||
	    carried->job.opaque != khprof_job_handle(self).opaque)
		history->visit = khprof_push_visit(self, carried->job);
	khprof_set_origin_of(self, carried->origin & KHPROF_ORIGIN_MASK);
	khprof_set_labels(self, carried->label_set);
	return khprof_frame_open(self, tag_here(self, tag, home), home, history);
}

KHPROF_RECORDING struct khprof_context khprof_call_context_capture(void)
{
	KHPROF_FORWARD(call_context_capture);
	const struct khprof_thread_state *self = khprof_thread();
	struct khprof_context context = { { 0 } };

	if (self) {
		const uint32_t flags = KHPROF_FRAME_CONTEXT | khprof_origin_of(self)
								      << KHPROF_ORIGIN_SHIFT;
		const struct carried carried =
			carry(self, khprof_frame_tag(khprof_current_row(self), flags),
			      khprof_current_home(self), khprof_innermost_id(self));

		memcpy(&context, &carried, sizeof(context));
	}
	return context;
}

KHPROF_RECORDING struct khprof_span khprof_call_context_enter(const struct khprof_context *context)
{
	KHPROF_FORWARD(call_context_enter, context);
	struct khprof_thread_state *self = context ? khprof_thread() : NULL;
	struct khprof_history history = { 0 };
	struct carried carried;

	if (!self)
		return no_span;
	memcpy(&carried, context, sizeof(carried));
	if (!is_usable(self, &carried) || khprof_must_be_loose(self))
		return no_span;
	return enter(self, &carried, &history);
}

KHPROF_INLINE void count_suspended(const struct khprof_thread_state *self, uint32_t tag,
				   int64_t change)
{
	if (!(khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT))
		khprof_cell_add(self, self->suspended_offset, (uint64_t)change);
}

KHPROF_INLINE struct suspended suspend(struct khprof_thread_state *self, struct khprof_span span)
{
	uint32_t tag = khprof_handle_tag(span.opaque[0]) & ~khprof_frame_tag(0, KHPROF_FRAME_FIRST);
	struct khprof_history history;
	struct carried carried;

	/* A timer is not on the stack, and keeps running while it is suspended. */
	if (khprof_handle_level(span.opaque[0]) == KHPROF_LEVEL_TIMER)
		return (struct suspended){ .carried.handle = span.opaque[0],
					   .began_ns = span.opaque[1] };
	if (!(khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT))
		tag |= khprof_frame_tag(0, KHPROF_FRAME_RESUMED);
	/* This comes first, since closing the frame takes the thread out of its job and origin. */
	carried = carry(self, tag, khprof_home_of(&self->run->region, khprof_tag_row(tag)), 0);
	if (!khprof_frame_close(self, span, &history))
		return (struct suspended){ .parent = 0 };
	carried.id = history.id;
	carried.label_set = history.label_set;
	count_suspended(self, tag, 1);
	return (struct suspended){ carried, history.parent, history.began_ns, history.left_ns,
				   history.suspended_ns };
}

KHPROF_OUT_OF_LINE struct khprof_suspended suspend_generally(struct khprof_span span)
{
	KHPROF_FORWARD(call_span_suspend, span);
	struct khprof_thread_state *self = span.opaque[0] ? khprof_thread() : NULL;
	struct khprof_suspended result = { { 0 } };

	if (khprof_handle_is_current(self, span.opaque[0])) {
		const struct suspended suspended = suspend(self, span);

		memcpy(&result, &suspended, sizeof(result));
	}
	return result;
}

/* The flags of a frame that the fast path can suspend and resume. */
#define QUICK_FLAGS (KHPROF_FRAME_RESUMED | (KHPROF_FRAME_SHOWN & ~KHPROF_SPAN_BLOCKED))

KHPROF_INLINE bool has_quick_flags(uint64_t handle)
{
	return !(handle & KHPROF_HANDLE_FLAGS(~QUICK_FLAGS));
}

/* Whether the thread is in no job, and needs no more extras than try_quick_edge() has. */
KHPROF_INLINE bool is_quick_thread(const struct khprof_thread_state *self)
{
	return khprof_is_going(self->plain_epoch) ||
	       (khprof_is_going(self->fast_epoch) && !self->visit_depth && !self->timeline &&
		!self->untimed && !self->keeps_labels);
}

KHPROF_INLINE bool try_quick_edge(struct khprof_thread_state *self, size_t row,
				  struct khprof_edge *edge)
{
	return khprof_try_edge(self, KHPROF_EXTRA_LOG | KHPROF_EXTRA_PERF, self->word_base + row,
			       edge);
}

KHPROF_INLINE struct khprof_suspended release_with(struct khprof_thread_state *self,
						   struct suspended span)
{
	const union {
		struct suspended inside;
		struct khprof_suspended opaque;
	} both = { span };

	khprof_set_busy(self, false);
	return both.opaque;
}

/* The fast path is for the innermost span of a quick thread. */
KHPROF_RECORDING struct khprof_suspended khprof_call_span_suspend(struct khprof_span span)
{
	const uint64_t resumed = KHPROF_HANDLE_FLAGS(KHPROF_FRAME_RESUMED);
	struct khprof_thread_state *self = khprof_self;
	struct khprof_thread_stage *stage;
	uint64_t began_ns = span.opaque[1], suspended_ns = 0;
	struct khprof_edge edge;
	uint32_t origin;
	size_t level;

	if (!khprof_claim(self))
		return suspend_generally(span);
	level = self->depth - 1;
	if (unlikely(!is_quick_thread(self) || !has_quick_flags(span.opaque[0]) ||
		     !khprof_is_frame(self, level, span) ||
		     !try_quick_edge(self, self->frames.place[level].outer_row, &edge))) {
		khprof_set_busy(self, false);
		return suspend_generally(span);
	}
	khprof_set_depth_of(self, &edge.slot->head, level);
	if (!level)
		khprof_count_busy(self, &edge.slot->occupancy, edge.now - span.opaque[1], false);
	stage = &self->stages[self->frames.place[level].home];
	if (likely(!--stage->open))
		stage->presence_ns += edge.now - span.opaque[1];
	khprof_add_stay(self, edge.left_row, stage->presence_ns, edge.elapsed_ns);
	count_suspended(self, 0, 1);
	origin = khprof_origin_of(self);
	if (span.opaque[0] & resumed) {
		began_ns = self->histories[level].began_ns;
		suspended_ns = self->histories[level].suspended_ns;
		khprof_set_origin_of(self, self->histories[level].outer_origin);
	}
	/* The span may have begun on a CPU whose clock is a little ahead. */
	return release_with(
		self,
		(struct suspended){ .carried = { .handle = (span.opaque[0] | resumed) - level,
						 .home = self->frames.place[level].home,
						 .origin = (uint16_t)origin },
				    .began_ns = began_ns,
				    .left_ns = self->edge_ns > began_ns ? self->edge_ns : began_ns,
				    .suspended_ns = suspended_ns });
}

KHPROF_INLINE struct khprof_span resume_loose(struct khprof_thread_state *self, uint32_t tag,
					      uint32_t home, uint64_t began_ns)
{
	if (khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT)
		return no_span;
	tag = tag_here(self, tag, home);
	self->stages[home].open++;
	return (struct khprof_span){ { khprof_span_handle(self, tag, KHPROF_LEVEL_LOOSE),
				       began_ns } };
}

KHPROF_OUT_OF_LINE struct khprof_span resume_generally(const struct khprof_suspended *suspended)
{
	KHPROF_FORWARD(call_span_resume, suspended);
	struct khprof_thread_state *self = suspended ? khprof_thread() : NULL;
	struct khprof_history history;
	struct suspended from;
	uint32_t tag;

	if (!self)
		return no_span;
	memcpy(&from, suspended, sizeof(from));
	if (khprof_handle_level(from.carried.handle) == KHPROF_LEVEL_TIMER)
		return (struct khprof_span){ { from.carried.handle, from.began_ns } };
	if (!is_usable(self, &from.carried))
		return no_span;
	tag = khprof_handle_tag(from.carried.handle);
	count_suspended(self, tag, -1);
	if (khprof_must_be_loose(self))
		return resume_loose(self, tag, from.carried.home, from.began_ns);
	history = (struct khprof_history){ .parent = from.parent,
					   .began_ns = from.began_ns,
					   .left_ns = from.left_ns,
					   .suspended_ns = from.suspended_ns };
	return enter(self, &from.carried, &history);
}

/* Whether @from is in no job, and goes back to the path that its stage last had on this thread. */
KHPROF_INLINE bool resumes_plainly(const struct khprof_thread_state *self,
				   const struct carried *from)
{
	const struct khprof_thread_stage *stage = &self->stages[from->home % KHPROF_MAX_ROWS];

	return khprof_handle_is_current(self, from->handle) && !khprof_handle_level(from->handle) &&
	       has_quick_flags(from->handle) && !from->job.opaque && stage->visited &&
	       stage->row == khprof_tag_row(khprof_handle_tag(from->handle)) &&
	       self->depth < KHPROF_FAST_DEPTH;
}

KHPROF_RECORDING struct khprof_span
khprof_call_span_resume(const struct khprof_suspended *suspended)
{
	struct khprof_thread_state *self = khprof_self;
	const struct suspended *from = (const void *)suspended;
	struct khprof_edge edge;
	struct khprof_span span;
	size_t level, row;

	if (!from || !khprof_claim(self))
		return resume_generally(suspended);
	row = khprof_tag_row(khprof_handle_tag(from->carried.handle));
	if (unlikely(!is_quick_thread(self) || !resumes_plainly(self, &from->carried) ||
		     !try_quick_edge(self, row, &edge))) {
		khprof_set_busy(self, false);
		return resume_generally(suspended);
	}
	level = self->depth;
	span = (struct khprof_span){ { self->serial | (uint32_t)from->carried.handle | level,
				       edge.now } };
	self->histories[level] = (struct khprof_history){
		.began_ns = from->began_ns,
		.suspended_ns = from->suspended_ns +
				(edge.now > from->left_ns ? edge.now - from->left_ns : 0),
		.outer_origin = khprof_origin_of(self),
	};
	khprof_set_origin_of(self, from->carried.origin & KHPROF_ORIGIN_MASK);
	self->frames.place[level].outer_row = (uint16_t)edge.left_row;
	khprof_put_frame(self, level, from->carried.home % KHPROF_MAX_ROWS, span, 0);
	khprof_store(&edge.slot->frames[level], khprof_shared_frame(edge.now, row));
	khprof_set_depth_of(self, &edge.slot->head, level + 1);
	khprof_charge_stage(self, edge);
	count_suspended(self, 0, -1);
	khprof_set_busy(self, false);
	return span;
}
