// SPDX-License-Identifier: GPL-2.0
/*
 * Predictions against the gains that follow from the planted sleeps. guests_test.sh runs this on a
 * clock that counts instructions, so that no load on the host can move them.
 */
#include <math.h>

#include "../module/predicting.h"

#define EXPECT_ABOUT(expected, seen) EXPECT_TRUE(is_about(expected, seen))

static bool is_about(double expected, double seen)
{
	fprintf(stderr, "# expected %g, got %g\n", expected, seen);
	return fabs(seen - expected) <= 2 + expected / 25;
}

static void predict_case(const char *options, const char *name)
{
	enter_scratch_directory();
	predict(text_of("--repeat 1 %s -- hastened %s", options, name));
}

static json_object *stage_row(const char *stage)
{
	return record_find(prediction, "stages", "stage", stage);
}

TEST(inner_spans_are_not_sped_up)
{
	predict_case("", "nested");
	EXPECT_HAS(said, "Halving outer saves 30% (29 to 31); halving inner saves 20% (19 to 21).");
	EXPECT_ABOUT(15, gain_at("outer", 25));
	EXPECT_ABOUT(60, gain_at("outer", 100));
	EXPECT_TRUE(record_is_null(stage_row("outer"), "levels_off_percent"));
	EXPECT_STREQ("khprof-prediction", record_string(prediction, "schema"));
	EXPECT_ABOUT(100, record_number(prediction, "wall_ns") / 1e7);
}

TEST(stage_is_sped_up_under_all_its_callers_and_a_path_under_one)
{
	predict_case("--speedup 100 --stage db --stage 'login > db' --stage 'search > db'",
		     "two-callers");
	EXPECT_ABOUT(100, gain_at("db", 100));
	EXPECT_ABOUT(5, gain_at("login > db", 100));
	EXPECT_ABOUT(95, gain_at("search > db", 100));
}

TEST(gain_levels_off_where_another_stage_takes_over)
{
	predict_case("--stage pack", "second-close-behind");
	EXPECT_ABOUT(24, gain_at("pack", 25));
	EXPECT_ABOUT(30, gain_at("pack", 50));
	EXPECT_ABOUT(32, gain_at("pack", 100));
	EXPECT_ABOUT(32, record_number(stage_row("pack"), "levels_off_percent"));
	EXPECT_STREQ("ship", record_string(stage_row("pack"), "takes_over"));
}

TEST(waits_for_other_threads_are_not_sped_up)
{
	predict_case("--stage take-over --speedup 100", "second-close-behind");
	EXPECT_ABOUT(0, gain_at("take-over", 100));
}

TEST(process_without_spans_takes_over)
{
	predict_case("--stage pack --speedup 100", "second-without-spans");
	EXPECT_ABOUT(32, gain_at("pack", 100));
	EXPECT_STREQ("(outside)", record_string(stage_row("pack"), "takes_over"));
}

TEST(threads_in_one_stage_excuse_each_other)
{
	predict_case("--stage query --speedup 50", "many-in-one-stage");
	EXPECT_ABOUT(35, gain_at("query", 50));
}

TEST(stage_is_sped_up_on_the_thread_that_it_is_carried_to)
{
	predict_case("--stage request --speedup 50", "carried");
	EXPECT_ABOUT(35, gain_at("request", 50));
}

TEST(schedule_leaves_no_gain)
{
	predict_case("--stage render --speedup 50", "on-a-schedule");
	EXPECT_ABOUT(0, gain_at("render", 50));
	EXPECT_HAS(said, "something outside sets its pace");
}

static double really_taken(const char *arguments)
{
	return strtod(output_of(text_of("hastened %s", arguments)), NULL);
}

TEST(gain_can_exceed_the_stages_own_time)
{
	const double real = 100 - 100 * really_taken("between-rebuilds look-up=0.5") /
					  really_taken("between-rebuilds");

	predict_case("--stage look-up --speedup 50", "between-rebuilds");
	EXPECT_LT(30, real);
	/* One more rebuild or one less is 5% of the run. */
	EXPECT_GE(8, fabs(real - gain_at("look-up", 50)));
}

TEST(programs_stand_in_for_stages)
{
	enter_scratch_directory();
	predict("--repeat 1 --speedup 50 --stage sleep -- sh -c '/bin/usleep 700000 & /bin/sleep 1; wait'");
	EXPECT_ABOUT(30, gain_at("sleep", 50));
	EXPECT_STREQ("usleep", record_string(stage_row("sleep"), "takes_over"));
}

static void predict_server(const char *kind, const char *options)
{
	struct command server;

	enter_scratch_directory();
	predict(text_of("--run %s --for 20s --repeat 1 %s",
			start_server(&server,
				     text_of("KHPROF_ALLOW_EXPERIMENTS=1 hastened %s", kind)),
			options));
	REQUIRE_EQ(0, command_wait(&server));
}

TEST(live_run_gives_throughput_and_latency)
{
	predict_server("serve", "--progress parcels --speedup 50,100");
	EXPECT_HAS(said, "Halving pack raises the throughput of parcels by");
	EXPECT_ABOUT(67, gain_at("pack", 50));
	EXPECT_ABOUT(150, gain_at("pack", 100));
	EXPECT_ABOUT(40, figure_at("pack", 50, "latency_gain_percent"));
	EXPECT_ABOUT(0, gain_at("ship", 50));
	EXPECT_STREQ("ship", record_string(stage_row("pack"), "takes_over"));
}

TEST(requests_at_their_own_pace_gain_only_latency)
{
	predict_server("serve-slowly", "--stage pack --stage ship --speedup 50");
	EXPECT_ABOUT(0, gain_at("pack", 50));
	EXPECT_ABOUT(0, gain_at("ship", 50));
	EXPECT_ABOUT(40, figure_at("pack", 50, "latency_gain_percent"));
	EXPECT_TRUE(record_flag(prediction, "for_jobs"));
}

TEST_HARNESS_MAIN
