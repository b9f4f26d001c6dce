// SPDX-License-Identifier: MIT
/* Contexts and suspended spans, which carry a stage, job, origin and labels to another thread. */
#include <string.h>

#include "record/frame.h"

/*
 * The contents of a struct khprof_context, and the start of a struct khprof_suspended. @handle is
 * the first word of a span handle (see frame.h), from the thread that made the struct.
 */
struct carried {
	uint64_t handle;
	khprof_job_t job;
	uint32_t origin;
	uint32_t label_set;
	uint64_t id;
};

struct suspended {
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
	before = (enum khprof_origin)self->origin;
	if ((unsigned int)origin <= KHPROF_ORIGIN_RETRIED)
		self->origin = origin;
	/*
	 * If this is a signal handler that interrupted the library, the interrupted call has chosen
	 * its path, and will choose again when it ends.
	 */
	if (!self->busy)
		khprof_choose_paths(self);
	return before;
}

KHPROF_INLINE struct carried carry(const struct khprof_thread_state *self, uint32_t tag,
				   uint64_t id)
{
	return (struct carried){ khprof_span_handle(self, tag, 0), khprof_job_handle(self),
				 self->origin, self->label_set, id };
}

KHPROF_INLINE bool is_usable(const struct khprof_thread_state *self, const struct carried *carried)
{
	const uint32_t row = khprof_tag_row(khprof_handle_tag(carried->handle));

	return khprof_handle_is_current(self, carried->handle) && row < self->stage_count &&
	       (!carried->label_set ||
		carried->label_set < khprof_rows(&self->run->region, KHPROF_TABLE_LABEL_SETS));
}

/* A carried frame keeps its path, unless the thread is in its stage already. */
KHPROF_INLINE uint32_t tag_here(struct khprof_thread_state *self, uint32_t tag, uint32_t home)
{
	struct khprof_thread_stage *stage = &self->stages[home];

	if (stage->open)
		return khprof_with_row(tag, stage->row);
	if (stage->row != khprof_tag_row(tag))
		khprof_set_path(stage, 0, khprof_tag_row(tag));
	return tag;
}

KHPROF_INLINE struct khprof_span enter(struct khprof_thread_state *self,
				       const struct carried *carried,
				       struct khprof_history *history)
{
	const uint32_t tag = khprof_handle_tag(carried->handle);
	const uint32_t home = khprof_home_of(&self->run->region, khprof_tag_row(tag));
	const bool is_context = khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT;

	khprof_set_busy(self, true);
	history->id = carried->id;
	history->outer_origin = self->origin;
	history->outer_label_set = (uint16_t)self->label_set;
	/* A context has its own visit to the job that the thread is in, which may end first. */
	if ((is_context && carried->job.opaque) ||
	    carried->job.opaque != khprof_job_handle(self).opaque)
		history->visit = khprof_push_visit(self, carried->job);
	self->origin = carried->origin & KHPROF_ORIGIN_MASK;
	khprof_set_labels(self, carried->label_set);
	return khprof_frame_open(self, tag_here(self, tag, home), home, history);
}

KHPROF_RECORDING struct khprof_context khprof_call_context_capture(void)
{
	KHPROF_FORWARD(call_context_capture);
	const struct khprof_thread_state *self = khprof_thread();
	struct khprof_context context = { { 0 } };

	if (self) {
		const uint32_t flags = KHPROF_FRAME_CONTEXT | self->origin << KHPROF_ORIGIN_SHIFT;
		const struct carried carried =
			carry(self, khprof_frame_tag(self->context & KHPROF_WORD_ROW_MASK, flags),
			      khprof_innermost_id(self));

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
		khprof_member_add(self, KHPROF_TABLE_SUSPENDED, 0, 0, (uint64_t)change);
}

KHPROF_INLINE struct suspended suspend(struct khprof_thread_state *self, struct khprof_span span)
{
	uint32_t tag = khprof_handle_tag(span.opaque[0]);
	struct khprof_history history;
	struct carried carried;

	/* A timer is not on the stack, and keeps running while it is suspended. */
	if (khprof_handle_level(span.opaque[0]) == KHPROF_LEVEL_TIMER)
		return (struct suspended){ .carried.handle = span.opaque[0],
					   .began_ns = span.opaque[1] };
	if (!(khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT))
		tag |= khprof_frame_tag(0, KHPROF_FRAME_RESUMED);
	/* This comes first, since closing the frame takes the thread out of its job and origin. */
	carried = carry(self, tag, 0);
	if (!khprof_frame_close(self, span, &history))
		return (struct suspended){ .parent = 0 };
	carried.id = history.id;
	carried.label_set = history.label_set;
	count_suspended(self, tag, 1);
	return (struct suspended){ carried, history.parent, history.began_ns, history.left_ns,
				   history.suspended_ns };
}

KHPROF_RECORDING struct khprof_suspended khprof_call_span_suspend(struct khprof_span span)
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

KHPROF_INLINE struct khprof_span resume_loose(struct khprof_thread_state *self, uint32_t tag,
					      uint64_t began_ns)
{
	const uint32_t home = khprof_home_of(&self->run->region, khprof_tag_row(tag));

	if (khprof_tag_flags(tag) & KHPROF_FRAME_CONTEXT)
		return no_span;
	tag = tag_here(self, tag, home);
	self->stages[home].open++;
	return (struct khprof_span){ { khprof_span_handle(self, tag, KHPROF_LEVEL_LOOSE),
				       began_ns } };
}

KHPROF_RECORDING struct khprof_span
khprof_call_span_resume(const struct khprof_suspended *suspended)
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
		return resume_loose(self, tag, from.began_ns);
	history = (struct khprof_history){ .parent = from.parent,
					   .began_ns = from.began_ns,
					   .left_ns = from.left_ns,
					   .suspended_ns = from.suspended_ns };
	return enter(self, &from.carried, &history);
}
