// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: keyhog_scan [SPANS]
 *
 * Records a little of everything, under KeyHog's names and under its own, which
 * all begin with "own-". SPANS more spans of "entropy" follow. Exits with 1.
 */
#include <khprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define WORKERS 2

static void wait_in_a_span(void)
{
	struct timespec left = { .tv_nsec = 20000000 };
	const struct khprof_span wait = khprof_span_begin_as(KHPROF_STAGE_SCANNER_QUEUE_WAIT,
							     KHPROF_SPAN_BLOCKED);

	while (nanosleep(&left, &left))
		;
	khprof_span_end(wait);
}

static void decode(void)
{
	KHPROF_SCOPE(khprof_stage_define("own-stage"));
	const enum khprof_origin origin = khprof_set_origin(KHPROF_ORIGIN_DECODED);
	const struct khprof_span span = khprof_span_begin(KHPROF_STAGE_DECODE);

	khprof_note_free(khprof_note_alloc(300), 300);
	khprof_add_bytes(KHPROF_STAGE_DECODE, 500);
	khprof_add(KHPROF_COUNTER_DECODE_DERIVED_BYTES, 500);
	khprof_span_end(span);
	khprof_set_origin(origin);
	khprof_note_alloc(70);
}

static void *work(void *unused)
{
	const khprof_job_t job = khprof_job_begin(77);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	const struct khprof_span span = khprof_span_begin(KHPROF_STAGE_BACKEND_DISPATCH);

	wait_in_a_span();
	decode();
	khprof_span_end(span);
	khprof_job_leave(visit);
	khprof_job_end(job, NULL);
	return unused;
}

static void count_things(void)
{
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 5000);
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 17);
	khprof_add(khprof_counter_define("container-bytes", KHPROF_UNIT_BYTES), 900);
	khprof_add(khprof_counter_define("own-counter", KHPROF_UNIT_COUNT), 3);
	khprof_set(KHPROF_GAUGE_GPU_RESIDENT_BYTES, 0);
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 64);
	khprof_add_indexed(KHPROF_INDEXED_DECODER_ELAPSED_NS, 2, 11);
	khprof_add_indexed(KHPROF_INDEXED_DECODER_ELAPSED_NS, KHPROF_INDEXED_SLOTS, 1);
	khprof_enqueue(KHPROF_QUEUE_SCANNER_WORK, 1);
	khprof_dequeue(KHPROF_QUEUE_SCANNER_WORK, 1);
	khprof_enqueue(khprof_queue_define("own-queue"), 1);
	khprof_cache_hit(KHPROF_CACHE_VERIFIER_RESULT);
	khprof_cache_miss(KHPROF_CACHE_VERIFIER_RESULT);
	khprof_cache_miss(KHPROF_CACHE_VERIFIER_RESULT);
	khprof_cache_hit(khprof_cache_define("own-cache"));
	khprof_retry(KHPROF_RETRY_LOCKED);
	khprof_emit(khprof_event_define("own-event"), 5);
	khprof_annotate(KHPROF_ANNOTATION_RETRY_ATTEMPT, 1);
	khprof_route_batch("key", "auto", "simd", "simd", NULL);
	khprof_route_batch("key", "auto", "gpu", "cpu", "gpu");
}

static int identify(struct khprof_run *run)
{
	static const char *const pairs[][2] = {
		{ "binary_version", "1.2.3" },	    { "scanner_threads", "2" },
		{ "cache_state", "warm" },	    { "source.adapters", "git, files,git" },
		{ "build.source_revision", "abc" }, { "caches.merkle.state", "cold" },
		{ "outcome.coverage", "partial" },  { "daemon_state", "own-spelling" },
		{ "reader_threads", "own-number" },
	};
	int err = 0;

	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs) && !err; i++)
		err = khprof_identify(run, pairs[i][0], pairs[i][1]);
	return err;
}

int main(int argc, char **argv)
{
	const struct khprof_options options = { .size = sizeof(options), .flags = KHPROF_TIMELINE };
	pthread_t threads[WORKERS];
	struct khprof_run *run;

	if (khprof_start(&options, &run) || khprof_transition(run, KHPROF_STATE_SCANNING))
		return 2;
	for (int i = 0; i < WORKERS; i++) {
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 2;
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	count_things();
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_ENTROPY));
	if (khprof_transition(run, KHPROF_STATE_REPORTING) || identify(run) ||
	    khprof_finish(run, KHPROF_STATE_COMPLETED))
		return 2;
	return 1;
}
