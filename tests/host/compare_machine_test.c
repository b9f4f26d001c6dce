// SPDX-License-Identifier: GPL-2.0
/* khprof-dump compare: what the machine did to a side is no change in the program. */
#include "repeats.h"

#define TRIALS 10
#define GATED "--fail-above wall_ns=5 --fail-above cpu_ns=5 "
#define MIB (1024.0 * 1024)

/* Neither way round may any figure be higher or lower, or a gate fail. */
static bool nothing_moved(const char *a, const char *b)
{
	for (int turn = 0; turn < 2; turn++) {
		struct command command;

		command_run(&command, "khprof-dump compare --format json " GATED "%s %s",
			    turn ? b : a, turn ? a : b);
		REQUIRE(command.status == 0 || command.status == 4);
		if (strstr(command.out, "\"higher\"") || strstr(command.out, "\"lower\"") ||
		    strstr(command.out, "\"slower\"") || strstr(command.out, "\"faster\""))
			return false;
	}
	return true;
}

static struct made_run scaled(struct made_run run, double cpu, double sleep)
{
	for (struct made_stage *stage = run.stages; *stage->name; stage++) {
		stage->cpu_ns *= cpu;
		stage->sleep_ns *= sleep;
	}
	return run;
}

/* The same run, as it would be with two rivals for its CPU. */
static struct made_run crowded(struct made_run run)
{
	for (struct made_stage *stage = run.stages; *stage->name; stage++)
		stage->crowded_ns = 2 * stage->cpu_ns;
	return run;
}

FIXTURE_OF_VARIANTS(in_a_row)
{
	struct made_run run;
};

/* clang-format off */
#define WORKING { { "parse", 60 * MS, 0, .sleeps = 1 }, { "write", 20 * MS } }
#define SLEEPING { { "wait", 2 * MS, 50 * MS, .sleeps = 2 } }
/* clang-format on */

FIXTURE_VARIANT_ADD(in_a_row, working_with_module){ { true, .stages = WORKING } };
FIXTURE_VARIANT_ADD(in_a_row, working_without){ { .stages = WORKING, .plain = true } };
FIXTURE_VARIANT_ADD(in_a_row, sleeping_with_module){ { true, .stages = SLEEPING } };
FIXTURE_VARIANT_ADD(in_a_row, sleeping_without){ { .stages = SLEEPING, .plain = true } };

TEST_F(in_a_row, speed_and_load_are_no_change_but_a_doubling_is)
{
	const struct conditions conditions = { REPEATS, false, 0.04 };
	int false_alarms = 0, caught = 0;

	enter_scratch_directory();
	for (int trial = 0; trial < TRIALS; trial++) {
		/* The machine changes speed between the sides, and in odd trials gets busy. */
		const double speed = noise(0.1);
		struct made_run same = scaled(variant->run, speed, 1), twice = scaled(same, 2, 2);
		struct command command;

		if (trial % 2) {
			same = crowded(same);
			twice = crowded(twice);
		}
		write_repeats(&variant->run, &same, conditions);
		false_alarms += !nothing_moved("a", "b");
		write_repeats(&variant->run, &twice, conditions);
		caught += command_run(&command, "khprof-dump compare --fail-above wall_ns=5 a b") ==
				  1 &&
			  strstr(command.out, "B is slower");
	}
	EXPECT_EQ(0, false_alarms);
	EXPECT_GE(caught, TRIALS * 9 / 10);
}

TEST_F(in_a_row, single_records_allow_for_load_too)
{
	const struct made_run busy = crowded(variant->run);

	enter_scratch_directory();
	write_run('a', 0, 0, &variant->run);
	write_run('b', 0, 1, &busy);
	EXPECT_TRUE(nothing_moved("a", "b"));
}

TEST(slow_spell_in_the_faster_side_does_not_hide_a_doubling)
{
	const struct made_run run = { true, .stages = WORKING };
	const struct made_run twice = scaled(run, 2, 2), slowed = scaled(run, 1.4, 1);

	enter_scratch_directory();
	write_repeats(&run, &twice, quiet_in_a_row);
	for (int i = 1; i < REPEATS - 1; i++)
		write_run('a', i, i, &slowed);
	EXPECT_TEXT("slower", compared(GATED "a b", 1), "verdict");
}

TEST(summary_says_why_a_clear_difference_is_in_doubt)
{
	struct made_run b = crowded(usual_run);

	enter_scratch_directory();
	write_repeats(&usual_run, &b, quiet_in_a_row);
	EXPECT_HAS(record_string(compared("a b", 0), "summary"), "preempted more");
	b = scaled(usual_run, 1.3, 1);
	write_repeats(&usual_run, &b, quiet_in_a_row);
	EXPECT_HAS(record_string(compared(GATED "a b", 4), "summary"), "did not take turns");
}

