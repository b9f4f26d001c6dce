// SPDX-License-Identifier: GPL-2.0
#include "recording.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "require.h"
#include "runs.h"

struct khprof_run *run_start_keeping(uint32_t flags, uint32_t max_events, uint32_t max_spans)
{
	struct khprof_options options = { .size = sizeof(options), .detail = KHPROF_DETAIL_IO };
	struct khprof_run *run;

	options.flags = flags | (in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE);
	options.max_events = max_events;
	options.max_spans = max_spans;
	REQUIRE_EQ(0, khprof_start(&options, &run));
	return run;
}

const void *first_row(const void *rows, size_t count, size_t stride, const char *name)
{
	for (const char *row = rows; count--; row += stride)
		if (!strcmp(*(const char *const *)(const void *)row, name))
			return row;
	FAIL("no row is named \"%s\"", name);
}

uint64_t lost_to(const struct khprof_snapshot *snapshot, const char *gap)
{
	return has_gap(snapshot, gap) ? gap_of(snapshot, gap)->count : 0;
}

static bool ring_adds_up(const struct khprof_snapshot *s, const char *gap, uint64_t kept,
			 uint64_t emitted)
{
	if (kept + lost_to(s, gap) == (emitted == KHPROF_UNKNOWN ? 0 : emitted))
		return true;
	fprintf(stderr, "# %s: %" PRIu64 " kept and %" PRIu64 " dropped of %" PRIu64 "\n", gap,
		kept, lost_to(s, gap), emitted);
	return false;
}

bool rings_add_up(const struct khprof_snapshot *s)
{
	const struct khprof_summary_row *summary = s->summary.row;

	return ring_adds_up(s, "events", s->events.count, summary->events_emitted) &&
	       ring_adds_up(s, "routes", s->routes.count, summary->routes_emitted) &&
	       ring_adds_up(s, "timeline-spans", s->spans.count, summary->spans_emitted) &&
	       ring_adds_up(s, "timeline-links", s->links.count, summary->links_emitted);
}

struct errand {
	const char *name;
	void (*body)(void);
};

static void *run_errand(void *arg)
{
	const struct errand *errand = arg;

	name_task(errand->name);
	errand->body();
	return NULL;
}

void on_thread(const char *name, void (*body)(void))
{
	thread_join(thread_start(run_errand, &(struct errand){ name, body }));
}

static void use_spans(void)
{
	const enum khprof_origin origin = khprof_set_origin(KHPROF_ORIGIN_DECODED);
	const struct khprof_span span = khprof_span_begin_as(KHPROF_STAGE_DECODE,
							     KHPROF_SPAN_SERIAL);
	const struct khprof_context context = khprof_context_capture();
	const struct khprof_suspended suspended = khprof_span_suspend(span);

	WITHIN(khprof_context_enter(&context), khprof_note_free(khprof_note_alloc(24), 24));
	khprof_span_end(khprof_span_resume(&suspended));
	khprof_span_end(khprof_span_begin_as(KHPROF_STAGE_SOURCE_QUEUE_WAIT, KHPROF_SPAN_BLOCKED));
	khprof_span_end(khprof_span_begin_counter(KHPROF_COUNTER_ML_SCORE_NS));
	khprof_set_origin(origin);
}

void use_every_call(void)
{
	/* A unique queue item: no other thread or handler has this address meanwhile. */
	const uint64_t item = (uintptr_t)__builtin_frame_address(0);

	khprof_enqueue(KHPROF_QUEUE_SCANNER_WORK, item);
	khprof_dequeue(KHPROF_QUEUE_SCANNER_WORK, item);
	khprof_set_depth(KHPROF_QUEUE_RESULT_MERGE, 6);
	use_spans();
	khprof_add_bytes(KHPROF_STAGE_DECODE, 10);
	khprof_add_indexed(KHPROF_INDEXED_DECODER_ELAPSED_NS, 15, 2);
	khprof_add_indexed(KHPROF_INDEXED_DECODER_ELAPSED_NS, 16, 2);
	khprof_cache_hit(KHPROF_CACHE_VERIFIER_RESULT);
	khprof_cache_miss(KHPROF_CACHE_VERIFIER_RESULT);
	khprof_retry(KHPROF_RETRY_LOCKED);
	khprof_emit(KHPROF_EVENT_GPU_FAULT, 1);
	khprof_annotate(KHPROF_ANNOTATION_DECODE_DEPTH, 2);
	khprof_emit_sampled(KHPROF_EVENT_COVERAGE_GAP, 3, UINT64_MAX, 1, UINT64_MAX);
	khprof_emit_sampled(KHPROF_EVENT_INTERRUPTED, 4, 0, 0, 0);
	khprof_route_batch("text", "auto", "gpu", "cpu", "gpu");
}

static void require_span_uses(const struct khprof_snapshot *s, uint64_t count)
{
	REQUIRE_EQ(count, stage_of(s, "decode")->calls);
	REQUIRE_EQ(count, stage_of(s, "decode")->serial_calls);
	REQUIRE_EQ(count * 10, stage_of(s, "decode")->bytes);
	REQUIRE_EQ(count, stage_of(s, "source-queue-wait")->blocked_calls);
	REQUIRE_EQ(count, s->run.row->heap.allocations);
	REQUIRE_EQ(count * 24, s->run.row->heap.freed_bytes);
	REQUIRE_EQ(0, s->run.row->heap.live_bytes);
	REQUIRE(!has_gap(s, "suspended-spans") && !has_gap(s, "unbalanced-spans"));
}

void require_uses(const struct khprof_snapshot *s, uint64_t count)
{
	const struct khprof_queue_row *queue = ROW_OF(s, queues, "scanner-work");

	require_span_uses(s, count);
	REQUIRE_EQ(count, queue->enqueues);
	REQUIRE_EQ(count, queue->dequeues);
	REQUIRE_EQ(count, queue->links);
	REQUIRE_EQ(0, queue->depth);
	REQUIRE_EQ(6, ROW_OF(s, queues, "result-merge")->depth);
	REQUIRE_EQ(count * 2, ROW_OF(s, indexed, "decoder-elapsed-ns")->slot[15]);
	REQUIRE_EQ(count, ROW_OF(s, indexed, "decoder-elapsed-ns")->out_of_range);
	REQUIRE_EQ(count, ROW_OF(s, caches, "verifier-result")->hits);
	REQUIRE_EQ(count, ROW_OF(s, caches, "verifier-result")->misses);
	REQUIRE_EQ(count, ROW_OF(s, retries, "locked")->attempts);
	REQUIRE_EQ(count, ROW_OF(s, event_totals, "gpu-fault")->count);
	REQUIRE_EQ(count, ROW_OF(s, event_totals, "decode-depth")->count);
	REQUIRE_EQ(count, ROW_OF(s, event_totals, "coverage-gap")->count);
	REQUIRE_EQ(count, ROW_OF(s, event_totals, "interrupted")->sampled_out);
	REQUIRE_EQ(count, ROW_OF(s, backends, "cpu")->batches);
	REQUIRE_EQ(count, ROW_OF(s, backends, "cpu")->recovered);
	REQUIRE_EQ(count * EVENTS_PER_USE, s->summary.row->events_emitted);
	REQUIRE_EQ(count, s->summary.row->routes_emitted);
	if (s->summary.row->spans_emitted != KHPROF_UNKNOWN) {
		REQUIRE_EQ(count * SPANS_PER_USE, s->summary.row->spans_emitted);
		REQUIRE_EQ(count, s->summary.row->links_emitted);
	}
	REQUIRE(rings_add_up(s));
}
