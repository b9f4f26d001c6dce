// SPDX-License-Identifier: GPL-2.0
/* Events, annotations and batch routes, and the rings that keep the newest of them. */
#include "harness.h"
#include "recording.h"

#define FAULT KHPROF_EVENT_GPU_FAULT

TEST(event_and_annotation_say_when_where_and_for_which_job)
{
	struct khprof_run *run = run_start_at(KHPROF_DETAIL_BASIC);
	const khprof_job_t job = khprof_job_begin(77);
	const struct khprof_event_row *row;
	const struct khprof_snapshot *s;
	struct khprof_job_visit visit;

	khprof_emit(khprof_event_define("reload"), 1ULL << 63);
	sleep_for(MILLISECOND);
	visit = khprof_job_enter(job);
	khprof_annotate(KHPROF_ANNOTATION_WORKER_INDEX, 3);
	khprof_job_leave(visit);
	s = run_finish(run);
	row = s->events.row;

	ASSERT_EQ(2, s->events.count);
	EXPECT_STREQ("reload", row[0].name);
	EXPECT_STREQ("worker-index", row[1].name);
	EXPECT_EQ(1ULL << 63, row[0].value);
	EXPECT_EQ(3, row[1].value);
	EXPECT_EQ(KHPROF_UNKNOWN, row[0].job);
	EXPECT_EQ(77, row[1].job);
	EXPECT_BETWEEN(row[0].time_ns + AT_LEAST(MILLISECOND), row[1].time_ns, s->run.row->wall_ns);
	for (uint64_t i = 0; i < 2; i++) {
		EXPECT_EQ(i, row[i].annotation);
		EXPECT_EQ(i, ROW_OF(s, event_totals, row[i].name)->annotation);
		EXPECT_EQ(i, row[i].sequence);
		EXPECT_EQ(gettid(), row[i].tid);
		EXPECT_EQ(getpid(), row[i].pid);
	}
}

/* clang-format off */
FIXTURE_OF_VARIANTS(ring) { uint32_t max_events, events, routes; };
FIXTURE_VARIANT_ADD(ring, by_default) { 0, 2048, 256 };
FIXTURE_VARIANT_ADD(ring, one) { 1, 1, 256 };
FIXTURE_VARIANT_ADD(ring, no_power_of_two) { 3000, 3000, 1500 };
/* clang-format on */

TEST_F(ring, keeps_the_newest_events)
{
	struct khprof_run *run = run_start_keeping(0, variant->max_events, 0);
	const struct khprof_snapshot *s;

	for (uint64_t i = 0; i < 7000; i++) {
		if (i == variant->events)
			EXPECT_FALSE(has_gap(run_snapshot(run), "events"));
		khprof_emit(FAULT, i);
	}
	s = run_finish(run);

	ASSERT_EQ(variant->events, s->events.count);
	for (uint64_t i = 0; i < variant->events; i++) {
		ASSERT_EQ(7000 - variant->events + i, s->events.row[i].value);
		ASSERT_EQ(s->events.row[i].value, s->events.row[i].sequence);
	}
	EXPECT_EQ(7000, s->summary.row->events_emitted);
	EXPECT_EQ(7000, ROW_OF(s, event_totals, "gpu-fault")->count);
	EXPECT_TRUE(rings_add_up(s));
}

TEST_F(ring, keeps_the_newest_routes)
{
	struct khprof_run *run = run_start_keeping(0, variant->max_events, 0);
	const struct khprof_snapshot *s;
	char workload[16];

	for (int i = 0; i < 2000; i++) {
		snprintf(workload, sizeof(workload), "%d", i);
		khprof_route_batch(workload, "auto", "cpu", "cpu", NULL);
	}
	s = run_finish(run);

	ASSERT_EQ(variant->routes, s->routes.count);
	for (uint64_t i = 0; i < variant->routes; i++) {
		ASSERT_EQ(2000 - variant->routes + i, s->routes.row[i].sequence);
		ASSERT_EQ(s->routes.row[i].sequence, strtoull(s->routes.row[i].workload, NULL, 10));
	}
	EXPECT_EQ(2000, ROW_OF(s, backends, "cpu")->batches);
	EXPECT_TRUE(rings_add_up(s));
}

TEST(limits_beyond_the_largest_are_einval)
{
	struct khprof_options options = { .size = sizeof(options), .flags = KHPROF_TIMELINE };
	struct khprof_run *run;

	options.max_events = KHPROF_MAX_EVENTS + 1;
	EXPECT_EQ(-EINVAL, khprof_start(&options, &run));
	options.max_events = 0;
	options.max_spans = KHPROF_MAX_SPANS + 1;
	EXPECT_EQ(-EINVAL, khprof_start(&options, &run));
}

/* A row that mixed two writers' words would not be signed by its own thread. */
static void emit_signed(void)
{
	const uint64_t signature = (uint64_t)gettid() << 32 | (uint32_t)getpid();
	const char *backend = signature >> 32 & 1 ? "odd" : "even-numbered";

	for (int i = 0; i < 100; i++) {
		khprof_emit(FAULT, signature);
		khprof_route_batch(backend, backend, backend, backend, NULL);
	}
}

static void require_whole_rows(const struct khprof_snapshot *s)
{
	for (size_t i = 0; i < s->events.count; i++) {
		const struct khprof_event_row *row = &s->events.row[i];

		if (!strcmp(row->name, "gpu-fault"))
			REQUIRE_EQ(row->tid << 32 | row->pid, row->value);
		REQUIRE(!i || row[-1].sequence < row->sequence);
	}
	for (size_t i = 0; i < s->routes.count; i++)
		REQUIRE(!strcmp(s->routes.row[i].workload, s->routes.row[i].completed));
	REQUIRE(rings_add_up(s));
}

