/* SPDX-License-Identifier: MIT */
/*
 * A thread's stack of spans and contexts. Each is a frame, and the outermost is at level 0.
 *
 * A frame tag says what the frame is. Its flags are those of the span and of KHPROF_FRAME_*:
 *
 *   23 18    17       16         15        14    13    12 11        10 9         0
 *  +-----+-------+----------+---------+---------+--------+------------+-----------+
 *  |  0  | FIRST | LABELLED | RESUMED | CONTEXT | origin | span flags | stage row |
 *  +-----+-------+----------+---------+---------+--------+------------+-----------+
 *
 * A span handle, struct khprof_span, is two words. The second is the time at which the frame was
 * pushed, and the first is:
 *
 *   63                                32 31        8 7     0
 *  +------------------------------------+-----------+-------+
 *  | serial of the thread that began it | frame tag | level |
 *  +------------------------------------+-----------+-------+
 *
 * A span that is too deep for the stack, or that a signal handler begins in the middle of an edge,
 * is loose: it gets its call and duration, but the thread stays in the enclosing stage.
 */
#ifndef KHPROF_RECORD_FRAME_H
#define KHPROF_RECORD_FRAME_H

#include "record/edge.h"

/*
 * Two levels mark a span that is not on the stack. A timer is a span that adds its duration to a
 * counter, and has the counter's id in place of a frame tag.
 */
#define KHPROF_LEVEL_MASK 0xffU
#define KHPROF_LEVEL_LOOSE 0xffU
#define KHPROF_LEVEL_TIMER 0xfeU

#define KHPROF_TAG_SHIFT 8

/* A frame tag's flags, counted from the tag's bit 10. */
#define KHPROF_FRAME_CONTEXT (1U << 4)
#define KHPROF_FRAME_RESUMED (1U << 5)
#define KHPROF_FRAME_LABELLED (1U << 6)
/* The thread has not yet been counted among the stage's threads. */
#define KHPROF_FRAME_FIRST (1U << 7)
/* The flags that a span on the timeline has: its own and its origin. */
#define KHPROF_FRAME_SHOWN (KHPROF_FRAME_CONTEXT - 1)
/* A carried frame brings a job and an origin with it. */
#define KHPROF_FRAME_CARRIED (KHPROF_FRAME_CONTEXT | KHPROF_FRAME_RESUMED)
/* A frame with any of these flags has labels of its own, and the outer labels in its history. */
#define KHPROF_FRAME_RELABELS (KHPROF_FRAME_CARRIED | KHPROF_FRAME_LABELLED)

KHPROF_INLINE uint32_t khprof_frame_tag(uint32_t row, uint32_t flags)
{
	return flags << KHPROF_ROW_BITS | row;
}

KHPROF_INLINE uint32_t khprof_tag_row(uint32_t tag)
{
	return tag & KHPROF_WORD_ROW_MASK;
}

KHPROF_INLINE uint32_t khprof_tag_flags(uint32_t tag)
{
	return tag >> KHPROF_ROW_BITS;
}

KHPROF_INLINE uint64_t khprof_span_handle(const struct khprof_thread_state *self, uint32_t tag,
					  uint32_t level)
{
	return self->serial | tag << KHPROF_TAG_SHIFT | level;
}

KHPROF_INLINE uint32_t khprof_handle_tag(uint64_t handle)
{
	return (uint32_t)handle >> KHPROF_TAG_SHIFT;
}

KHPROF_INLINE uint32_t khprof_handle_level(uint64_t handle)
{
	return handle & KHPROF_LEVEL_MASK;
}

/* A frame tag's @flags, where a handle has them. */
#define KHPROF_HANDLE_FLAGS(flags) ((uint32_t)(flags) << (KHPROF_TAG_SHIFT + KHPROF_ROW_BITS))

/* The origin that the thread's new spans get. */
KHPROF_INLINE uint32_t khprof_origin_of(const struct khprof_thread_state *self)
{
	return khprof_tag_flags(khprof_handle_tag(self->handle_base)) >> KHPROF_ORIGIN_SHIFT;
}

KHPROF_INLINE void khprof_set_origin_of(struct khprof_thread_state *self, uint32_t origin)
{
	self->handle_base = self->serial | KHPROF_HANDLE_FLAGS(origin << KHPROF_ORIGIN_SHIFT);
}

/*
 * Whether a handle is from this run and process. One from an earlier run, or one inherited through
 * fork, is nobody's mistake, and is ignored without a count.
 */
KHPROF_INLINE bool khprof_handle_is_current(const struct khprof_thread_state *self, uint64_t handle)
{
	return self && handle &&
	       (int32_t)((uint32_t)(handle >> KHPROF_SERIAL_SHIFT) - self->run->first_serial) >= 0;
}

