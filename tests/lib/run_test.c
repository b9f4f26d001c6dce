// SPDX-License-Identifier: GPL-2.0
/* Starting and finishing, identity and states. */
#include <time.h>

#include "harness.h"

static int start_error(const struct khprof_options *options)
{
	struct khprof_run *run = (void *)&run;
	const int err = khprof_start(options, &run);

	if (err)
		REQUIRE(!run && !khprof_enabled());
	else
		REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	return err;
}

#define START_ERROR(...) \
	start_error(&(struct khprof_options){ .size = sizeof(struct khprof_options), __VA_ARGS__ })

TEST(bad_options_are_einval)
{
	EXPECT_EQ(-EINVAL, start_error(&(struct khprof_options){ .size = 0 }));
	EXPECT_EQ(-EINVAL, START_ERROR(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, START_ERROR(.flags = KHPROF_REQUIRE_MODULE | KHPROF_NO_MODULE));
	EXPECT_EQ(-EINVAL, START_ERROR(.detail = KHPROF_DETAIL_IO + 1));
	EXPECT_EQ(-EINVAL, START_ERROR(.output = ""));
	EXPECT_EQ(-EINVAL, start_error(&(struct khprof_options){
				   .size = offsetof(struct khprof_options, output) + 4 }));
	EXPECT_EQ(-EINVAL, khprof_start(NULL, NULL));
}

TEST(options_from_an_earlier_version_get_defaults)
{
	const struct khprof_options options = {
		.size = offsetof(struct khprof_options, detail),
		.detail = UINT32_MAX,
	};
	struct khprof_run *run;

	ASSERT_EQ(0, khprof_start(&options, &run));
	EXPECT_EQ(KHPROF_DETAIL_BASIC, run_finish(run)->run.row->detail);
}

TEST(options_from_a_later_version_work_unless_they_are_used)
{
	struct {
		struct khprof_options known;
		uint32_t later;
	} options = { { sizeof(options) } };

	EXPECT_EQ(0, start_error(&options.known));
	options.later = 1;
	EXPECT_EQ(-E2BIG, start_error(&options.known));
}

TEST(second_start_is_ealready_and_leaves_the_first)
{
	struct khprof_run *run = run_start();
	struct khprof_run *second = run;

	EXPECT_EQ(-EALREADY, khprof_start(NULL, &second));
	EXPECT_EQ(NULL, second);
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 2);
	EXPECT_EQ(2, value_of(run_finish(run), "input-units"));
}

TEST(run_of_a_failed_start_is_harmless)
{
	struct khprof_snapshot *snapshot;

	EXPECT_EQ(-EINVAL, khprof_identify(NULL, "key", "value"));
	EXPECT_EQ(-EINVAL, khprof_transition(NULL, KHPROF_STATE_SCANNING));
	EXPECT_EQ(-EINVAL, khprof_snapshot_take(NULL, &snapshot));
	EXPECT_EQ(-EINVAL, khprof_finish(NULL, KHPROF_STATE_COMPLETED));
}

TEST(finish_with_another_state_is_einval_and_changes_nothing)
{
	struct khprof_run *run = run_start();

	EXPECT_EQ(-EINVAL, khprof_finish(run, KHPROF_STATE_REPORTING));
	EXPECT_EQ(-EINVAL, khprof_finish(run, KHPROF_STATE_FAILED + 1));
	EXPECT_TRUE(khprof_enabled());
	EXPECT_FALSE(run_snapshot(run)->summary.row->ended);
}

TEST(finish_gives_the_ended_run)
{
	for (int status = KHPROF_STATE_COMPLETED; status <= KHPROF_STATE_FAILED; status++) {
		struct khprof_run *run = run_start();
		struct khprof_snapshot *last;

		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
		IN_STAGE("scan", khprof_add(KHPROF_COUNTER_INPUT_UNITS, 3));
		EXPECT_EQ(-EINVAL, khprof_finish_with_snapshot(run, status, NULL));
		ASSERT_EQ(0, khprof_finish_with_snapshot(run, status, &last));
		EXPECT_FALSE(khprof_enabled());
		EXPECT_TRUE(last->summary.row->ended);
		EXPECT_EQ(status, last->summary.row->state);
		EXPECT_EQ(3, value_of(last, "input-units"));
		EXPECT_EQ(1, stage_of(last, "scan")->calls);
		khprof_snapshot_free(last);
		EXPECT_EQ(-ESRCH, khprof_finish_with_snapshot(run, status, &last));
		EXPECT_EQ(NULL, last);
	}
}

