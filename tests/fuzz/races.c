// SPDX-License-Identifier: GPL-2.0
/*
 * For ThreadSanitizer: threads that use the whole library at once. See races_test.sh.
 *
 * Usage: races one-run | many-runs | planted
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "recording.h"
#include "require.h"
#include "runs.h"
#include "work.h"
#include "lib/base/rseq.h"

#define THREADS 3
#define SNAPSHOTS 10
#define RUNS 8 /* enough for the library to use a run's memory again */

static void use_everything(void)
{
	static const struct khprof_label tenant = { "tenant", "blue" };
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *numbers = NULL;

	use_every_call();
	WITHIN(khprof_span_begin_labelled(khprof_stage_define("own"), 0, &tenant, 1),
	       khprof_add(KHPROF_COUNTER_INPUT_BYTES, 2));
	khprof_job_leave(visit);
	khprof_job_end(job, &numbers);
	khprof_snapshot_free(numbers);
	khprof_add(khprof_counter_define("rows", KHPROF_UNIT_COUNT), 1);
	khprof_set(KHPROF_GAUGE_RESIDENT_MEMORY, now_ns());
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, now_ns() % 100000);
}

static void use_on_a_new_thread(void)
{
	on_thread("brief", use_everything);
}

static struct khprof_run *start(uint32_t flags)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = KHPROF_NO_MODULE | flags,
		.max_tasks = 8,
		.max_events = 64,
		.max_spans = 64,
		.label_keys = "tenant",
	};
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	return run;
}

static void one_run(void)
{
	struct khprof_run *run = start(0);
	struct crowd *steady = crowd_start(THREADS, use_everything);
	struct crowd *brief = crowd_start(1, use_on_a_new_thread);
	struct khprof_snapshot *s;
	uint64_t rounds;

	for (int i = 0; i < SNAPSHOTS; i++) {
		crowd_await_rounds(steady, 5);
		crowd_await_rounds(brief, 2);
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
		REQUIRE_EQ(0, khprof_identify(run, "workload", "races"));
		khprof_snapshot_free(run_snapshot(run));
	}
	rounds = crowd_stop(steady) + crowd_stop(brief);
	s = run_finish(run);
	require_uses(s, rounds);
	REQUIRE_EQ(rounds, stage_of(s, "own")->calls);
	REQUIRE_EQ(rounds, value_of(s, "rows"));
	REQUIRE_EQ(2 * rounds, value_of(s, "input-bytes"));
	REQUIRE_EQ(rounds, metric_of(s, "ml-batch-size")->count);
	khprof_snapshot_free(s);
}

static void many_runs(void)
{
	struct crowd *crowd = crowd_start(THREADS, use_everything);

	for (int i = 0; i < RUNS; i++) {
		struct khprof_run *run = start(KHPROF_TIMELINE | KHPROF_STAGE_LOG);
		struct khprof_snapshot *s;

		crowd_await_rounds(crowd, 5);
		s = run_finish(run);
		REQUIRE(value_of(s, "rows") >= THREADS);
		khprof_snapshot_free(s);
	}
	crowd_stop(crowd);
}

static void *begin_run(void *begun)
{
	start(0);
	__atomic_store_n((bool *)begun, true, __ATOMIC_RELAXED);
	while (__atomic_load_n((bool *)begun, __ATOMIC_RELAXED))
		sched_yield();
	return NULL;
}

/* The two writes take turns, but nothing orders them. One is the library's. */
static void planted(void)
{
	static bool begun;
	const pthread_t thread = thread_start(begin_run, &begun);

	while (!__atomic_load_n(&begun, __ATOMIC_RELAXED))
		sched_yield();
	*(volatile uint32_t *)&khprof_epoch = 0;
	__atomic_store_n(&begun, false, __ATOMIC_RELAXED);
	thread_join(thread);
}

/* The sanitizer takes mmap() for a write, and release_region() maps over a region in use. */
const char *__tsan_default_suppressions(void)
{
	return "race:release_region\n";
}

int main(int argc, char **argv)
{
	/* The sanitizer cannot see into a restartable sequence. */
	REQUIRE(argc == 2 && !khprof_have_rseq());
	if (!strcmp(argv[1], "one-run"))
		one_run();
	else if (!strcmp(argv[1], "many-runs"))
		many_runs();
	else
		planted();
	puts("done");
	return 0;
}
