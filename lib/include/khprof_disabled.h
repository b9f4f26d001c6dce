/* SPDX-License-Identifier: MIT */
/* Empty versions of khprof.h's functions, for KHPROF_DISABLE. Do not include this file yourself. */
#ifndef KHPROF_DISABLED_H
#define KHPROF_DISABLED_H

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Even without optimisation, no function is left behind. */
#define KHPROF_EMPTY static inline __attribute__((always_inline))

/* clang-format off */
#define KHPROF_NOTHING(name, ...) KHPROF_EMPTY void khprof_##name(__VA_ARGS__) {}

#define KHPROF_GIVES(type, value, name, ...) \
	KHPROF_EMPTY type khprof_##name(__VA_ARGS__) { const type given = value; return given; }

/* The id is not 0, which means failure, and is past any that a run has a row for. */
#define KHPROF_HANDLE { 1023 }
#define KHPROF_ZEROS { { 0 } }

KHPROF_GIVES(khprof_stage_t, KHPROF_HANDLE, stage_define, const char *name)
KHPROF_GIVES(khprof_counter_t, KHPROF_HANDLE, counter_define, const char *name,
	     enum khprof_unit unit)
KHPROF_GIVES(khprof_gauge_t, KHPROF_HANDLE, gauge_define, const char *name, enum khprof_unit unit)
KHPROF_GIVES(khprof_distribution_t, KHPROF_HANDLE, distribution_define, const char *name,
	     enum khprof_unit unit)
KHPROF_GIVES(khprof_indexed_t, KHPROF_HANDLE, indexed_define, const char *name,
	     enum khprof_unit unit)
KHPROF_GIVES(khprof_queue_t, KHPROF_HANDLE, queue_define, const char *name)
KHPROF_GIVES(khprof_cache_t, KHPROF_HANDLE, cache_define, const char *name)
KHPROF_GIVES(khprof_event_t, KHPROF_HANDLE, event_define, const char *name)
KHPROF_GIVES(khprof_annotation_t, KHPROF_HANDLE, annotation_define, const char *name)

KHPROF_GIVES(int, 0, identify, struct khprof_run *run, const char *key, const char *value)
KHPROF_GIVES(int, 0, transition, struct khprof_run *run, enum khprof_state state)
KHPROF_GIVES(int, 0, finish, struct khprof_run *run, enum khprof_state status)
KHPROF_GIVES(unsigned int, 0, verbosity, void)
KHPROF_NOTHING(set_verbosity, unsigned int level)
KHPROF_GIVES(int, 0, enabled, void)

KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_begin, khprof_stage_t stage)
KHPROF_NOTHING(span_end, struct khprof_span span)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_next, struct khprof_span span,
	     khprof_stage_t stage)
KHPROF_NOTHING(scope_end, const struct khprof_span *span)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_begin_as, khprof_stage_t stage,
	     unsigned int flags)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_begin_labelled, khprof_stage_t stage,
	     unsigned int flags, const struct khprof_label *labels, size_t count)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_begin_counter, khprof_counter_t counter)
KHPROF_GIVES(struct khprof_suspended, KHPROF_ZEROS, span_suspend, struct khprof_span span)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, span_resume,
	     const struct khprof_suspended *suspended)
KHPROF_GIVES(struct khprof_context, KHPROF_ZEROS, context_capture, void)
KHPROF_GIVES(struct khprof_span, KHPROF_ZEROS, context_enter, const struct khprof_context *context)
KHPROF_GIVES(enum khprof_origin, KHPROF_ORIGIN_ROOT, set_origin, enum khprof_origin origin)

KHPROF_NOTHING(add_bytes, khprof_stage_t stage, uint64_t bytes)
KHPROF_NOTHING(add, khprof_counter_t counter, uint64_t amount)
KHPROF_NOTHING(add_indexed, khprof_indexed_t counter, uint32_t slot, uint64_t amount)
KHPROF_NOTHING(set, khprof_gauge_t gauge, uint64_t value)
KHPROF_NOTHING(observe, khprof_distribution_t distribution, uint64_t value)
KHPROF_NOTHING(enqueue, khprof_queue_t queue, uint64_t item)
KHPROF_NOTHING(dequeue, khprof_queue_t queue, uint64_t item)
KHPROF_NOTHING(set_depth, khprof_queue_t queue, uint64_t depth)
KHPROF_NOTHING(cache_hit, khprof_cache_t cache)
KHPROF_NOTHING(cache_miss, khprof_cache_t cache)
KHPROF_NOTHING(retry, enum khprof_retry_cause cause)
KHPROF_NOTHING(emit, khprof_event_t event, uint64_t value)
KHPROF_NOTHING(annotate, khprof_annotation_t annotation, uint64_t value)
KHPROF_GIVES(int, 0, emit_sampled, khprof_event_t event, uint64_t value, uint64_t first,
	     uint64_t every, uint64_t limit)