TEST(recording_does_nothing_before_the_start_and_after_the_finish)
{
	for (int i = 0; i < 2; i++) {
		const struct khprof_snapshot *s;
		struct khprof_run *run;

		EXPECT_FALSE(khprof_enabled());
		mixed_work();
		khprof_call_add(KHPROF_COUNTER_INPUT_BYTES, 1);
		khprof_call_span_end(khprof_call_span_begin(KHPROF_STAGE_DECODE));
		run = run_start();
		EXPECT_TRUE(khprof_enabled());
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 10);
		s = run_finish(run);
		EXPECT_EQ(0, s->stages.count);
		EXPECT_EQ(1, s->metrics.count);
		EXPECT_EQ(10, value_of(s, "input-units"));
	}
}

TEST(span_from_before_a_run_ends_nothing_in_it)
{
	const struct khprof_span from_no_run = khprof_span_begin(KHPROF_STAGE_DECODE);
	struct khprof_run *run = run_start();
	const struct khprof_span from_last_run = khprof_span_begin(KHPROF_STAGE_DECODE);

	run_finish(run);
	run = run_start();
	khprof_span_begin(KHPROF_STAGE_DECODE);
	khprof_span_end(from_last_run);
	khprof_span_end(from_no_run);
	EXPECT_EQ(1, run_snapshot(run)->open_spans.count);
}

static void record_quickly(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	khprof_set(KHPROF_GAUGE_PROCESS_THREADS, 3);
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 9);
}

static void *record_once(void *unused)
{
	record_quickly();
	return NULL;
}

static void record_in_a_new_thread(void)
{
	thread_join(thread_start(record_once, NULL));
}

TEST(threads_can_record_through_any_number_of_starts_and_finishes)
{
	struct crowd *steady = crowd_start(2, record_quickly);
	struct crowd *short_lived = crowd_start(1, record_in_a_new_thread);
	/* Under emulation, each change of mappings waits long for the busy CPUs. */
	const uint64_t runs = in_guest() ? 10 : 200;
	uint64_t counted = 0;

	for (uint64_t i = 1; i <= runs; i++) {
		struct khprof_run *run =
			i % 4 ? run_start() : run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
		struct khprof_snapshot *s;

		khprof_add(KHPROF_COUNTER_INPUT_BYTES, i);
		record_quickly();
		/* Wait for two rounds, since only the second surely began after the start. */
		if (i == runs)
			crowd_await_rounds(short_lived, 2);
		s = run_finish(run);
		ASSERT_EQ(i, value_of(s, "input-bytes"));
		ASSERT_LE(stage_of(s, "decode")->duration_ns.max, s->run.row->wall_ns);
		counted += value_of(s, "input-units") - 1;
		khprof_snapshot_free(s);
	}
	EXPECT_BETWEEN(1, counted, crowd_stop(steady) + crowd_stop(short_lived));
}

static void *record_and_wait(void *gate)
{
	record_quickly();
	gate_stop(gate);
	return NULL;
}

/* The thread could be stalled in a call, and would then write into the next run in that memory. */
TEST(run_is_not_used_again_while_a_thread_still_points_to_it)
{
	struct khprof_run *first = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC), *run;
	struct gate *gate = gate_new();
	const pthread_t thread = thread_start(record_and_wait, gate);
	int reuses = 0;

	gate_wait(gate);
	ASSERT_EQ(0, khprof_finish(first, KHPROF_STATE_COMPLETED));
	for (int i = 0; i < 16; i++) {
		if (i == 8) {
			EXPECT_EQ(0, reuses);
			gate_open(gate);
			thread_join(thread);
		}
		run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
		reuses += run == first;
		ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	}
	EXPECT_LE(1, reuses);
}

static uint64_t realtime_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

TEST(run_has_an_id_a_start_a_length_and_a_status)
{
	const uint64_t before = realtime_ns();
	const uint64_t began = now_ns();
	struct khprof_run *run = run_start();
	const uint64_t after = realtime_ns();
	const struct khprof_snapshot *s;

	sleep_for(20 * MILLISECOND);
	s = run_finish(run);

	EXPECT_BETWEEN(AT_LEAST(20 * MILLISECOND), s->run.row->wall_ns, AT_MOST(now_ns() - began));
	EXPECT_BETWEEN(before, s->summary.row->realtime_ns, after);
	EXPECT_BETWEEN(1, s->run.row->id, (1ULL << 48) - 1);
	EXPECT_NE(s->run.row->id, run_id(run_start()));
	EXPECT_EQ(getpid(), s->summary.row->pid);
	EXPECT_TRUE(s->summary.row->ended);
	EXPECT_EQ(KHPROF_STATE_COMPLETED, s->summary.row->state);
}