TEST(small_ring_under_threads_and_processes_has_whole_rows_and_exact_totals)
{
	struct khprof_run *run = run_start_keeping(0, 8, 0);
	uint64_t *child_rounds = shared_memory(sizeof(*child_rounds));
	struct gate *gate = gate_new();
	const pid_t child = child_fork();
	struct crowd *crowd = crowd_start(3, emit_signed);
	struct khprof_snapshot *s;
	uint64_t calls;

	if (!child) {
		gate_stop(gate);
		*child_rounds = crowd_stop(crowd);
		_exit(0);
	}
	gate_wait(gate);
	for (int i = 0; i < 20; i++) {
		s = run_snapshot(run);
		require_whole_rows(s);
		khprof_snapshot_free(s);
	}
	gate_open(gate);
	calls = crowd_stop(crowd) * 100;
	ASSERT_EQ(0, child_wait(child));
	calls += *child_rounds * 100;
	s = run_finish(run);

	require_whole_rows(s);
	EXPECT_EQ(2 * calls, s->summary.row->events_emitted);
	EXPECT_EQ(calls, s->summary.row->routes_emitted);
	EXPECT_EQ(calls, ROW_OF(s, event_totals, "gpu-fault")->count);
	for (size_t i = 0; i < s->backends.count; i++)
		calls -= s->backends.row[i].batches;
	EXPECT_EQ(0, calls);
}

TEST(sampling_takes_the_first_and_then_one_in_so_many_up_to_a_limit)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	int emitted = 0;

	for (uint64_t i = 0; i < 100; i++)
		emitted += khprof_emit_sampled(FAULT, i, 3, 10, 6);
	s = run_finish(run);

	EXPECT_EQ(6, emitted);
	ASSERT_EQ(6, s->events.count);
	EXPECT_EQ(2, s->events.row[2].value);
	EXPECT_BETWEEN(3, s->events.row[3].value, 12);
	EXPECT_EQ(s->events.row[3].value + 20, s->events.row[5].value);
	EXPECT_EQ(94, ROW_OF(s, event_totals, "gpu-fault")->sampled_out);
	EXPECT_EQ(0, dropped_in(s));
}

static void *sample_a_thousand(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		khprof_emit_sampled(FAULT, 0, 100, 10, UINT64_MAX);
		khprof_emit_sampled(KHPROF_EVENT_COVERAGE_GAP, 0, 500, 1, 50);
	}
	return NULL;
}

TEST(sampling_is_exact_across_threads)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	threads_run(4, sample_a_thousand);
	s = run_finish(run);
	EXPECT_EQ(100 + 390, ROW_OF(s, event_totals, "gpu-fault")->count);
	EXPECT_EQ(4000 - 490, ROW_OF(s, event_totals, "gpu-fault")->sampled_out);
	EXPECT_EQ(50, ROW_OF(s, event_totals, "coverage-gap")->count);
}

TEST(route_keeps_its_texts_and_emits_its_events)
{
	struct khprof_run *run = run_start();
	char longest[KHPROF_NAME_MAX + 1] = { 0 };
	const struct khprof_snapshot *s;

	memset(longest, 'x', KHPROF_NAME_MAX);
	khprof_route_batch("", "auto", "simd", "simd", NULL);
	khprof_route_batch(longest, "gpu\n\"", "gpu", "simd", longest);
	s = run_finish(run);

	ASSERT_EQ(2, s->routes.count);
	EXPECT_STREQ("", s->routes.row[0].workload);
	EXPECT_STREQ("", s->routes.row[0].recovered_from);
	EXPECT_STREQ(longest, s->routes.row[1].workload);
	EXPECT_STREQ("gpu\n\"", s->routes.row[1].requested);
	EXPECT_STREQ("gpu", s->routes.row[1].selected);
	EXPECT_STREQ("simd", s->routes.row[1].completed);
	EXPECT_STREQ(longest, s->routes.row[1].recovered_from);
	EXPECT_EQ(1, s->backends.count);
	EXPECT_EQ(2, ROW_OF(s, backends, "simd")->batches);
	EXPECT_EQ(1, ROW_OF(s, backends, "simd")->recovered);
	EXPECT_EQ(2, ROW_OF(s, event_totals, "backend-batch-completed")->count);
	EXPECT_EQ(1, ROW_OF(s, event_totals, "backend-recovered")->count);
}

TEST(route_with_a_bad_text_is_a_counted_drop)
{
	struct khprof_run *run = run_start();
	char too_long[KHPROF_NAME_MAX + 2] = { 0 };
	const struct khprof_snapshot *s;

	memset(too_long, 'x', KHPROF_NAME_MAX + 1);
	khprof_route_batch(too_long, "a", "b", "c", NULL);
	khprof_route_batch("", "a", "b", too_long, NULL);
	khprof_route_batch("", NULL, "b", "c", NULL);
	khprof_route_batch("", "a", "", "c", NULL);
	s = run_finish(run);
	EXPECT_EQ(0, s->routes.count + s->backends.count);
	EXPECT_EQ(4, dropped_in(s));
	EXPECT_TRUE(rings_add_up(s));
}

TEST(backend_past_the_32nd_is_a_counted_drop_and_joins_no_other)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	char name[16];

	for (int i = 0; i < 2 * 33; i++) {
		snprintf(name, sizeof(name), "backend-%d", i % 33);
		khprof_route_batch("", name, name, name, NULL);
	}
	s = run_finish(run);
	ASSERT_EQ(32, s->backends.count);
	for (size_t i = 0; i < 32; i++)
		EXPECT_EQ(2, s->backends.row[i].batches);
	EXPECT_EQ(2, dropped_in(s));
	EXPECT_TRUE(rings_add_up(s));
}

TEST_HARNESS_MAIN
