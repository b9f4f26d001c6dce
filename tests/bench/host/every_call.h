/* SPDX-License-Identifier: GPL-2.0 */
/* Every recording call as a program makes it: by a handle in memory, and a begin with its end. */
#ifndef KHPROF_BENCH_EVERY_CALL_H
#define KHPROF_BENCH_EVERY_CALL_H

#include "bench.h"

/* calls.c */
extern struct handles {
	khprof_stage_t stage;
	khprof_counter_t counter;
	khprof_gauge_t gauge;
	khprof_distribution_t distribution;
	khprof_indexed_t indexed;
	khprof_queue_t queue;
	khprof_cache_t cache;
	khprof_event_t event;
	khprof_annotation_t annotation;
	khprof_job_t job;
	struct khprof_label label;
	struct khprof_context context;
} handles;

/* CALL(name, statement); a statement may use the number i, and the handles at h. */
/* clang-format off */
#define EVERY_CALL(CALL)                                                                       \
	CALL(span, khprof_span_end(khprof_span_begin(h->stage)))                          \
	CALL(scope_named, { KHPROF_SCOPE_NAMED("named"); })                                    \
	CALL(span_next, khprof_span_end(khprof_span_next((struct khprof_span){ { 0 } },        \
							 h->stage)))                      \
	CALL(span_begin_as, khprof_span_end(khprof_span_begin_as(h->stage,                \
								 KHPROF_SPAN_SERIAL)))         \
	CALL(span_begin_labelled,                                                              \
	     khprof_span_end(khprof_span_begin_labelled(h->stage, 0, &handles.label, 1))) \
	CALL(span_begin_counter, khprof_span_end(khprof_span_begin_counter(h->counter)))  \
	CALL(span_suspend, (void)khprof_span_suspend(khprof_span_begin(h->stage)))        \
	CALL(context_capture, (void)khprof_context_capture())                                  \
	CALL(context_enter, khprof_span_end(khprof_context_enter(&handles.context)))           \
	CALL(set_origin, khprof_set_origin(KHPROF_ORIGIN_ROOT))                                \
	CALL(add, khprof_add(h->counter, 1))                                              \
	CALL(add_bytes, khprof_add_bytes(h->stage, i))                                    \
	CALL(add_indexed, khprof_add_indexed(h->indexed, 1, i))                           \
	CALL(set, khprof_set(h->gauge, i))                                                \
	CALL(observe, khprof_observe(h->distribution, i))                                 \
	CALL(enqueue, khprof_enqueue(h->queue, i))                                        \
	CALL(dequeue, khprof_dequeue(h->queue, i))                                        \
	CALL(set_depth, khprof_set_depth(h->queue, i))                                    \
	CALL(cache_hit, khprof_cache_hit(h->cache))                                       \
	CALL(cache_miss, khprof_cache_miss(h->cache))                                     \
	CALL(retry, khprof_retry((enum khprof_retry_cause)0))                                  \
	CALL(emit, khprof_emit(h->event, i))                                              \
	CALL(annotate, khprof_annotate(h->annotation, i))                                 \
	CALL(emit_sampled, khprof_emit_sampled(h->event, i, 1, 2, 3))                     \
	CALL(route_batch, khprof_route_batch("", "cpu", "cpu", "cpu", NULL))                   \
	CALL(note_alloc, khprof_note_alloc(i))                                                 \
	CALL(note_free, khprof_note_free(KHPROF_NO_TAG, i))                                    \
	CALL(job_begin, khprof_job_begin(i))                                                   \
	CALL(job_name, khprof_job_name(h->job, "name"))                                        \
	CALL(job_enter, khprof_job_leave(khprof_job_enter(h->job)))                       \
	CALL(job_end, khprof_job_end(h->job, NULL))
/* clang-format on */

#endif /* KHPROF_BENCH_EVERY_CALL_H */