static const char *identity_of(const struct khprof_snapshot *s, const char *key)
{
	const char *value = NULL;

	for (size_t i = 0; i < s->identity.count; i++) {
		if (strcmp(s->identity.row[i].key, key) != 0)
			continue;
		REQUIRE(!value);
		value = s->identity.row[i].value;
	}
	return value ? value : "(none)";
}

TEST(identity_keeps_the_last_value_of_each_key_for_one_run)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, khprof_identify(run, "version", "a long first value"));
	ASSERT_EQ(0, khprof_identify(run, "workload", ""));
	ASSERT_EQ(0, khprof_identify(run, "version", "2"));
	s = run_finish(run);

	EXPECT_STREQ("2", identity_of(s, "version"));
	EXPECT_STREQ("", identity_of(s, "workload"));
	EXPECT_STREQ("(none)", identity_of(run_finish(run_start()), "version"));
}

TEST(identity_takes_the_longest_key_and_value_and_no_more)
{
	char key[KHPROF_NAME_MAX + 2] = "", value[257] = "";
	struct khprof_run *run = run_start();

	memset(key, 'k', sizeof(key) - 1);
	memset(value, 'v', sizeof(value) - 1);
	EXPECT_EQ(-ENAMETOOLONG, khprof_identify(run, key, "value"));
	EXPECT_EQ(-ENAMETOOLONG, khprof_identify(run, "key", value));
	EXPECT_EQ(-EINVAL, khprof_identify(run, NULL, "value"));
	EXPECT_EQ(-EINVAL, khprof_identify(run, "", "value"));
	EXPECT_EQ(-EINVAL, khprof_identify(run, "key", NULL));
	EXPECT_EQ(0, khprof_identify(run, key + 1, value + 1));
	EXPECT_STREQ(value + 1, identity_of(run_finish(run), key + 1));
}

TEST(full_identity_is_enospc_and_a_counted_gap)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	int count = 0;
	char key[20];
	int err;

	do {
		snprintf(key, sizeof(key), "key %d", count++);
		err = khprof_identify(run, key, "value");
	} while (!err);
	s = run_finish(run);

	EXPECT_EQ(-ENOSPC, err);
	EXPECT_STREQ("value", identity_of(s, "key 0"));
	EXPECT_EQ(1, dropped_in(s));
}

TEST(each_transition_closes_a_row_with_its_own_figures)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	uint64_t start_ns = 0;

	for (int state = KHPROF_STATE_ACQUIRING; state <= KHPROF_STATE_REPORTING; state++) {
		ASSERT_EQ(0, khprof_transition(run, state));
		write_nowhere(state, 100);
		spin_for(MILLISECOND);
	}
	EXPECT_EQ(KHPROF_STATE_REPORTING, run_snapshot(run)->summary.row->state);
	s = run_finish(run);

	ASSERT_EQ(KHPROF_STATE_REPORTING + 1, s->states.count);
	for (size_t state = 0; state < s->states.count; state++) {
		const struct khprof_state_row *row = &s->states.row[state];

		EXPECT_EQ(state, row->state);
		EXPECT_EQ(getpid(), row->pid);
		EXPECT_EQ(start_ns, row->start_ns);
		EXPECT_GE(row->wall_ns, state ? AT_LEAST(MILLISECOND) : 1);
		EXPECT_EQ(state * 100, row->kernel.write_chars);
		start_ns += row->wall_ns;
	}
	EXPECT_EQ(s->run.row->wall_ns, start_ns);
}

TEST(transition_to_an_unknown_state_is_einval)
{
	struct khprof_run *run = run_start();

	EXPECT_EQ(-EINVAL, khprof_transition(run, KHPROF_STATE_FAILED + 1));
	EXPECT_EQ(-EINVAL, khprof_transition(run, -1));
	EXPECT_EQ(1, run_finish(run)->states.count);
}

TEST(state_totals_cover_the_rows_that_left_the_log)
{
	struct khprof_run *run = run_start();
	const struct khprof_state_total_row *scanning;
	const struct khprof_snapshot *s;

	for (int i = 0; i < 1000; i++) {
		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
		write_nowhere(1, 2);
		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_ACQUIRING));
	}
	s = run_finish(run);

	ASSERT_EQ(3, s->state_totals.count);
	scanning = &s->state_totals.row[2];
	EXPECT_EQ(KHPROF_STATE_SCANNING, scanning->state);
	EXPECT_EQ(1000, scanning->count);
	EXPECT_EQ(2000, scanning->kernel.write_chars);
	EXPECT_EQ(2001, s->states.count + dropped_in(s));
	EXPECT_EQ(KHPROF_STATE_ACQUIRING, s->states.row[s->states.count - 1].state);
}

TEST_HARNESS_MAIN
