// SPDX-License-Identifier: GPL-2.0
/* An instrumented program for the tests of khprof-dump. Its argument names one of the scenes. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "khprof.h"

#define WORKERS 2
#define JOBS_EACH 3
#define BLOCK 4096

static void check(int error, const char *action)
{
	if (error)
		errx(1, "%s: %s", action, strerror(error < 0 ? -error : error));
}

static void count_rows(uint64_t rows)
{
	khprof_add(khprof_counter_define("rows", KHPROF_UNIT_COUNT), rows);
}

static void serve(uint64_t id, int zeros)
{
	const khprof_job_t job = khprof_job_begin(id);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_span span = khprof_span_begin(KHPROF_STAGE_SOURCE_READ);
	char block[BLOCK];

	if (read(zeros, block, sizeof(block)) != sizeof(block))
		err(1, "read");
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, sizeof(block));
	khprof_span_end(span);

	span = khprof_span_begin(khprof_stage_define("parse"));
	for (volatile uint64_t i = 0; i < id * 100000; i++)
		;
	count_rows(id);
	khprof_observe(khprof_distribution_define("row-size", KHPROF_UNIT_BYTES), id * 100);
	khprof_span_end(span);

	khprof_job_leave(visit);
	check(khprof_job_end(job, NULL), "khprof_job_end");
}

static void *worker(void *first_id)
{
	int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	prctl(PR_SET_NAME, "worker");
	for (int i = 0; i < JOBS_EACH; i++)
		serve(*(uint64_t *)first_id + i, zeros);
	close(zeros);
	return NULL;
}

/* Something in every part of the record. The jobs are numbered 1 to 6. */
static void work(struct khprof_run *run)
{
	const khprof_gauge_t depth = khprof_gauge_define("queue-depth", KHPROF_UNIT_COUNT);
	uint64_t first_ids[WORKERS];
	pthread_t threads[WORKERS];

	check(khprof_identify(run, "workload", "sample"), "khprof_identify");
	check(khprof_transition(run, KHPROF_STATE_SCANNING), "khprof_transition");
	khprof_set(depth, 9);
	for (int i = 0; i < WORKERS; i++) {
		first_ids[i] = 1 + i * JOBS_EACH;
		check(pthread_create(&threads[i], NULL, worker, &first_ids[i]), "pthread_create");
	}
	for (int i = 0; i < WORKERS; i++)
		check(pthread_join(threads[i], NULL), "pthread_join");
	khprof_set(depth, 4);

	check(khprof_transition(run, KHPROF_STATE_REPORTING), "khprof_transition");
	KHPROF_SCOPE(KHPROF_STAGE_REPORTING);
	usleep(2000);
}

static void use_spans(void)
{
	const khprof_stage_t wait = KHPROF_STAGE_SOURCE_QUEUE_WAIT;
	struct khprof_span span = khprof_span_begin_as(KHPROF_STAGE_DECODE, KHPROF_SPAN_SERIAL);
	const struct khprof_context context = khprof_context_capture();
	const struct khprof_suspended suspended = khprof_span_suspend(span);
	const enum khprof_origin origin = khprof_set_origin(KHPROF_ORIGIN_DECODED);

	khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
	khprof_set_origin(origin);
	khprof_span_end(khprof_context_enter(&context));

	span = khprof_span_resume(&suspended);
	khprof_span_end(khprof_span_begin_as(wait, KHPROF_SPAN_BLOCKED));
	khprof_note_free(khprof_note_alloc(100), 100);
	khprof_note_alloc(50);
	khprof_add_bytes(KHPROF_STAGE_DECODE, BLOCK);
	khprof_span_end(span);
	khprof_span_end(
		khprof_span_begin_counter(khprof_counter_define("setup", KHPROF_UNIT_NANOSECONDS)));
}

