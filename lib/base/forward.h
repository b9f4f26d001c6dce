/* SPDX-License-Identifier: MIT */
/*
 * Forwards public calls between copies of the library.
 *
 * A process may hold several copies, as when a plug-in links the static library. The copy in the
 * object that was loaded first is the leader, and keeps all the state. The others are followers,
 * and forward every call to it. record/copies.c finds the leader.
 */
#ifndef KHPROF_BASE_FORWARD_H
#define KHPROF_BASE_FORWARD_H

#include "base/compiler.h"
#include "khprof.h"

/* Copies of different versions call each other through this list, so it grows only at its end. */
#define KHPROF_FORWARDED(X)         \
	X(call_span_begin)          \
	X(call_span_end)            \
	X(call_span_next)           \
	X(call_span_begin_as)       \
	X(call_span_begin_labelled) \
	X(call_span_begin_counter)  \
	X(call_span_suspend)        \
	X(call_span_resume)         \
	X(call_context_capture)     \
	X(call_context_enter)       \
	X(call_set_origin)          \
	X(call_add_bytes)           \
	X(call_add)                 \
	X(call_add_indexed)         \
	X(call_set)                 \
	X(call_observe)             \
	X(call_enqueue)             \
	X(call_dequeue)             \
	X(call_set_depth)           \
	X(call_cache_hit)           \
	X(call_cache_miss)          \
	X(call_retry)               \
	X(call_emit)                \
	X(call_annotate)            \
	X(call_emit_sampled)        \
	X(call_route_batch)         \
	X(call_note_alloc)          \
	X(call_note_free)           \
	X(call_job_begin)           \
	X(call_job_enter)           \
	X(call_job_leave)           \
	X(call_job_end)             \
	X(stage_define)             \
	X(counter_define)           \
	X(gauge_define)             \
	X(distribution_define)      \
	X(indexed_define)           \
	X(queue_define)             \
	X(cache_define)             \
	X(event_define)             \
	X(annotation_define)        \
	X(identify)                 \
	X(transition)               \
	X(verbosity)                \
	X(set_verbosity)            \
	X(snapshot_take)            \
	X(snapshot_subtract)        \
	X(snapshot_run)             \
	X(snapshot_stage)           \
	X(snapshot_metric)          \
	X(snapshot_find_stage)      \
	X(snapshot_find_metric)     \
	X(snapshot_free)            \
	X(save)                     \
	X(call_job_name)            \
	X(snapshot_summary)         \
	X(snapshot_identity)        \
	X(snapshot_gap)             \
	X(snapshot_stage_bucket)    \
	X(snapshot_metric_bucket)   \
	X(snapshot_queue_bucket)    \
	X(snapshot_span)            \
	X(snapshot_link)            \
	X(snapshot_event)           \
	X(snapshot_event_total)     \
	X(snapshot_route)           \
	X(snapshot_backend)         \
	X(snapshot_queue)           \
	X(snapshot_cache)           \
	X(snapshot_retry)           \
	X(snapshot_indexed)         \
	X(snapshot_state)           \
	X(snapshot_state_total)     \
	X(snapshot_task)            \
	X(snapshot_job)             \
	X(snapshot_job_stage)       \
	X(snapshot_job_counter)     \
	X(snapshot_path)            \
	X(job_keep_details)

#define KHPROF_COPY_MEMBER(name) __typeof__(khprof_##name) *(name);

/* What a copy offers the others. The leader is copy 0. */
struct khprof_copy {
	uint64_t size;
	/*
	 * Registers a follower, whose *@epoch the leader then keeps current. Returns the follower's
	 * number, or 0 if there are too many.
	 */
	unsigned int (*follow)(uint32_t *epoch);
	void (*unfollow)(unsigned int copy);
	int (*start)(unsigned int copy, const struct khprof_options *options,
		     struct khprof_run **run);
	int (*finish)(unsigned int copy, struct khprof_run *run, enum khprof_state status,
		      struct khprof_snapshot **last);
	KHPROF_FORWARDED(KHPROF_COPY_MEMBER)
};

/*
 * The leader's functions, or NULL if this copy is the leader. The definition is weak and is here,
 * so that code which only decodes runs, such as the heap profiler's, can be linked without
 * record/copies.c and so without counting as a copy.
 */
const struct khprof_copy *khprof_leader __attribute__((weak)) KHPROF_HIDDEN;

/* Each function of KHPROF_FORWARDED begins with this, before it touches any state. */
#define KHPROF_FORWARD(name, ...)                                \
	do {                                                     \
		if (__builtin_expect(khprof_leader != NULL, 0))  \
			return khprof_leader->name(__VA_ARGS__); \
	} while (0)

#endif /* KHPROF_BASE_FORWARD_H */
