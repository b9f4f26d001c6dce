/* SPDX-License-Identifier: MIT */
/* The steps that count a frame as it leaves its thread, for the fast and the general path. */
#ifndef KHPROF_RECORD_ENDING_H
#define KHPROF_RECORD_ENDING_H

#include "record/frame.h"

/* Adds to the occupancy of a thread that has left its outermost frame after @elapsed_ns. */
KHPROF_INLINE void khprof_count_busy(struct khprof_thread_state *self,
				     struct khprof_occupancy *occupancy, uint64_t elapsed_ns,
				     bool ended)
{
	khprof_add_own(&occupancy->calls, ended);
	khprof_add_own(&occupancy->busy_ns, elapsed_ns - self->blocked_within_ns);
	self->blocked_within_ns = 0;
}

/* Adds a blocked span at @level to the thread's occupancy, unless an enclosing one will be. */
KHPROF_INLINE void khprof_count_blocked(struct khprof_thread_state *self, size_t level,
					uint64_t elapsed_ns)
{
	while (level--) {
		if (self->frames.handle[level] & KHPROF_HANDLE_FLAGS(KHPROF_SPAN_BLOCKED))
			return;
	}
	self->blocked_within_ns += elapsed_ns;
	khprof_add_own(&self->occupancy->blocked_ns, elapsed_ns);
}

/*
 * Counts a span's @flags for its stage. Its time is left out for those in @covered, which an
 * enclosing span of the stage has too.
 */
KHPROF_INLINE void khprof_count_flags(const struct khprof_thread_state *self, size_t home,
				      uint32_t flags, uint32_t covered, uint64_t duration_ns)
{
	struct khprof_stage_extras *extras = khprof_extras_at(self, home);

	if (flags & KHPROF_SPAN_BLOCKED) {
		khprof_fetch_add(&extras->blocked_calls, 1);
		if (!(covered & KHPROF_SPAN_BLOCKED))
			khprof_fetch_add(&extras->blocked_ns, duration_ns);
	}
	if (flags & KHPROF_SPAN_SERIAL) {
		khprof_fetch_add(&extras->serial_calls, 1);
		if (!(covered & KHPROF_SPAN_SERIAL))
			khprof_fetch_add(&extras->serial_ns, duration_ns);
	}
}

KHPROF_INLINE void khprof_count_in_job(struct khprof_job_stage *stage, bool is_call,
				       uint64_t total_ns)
{
	khprof_fetch_add(&stage->calls, is_call);
	khprof_fetch_add(&stage->total_ns, total_ns);
}

/* A span's entry on the timeline. */
KHPROF_INLINE struct khprof_span_entry khprof_entry_of(const struct khprof_thread_state *self,
						       uint32_t tag, uint32_t home, uint32_t job,
						       const struct khprof_history *history)
{
	return (struct khprof_span_entry){
		.source = khprof_source_of(self, home, khprof_tag_flags(tag) & KHPROF_FRAME_SHOWN),
		.id = history->id,
		.parent = history->parent,
		.start_ns = history->began_ns,
		.duration_ns = history->left_ns - history->began_ns,
		.suspended_ns = history->suspended_ns,
		.job = khprof_job_id(self, job),
	};
}

#endif /* KHPROF_RECORD_ENDING_H */
