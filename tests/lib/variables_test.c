// SPDX-License-Identifier: GPL-2.0
/* The spellings of the variables that switch something on. */
#include "harness.h"

static const struct khprof_snapshot *run_with(const char *variable, const char *value)
{
	const struct khprof_snapshot *snapshot;

	REQUIRE_EQ(0, setenv(variable, value, 1));
	snapshot = run_finish(run_start());
	REQUIRE_EQ(0, unsetenv(variable));
	return snapshot;
}

static bool has_timeline(const struct khprof_snapshot *snapshot)
{
	return snapshot->summary.row->spans_emitted != KHPROF_UNKNOWN;
}

TEST(usual_spellings_are_understood)
{
	static const char *const yes[] = { "1", "true", "True", "YES", "on", " y\r" };
	static const char *const no[] = { "", "0", "false", "No", "OFF" };

	for (size_t i = 0; i < ARRAY_SIZE(yes) + ARRAY_SIZE(no); i++) {
		const bool on = i < ARRAY_SIZE(yes);
		const char *value = on ? yes[i] : no[i - ARRAY_SIZE(yes)];
		const struct khprof_snapshot *snapshot = run_with("KHPROF_TIMELINE", value);

		EXPECT_EQ(on, has_timeline(snapshot)) TH_LOG("for \"%s\"", value);
		EXPECT_FALSE(has_gap(snapshot, "environment")) TH_LOG("for \"%s\"", value);
	}
}

TEST(value_that_is_not_understood_gives_a_gap_that_names_the_variable)
{
	static const char *const variables[] = { "KHPROF_TIMELINE", "KHPROF_HARDWARE_COUNTERS",
						 "KHPROF_STAGE_LOG", "KHPROF_PERF_EVENTS",
						 "KHPROF_VERBOSITY" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const struct khprof_snapshot *snapshot = run_with(variables[i], "tru");

		EXPECT_FALSE(has_timeline(snapshot));
		EXPECT_NE(NULL, strstr(gap_of(snapshot, "environment")->reason, variables[i]));
	}
	EXPECT_FALSE(has_gap(run_with("KHPROF_STAGE_LOG", "true"), "environment"));
}

TEST_HARNESS_MAIN