TEST(steady_sides_in_a_row_pass_a_gate_and_a_longer_sleep_fails_it)
{
	struct made_run b = usual_run;

	enter_scratch_directory();
	write_repeats(&usual_run, &b, quiet_in_a_row);
	EXPECT_TEXT("same", compared(GATED "a b", 0), "verdict");
	b.stages[0].sleep_ns += 10 * MS;
	write_repeats(&usual_run, &b, quiet_in_a_row);
	EXPECT_TEXT("sleep_ns", compared(GATED "a b", 1), "moved.0.resource");
}

TEST(late_wake_ups_show_in_the_spread_where_no_wait_was_measured)
{
	const struct made_run run = { .stages = { { "nap", MS, 30 * MS, .sleeps = 40 } },
				      .plain = true };

	enter_scratch_directory();
	write_repeats(&run, &run, quiet_in_a_row);
	for (int i = 0; i < REPEATS; i++) {
		struct made_run late = run;

		/* A quarter of the wake-ups wait for the end of a rival's turn. */
		for (int nap = 0; nap < 40; nap++)
			late.stages[0].sleep_ns += erand48(seed) < 0.25 ? 4 * MS : 0;
		write_run('b', i, REPEATS + i, &late);
	}
	EXPECT_TRUE(nothing_moved("a", "b"));
}

TEST(turns_that_lost_a_record_are_still_turns)
{
	const struct made_run b = scaled(usual_run, 1.1, 1);

	enter_scratch_directory();
	write_repeats(&usual_run, &b, quiet);
	output_of("rm a/9 b/3 b/4");
	EXPECT_TEXT("slower", compared(GATED "a b", 1), "verdict");
}

TEST(stolen_time_is_no_change_even_by_turns)
{
	struct made_run b = scaled(usual_run, 3, 1);

	enter_scratch_directory();
	b.steal_ns = 120 * MS;
	b.interrupt_ns = 60 * MS;
	write_repeats(&usual_run, &b, quiet);
	EXPECT_TRUE(nothing_moved("a", "b"));
	EXPECT_TRUE(nothing_moved("a/0", "b/0"));
	EXPECT_HAS(record_string(compared("a b", 0), "summary"), "hypervisor");
	EXPECT_HAS(record_string(compared("a b", 0), "notes.0"),
		   "0% of A's CPU time and 67% of B's");

	b.steal_ns = 0;
	write_repeats(&usual_run, &b, quiet);
	EXPECT_TEXT("slower", compared(GATED "a b", 1), "verdict");
}

TEST(suspended_runs_say_nothing_of_time_unless_they_are_few)
{
	struct made_run b = scaled(usual_run, 1, 40);

	enter_scratch_directory();
	write_repeats(&usual_run, &b, quiet);
	b.suspended_ns = 5000 * MS;
	write_run('b', 0, 1, &b);
	EXPECT_TRUE(nothing_moved("a/0", "b/0"));
	EXPECT_HAS(record_string(compared("a/0 b/0", 0), "summary"), "suspended");
	EXPECT_HAS(record_string(compared(GATED "a b", 1), "notes.0"),
		   "0 of A's runs and 1 of B's");
}

TEST(single_records_differ_in_memory_only_beyond_its_noise)
{
	static const struct {
		double peak_mib[2];
		double faults[2];
		const char *direction;
	} cases[] = {
		{ { 2, 2.6 }, { 100, 150 }, "inconclusive" },
		{ { 100, 115 }, { 20000, 23000 }, "inconclusive" },
		{ { 100, 101 }, { 20000, 20100 }, "same" },
		{ { 100, 160 }, { 20000, 32000 }, "higher" },
	};

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *result;

		for (int side = 0; side < 2; side++) {
			struct made_run run = usual_run;

			run.peak_bytes = cases[i].peak_mib[side] * MIB;
			run.stages[0].faults = 0;
			run.stages[1].faults = cases[i].faults[side];
			write_run((char)('a' + side), 0, side, &run);
		}
		result = compared("a b", 0);
		EXPECT_TEXT(cases[i].direction, result, "totals.peak_resident_bytes.direction");
		EXPECT_TEXT(cases[i].direction, result,
			    "totals.peak_total_resident_bytes.direction");
		EXPECT_TEXT(cases[i].direction, result, "totals.minor_faults.direction");
	}
	EXPECT_HAS(output_of("khprof-dump compare a b | tr -s ' '"),
		   "peak, largest process 100 MiB 160 MiB +60.0 MiB +60.0% higher\n"
		   " peak, all processes 200 MiB 320 MiB");
	compared("--fail-above peak_total_resident_bytes=5 a b", 1);
}

TEST_HARNESS_MAIN
