// SPDX-License-Identifier: GPL-2.0
/* The system-call profile, through the tool and against strace. */
#include "device.h"
#include "module_profiles.h"

#define RECORD "khprof-dump record --profile syscalls --format json "
#define CALLS "profiles.syscalls.calls"

static uint64_t sum_for(json_object *calls, const char *name, const char *member)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < record_length(calls, ""); i++) {
		if (text_is(record_row(calls, "", i), "name", name))
			sum += record_number(record_row(calls, "", i), member);
	}
	return sum;
}

static json_object *call_of(json_object *calls, const char *stage, const char *name)
{
	for (size_t i = 0; i < record_length(calls, ""); i++) {
		json_object *row = record_row(calls, "", i);

		if (text_is(row, "stage", stage) && text_is(row, "name", name))
			return row;
	}
	FAIL("no row for %s", name);
}

FIXTURE_OF_VARIANTS(strace)
{
	const char *command;
};

FIXTURE_VARIANT_ADD(strace, odd_calls){ "odd_calls" };
FIXTURE_VARIANT_ADD(strace, dd){ "dd if=/dev/zero of=/dev/null count=300 status=none" };

TEST_F(strace, counts_and_errors_are_the_same)
{
	json_object *record = record_from(RECORD "-- %s", variant->command);
	json_object *calls = rows_of(record, CALLS);
	struct command strace;
	uint64_t total = 0;

	/*
	 * Its lines are a name, the calls, and the errors if there were any. It is recorded too, so
	 * that the library makes the same calls to join the run.
	 */
	enter_scratch_directory();
	ASSERT_EQ(
		0,
		command_run(
			&strace,
			"khprof-dump record -o traced.json -- strace -f -c -U name,calls,errors -o counts %s >/dev/null && cat counts",
			variant->command));
	for (char *line = strtok(strace.out, "\n"); line; line = strtok(NULL, "\n")) {
		char *name = line + strspn(line, " "), *rest = name + strcspn(name, " ");
		const uint64_t count = strtoull(rest + 1, &line, 10);

		*rest = '\0';
		if (!count || !strcmp(name, "total"))
			continue;
		EXPECT_EQ(count, sum_for(calls, name, "count"))
		TH_LOG("of %s", name);
		EXPECT_EQ(strtoull(line, NULL, 10), sum_for(calls, name, "errors"))
		TH_LOG("of %s", name);
		total += count;
	}
	EXPECT_GT(total, 200);
	EXPECT_EQ(total, record_sum(calls, "", "count"));
	EXPECT_EQ(total, record_number(record, "profiles.syscalls.event_total"));
}

TEST(calls_have_their_stage_their_name_and_their_latencies)
{
	json_object *calls = rows_of(record_from(RECORD "-- odd_calls stages"), CALLS);
	json_object *asked = call_of(calls, "asking", "getppid");
	json_object *compat = call_of(calls, "asking", "getpid");
	json_object *refused = call_of(calls, NULL, "getsid");

	EXPECT_EQ(30, record_number(asked, "count"));
	EXPECT_EQ(30, record_length(asked, "buckets"));
	EXPECT_EQ(30, record_sum(asked, "buckets", ""));
	EXPECT_BETWEEN(30 * record_number(asked, "min_ns"), record_number(asked, "total_ns"),
		       30 * record_number(asked, "max_ns"));
	EXPECT_FALSE(record_flag(asked, "compat"));

#ifdef __x86_64__
	/* 20 is writev in the 64-bit table. */
	EXPECT_TRUE(record_flag(compat, "compat"));
	EXPECT_EQ(20, record_number(compat, "number"));
	EXPECT_EQ(0, sum_for(calls, "writev", "count"));
#else
	/* On arm64, a 64-bit program cannot make a 32-bit call. */
	EXPECT_FALSE(record_flag(compat, "compat"));
#endif

	EXPECT_EQ(1, record_number(refused, "errors"));
	EXPECT_EQ(0, record_sum(refused, "buckets", ""));
	EXPECT_TRUE(record_is_null(refused, "min_ns"));
	EXPECT_TRUE(record_is_null(refused, "max_ns"));
}

TEST(without_the_module_a_gap_gives_the_remedy)
{
	json_object *record = record_from(RECORD "--no-module -- true");

	EXPECT_TRUE(record_is_null(record, "profiles"));
	EXPECT_TRUE(gap_says(record, "profile-syscalls", "needs the module"));
}

FIXTURE(forbidden) {
};

FIXTURE_SETUP(forbidden)
{
	setting_write(MODULE_PARAMETER("allow_io"), "N");
}

FIXTURE_TEARDOWN_PARENT(forbidden)
{
	setting_write(MODULE_PARAMETER("allow_io"), "Y");
}

TEST_F(forbidden, gap_names_the_parameter)
{
	EXPECT_TRUE(gap_says(record_from(RECORD "-- true"), "profile-syscalls", "allow_io"));
}

TEST_HARNESS_MAIN
