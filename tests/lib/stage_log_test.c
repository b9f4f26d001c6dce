// SPDX-License-Identifier: GPL-2.0
/* Asking which stage, and which labels, a thread of another process had at a past moment. */
#include "harness.h"
#include "recording.h"
#include "lib/base/clock.h"
#include "lib/region/region.h"
#include "lib/observe/stage_log_reader.h"
#include "lib/region/stage_log.h"

#define TURNS 6

/* Moments at which the child was asleep. */
struct moments {
	uint64_t before;
	uint64_t outer;
	uint64_t inner;
	uint64_t between;
	uint64_t turns[TURNS];
	uint64_t after_turns;
	uint64_t open;
};

FIXTURE(log) {
	struct khprof_observer *observer;
	struct khprof_stage_log *log;
	struct moments *at;
	struct gate *gate;
	pid_t child;
};

/* A thread takes a fast path only on the cycle clock. */
/* clang-format off */
FIXTURE_VARIANT(log) { uint32_t flags; };
FIXTURE_VARIANT_ADD(log, general) { KHPROF_OBSERVE_MONOTONIC };
FIXTURE_VARIANT_ADD(log, fast) { 0 };
FIXTURE_VARIANT_ADD(log, fast_with_timeline) { KHPROF_TIMELINE };
/* clang-format on */

static const char *const turn_names[] = { "even", "odd" };
static struct khprof_clock run_clock;

static uint64_t pause_here(void)
{
	uint64_t moment;

	sleep_for(MILLISECOND);
	moment = khprof_now(&run_clock);
	sleep_for(MILLISECOND);
	return moment;
}

/* Each sleep comes after a burst of intervals that are too short to be logged. */
static void take_turns(struct moments *at)
{
	const khprof_stage_t stages[] = { khprof_stage_define(turn_names[0]),
					  khprof_stage_define(turn_names[1]) };
	struct khprof_span span = khprof_span_begin(stages[0]);

	for (int turn = 0; turn < TURNS; turn++) {
		for (int i = 0; i < 100; i++)
			khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
		span = khprof_span_next(span, stages[turn % 2]);
		at->turns[turn] = pause_here();
	}
	khprof_span_end(span);
	at->after_turns = pause_here();
}

static void travel(struct moments *at, struct gate *gate)
{
	const struct khprof_label label = { "tenant", "blue" };
	struct khprof_run *run;

	at->before = pause_here();
	REQUIRE_EQ(0, khprof_start(NULL, &run));
	IN_STAGE("outer", {
		WITHIN(khprof_span_begin_labelled(khprof_stage_define("inner"), 0, &label, 1),
		       at->inner = pause_here());
		at->outer = pause_here();
	});
	at->between = pause_here();
	take_turns(at);
	IN_STAGE("open", at->open = pause_here(); gate_stop(gate));
	/* Each interval is long enough to be logged, so the ring goes round. */
	for (int i = 0; i < KHPROF_LOG_ROOM; i++) {
		IN_STAGE("flood", spin_for(2ULL * KHPROF_SHORTEST_LOGGED_NS));
		spin_for(2ULL * KHPROF_SHORTEST_LOGGED_NS);
	}
	gate_stop(gate);
}

FIXTURE_SETUP(log)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = KHPROF_STAGE_LOG | variant->flags |
			 (in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE),
		.label_keys = "tenant",
	};

	self->at = shared_memory(sizeof(*self->at));
	self->gate = gate_new();
	ASSERT_EQ(0, khprof_observer_wrap(&options, &self->observer));
	run_clock = khprof_clock_of(&khprof_observer_region(self->observer)->layout);
	self->log = khprof_stage_log_open(self->observer);
	self->child = child_fork();
	if (!self->child) {
		REQUIRE_EQ(0, khprof_observer_enter(self->observer));
		travel(self->at, self->gate);
		_exit(0);
	}
	gate_wait(self->gate);
}

FIXTURE_TEARDOWN(log)
{
	kill(self->child, SIGKILL);
	child_wait(self->child);
	khprof_stage_log_close(self->log);
	khprof_observer_close(self->observer);
}

static const char *stage_at(const FIXTURE_DATA(log) *self, uint64_t time_ns)
{
	const uint32_t row = khprof_stage_log_find(self->log, self->child, time_ns).row;
	static char name[KHPROF_NAME_MAX + 1];

	if (khprof_observer_stage_name(self->observer, row, name))
		return name;
	return row == KHPROF_ROW_OUTSIDE ? "outside" : "unattributed";
}

TEST_F(log, gives_the_stage_and_labels_of_ended_and_open_spans)
{
	struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS];
	uint32_t set;

	khprof_stage_log_drain(self->log);
	EXPECT_STREQ("outside", stage_at(self, self->at->before));
	EXPECT_STREQ("inner", stage_at(self, self->at->inner));
	EXPECT_STREQ("outer", stage_at(self, self->at->outer));
	EXPECT_STREQ("outside", stage_at(self, self->at->between));
	for (int turn = 0; turn < TURNS; turn++)
		EXPECT_STREQ(turn_names[turn % 2], stage_at(self, self->at->turns[turn]));
	EXPECT_STREQ("outside", stage_at(self, self->at->after_turns));
	EXPECT_STREQ("open", stage_at(self, self->at->open));

	set = khprof_stage_log_find(self->log, self->child, self->at->inner).label_set;
	ASSERT_EQ(1, khprof_observer_labels(self->observer, set, labels));
	EXPECT_STREQ("blue", labels[0].value);
	EXPECT_EQ(0, khprof_stage_log_find(self->log, self->child, self->at->outer).label_set);

	khprof_stage_log_forget(self->log, self->at->outer);
	EXPECT_STREQ("outer", stage_at(self, self->at->outer));
	EXPECT_STREQ("open", stage_at(self, self->at->open));
}

TEST_F(log, does_not_guess_at_what_was_overwritten)
{
	gate_open(self->gate);
	gate_wait(self->gate);
	khprof_stage_log_drain(self->log);
	EXPECT_STREQ("unattributed", stage_at(self, self->at->inner));
	EXPECT_STREQ("unattributed", stage_at(self, self->at->open));
}

TEST_HARNESS_MAIN