/* Whether @span is what was last put at @level, which may be any number. */
KHPROF_INLINE bool khprof_is_frame(const struct khprof_thread_state *self, size_t level,
				   struct khprof_span span)
{
	return level < KHPROF_MAX_DEPTH && self->frames.handle[level] == span.opaque[0] &&
	       self->frames.start_ns[level] == span.opaque[1];
}

KHPROF_INLINE bool khprof_is_on_stack(const struct khprof_thread_state *self,
				      struct khprof_span span)
{
	const uint32_t level = khprof_handle_level(span.opaque[0]);

	return level < self->depth && khprof_is_frame(self, level, span);
}

KHPROF_INLINE uint32_t khprof_tag_at(const struct khprof_thread_state *self, uint32_t level)
{
	return khprof_handle_tag(self->frames.handle[level]);
}

/* A signal handler must not find a caller beside another's row. */
KHPROF_INLINE void khprof_set_path(struct khprof_thread_stage *stage, uint32_t caller, uint32_t row)
{
	stage->caller = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	stage->row = (uint16_t)row;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	stage->caller = stage->visited ? (uint16_t)caller : 0;
}

/* The path for a span of the stage at @home that begins in row @parent. */
KHPROF_INLINE uint32_t khprof_path_for(struct khprof_thread_state *self, uint32_t parent,
				       uint32_t home)
{
	struct khprof_thread_stage *stage = &self->stages[home];
	uint32_t row = stage->row;

	if (unlikely(stage->caller != parent + 1 && !stage->open)) {
		row = khprof_path_claim(&self->run->region, parent, home);
		khprof_set_path(stage, parent + 1, row);
	}
	return row;
}

/* The timeline's id of the span that the thread is in, or 0. */
KHPROF_INLINE uint64_t khprof_innermost_id(const struct khprof_thread_state *self)
{
	return self->timeline && self->depth ? self->histories[self->depth - 1].id : 0;
}

/* Gives a new span at @level its id and its parent on the timeline. */
KHPROF_INLINE void khprof_name_frame(struct khprof_thread_state *self, size_t level)
{
	self->histories[level].id = ++self->last_span_id;
	self->histories[level].parent = level ? self->histories[level - 1].id : 0;
}

/*
 * Notes a new frame at @level, of the stage at @home. The slot has a copy of the stack, so that a
 * reader sees the open spans of even a killed program; the caller writes that, and the depth.
 */
KHPROF_INLINE void khprof_put_frame(struct khprof_thread_state *self, size_t level, size_t home,
				    struct khprof_span span, uint32_t visits)
{
	self->frames.handle[level] = span.opaque[0];
	self->frames.start_ns[level] = span.opaque[1];
	self->frames.place[level].home = (uint16_t)home;
	self->frames.place[level].visits = visits;
	self->stages[home].open++;
}

KHPROF_INLINE uint64_t khprof_shared_frame(uint64_t start_ns, size_t row)
{
	return start_ns << KHPROF_ROW_BITS | row;
}

KHPROF_INLINE void khprof_set_depth_of(struct khprof_thread_state *self, struct khprof_slot *slot,
				       size_t depth)
{
	self->depth = depth;
	khprof_release(&slot->depth, depth);
}

/* frame.c. The general path, which takes any frame on any thread. */

/* Whether the next frame has to be loose. If so, this counts a drop. */
bool khprof_must_be_loose(const struct khprof_thread_state *self);

/*
 * Makes an edge into the tag's path, of the stage at @home, and the thread's innermost job, and pushes a frame. The thread
 * must be busy, and is not afterwards.
 */
struct khprof_span khprof_frame_open(struct khprof_thread_state *self, uint32_t tag, uint32_t home,
				     const struct khprof_history *history);

/*
 * Takes a span off the thread, with any that are still open inside it, and ends it. Given
 * @suspension, it stores the span's history there instead of ending it. Returns false if the handle
 * is stale. A context that has another above it stays until that one ends.
 */
bool khprof_frame_close(struct khprof_thread_state *self, struct khprof_span span,
			struct khprof_history *suspension);

/*
 * Ends a span as khprof_frame_close() does, and on the same edge begins one at @home. If the
 * span is not on the stack, or a context is waiting to end, does nothing and returns no span. The
 * thread must not be busy.
 */
struct khprof_span khprof_frame_replace(struct khprof_thread_state *self, struct khprof_span span,
					uint32_t home);

/*
 * The busy thread is leaving its visit at level @visit. The frames that began in it and are still
 * open count for its job now, as far as they have come.
 */
void khprof_count_open_frames(struct khprof_thread_state *self, uint32_t visit);

/* span.c. The general path's ways to begin and end a span, on a thread that is not busy. */
struct khprof_span khprof_span_begin_slowly(khprof_stage_t stage, unsigned int flags,
					    const struct khprof_label *labels, size_t count);
void khprof_span_end_slowly(struct khprof_span span);
struct khprof_span khprof_span_next_slowly(struct khprof_span span, khprof_stage_t stage);

#endif /* KHPROF_RECORD_FRAME_H */