/* Seven events and annotations, three of them from the two batches. */
static void report_work(void)
{
	const khprof_indexed_t by_depth = khprof_indexed_define("by-depth", KHPROF_UNIT_COUNT);
	const khprof_queue_t queue = khprof_queue_define("blocks");
	const khprof_cache_t cache = khprof_cache_define("patterns");
	const khprof_event_t event = khprof_event_define("match");

	khprof_enqueue(queue, 1);
	khprof_enqueue(queue, 2);
	khprof_dequeue(queue, 1);
	khprof_set_depth(queue, 5);
	khprof_cache_hit(cache);
	khprof_cache_miss(cache);
	khprof_retry((enum khprof_retry_cause)0);
	khprof_add_indexed(by_depth, 2, 7);
	khprof_add_indexed(by_depth, KHPROF_INDEXED_SLOTS, 1);
	khprof_emit(event, 1);
	for (uint64_t i = 0; i < 5; i++)
		khprof_emit_sampled(event, i, 2, 1, 2);
	khprof_annotate(khprof_annotation_define("threads"), WORKERS);
	khprof_route_batch("text", "auto", "cpu", "cpu", NULL);
	khprof_route_batch("text", "auto", "gpu", "cpu", "gpu");
}

/* The scene "work", and every call that it leaves out: 16 spans in all. */
static void everything(struct khprof_run *run)
{
	khprof_set_verbosity(1);
	use_spans();
	report_work();
	work(run);
}

/* Says "ready" inside two spans, and stays there until its input ends. */
static void hold(struct khprof_run *run)
{
	check(khprof_transition(run, KHPROF_STATE_VERIFYING), "khprof_transition");
	count_rows(7);
	KHPROF_SCOPE(khprof_stage_define("outer"));
	KHPROF_SCOPE(khprof_stage_define("inner"));
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
}

/* Each name is that of a stage, and of a counter whose value is its place here, from 1. */
static void odd_names(struct khprof_run *run)
{
	static const char *const names[] = {
		"bad\xff",
		"bad\xfe",
		"bad\xef\xbf\xbd"
		"ff",
		"\x1b[31mred",
		"two\nlines",
		"\"\\",
		"csi\xc2\x9b",
		"del\x7f",
		"\xe2\x80\xae"
		"bidi\xe2\x80\xac",
	};

	prctl(PR_SET_NAME, "\x1b[2J\n\xff cut\xe2\x82");
	check(khprof_identify(run, "key\xff", "value\x1b\xfe"), "khprof_identify");
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		KHPROF_SCOPE(khprof_stage_define(names[i]));
		khprof_add(khprof_counter_define(names[i], KHPROF_UNIT_COUNT), i + 1);
	}
}

static void big_numbers(struct khprof_run *run)
{
	khprof_add(khprof_counter_define("odd", KHPROF_UNIT_COUNT), (1ULL << 53) + 1);
	khprof_add(khprof_counter_define("full", KHPROF_UNIT_BYTES), UINT64_MAX);
	khprof_set(khprof_gauge_define("level", KHPROF_UNIT_MILLISECONDS), UINT64_MAX);
}

/* Saves the difference of two snapshots as "interval.khprof". */
static void interval(struct khprof_run *run)
{
	struct khprof_snapshot *earlier, *later, *difference;

	count_rows(100);
	check(khprof_snapshot_take(run, &earlier), "khprof_snapshot_take");
	count_rows(5);
	check(khprof_snapshot_take(run, &later), "khprof_snapshot_take");
	check(khprof_snapshot_subtract(later, earlier, &difference), "khprof_snapshot_subtract");
	check(khprof_save(difference, "interval.khprof"), "khprof_save");
	khprof_snapshot_free(difference);
	khprof_snapshot_free(later);
	khprof_snapshot_free(earlier);
}

static const struct {
	const char *name;
	void (*play)(struct khprof_run *run);
} scenes[] = {
	{ "work", work },	    { "hold", hold },
	{ "odd-names", odd_names }, { "big-numbers", big_numbers },
	{ "interval", interval },   { "everything", everything },
};

int main(int argc, char **argv)
{
	struct khprof_options options = { .size = sizeof(options), .detail = KHPROF_DETAIL_IO };
	struct khprof_run *run;

	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		if (scenes[i].play == everything)
			options.flags = KHPROF_TIMELINE;
		check(khprof_start(&options, &run), "khprof_start");
		scenes[i].play(run);
		check(khprof_finish(run, KHPROF_STATE_COMPLETED), "khprof_finish");
		return 0;
	}
	errx(2, "usage: staged SCENE");
}