KHPROF_NOTHING(route_batch, const char *workload, const char *requested, const char *selected,
	       const char *completed, const char *recovered_from)
KHPROF_GIVES(uint32_t, 0, note_alloc, size_t bytes)
KHPROF_NOTHING(note_free, uint32_t tag, size_t bytes)

KHPROF_NOTHING(snapshot_free, struct khprof_snapshot *snapshot)
KHPROF_GIVES(int, -ENOSYS, save, const struct khprof_snapshot *snapshot, const char *path)

KHPROF_GIVES(khprof_job_t, { 0 }, job_begin, uint64_t id)
KHPROF_NOTHING(job_name, khprof_job_t job, const char *name)
KHPROF_GIVES(struct khprof_job_visit, { 0 }, job_enter, khprof_job_t job)
KHPROF_NOTHING(job_leave, struct khprof_job_visit visit)
KHPROF_GIVES(int, -ENOENT, job_keep_details, khprof_job_t job)

#define KHPROF_NO_STATS(kind, name, ...) \
	KHPROF_EMPTY const struct khprof_##kind##_stats *khprof_snapshot_##name(__VA_ARGS__) \
	{ return NULL; }

KHPROF_NO_STATS(run, run, const struct khprof_snapshot *snapshot)
KHPROF_NO_STATS(stage, stage, const struct khprof_snapshot *snapshot, size_t index)
KHPROF_NO_STATS(metric, metric, const struct khprof_snapshot *snapshot, size_t index)
KHPROF_NO_STATS(stage, find_stage, const struct khprof_snapshot *snapshot, const char *name)
KHPROF_NO_STATS(metric, find_metric, const struct khprof_snapshot *snapshot, const char *name)

#define KHPROF_NO_ROW(kind, name) \
	KHPROF_EMPTY const struct khprof_##kind##_row * \
	khprof_snapshot_##name(const struct khprof_snapshot *snapshot, size_t index) { return NULL; }

KHPROF_EMPTY const struct khprof_summary_row *
khprof_snapshot_summary(const struct khprof_snapshot *snapshot) { return NULL; }
KHPROF_NO_ROW(identity, identity)
KHPROF_NO_ROW(gap, gap)
KHPROF_NO_ROW(bucket, stage_bucket)
KHPROF_NO_ROW(bucket, metric_bucket)
KHPROF_NO_ROW(bucket, queue_bucket)
KHPROF_NO_ROW(path, path)
KHPROF_NO_ROW(span, span)
KHPROF_NO_ROW(link, link)
KHPROF_NO_ROW(event, event)
KHPROF_NO_ROW(event_total, event_total)
KHPROF_NO_ROW(route, route)
KHPROF_NO_ROW(backend, backend)
KHPROF_NO_ROW(queue, queue)
KHPROF_NO_ROW(cache, cache)
KHPROF_NO_ROW(retry, retry)
KHPROF_NO_ROW(indexed, indexed)
KHPROF_NO_ROW(state, state)
KHPROF_NO_ROW(state_total, state_total)
KHPROF_NO_ROW(task, task)
KHPROF_NO_ROW(job, job)
KHPROF_NO_ROW(job_stage, job_stage)
KHPROF_NO_ROW(job_counter, job_counter)

/* Defines a function that stores NULL through its parameter `out`. */
#define KHPROF_CLEARS(result, name, ...) \
	KHPROF_EMPTY int khprof_##name(__VA_ARGS__) { if (out) *out = NULL; return result; }

KHPROF_CLEARS(0, start, const struct khprof_options *options, struct khprof_run **out)
KHPROF_CLEARS(-ENOSYS, finish_with_snapshot, struct khprof_run *run, enum khprof_state status,
	      struct khprof_snapshot **out)
KHPROF_CLEARS(-ENOSYS, snapshot_take, struct khprof_run *run, struct khprof_snapshot **out)
KHPROF_CLEARS(-ENOSYS, snapshot_subtract, const struct khprof_snapshot *later,
	      const struct khprof_snapshot *earlier, struct khprof_snapshot **out)
KHPROF_CLEARS(-ENOENT, job_end, khprof_job_t job, struct khprof_snapshot **out)
/* clang-format on */

#undef KHPROF_EMPTY
#undef KHPROF_NOTHING
#undef KHPROF_GIVES
#undef KHPROF_HANDLE
#undef KHPROF_ZEROS
#undef KHPROF_NO_STATS
#undef KHPROF_NO_ROW
#undef KHPROF_CLEARS

#pragma GCC diagnostic pop

#endif /* KHPROF_DISABLED_H */
